"""A report's timeline, as rows of bars."""

from endoparse.export.view import wording
from endoparse.record import Record
from endoparse.report import Report
from endoparse.timecode import format_seconds
from endoparse.timeline.labels import LABELS, Kind, label_title
from endoparse.timeline.timeline import Basis, Gap, Period

_TICK_STEPS_SECONDS = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 1200, 1800, 3600)
_MAX_TICKS = 9
# By the style of a bar.
_LEGEND = {
    "model": "Found by the model",
    "person": "Stated by a person",
    "suggested": "Only suggested",
    "gap": "Missing from the recording",
    "no-view": "No live view",
    "photo": "Photo",
}


class Bar(Record):
    # Both are shares of the timeline's width.
    left: float
    width: float
    style: str
    tooltip: str


class TimelineRow(Record):
    label: str
    title: str
    # "suggested" or "not assessed", if the model does not report the label.
    note: str | None
    # An empty row reads as "looked for and not seen". A row that would mislead so is only for
    # a reviewer to draw on.
    is_for_editing_only: bool
    bars: list[Bar]


class TimelineView(Record):
    rows: list[TimelineRow]
    # The gaps and the stretches with no live view, which are drawn across every row.
    unseen: list[Bar]
    photos: list[Bar]
    # Each tick's position, as a share of the width, and its time.
    ticks: list[tuple[float, str]]
    # The title and time of each event that is known.
    events: list[tuple[str, str]]
    # The meaning of each style of bar that occurs.
    legend: dict[str, str]


def build_timeline(report: Report) -> TimelineView:
    built_in = LABELS[report.procedure]
    # A person's marks may name a label that only an earlier bundle had.
    marked = {*report.statements.checked, *(segment.label for segment in report.segments)}
    custom = sorted({*report.model.kinds, *marked} - set(built_in))
    rows = [_build_row(report, label) for label in (*built_in, *custom)]
    unseen = [_build_bar(report, gap, "gap", _gap_title(gap)) for gap in report.gaps]
    unseen += [
        _build_bar(report, each, "no-view", wording.NO_VIEW[each.kind]) for each in report.no_view
    ]
    photos = [_build_bar(report, photo, "photo", "Photo") for photo in report.photos]
    styles = {bar.style for bars in (unseen, photos, *(row.bars for row in rows)) for bar in bars}
    events = sorted(
        (event.value, name) for name, event in report.events.items() if event.value is not None
    )
    return TimelineView(
        rows=rows,
        unseen=unseen,
        photos=photos,
        ticks=[(_position(report, at), format_seconds(at)) for at in _tick_seconds(report)],
        events=[(label_title(name), format_seconds(at)) for at, name in events],
        legend={style: meaning for style, meaning in _LEGEND.items() if style in styles},
    )


def _build_row(report: Report, label: str) -> TimelineRow:
    segments = [segment for segment in report.segments if segment.label == label]
    kind, title = report.model.kinds.get(label, Kind.ABSENT), label_title(label)
    is_checked = label in (*report.statements.checked, *report.statements.ruled_out)
    # Once a person has settled a label, it no longer matters how far the model is trusted on it.
    is_settled = is_checked or any(segment.basis is Basis.PERSON for segment in segments)
    was_looked_for = not report.problem and (is_checked or kind is not Kind.ABSENT)
    notes = {} if is_settled else {Kind.SUGGESTED: "suggested", Kind.ABSENT: "not assessed"}
    bars = [_build_bar(report, segment, segment.basis, title) for segment in segments]
    bars += [
        _build_bar(report, candidate, "suggested", f"Candidate {candidate.rank}")
        for candidate in report.candidates
        if candidate.label == label
    ]
    return TimelineRow(
        label=label,
        title=title,
        note=notes.get(kind),
        is_for_editing_only=not (segments or was_looked_for),
        bars=bars,
    )


def _build_bar(report: Report, period: Period, style: str, title: str) -> Bar:
    return Bar(
        left=_position(report, period.start_seconds),
        width=round(period.span.seconds / report.duration_seconds, 6),
        style=style,
        tooltip=f"{title} {wording.period_text(period)}",
    )


def _gap_title(gap: Gap) -> str:
    return f"{wording.missing_parts_text(gap)}," if gap.missing_parts else "Gap"


def _position(report: Report, at_seconds: float) -> float:
    return round((at_seconds - report.start_seconds) / report.duration_seconds, 6)


def _tick_seconds(report: Report) -> list[int]:
    shortest_seconds = report.duration_seconds / _MAX_TICKS
    step = next((each for each in _TICK_STEPS_SECONDS if each >= shortest_seconds), 7200)
    end_seconds = report.start_seconds + report.duration_seconds
    return [at for at in range(0, int(end_seconds) + 1, step) if at >= report.start_seconds]
