"""The bundles that the operator offers."""

from collections.abc import Sequence

from endoparse.models.bundle import Bundle, load_bundle
from endoparse.timeline.labels import Procedure
from endoparse_api.errors import ApiError, ErrorReason

# It knows only drawn videos, so it has to be asked for by name.
_NEVER_DEFAULT = "phantom"


class ModelCatalog:
    """Where two bundles share a name, the name means the first."""

    def __init__(self, models: Sequence[str]) -> None:
        self.bundles = [load_bundle(model) for model in models]

    def default(self, procedure: Procedure) -> Bundle | None:
        able = (each for each in self.bundles if procedure in each.manifest.temporal)
        return next((each for each in able if each.manifest.name != _NEVER_DEFAULT), None)

    def choose(self, model: str | None, procedure: Procedure) -> Bundle:
        """What a caller means by a name, an id, or neither."""
        able = [each for each in self.bundles if procedure in each.manifest.temporal]
        named = (each for each in able if model in (each.manifest.name, each.served_name))
        bundle = next(named, None) if model else self.default(procedure)
        if bundle is None:
            offered = ", ".join(each.served_name for each in able) or "none"
            message = f"model: name one of those offered for {procedure}: {offered}"
            raise ApiError(ErrorReason.INVALID_ARGUMENT, message)
        return bundle

    def pinned(self, served_name: str) -> Bundle:
        for bundle in self.bundles:
            if bundle.served_name == served_name:
                return bundle
        message = f"the bundle {served_name} is not in this service's ENDOPARSE_MODELS"
        raise ApiError(ErrorReason.BAD_BUNDLE, message)
