"""Loads the model bundles in ENDOPARSE_MODELS, and finds the bundle for a procedure."""

from collections.abc import Sequence

from endoparse.models.bundle import Bundle, load_bundle
from endoparse.timeline.labels import Procedure
from endoparse_api.errors import ApiError, ErrorReason

# This bundle knows only drawn test videos, so a caller has to ask for it by name.
_NEVER_DEFAULT = "phantom"


class ModelCatalog:
    """If two bundles have the same name, that name selects the first of them."""

    def __init__(self, models: Sequence[str]) -> None:
        self.bundles = [load_bundle(model) for model in models]

    def default(self, procedure: Procedure) -> Bundle | None:
        suitable = (each for each in self.bundles if procedure in each.manifest.temporal)
        return next((each for each in suitable if each.manifest.name != _NEVER_DEFAULT), None)

    def choose(self, model: str | None, procedure: Procedure) -> Bundle:
        """The bundle with this name or served name, or the default bundle if `model` is None."""
        suitable = [each for each in self.bundles if procedure in each.manifest.temporal]
        bundle = _find(suitable, model) if model else self.default(procedure)
        if bundle is None:
            offered = ", ".join(each.served_name for each in suitable) or "none"
            message = f"model: name one of those offered for {procedure}: {offered}"
            raise ApiError(ErrorReason.INVALID_ARGUMENT, message)
        return bundle

    def by_served_name(self, served_name: str) -> Bundle:
        """The bundle that a run started with, or else the one that supersedes it."""
        if bundle := _find(self.bundles, served_name):
            return bundle
        message = f"the bundle {served_name} is not in this service's ENDOPARSE_MODELS"
        raise ApiError(ErrorReason.BAD_BUNDLE, message)


def _find(bundles: Sequence[Bundle], model: str) -> Bundle | None:
    named = [each for each in bundles if model in (each.manifest.name, each.served_name)]
    successors = [each for each in bundles if model in each.manifest.supersedes]
    return next(iter(named + successors), None)
