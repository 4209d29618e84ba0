"""The test that cecum and ileum must pass on whole procedures before they are reported."""

from typing import NamedTuple

from endoparse.analysis import Analysis, Analyzer, Request
from endoparse.models.evidence import TIMELY_SECONDS, ArrivalScores
from endoparse.report import Report


class Arrival(NamedTuple):
    is_timely: bool
    is_claimed_when_cut_off: bool


def try_arrival(analyzer: Analyzer, whole: Analysis, label: str, true_seconds: float) -> Arrival:
    """Check when the landmark is first found, and that it is not if the video stops short of it."""

    def starts(report: Report) -> list[float]:
        # Of any basis: this is what decides the basis.
        return [segment.start_seconds for segment in report.segments if segment.label == label]

    parts = [path for piece in whole.recording.pieces for path in piece]
    cut_off = analyzer.run(parts, Request(whole.report.procedure, to_seconds=true_seconds))
    found = starts(whole.report)
    return Arrival(
        is_timely=bool(found) and abs(found[0] - true_seconds) <= TIMELY_SECONDS,
        is_claimed_when_cut_off=bool(starts(cut_off.report)),
    )


def sum_arrivals(arrivals: list[Arrival]) -> ArrivalScores | None:
    if not arrivals:
        return None
    return ArrivalScores(
        procedures=len(arrivals),
        timely_arrivals=sum(each.is_timely for each in arrivals),
        claims_when_cut_off=sum(each.is_claimed_when_cut_off for each in arrivals),
    )
