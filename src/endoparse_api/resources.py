"""What the API takes and gives. The messages in protos/ mirror these, and describe each field."""

from datetime import datetime
from enum import StrEnum
from typing import Annotated, Literal, Self
from uuid import UUID

from pydantic import AfterValidator, AwareDatetime, ConfigDict, Field, model_validator

from endoparse.context import Context, Text
from endoparse.live import Findings
from endoparse.record import Record
from endoparse.report import Status
from endoparse.timeline.labels import Procedure as ProcedureKind
from endoparse.timeline.timeline import Statements
from endoparse_api.errors import ErrorReason


def _within_reason(moment: datetime) -> datetime:
    if not 1900 <= moment.year < 3000:
        raise ValueError("the year must be from 1900 to 2999")
    return moment


Moment = Annotated[AwareDatetime, AfterValidator(_within_reason)]
Seconds = Annotated[float, Field(ge=0, le=10**6)]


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


class Role(StrEnum):
    SUBMIT = "submit"
    READ = "read"
    REVIEW = "review"
    ADMIN = "admin"


class Input(Record):
    model_config = ConfigDict(extra="forbid")


class NewProcedure(Context):
    # A UUID, as any other id might identify the patient, and this one appears in URLs and logs.
    id: UUID | None = None
    procedure: ProcedureKind
    altered_anatomy: bool = False
    from_seconds: Seconds | None = None
    to_seconds: Seconds | None = None
    model: Text | None = None

    @model_validator(mode="after")
    def _range_runs_forwards(self) -> Self:
        if self.to_seconds is not None and self.to_seconds <= (self.from_seconds or 0):
            raise ValueError("the range to analyse must end after it starts")
        return self


class Progress(Record):
    done_seconds: float = 0.0
    total_seconds: float | None = None


class Failure(Record):
    reason: ErrorReason
    message: str


class Procedure(NewProcedure):
    # A later server may say more.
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


class PageQuery(Input):
    page_size: Annotated[int, Field(ge=1, le=500)] | None = None
    page_token: Annotated[str, Field(pattern=r"^[0-9]{1,18}$")] | None = None


class ProcedureQuery(PageQuery):
    """The filters that identify no patient, and so may stand in a URL."""

    state: State | None = None
    procedure: ProcedureKind | None = None
    report_status: Status | None = None
    unit: Text | None = None
    endoscopist: Text | None = None
    performed_from: Moment | None = None
    performed_before: Moment | None = None


class ProcedureSearch(ProcedureQuery):
    order_id: Text | None = None
    patient_id: Text | None = None


class ProcedurePage(Record):
    procedures: tuple[Procedure, ...]
    next_page_token: str | None


class Outcome(Record):
    state: State
    error: Failure | None
    latest_revision: int | None


class Event(Record):
    id: str
    findings: Findings | None
    outcome: Outcome | None


class Reanalysis(Input):
    model: Text | None = None


class Revision(Record):
    number: int
    origin: Origin
    status: Status
    author: str | None
    created_at: datetime
    model: str
    etag: str


class Revisions(Record):
    revisions: tuple[Revision, ...]


class Signature(Input):
    etag: Text


class NewStatements(Statements):
    model_config = ConfigDict(extra="forbid")


class Edit(Signature):
    statements: NewStatements


class Model(Record):
    id: str
    name: str
    procedures: tuple[ProcedureKind, ...]
    validation: str
    is_default: bool


class Models(Record):
    models: tuple[Model, ...]


class Part(Record):
    number: int
    stored_bytes: int
    is_complete: bool


class Recording(Record):
    state: Literal["none", "receiving", "finishing", "accepted"]
    kind: Literal["upload", "frames", "capture"] | None
    parts: tuple[Part, ...]


class Capture(Input):
    source: Text


class NewKey(Input):
    name: Annotated[str, Field(pattern=r"^[a-z0-9][a-z0-9._-]{0,62}$")]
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


class Problem(Record):
    """An error over HTTP, as RFC 9457 has it."""

    type: str = "about:blank"
    title: str
    status: int
    detail: str
    reason: ErrorReason
