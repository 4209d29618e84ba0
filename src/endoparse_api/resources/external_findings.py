"""Findings that another system, such as a polyp detector, suggests to the reviewer."""

from enum import StrEnum
from typing import Annotated, Self
from uuid import UUID

from pydantic import ConfigDict, Field, model_validator

from endoparse.context import Text
from endoparse.phases import Phase
from endoparse.record import Record
from endoparse_api.resources.common import RequestRecord, Seconds

MAX_EXTERNAL_FINDINGS = 1000

_Fraction = Annotated[float, Field(ge=0, le=1)]


class BoundingBox(Record):
    """Fractions of the whole frame's width and height, from its top left corner."""

    model_config = ConfigDict(extra="forbid")

    left: _Fraction
    top: _Fraction
    right: _Fraction
    bottom: _Fraction

    @model_validator(mode="after")
    def _check_area(self) -> Self:
        if self.right <= self.left or self.bottom <= self.top:
            raise ValueError(
                "a box's right must be more than its left, and its bottom than its top"
            )
        return self


class Detection(Record):
    """A finding as the other system gives it."""

    model_config = ConfigDict(extra="forbid")

    # The system's own id for the finding. Posting the id again updates the finding.
    key: Text | None = None
    at_seconds: Seconds
    end_seconds: Seconds | None = None
    label: Text | None = None
    confidence: _Fraction | None = None
    boxes: Annotated[tuple[BoundingBox, ...], Field(max_length=10)] = ()

    @model_validator(mode="after")
    def _check_times(self) -> Self:
        if self.end_seconds is not None and self.end_seconds < self.at_seconds:
            raise ValueError("a finding cannot end before it starts")
        return self


class NewExternalFindings(RequestRecord):
    system: Text
    findings: Annotated[tuple[Detection, ...], Field(max_length=MAX_EXTERNAL_FINDINGS)]


class FindingState(StrEnum):
    SUGGESTED = "suggested"
    # The latest revision has a lesion with the finding's id.
    CONFIRMED = "confirmed"
    DISMISSED = "dismissed"


class ExternalFinding(Detection):
    # A later server may send fields that this client does not know.
    model_config = ConfigDict(extra="ignore")

    id: UUID
    system: str
    phase: Phase
    state: FindingState
    dismissed_by: str | None


class ExternalFindings(Record):
    findings: tuple[ExternalFinding, ...]
