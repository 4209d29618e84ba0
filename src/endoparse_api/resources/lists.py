"""A unit's list of exams, and what it changes on a server."""

from typing import Annotated
from uuid import UUID

from pydantic import ConfigDict, Field

from endoparse.lists.listed import ListEntry
from endoparse.record import Record
from endoparse.timeline.labels import Procedure
from endoparse.validation import explain_pattern
from endoparse_api.resources.common import RequestRecord, Seconds
from endoparse_api.resources.procedures import State

_Fingerprint = Annotated[str, Field(min_length=1, max_length=250)]


class ListFile(Record):
    model_config = ConfigDict(extra="forbid")

    name: Annotated[str, Field(max_length=255)]
    content_base64: Annotated[
        str,
        Field(pattern=r"^([A-Za-z0-9+/]{4})*([A-Za-z0-9+/]{2}[A-Za-z0-9+/=]=)?$"),
        explain_pattern("give the file's bytes in Base64"),
    ]


class OfferedVideo(Record):
    model_config = ConfigDict(extra="forbid")

    path: Annotated[str, Field(min_length=1, max_length=4096)]
    fingerprint: _Fingerprint
    duration_seconds: Seconds | None = None


class ListOptions(RequestRecord):
    videos: tuple[OfferedVideo, ...] = ()
    procedure: Procedure | None = None
    overwrite: bool = False


class ListRequest(ListOptions):
    list_file: ListFile | None = None
    lesions_file: ListFile | None = None


class ListOutcome(Record):
    changes: tuple[str, ...] = ()
    held: tuple[str, ...] = ()


class PlannedEntry(Record):
    entry: ListEntry
    procedure_id: UUID | None = None
    state: State | None = None
    fingerprint: str | None = None
    outcome: ListOutcome = ListOutcome()
    description: str = ""


class ListPlan(Record):
    entries: tuple[PlannedEntry, ...]
    unlisted_videos: tuple[str, ...]
    problems: tuple[str, ...]
    notes: tuple[str, ...]


class ListChange(RequestRecord):
    entry: ListEntry
    fingerprint: _Fingerprint | None = None
    overwrite: bool = False
