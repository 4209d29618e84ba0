"""A report's revisions, and the edits that make them."""

from datetime import datetime
from enum import StrEnum
from typing import Annotated

from pydantic import BeforeValidator, ConfigDict, Field, ValidationInfo, field_validator

from endoparse.record import Record
from endoparse.report import Status
from endoparse.timeline.clinical import Lesion, Photograph
from endoparse.timeline.timeline import Mark, Statements
from endoparse_api.resources.common import Seconds, Seen

# An order system may give these statements when it creates the procedure.
PROCEDURE_STATEMENTS = ("had_intervention", "altered_anatomy")
# Another system or person may have supplied these statements, so an edit that omits one keeps it.
KEPT_STATEMENTS = (*PROCEDURE_STATEMENTS, "preparation", "lesions", "photographs", "notes")

_NULL_IS_EMPTY = BeforeValidator(lambda items: () if items is None else items)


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
    """If one of these is omitted it is kept, and null or an empty list clears it:

    `had_intervention`, `altered_anatomy`, `preparation`, `lesions`, `photographs` and `notes`.
    """

    model_config = ConfigDict(extra="forbid")

    altered_anatomy: bool | None = None  # type: ignore[assignment]
    entry_seconds: Annotated[float, Field(ge=-(10**4), le=10**6)] | None = None
    exit_seconds: Seconds | None = None
    removed: Annotated[tuple[Mark, ...], Field(max_length=1000)] = ()
    added: Annotated[tuple[Mark, ...], Field(max_length=1000)] = ()
    lesions: Annotated[tuple[Lesion, ...], Field(max_length=200), _NULL_IS_EMPTY] = ()
    photographs: Annotated[tuple[Photograph, ...], _NULL_IS_EMPTY] = ()

    @field_validator("had_intervention")
    @classmethod
    def _settle_intervention(cls, stated: bool | None, info: ValidationInfo) -> bool | None:
        """The server settles it, once it has merged these statements with the kept ones."""
        return stated

    @property
    def cleared(self) -> list[str]:
        """The kept statements that were given as null or empty. Protobuf cannot show that."""
        given = [name for name in KEPT_STATEMENTS if name in self.model_fields_set]
        return [name for name in given if getattr(self, name) in (None, (), "")]


class Edit(Seen):
    statements: NewStatements
