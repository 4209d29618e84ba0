"""Exams that arrive as several clips, and the stills that come with them."""

from enum import StrEnum
from typing import Annotated
from uuid import UUID

from pydantic import Field

from endoparse.context import Text
from endoparse.record import Record
from endoparse.validation import explain_pattern
from endoparse_api.resources.common import RequestRecord

MAX_CLIP_NUMBER = 2**31 - 2

_Sha256 = Annotated[str, Field(pattern="^[0-9a-f]{64}$"), explain_pattern("give a SHA-256 in hex")]
_ClockSeconds = Annotated[float, Field(ge=-(10**12), le=10**12)]


class ClipSource(StrEnum):
    STUDY = "study"
    NUMBERED_FILES = "numbered_files"


class ClipDescription(RequestRecord):
    source: ClipSource
    series_sha256: _Sha256
    patient_sha256: _Sha256 | None = None
    number: Annotated[int, Field(ge=0, le=MAX_CLIP_NUMBER)] | None = None
    clock_seconds: _ClockSeconds | None = None
    replaces: Annotated[tuple[UUID, ...], Field(max_length=1000)] = ()


class NewStill(RequestRecord):
    id: UUID
    series_sha256: _Sha256
    patient_sha256: _Sha256 | None = None
    clock_seconds: _ClockSeconds | None = None
    grid_hex: Annotated[
        str, Field(pattern="^[0-9a-f]{1152}$"), explain_pattern("give 24 x 24 bytes in hex")
    ]


class WhyAsked(StrEnum):
    """Why the server did not join two procedures by itself."""

    SIGNED = "signed"
    DETAILS_DIFFER = "details_differ"
    OTHER_PROCEDURE = "other_procedure"
    SEVERAL_EXAMS = "several_exams"
    ORDER_UNKNOWN = "order_unknown"
    OVERLAP = "overlap"
    FAR_APART = "far_apart"
    TIMESTAMPS_BREAK = "timestamps_break"
    OUTSIDE = "outside"
    # They were joined, but the analysis failed or a person discarded the draft.
    UNDONE = "undone"


class ClipQuestion(Record):
    other_id: UUID
    reason: WhyAsked
    is_other_earlier: bool
    gap_seconds: float | None
    is_kept_apart: bool
    held_id: UUID | None


class WaitingClips(Record):
    questions: tuple[ClipQuestion, ...] = ()
    stills_at_seconds: tuple[float, ...] = ()
    unplaced_stills: int = 0


class OtherClip(RequestRecord):
    other_id: UUID


class ClipToJoin(OtherClip):
    has_no_break: bool = False
    etag: Text | None = None


class JoinedClips(Record):
    procedure_id: UUID
