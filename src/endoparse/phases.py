"""Whether a moment of a colonoscopy fell in its insertion or its withdrawal."""

from enum import StrEnum

from endoparse.report import Report
from endoparse.timeline.labels import OUTSIDE


class Phase(StrEnum):
    INSERTION = "insertion"
    WITHDRAWAL = "withdrawal"
    # Outside the body.
    OUTSIDE = "outside"
    UNKNOWN = "unknown"


def find_phase(report: Report, at_seconds: float) -> Phase:
    """Withdrawal starts on arrival at the cecum. An exam with no known arrival has no phases."""
    if report.problem or not 0 <= at_seconds - report.start_seconds <= report.duration_seconds:
        return Phase.UNKNOWN
    outside = (each.span for each in report.segments if each.label == OUTSIDE)
    if any(start <= at_seconds < end for start, end in outside):
        return Phase.OUTSIDE
    arrival = report.events.get("cecum_arrival")
    if arrival is None or arrival.value is None:
        return Phase.UNKNOWN
    return Phase.INSERTION if at_seconds < arrival.value else Phase.WITHDRAWAL
