"""Procedures, their lists, and the events of their analysis."""

from datetime import datetime
from enum import StrEnum
from typing import Annotated, Any, Self
from uuid import UUID

from pydantic import (
    ConfigDict,
    Field,
    SerializerFunctionWrapHandler,
    field_serializer,
    model_validator,
)

from endoparse.context import Context, Text
from endoparse.live import Findings
from endoparse.record import Record
from endoparse.report import Status
from endoparse.timeline.labels import Procedure
from endoparse.timeline.timeline import FoundProcedure, Reason
from endoparse.validation import explain_pattern
from endoparse_api.resources.common import Failure, Moment, PageQuery, RequestRecord, Seconds
from endoparse_api.resources.deliveries import FailingDelivery

# An event's id is the run's number, a dot, and then the video time in milliseconds or "end".
EVENT_ID_PATTERN = r"^([0-9]{1,9})\.([0-9]{1,12}|end)$"
EventId = Annotated[
    str, Field(pattern=EVENT_ID_PATTERN), explain_pattern("give the id of an event")
]


class State(StrEnum):
    CREATED = "created"
    PROCESSING = "processing"
    COMPLETED = "completed"
    FAILED = "failed"


class Match(StrEnum):
    MATCHED = "matched"
    NO_PATIENT_ID = "no_patient_id"
    CONFLICT = "conflict"


# Programs that were written for release 0.4.0 know only these fields of a context.
FIRST_CONTEXT_FIELDS = frozenset(
    {
        "patient",
        "order_id",
        "endoscopist",
        "unit",
        "performed_at",
        "indication",
        "intended_extent",
        "study_instance_uid",
    }
)


class NewProcedure(Context):
    # The id appears in URLs and logs. It must be a UUID, since other ids might identify the
    # patient.
    id: UUID | None = None
    procedure: Procedure
    altered_anatomy: bool = False
    had_intervention: bool | None = None
    from_seconds: Seconds | None = None
    to_seconds: Seconds | None = None
    keeps_only_range: bool = False
    model: Text | None = None

    @model_validator(mode="after")
    def _check_range(self) -> Self:
        if self.to_seconds is not None and self.to_seconds <= (self.from_seconds or 0):
            raise ValueError("the range to analyse must end after it starts")
        return self


class Progress(Record):
    done_seconds: float = 0.0
    total_seconds: float | None = None
    idle_seconds: float | None = None


class NewExclusion(RequestRecord):
    reason: Text


class Exclusion(Record):
    reason: str
    author: str
    created_at: datetime


class ProcedureResource(NewProcedure):
    # A later server may send fields that this client does not know.
    model_config = ConfigDict(extra="ignore")

    id: UUID
    state: State
    created_at: datetime
    progress: Progress
    error: Failure | None
    report_revision: int | None
    latest_revision: int | None
    report_status: Status | None
    duplicate_of: UUID | None
    match: Match
    recorded_contexts: tuple[Context, ...]
    is_split: bool
    split_from: UUID | None
    is_recording_expired: bool
    context_etag: str
    etag: str
    problem: Reason | None
    exclusion: Exclusion | None
    conflicts_with: UUID | None
    split_into: tuple[UUID, ...]
    failing_deliveries: tuple[FailingDelivery, ...]
    is_live: bool
    joined_into: UUID | None = None
    is_joined: bool = False
    has_waiting_clips: bool = False

    @property
    def has_joined_draft(self) -> bool:
        """If true, the video and the features may have other times than the signed report."""
        return self.is_joined and self.latest_revision != self.report_revision

    @field_serializer("recorded_contexts", mode="wrap")
    def _omit_unset_later_fields(  # type: ignore[no-untyped-def]  # A type would change the schema.
        self, headers: Any, serialize: SerializerFunctionWrapHandler
    ):
        """The client of release 0.4.0 refuses a context with a field that it does not know."""
        return [
            {k: v for k, v in each.items() if v is not None or k in FIRST_CONTEXT_FIELDS}
            for each in serialize(headers)
        ]


class Split(RequestRecord):
    exams: Annotated[tuple[FoundProcedure, ...], Field(max_length=20)] = ()
    etag: Text | None = None


class ProcedureQuery(PageQuery):
    """The filters that identify no patient, and are therefore safe in a URL."""

    state: State | None = None
    procedure: Procedure | None = None
    report_status: Status | None = None
    unit: Text | None = None
    endoscopist: Text | None = None
    performed_from: Moment | None = None
    performed_before: Moment | None = None
    is_matched: bool | None = None
    has_problem: bool | None = None
    is_excluded: bool | None = None
    has_failing_delivery: bool | None = None
    has_waiting_clips: bool | None = None


class ProcedureSearch(ProcedureQuery):
    order_id: Text | None = None
    patient_id: Text | None = None
    text: Text | None = None


class ProcedurePage(Record):
    procedures: tuple[ProcedureResource, ...]
    next_page_token: str | None


class Outcome(Record):
    state: State
    error: Failure | None
    latest_revision: int | None


class Event(Record):
    id: str
    findings: Findings | None
    outcome: Outcome | None


class Reanalysis(RequestRecord):
    model: Text | None = None
    from_video: bool = False
    etag: Text | None = None
