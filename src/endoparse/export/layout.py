"""What the page and the PDF lay out alike."""

from typing import NamedTuple

from endoparse.export import wording
from endoparse.quality.measure import Measure
from endoparse.report import Report
from endoparse.timecode import format_seconds
from endoparse.timeline.labels import Kind
from endoparse.timeline.timeline import Basis, Period, Segment

_TICK_STEPS_SECONDS = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 1200, 1800, 3600)
_MAX_TICKS = 9


class _Track(NamedTuple):
    label: str
    kind: Kind
    segments: list[Segment]


class Bar(NamedTuple):
    period: Period
    style: str
    title: str


def subtitle_of(report: Report, source: str) -> str:
    start = f", from {format_seconds(report.start_seconds)}" if report.start_seconds else ""
    length = f"{format_seconds(report.duration_seconds)} of video{start}"
    return f"{source} · {length}" if source else length


def general_measures(report: Report) -> dict[str, Measure]:
    """All but the time at each site, which is shown with the site."""
    of_sites = {f"{site}_seconds" for site in report.sites}
    return {name: each for name, each in report.measures.items() if name not in of_sites}


def tracks_of(report: Report) -> list[_Track]:
    tracks = [_track(label, report) for label in report.model.kinds]
    return [each for each in tracks if each.segments or not _is_idle(each, report)]


def unseen_bars(report: Report) -> list[Bar]:
    """The gaps, the stretches with no live view and the photos, to draw on the timeline."""
    return [
        *(Bar(gap, "gap", "Missing from the recording") for gap in report.gaps),
        *(Bar(each, "no_view", wording.NO_VIEW[each.kind]) for each in report.no_view),
        *(Bar(photo, "photo", "Photo") for photo in report.photos),
    ]


def _track(label: str, report: Report) -> _Track:
    """A label that a person has settled is no longer a suggestion, whatever the model's kind."""
    segments, stated = [s for s in report.segments if s.label == label], report.statements
    is_settled = label in (*stated.checked, *stated.ruled_out) or any(
        segment.basis is Basis.PERSON for segment in segments
    )
    kind = report.model.kinds[label]
    return _Track(label, Kind.REPORTED if is_settled and kind is Kind.SUGGESTED else kind, segments)


def _is_idle(track: _Track, report: Report) -> bool:
    """An empty track says "looked for and not seen", so it must not stand for anything else."""
    return track.kind is Kind.ABSENT or report.problem is not None


def ticks_of(report: Report) -> list[int]:
    shortest_seconds = report.duration_seconds / _MAX_TICKS
    step = next((each for each in _TICK_STEPS_SECONDS if each >= shortest_seconds), 7200)
    end_seconds = report.start_seconds + report.duration_seconds
    return [at for at in range(0, int(end_seconds) + 1, step) if at >= report.start_seconds]
