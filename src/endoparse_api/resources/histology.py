"""Histology results, and the addenda that they become."""

from enum import StrEnum
from typing import Annotated, Self

from pydantic import ConfigDict, Field, model_validator

from endoparse.context import Text
from endoparse.histology import Addendum, Histology
from endoparse.record import Record
from endoparse.timeline.clinical import Paragraphs
from endoparse_api.resources.common import RequestRecord


class HistologyResult(Record):
    model_config = ConfigDict(extra="forbid")

    lesion_id: Text
    # None retracts the earlier result. There is no default, so that an omission retracts nothing.
    histology: Histology | None
    text: Paragraphs | None = None
    # The number of the lesion's latest addendum as the caller saw it, or 0 if it had none.
    replaces: Annotated[int, Field(ge=0, lt=2**31)] | None = None


class NewHistology(RequestRecord):
    results: Annotated[tuple[HistologyResult, ...], Field(min_length=1, max_length=200)]

    @model_validator(mode="after")
    def _check_repeats(self) -> Self:
        if len({each.lesion_id for each in self.results}) < len(self.results):
            raise ValueError("give at most one result for each lesion")
        return self


class AddendumStanding(StrEnum):
    """Whether an addendum is a lesion's histology, and if not, why not."""

    CURRENT = "current"
    SUPERSEDED = "superseded"
    LESION_REMOVED = "lesion_removed"
    # It was entered while the procedure was filed under another patient.
    OTHER_PATIENT = "other_patient"


class AddendumResource(Addendum):
    number: int
    standing: AddendumStanding


class Addenda(Record):
    addenda: tuple[AddendumResource, ...]
