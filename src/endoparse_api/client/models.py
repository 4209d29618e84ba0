"""The calls that install model bundles and choose the default."""

import io
from pathlib import Path
from urllib.parse import quote

from endoparse.models.bundle import load_bundle
from endoparse_api.bundle_archive import pack_bundle, unpack_bundle
from endoparse_api.client.connection import Connection, PathLike
from endoparse_api.errors import ApiError, ErrorReason
from endoparse_api.resources.models import ModelDetails, ReviewFigures, Rollout


class ModelCalls(Connection):
    def rollout(self) -> Rollout:
        """Returns the bundles on offer, and which is the default."""
        return Rollout.model_validate_json(self._call("GET", "/v1/rollout").content)

    def review_figures(self) -> ReviewFigures:
        """Returns how reviewers changed each bundle's cecum."""
        return ReviewFigures.model_validate_json(self._call("GET", "/v1/review-figures").content)

    def install_model(self, bundle: PathLike) -> ModelDetails:
        """Installs a bundle's folder, or a zip file of it. The default does not change.

        Raises `RefusedError` if the folder is not an intact bundle.
        """
        if Path(bundle).is_file():
            content = Path(bundle).read_bytes()
        else:
            pack_bundle(load_bundle(bundle), archive := io.BytesIO())
            content = archive.getvalue()
        response = self._call("POST", "/v1/models", content=content)
        installed = ModelDetails.model_validate_json(response.content)
        if installed.problem:
            raise ApiError(ErrorReason.BAD_BUNDLE, installed.problem)
        return installed

    def download_model(self, model: str, folder: PathLike) -> Path:
        """Saves the bundle with this id or name, and returns its path, `folder/NAME-DIGEST`."""
        response = self._call("GET", f"/v1/models/{quote(model, safe='')}/bundle")
        return unpack_bundle(io.BytesIO(response.content), Path(folder)).folder

    def set_default_model(
        self, model: str, *, accept_losses: bool = False, replacing: str | None = None
    ) -> Rollout:
        """Fails with `MEASURES_LESS` if anything would be lost, unless `accept_losses` is set.

        If `replacing` is given, the call fails with `STALE_REVISION` unless that is the default.
        """
        body = {"model": model, "accept_losses": accept_losses, "replacing": replacing}
        response = self._call("PUT", "/v1/rollout/default", json=body)
        return Rollout.model_validate_json(response.content)

    def roll_back_model(self, *, replacing: str | None = None) -> Rollout:
        """Undoes the latest change of the default. See `set_default_model` for `replacing`."""
        # Without `replacing`, a retry after a lost response would go back twice.
        call = self._call if replacing else self._call_once
        response = call("POST", "/v1/rollout:rollback", json={"replacing": replacing})
        return Rollout.model_validate_json(response.content)

    def remove_model(self, model: str) -> None:
        self._call("DELETE", f"/v1/models/{quote(model, safe='')}")
