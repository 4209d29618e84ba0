"""The presses of a room's "Cecum reached" button, as a procedure's row stores them."""

from typing import Any, TypeAlias

from endoparse.record import Record
from endoparse.report import Report
from endoparse.timeline.timeline import STATED_TIME_SLACK_SECONDS, Statements

StoredPresses: TypeAlias = list[dict[str, Any]] | None
# A cecum time must come before the end of the recording.
_BEFORE_END_SECONDS = 0.1


class Press(Record):
    at_seconds: float
    # False once undone, or if the exam had a press already. It is kept to recognise a retry.
    counts: bool
    # A hash of the caller and its idempotency key.
    request_key: str | None


def parse_presses(stored: StoredPresses) -> list[Press]:
    return [Press.model_validate(each) for each in stored or ()]


def stated_times_seconds(stored: StoredPresses) -> list[float]:
    """The times that count, earliest first. A recording of several exams may have one for each."""
    return sorted(each.at_seconds for each in parse_presses(stored) if each.counts)


def statements_with_cecum(report: Report, at_seconds: float) -> Statements:
    """A press just after the last frame counts as a press at that frame."""
    last_seconds = round(report.start_seconds + report.duration_seconds - _BEFORE_END_SECONDS, 3)
    if last_seconds < at_seconds <= last_seconds + STATED_TIME_SLACK_SECONDS:
        at_seconds = last_seconds
    return report.statements.model_copy(update={"cecum_at_seconds": at_seconds})
