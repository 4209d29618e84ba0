"""A report's revisions, and the edits that make them."""

from datetime import datetime
from enum import StrEnum
from typing import Annotated

from pydantic import ConfigDict, Field

from endoparse.record import Record
from endoparse.report import Status
from endoparse.timeline.timeline import Mark, Statements
from endoparse_api.resources.common import Seconds, Seen

# An order system may have supplied these statements, so an edit that omits them keeps them.
KEPT_STATEMENTS = ("had_intervention", "altered_anatomy")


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
