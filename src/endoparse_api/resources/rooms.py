"""What the people in a live room state while the exam is under way."""

from endoparse.record import Record
from endoparse_api.resources.common import RequestRecord, Seconds


class NewCecum(RequestRecord):
    # The default is the newest video that the server has.
    at_seconds: Seconds | None = None
    # If true, `at_seconds` is lowered to the newest video that the server has.
    is_estimate: bool = False


class StatedCecum(Record):
    # None if the statement has been undone since.
    at_seconds: float | None


class CecumToUndo(RequestRecord):
    at_seconds: Seconds
