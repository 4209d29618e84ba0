"""What the page and the PDF lay out alike."""

from typing import NamedTuple

from endoparse.quality.measure import Measure
from endoparse.report import Report
from endoparse.timecode import format_seconds
from endoparse.timeline.labels import Kind
from endoparse.timeline.timeline import Segment

_TICK_STEPS_SECONDS = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 1200, 1800, 3600)
_MAX_TICKS = 9


class _Track(NamedTuple):
    label: str
    kind: Kind
    segments: list[Segment]


def subtitle_of(report: Report, source: str) -> str:
    start = f", from {format_seconds(report.start_seconds)}" if report.start_seconds else ""
    length = f"{format_seconds(report.duration_seconds)} of video{start}"
    return f"{source} · {length}" if source else length


def general_measures(report: Report) -> dict[str, Measure]:
    """All but the time at each site, which is shown with the site."""
    of_sites = {f"{site}_seconds" for site in report.sites}
    return {name: each for name, each in report.measures.items() if name not in of_sites}


def tracks_of(report: Report) -> list[_Track]:
    tracks = [
        _Track(label, kind, [segment for segment in report.segments if segment.label == label])
        for label, kind in report.model.kinds.items()
    ]
    return [each for each in tracks if each.segments or not _is_idle(each, report)]


def _is_idle(track: _Track, report: Report) -> bool:
    """An empty track says "looked for and not seen", so it must not stand for anything else."""
    return track.kind is Kind.ABSENT or report.problem is not None


def ticks_of(report: Report) -> list[int]:
    shortest_seconds = report.duration_seconds / _MAX_TICKS
    step = next((each for each in _TICK_STEPS_SECONDS if each >= shortest_seconds), 7200)
    end_seconds = report.start_seconds + report.duration_seconds
    return [at for at in range(0, int(end_seconds) + 1, step) if at >= report.start_seconds]
