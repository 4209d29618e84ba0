"""Putting what a person has said into a timeline."""

from dataclasses import replace

from endoparse.errors import Cause, RefusedError
from endoparse.timecode import format_seconds
from endoparse.timeline.labels import CECUM, ILEUM, OUTSIDE
from endoparse.timeline.spans import Span
from endoparse.timeline.timeline import Basis, Segment, Statements, Timeline

# A person's time confirms a view that starts this soon after it. With no such view, the person's
# segment lasts this long.
_NEAR_SECONDS = 3.0


def with_statements(timeline: Timeline, statements: Statements) -> Timeline:
    """Add the person's cecum, and drop the model's wherever it contradicts them."""
    timeline = replace(timeline, statements=statements)
    at_seconds, until_seconds = statements.cecum_at_seconds, statements.cecum_until_seconds
    if at_seconds is None or timeline.problem:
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
