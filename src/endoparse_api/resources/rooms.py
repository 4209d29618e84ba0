"""What the people in a live room state while the exam is under way."""

from endoparse.record import Record
from endoparse_api.resources.common import RequestRecord, Seconds


class NewCecum(RequestRecord):
    # The default is the recording's present time: its newest frame, plus any dropout since.
    at_seconds: Seconds | None = None
    # If true, `at_seconds` is lowered to the recording's present time.
    is_estimate: bool = False


class StatedCecum(Record):
    # None if the statement has been undone since.
    at_seconds: float | None


class CecumToUndo(RequestRecord):
    at_seconds: Seconds
