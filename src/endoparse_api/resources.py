"""The API's requests and responses. The messages in protos/ mirror them and describe each field."""

from datetime import datetime
from enum import StrEnum
from typing import Annotated, Literal, Self
from uuid import UUID

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, model_validator

from endoparse import dates
from endoparse.cohort.guidelines import Guideline
from endoparse.cohort.table import Row
from endoparse.context import Context, Patient, Text
from endoparse.export.document import WhyWithdrawn
from endoparse.live import Findings
from endoparse.record import Record
from endoparse.report import Status
from endoparse.timeline.labels import Procedure
from endoparse.timeline.timeline import FoundProcedure, Mark, Reason, Statements
from endoparse.validation import explain_pattern
from endoparse_api.errors import ErrorReason

MAX_PARTS = 1000
CLIP_SECONDS = 10
# An order system may have supplied these statements, so an edit that omits them keeps them.
KEPT_STATEMENTS = ("had_intervention", "altered_anatomy")
# An event's id is the run's number, a dot, and then the video time in milliseconds or "end".
EVENT_ID_PATTERN = r"^([0-9]{1,9})\.([0-9]{1,12}|end)$"


def _check_year(moment: datetime) -> datetime:
    if not 1900 <= moment.year < 3000:
        raise ValueError("the year must be from 1900 to 2999")
    return moment


Moment = Annotated[dates.Moment, AfterValidator(_check_year)]
Seconds = Annotated[float, Field(ge=0, le=10**6)]
EventId = Annotated[
    str, Field(pattern=EVENT_ID_PATTERN), explain_pattern("give the id of an event")
]
PageToken = Annotated[
    str,
    Field(pattern=r"^[0-9]{1,18}$"),
    explain_pattern("give the next_page_token of the page before"),
]
KeyName = Annotated[
    str,
    Field(pattern=r"^[a-z0-9][a-z0-9._-]{0,62}$"),
    explain_pattern(
        "a key's name is up to 63 lower-case letters, digits, dots, hyphens and underscores"
    ),
]


class State(StrEnum):
    CREATED = "created"
    PROCESSING = "processing"
    COMPLETED = "completed"
    FAILED = "failed"


class Origin(StrEnum):
    ANALYSIS = "analysis"
    REANALYSIS = "reanalysis"
    EDIT = "edit"
    SIGNATURE = "signature"
    # The context of a signed report was corrected.
    CONTEXT = "context"
    # A signed report was withdrawn, and this is its unsigned copy.
    WITHDRAWAL = "withdrawal"


class Standing(StrEnum):
    """Whether a revision is the current report, and if not, why not."""

    CURRENT = "current"
    DRAFT = "draft"
    SUPERSEDED = "superseded"
    WITHDRAWN = "withdrawn"
    DISCARDED = "discarded"


class Role(StrEnum):
    SUBMIT = "submit"
    READ = "read"
    REVIEW = "review"
    # Frames from outside the body can show a face.
    SEE_OUTSIDE = "see_outside"
    ADMIN = "admin"


class Match(StrEnum):
    MATCHED = "matched"
    NO_PATIENT_ID = "no_patient_id"
    CONFLICT = "conflict"


class DeliveryState(StrEnum):
    PENDING = "pending"
    DELIVERED = "delivered"
    PARKED = "parked"
    DISCARDED = "discarded"


class RequestRecord(Record):
    """A request's fields. An unknown field is refused, because it is probably misspelled."""

    model_config = ConfigDict(extra="forbid")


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


class Failure(Record):
    # A later server may give a reason that this release does not know.
    reason: Annotated[ErrorReason, BeforeValidator(ErrorReason.from_text)]
    message: str


class NewExclusion(RequestRecord):
    reason: Text


class Exclusion(Record):
    reason: str
    author: str
    created_at: datetime


class FailingDelivery(Record):
    id: str
    destination: str
    revision: int
    is_withdrawal: bool
    state: DeliveryState
    last_error: str
    patient: Patient | None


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


class Split(RequestRecord):
    exams: Annotated[tuple[FoundProcedure, ...], Field(max_length=20)] = ()
    etag: Text | None = None


class PageQuery(RequestRecord):
    page_size: Annotated[int, Field(ge=1, le=500)] | None = None
    page_token: PageToken | None = None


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
    etag: Text | None = None


class Revision(Record):
    number: int
    origin: Origin
    status: Status
    author: str | None
    created_at: datetime
    model: str
    etag: str
    signed_by: str | None
    standing: Standing


class Revisions(Record):
    revisions: tuple[Revision, ...]


class Seen(RequestRecord):
    """The etag of the procedure as the caller last saw it. A stale etag fails the request."""

    etag: Text


class NewStatements(Statements):
    """If `had_intervention` or `altered_anatomy` is omitted, it is kept. Null clears it."""

    model_config = ConfigDict(extra="forbid")

    altered_anatomy: bool | None = None  # type: ignore[assignment]
    entry_seconds: Annotated[float, Field(ge=-(10**4), le=10**6)] | None = None
    exit_seconds: Seconds | None = None
    removed: Annotated[tuple[Mark, ...], Field(max_length=1000)] = ()
    added: Annotated[tuple[Mark, ...], Field(max_length=1000)] = ()


class Edit(Seen):
    statements: NewStatements


class Model(Record):
    id: str
    name: str
    procedures: tuple[Procedure, ...]
    validation: str
    is_default: bool


class Models(Record):
    models: tuple[Model, ...]


class Part(Record):
    number: int
    stored_bytes: int
    is_complete: bool
    size_bytes: int | None = None
    head_sha256: str | None = None


class Recording(Record):
    state: Literal["none", "receiving", "finishing", "accepted", "expired"]
    kind: Literal["upload", "frames", "capture"] | None
    parts: tuple[Part, ...]


class Capture(RequestRecord):
    source: Text


class NewKey(RequestRecord):
    name: KeyName
    roles: Annotated[tuple[Role, ...], Field(min_length=1)]


class Key(Record):
    name: str
    roles: tuple[Role, ...]
    created_at: datetime
    secret: str | None = None


class Keys(Record):
    keys: tuple[Key, ...]


class AuditQuery(PageQuery):
    actor: Text | None = None
    target: Text | None = None


class AuditRecord(Record):
    at: datetime
    actor: str
    action: str
    target: str


class AuditPage(Record):
    records: tuple[AuditRecord, ...]
    next_page_token: str | None


class QualityQuery(RequestRecord):
    procedure: Procedure
    group_by: Literal["unit", "endoscopist"] | None = None
    guideline: Guideline | None = None
    unit: Text | None = None
    endoscopist: Text | None = None
    performed_from: Moment | None = None
    performed_before: Moment | None = None


class Quality(Record):
    guideline: Guideline
    rows: tuple[Row, ...]
    undated: int
    duplicates: int
    excluded: int = 0


class DeliveryQuery(PageQuery):
    state: DeliveryState | None = None
    destination: Text | None = None
    procedure_id: UUID | None = None


class Delivery(Record):
    id: str
    procedure_id: UUID
    destination: str
    revision: int
    is_withdrawal: bool
    control_id: str
    state: DeliveryState
    attempts: int
    last_error: str | None
    created_at: datetime
    why_withdrawn: WhyWithdrawn | None


class DeliveryPage(Record):
    deliveries: tuple[Delivery, ...]
    next_page_token: str | None


class Picture(Record):
    at_seconds: float
    jpeg_base64: str


class Pictures(Record):
    pictures: tuple[Picture, ...]


class Problem(Record):
    """An HTTP error, in the problem details format of RFC 9457."""

    type: str = "about:blank"
    title: str
    status: int
    detail: str
    reason: ErrorReason
