"""Applying a person's statements to a timeline."""

from dataclasses import replace

from endoparse.timeline.labels import CECUM, ILEUM, OUTSIDE, Kind
from endoparse.timeline.spans import Span, subtract, union
from endoparse.timeline.statements.checks import (
    check_statements,
    has_cecum_time_outside,
    lies_outside,
)
from endoparse.timeline.timeline import Basis, Segment, Statements, Timeline

# A stated cecum time confirms the model's segment if that starts within this time after it. Without
# such a segment, the person's segment lasts this long.
_NEAR_SECONDS = 3.0


def with_statements(
    timeline: Timeline, statements: Statements, accepted: Statements | None = None
) -> Timeline:
    """Add the person's segments, and drop the model's wherever they contradict the person.

    An impossible statement raises `RefusedError`. `accepted` are the statements stored earlier.
    """
    timeline = replace(timeline, statements=statements)
    if timeline.problem:
        return timeline
    timeline = _with_marks(timeline, statements)
    check_statements(timeline, accepted or Statements())
    if has_cecum_time_outside(timeline):
        # The person or the model is wrong. The times are kept, but nothing uses them.
        no_times = {"cecum_at_seconds": None, "cecum_until_seconds": None}
        statements = statements.model_copy(update=no_times)
        timeline = _with_cecum_unknown(replace(timeline, statements=statements))
    if statements.cecum_uncertain:
        timeline = _with_cecum_unknown(timeline)
    return _with_cecum(_with_marks_inside(timeline), statements)


def _with_marks(timeline: Timeline, statements: Statements) -> Timeline:
    marks, checked = (*statements.removed, *statements.added), set(statements.checked)
    kept = [
        remainder
        for segment in timeline.segments
        if segment.label not in statements.ruled_out
        if not (segment.label in checked and segment.basis is Basis.SUGGESTED)
        for remainder in _without(segment, [m.span for m in marks if m.label == segment.label])
    ]
    added = [
        Segment(label=label, confidence=1.0, basis=Basis.PERSON, **span._asdict())
        for label in dict.fromkeys(mark.label for mark in statements.added)
        for span in union(mark.span for mark in statements.added if mark.label == label)
    ]
    outside = [each.span for each in added if each.label == OUTSIDE]
    segments = [
        remainder
        for segment in (*kept, *added)
        for remainder in _without(segment, outside if segment.label != OUTSIDE else [])
    ]
    kinds = {
        **timeline.kinds,
        **dict.fromkeys((*statements.checked, *statements.ruled_out), Kind.REPORTED),
    }
    return replace(timeline, segments=tuple(sorted(segments, key=lambda s: s.span)), kinds=kinds)


def _with_marks_inside(timeline: Timeline) -> Timeline:
    """Trim the marks that a person drew slightly past the entry or the exit."""
    outside = timeline.spans(OUTSIDE)

    def trimmed(segment: Segment) -> list[Segment]:
        is_mark = segment.basis is Basis.PERSON and segment.label != OUTSIDE
        # A mark that lies further outside was accepted under another model, and is kept whole.
        is_close = not lies_outside(segment.span, outside)
        return _without(segment, outside) if is_mark and is_close else [segment]

    remainders = (remainder for segment in timeline.segments for remainder in trimmed(segment))
    return replace(timeline, segments=tuple(sorted(remainders, key=lambda each: each.span)))


def _with_cecum_unknown(timeline: Timeline) -> Timeline:
    """Trust the model on neither cecum nor ileum, so that the report says neither yes nor no."""
    doubted = (CECUM, ILEUM)
    kinds = {
        label: Kind.SUGGESTED if label in doubted and kind is Kind.REPORTED else kind
        for label, kind in timeline.kinds.items()
    }
    segments = tuple(each for each in timeline.segments if each.label not in doubted)
    return replace(timeline, segments=segments, kinds=kinds)


def _without(segment: Segment, holes: list[Span]) -> list[Segment]:
    if not any(hole.overlaps(segment.span) for hole in holes):
        return [segment]
    return [segment.model_copy(update=left._asdict()) for left in subtract([segment.span], holes)]


def _with_cecum(timeline: Timeline, statements: Statements) -> Timeline:
    """Start a cecum segment at the stated time, and trim cecum and ileum to the stated times."""
    at_seconds, until_seconds = statements.cecum_at_seconds, statements.cecum_until_seconds
    if at_seconds is None:
        return timeline
    arrival = Span(at_seconds, at_seconds + _NEAR_SECONDS)
    views = [s for s in timeline.segments if s.label == CECUM and s.span.overlaps(arrival)]
    exits = [s.start_seconds for s in timeline.spans(OUTSIDE) if s.start_seconds > at_seconds]
    end_seconds = min(
        views[-1].end_seconds if views else arrival.end_seconds,
        until_seconds or timeline.analysed.end_seconds,
        *exits,
    )
    segments = [
        Segment(
            label=CECUM,
            start_seconds=at_seconds,
            end_seconds=end_seconds,
            confidence=1.0,
            basis=Basis.PERSON,
        )
    ]
    for segment in timeline.segments:
        start, end = segment.span
        if segment.label in (CECUM, ILEUM):
            start = max(start, end_seconds if segment.label == CECUM else at_seconds)
            end = min(end, until_seconds or end)
        if start < end:
            segments.append(segment.model_copy(update=Span(start, end)._asdict()))
    return replace(
        timeline,
        segments=tuple(sorted(segments, key=lambda each: each.span)),
        assumed_cecum_end_seconds=None if views else end_seconds,
    )
