"""The calls that read a procedure's features, and make them where they are missing."""

import uuid

from endoparse.models.encoded_recording import EncodedRecording
from endoparse_api.client.connection import Connection
from endoparse_api.errors import ApiError, ErrorReason
from endoparse_api.resources.features import Backfill


class FeatureCalls(Connection):
    def features(
        self, procedure_id: uuid.UUID | str, model: str | None = None, *, only_safe: bool = False
    ) -> EncodedRecording:
        """The features of this bundle's encoder, or by default those stored most recently.

        Samples that are not safe to show are blank, unless the caller has the role `see_outside`.
        `only_safe` blanks them for that caller too. The result's `is_whole` says which it is.
        """
        url, query = f"/v1/procedures/{procedure_id}", _model_query(model)
        if not only_safe:
            try:
                whole = self._call("GET", f"{url}/whole-features", params=query)
                return EncodedRecording.from_bytes(whole.content)
            except ApiError as error:
                if error.reason is not ErrorReason.PERMISSION_DENIED:
                    raise
        safe = self._call("GET", f"{url}/features", params=query)
        return EncodedRecording.from_bytes(safe.content)

    def start_backfill(self, procedure_id: uuid.UUID | str, model: str | None = None) -> Backfill:
        """Starts making the features if they are missing, and does not wait for them."""
        return self._call_backfill("POST", procedure_id, model)

    def get_backfill(self, procedure_id: uuid.UUID | str, model: str | None = None) -> Backfill:
        return self._call_backfill("GET", procedure_id, model)

    def _call_backfill(
        self, method: str, procedure_id: uuid.UUID | str, model: str | None
    ) -> Backfill:
        url = f"/v1/procedures/{procedure_id}/backfill"
        response = self._call(method, url, params=_model_query(model))
        return Backfill.model_validate_json(response.content)


def _model_query(model: str | None) -> dict[str, str]:
    return {"model": model} if model else {}
