"""The bundles on offer at one moment, and the rules that choose between them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from endoparse.export.view.wording import PROCEDURE_TITLES
from endoparse.models.bundle import BundleInfo
from endoparse.timeline.labels import Kind, Procedure, label_title
from endoparse_api.errors import ApiError, ErrorReason
from endoparse_api.resources.models import ModelDetails, ModelNetwork, ModelState, Rollout

# This bundle knows only drawn test videos, so someone has to ask for it.
_PHANTOM = "phantom"


@dataclass(frozen=True)
class OfferedBundle(BundleInfo):
    state: ModelState = ModelState.READY
    problem: str | None = None
    # These two are None for a bundle in ENDOPARSE_MODELS.
    installed_by: str | None = None
    installed_epoch_seconds: float | None = None

    @property
    def is_installed(self) -> bool:
        return self.installed_by is not None

    @property
    def ids(self) -> tuple[str, ...]:
        """Its served name and those that it supersedes. An installed bundle supersedes none."""
        return (self.served_name, *(() if self.is_installed else self.manifest.supersedes))


@dataclass(frozen=True)
class Offer:
    # Those in ENDOPARSE_MODELS, in that order, and then the installed ones, newest first.
    bundles: tuple[OfferedBundle, ...]
    # The bundles that administrators made the default, latest first.
    chosen: tuple[str, ...]

    def default(self, procedure: Procedure | None = None) -> OfferedBundle | None:
        """The latest choice that has this type of procedure, or else the first such setting."""
        chosen = filter(None, map(self.by_id, self.chosen))
        configured = (b for b in self.bundles if not b.is_installed and b.manifest.name != _PHANTOM)
        ranked = (*chosen, *configured)
        return next((b for b in ranked if not procedure or procedure in b.manifest.temporal), None)

    @property
    def default_id(self) -> str | None:
        return default.served_name if (default := self.default()) else None

    def rolled_back(self) -> "Offer | None":
        """The offer after undoing the latest choice that had an effect, if there is one."""
        for count in range(1, len(self.chosen) + 1):
            earlier = replace(self, chosen=self.chosen[count:])
            if earlier.default_id != self.default_id:
                return earlier if earlier.default_id else None
        return None

    def by_id(self, model: str) -> OfferedBundle | None:
        """The bundle with this served name, or else the one that supersedes it."""
        exact = (each for each in self.bundles if each.served_name == model)
        return next(exact, None) or next((each for each in self.bundles if model in each.ids), None)

    def matching(self, model: str) -> list[OfferedBundle]:
        if bundle := self.by_id(model):
            return [bundle]
        return [each for each in self.bundles if each.manifest.name == model]

    def require(self, model: str) -> OfferedBundle:
        """The one bundle that an administrator means by this id or name."""
        if not (found := self.matching(model)):
            raise ApiError(ErrorReason.NOT_FOUND, "there is no such bundle")
        if len(found) > 1:
            ids = ", ".join(each.served_name for each in found)
            message = f"several bundles have that name; give one of their ids: {ids}"
            raise ApiError(ErrorReason.INVALID_ARGUMENT, message)
        return found[0]

    def choose(self, model: str | None, procedure: Procedure) -> OfferedBundle:
        """The bundle for a procedure. Of several with the same name, the default is preferred."""
        default = self.default(procedure)
        usable = [
            each
            for each in self.bundles
            if procedure in each.manifest.temporal and each.state is ModelState.READY
        ]
        named = [each for each in self.matching(model) if each in usable] if model else []
        if default and (not model or default in named):
            return default
        if not named:
            offered = ", ".join(each.served_name for each in usable) or "none"
            message = f"model: name one of those offered for {procedure}: {offered}"
            raise ApiError(ErrorReason.INVALID_ARGUMENT, message)
        return named[0]

    def losses(self, bundle: OfferedBundle) -> Iterator[str]:
        """What the bundle does not measure as well as the present defaults do."""
        if bundle is self.default():
            return
        if bundle.manifest.name == _PHANTOM:
            yield "The phantom knows only drawn test videos."
        for procedure in Procedure:
            if (present := self.default(procedure)) is None:
                continue
            title = PROCEDURE_TITLES[procedure]
            if procedure in bundle.manifest.temporal:
                before, after = present.manifest.kinds(procedure), bundle.manifest.kinds(procedure)
                reported = [label for label, kind in before.items() if kind is Kind.REPORTED]
                if lowered := [label for label in reported if after.get(label) is Kind.SUGGESTED]:
                    yield f"{title}, suggested instead of reported: {_titles(lowered)}."
                if lost := [label for label in before if label not in after]:
                    yield f"{title}, no longer found: {_titles(lost)}."
            elif present is self.default():
                yield f"{title} is not covered, and stays with {present.served_name}."

    def details(self, bundle: OfferedBundle) -> ModelDetails:
        manifest = bundle.manifest
        networks = [
            ModelNetwork(
                procedure=each, is_default=self.default(each) is bundle, kinds=manifest.kinds(each)
            )
            for each in manifest.temporal
        ]
        return ModelDetails(
            id=bundle.served_name,
            name=manifest.name,
            validation=manifest.validation,
            terms_of_use=manifest.terms_of_use,
            networks=networks,
            state=bundle.state,
            problem=bundle.problem,
            installed_by=bundle.installed_by,
            installed_at=bundle.installed_epoch_seconds,
            losses=self.losses(bundle),
        )

    def rollout(self) -> Rollout:
        earlier = self.rolled_back()
        return Rollout(
            models=map(self.details, self.bundles),
            default_id=self.default_id,
            previous_id=earlier.default_id if earlier else None,
        )


def _titles(labels: list[str]) -> str:
    # A title may have a comma in it.
    return "; ".join(map(label_title, labels))
