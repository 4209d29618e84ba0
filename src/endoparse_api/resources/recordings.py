"""What has been stored of a procedure's video."""

from typing import Literal

from endoparse.context import Text
from endoparse.record import Record
from endoparse_api.resources.common import RequestRecord

MAX_PARTS = 1000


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
    # For live input: the length that is stored, and the first frame's time on the sender's clock.
    recorded_seconds: float | None = None
    origin_seconds: float | None = None
    # For open live input that has stored no frame for over 5 s: the time since the last one.
    silent_seconds: float | None = None


class Capture(RequestRecord):
    source: Text
