"""The presses of a room's "Cecum reached" button, as a procedure's row stores them."""

from typing import Any, TypeAlias

from endoparse.record import Record

StoredPresses: TypeAlias = list[dict[str, Any]] | None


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
