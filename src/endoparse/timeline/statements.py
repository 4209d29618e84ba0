"""Putting what a person has said into a timeline."""

from dataclasses import replace

from endoparse.errors import Cause, RefusedError
from endoparse.timecode import format_seconds
from endoparse.timeline.labels import CECUM, ILEUM, OUTSIDE, Kind
from endoparse.timeline.spans import Span, subtract, union
from endoparse.timeline.timeline import Basis, Mark, Segment, Statements, Timeline

# A person's time confirms a view that starts this soon after it. With no such view, the person's
# segment lasts this long.
_NEAR_SECONDS = 3.0


def with_statements(timeline: Timeline, statements: Statements) -> Timeline:
    """Put the person's word in, and drop the model's wherever it contradicts them."""
    timeline = replace(timeline, statements=statements)
    if timeline.problem:
        return timeline
    timeline = _with_cecum(_with_marks(timeline, statements), statements)
    _check_missed_events(timeline, statements)
    _check_order(statements)
    return timeline


def _with_marks(timeline: Timeline, statements: Statements) -> Timeline:
    for mark in statements.added:
        _check_recorded(timeline, mark)
    marks, checked = (*statements.removed, *statements.added), set(statements.checked)
    kept = [
        piece
        for segment in timeline.segments
        if segment.label not in statements.ruled_out
        if not (segment.label in checked and segment.basis is Basis.SUGGESTED)
        for piece in _without(segment, [m.span for m in marks if m.label == segment.label])
    ]
    added = [
        Segment(label=label, confidence=1.0, basis=Basis.PERSON, **span._asdict())
        for label in dict.fromkeys(mark.label for mark in statements.added)
        for span in union(mark.span for mark in statements.added if mark.label == label)
    ]
    outside = [each.span for each in added if each.label == OUTSIDE]
    segments = [
        piece
        for segment in (*kept, *added)
        for piece in _without(segment, outside if segment.label != OUTSIDE else [])
    ]
    kinds = {
        **timeline.kinds,
        **dict.fromkeys((*statements.checked, *statements.ruled_out), Kind.REPORTED),
    }
    return replace(timeline, segments=tuple(sorted(segments, key=lambda s: s.span)), kinds=kinds)


def _without(segment: Segment, holes: list[Span]) -> list[Segment]:
    if not any(hole.overlaps(segment.span) for hole in holes):
        return [segment]
    return [segment.model_copy(update=left._asdict()) for left in subtract([segment.span], holes)]


def _with_cecum(timeline: Timeline, statements: Statements) -> Timeline:
    at_seconds, until_seconds = statements.cecum_at_seconds, statements.cecum_until_seconds
    if at_seconds is None:
        return timeline
    _check_inside(timeline, at_seconds)
    if until_seconds is not None:
        _check_inside(timeline, until_seconds)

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
    return replace(timeline, segments=tuple(sorted(segments, key=lambda each: each.span)))


def _check_inside(timeline: Timeline, at_seconds: float) -> None:
    start_seconds, end_seconds = timeline.analysed
    if not start_seconds <= at_seconds < end_seconds:
        where = f"what was analysed, {format_seconds(start_seconds)}-{format_seconds(end_seconds)}"
    elif any(start <= at_seconds < end for start, end in timeline.spans(OUTSIDE)):
        where = "the body"
    else:
        return
    message = f"the cecum time {format_seconds(at_seconds)} is outside {where}"
    raise RefusedError(Cause.BAD_TIME, message)


def _check_recorded(timeline: Timeline, mark: Mark) -> None:
    name = f"the {mark.label} segment at {format_seconds(mark.start_seconds)}"
    if subtract([mark.span], [timeline.analysed]):
        raise RefusedError(Cause.BAD_TIME, f"{name} goes beyond what was analysed")
    if mark.label != OUTSIDE and any(gap.span.overlaps(mark.span) for gap in timeline.gaps):
        raise RefusedError(Cause.BAD_TIME, f"{name} runs into a gap in the recording")


def _check_missed_events(timeline: Timeline, statements: Statements) -> None:
    gaps = [gap.span for gap in timeline.gaps]
    stays = subtract([timeline.analysed], timeline.spans(OUTSIDE) + gaps)
    if not stays:
        return
    first_seconds, last_seconds = stays[0].start_seconds, stays[-1].end_seconds
    if statements.entry_seconds is not None and statements.entry_seconds > first_seconds:
        what = f"the entry cannot be after {format_seconds(first_seconds)}"
    elif statements.exit_seconds is not None and statements.exit_seconds < last_seconds:
        what = f"the exit cannot be before {format_seconds(last_seconds)}"
    else:
        return
    message = f"{what}, when the video shows the inside; change an outside segment instead"
    raise RefusedError(Cause.BAD_TIME, message)


def _check_order(statements: Statements) -> None:
    """Within a gap the video contradicts none of these times, but one can contradict another."""
    entry_seconds, exit_seconds = statements.entry_seconds, statements.exit_seconds
    for at_seconds in (statements.cecum_at_seconds, statements.cecum_until_seconds):
        if at_seconds is None:
            continue
        is_early = entry_seconds is not None and at_seconds < entry_seconds
        if is_early or (exit_seconds is not None and at_seconds > exit_seconds):
            where = "before the entry" if is_early else "after the exit"
            message = f"the cecum time {format_seconds(at_seconds)} is {where} that was stated"
            raise RefusedError(Cause.BAD_TIME, message)
