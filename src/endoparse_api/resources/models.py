"""The bundles that a server offers."""

from datetime import datetime
from enum import StrEnum

from endoparse.context import Text
from endoparse.record import Record
from endoparse.timeline.labels import Kind, Procedure
from endoparse_api.resources.common import RequestRecord


class Model(Record):
    id: str
    name: str
    procedures: tuple[Procedure, ...]
    validation: str
    is_default: bool


class Models(Record):
    models: tuple[Model, ...]


class ModelState(StrEnum):
    """A bundle is loading, or has failed, only while a cluster's Triton lacks its encoder."""

    LOADING = "loading"
    READY = "ready"
    FAILED = "failed"


class ModelNetwork(Record):
    procedure: Procedure
    is_default: bool
    kinds: dict[str, Kind]


class ModelDetails(Record):
    id: str
    name: str
    validation: str
    terms_of_use: str
    networks: tuple[ModelNetwork, ...]
    state: ModelState
    problem: str | None
    # These two are None for a bundle that comes from ENDOPARSE_MODELS.
    installed_by: str | None
    installed_at: datetime | None
    # What would be lost if it became the default.
    losses: tuple[str, ...]


class Rollout(Record):
    models: tuple[ModelDetails, ...]
    default_id: str | None
    # The default after going back, or None if there is nothing to go back to.
    previous_id: str | None


class DefaultChange(RequestRecord):
    # The default that the caller last saw. The change is refused if it is no longer the default.
    replacing: Text | None = None


class NewDefault(DefaultChange):
    model: Text
    accept_losses: bool = False


class ModelReviews(Record):
    """How reviewers changed one bundle's cecum. docs/guides/models.md defines each figure."""

    id: str
    kept: int
    moved: int
    added: int
    removed: int
    median_move_seconds: float | None
    p90_move_seconds: float | None
    usable_reviews: int
    # None if the bundle cannot be adapted.
    reviews_needed: int | None
    # Those of `usable_reviews` that have no features until `endoparse backfill` has been run.
    reviews_to_backfill: int = 0

    @property
    def changed(self) -> int:
        return self.moved + self.added + self.removed


class ReviewFigures(Record):
    models: tuple[ModelReviews, ...]
    # Signed reports that the server has yet to read, as after an upgrade.
    uncounted: int
