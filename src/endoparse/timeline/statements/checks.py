"""Refusing a statement that the video, or another statement, contradicts."""

import math

from endoparse.errors import Cause, RefusedError
from endoparse.timecode import format_seconds
from endoparse.timeline.labels import CECUM, ILEUM, OUTSIDE, Procedure
from endoparse.timeline.spans import Span, overlap_seconds, subtract
from endoparse.timeline.timeline import STATED_TIME_SLACK_SECONDS, Mark, Statements, Timeline
from endoparse.timeline.unseen import MAX_HIDDEN_SECONDS
from endoparse.timeline.visibility import Visibility


def check_statements(timeline: Timeline, accepted: Statements) -> None:
    """Check the statements of a timeline to which their marks have been applied.

    `accepted` are the statements that were stored earlier. They are not checked against the outside
    segments again, except that a new outside mark must not cover a cecum time.
    """
    stated, visibility = timeline.statements, Visibility(timeline)
    outside = _surely_outside(timeline, visibility)
    for mark in stated.added:
        _check_mark(timeline, visibility, mark, [] if mark in accepted.added else outside)
    marked = [m.span for m in stated.added if m.label == OUTSIDE and m not in accepted.added]
    for at_seconds in _cecum_times(stated):
        is_accepted = at_seconds in _cecum_times(accepted)
        _check_cecum_time(timeline, at_seconds, marked if is_accepted else outside)
    if visibility.inside and stated.entry_seconds not in (None, accepted.entry_seconds):
        _check_entry(stated.entry_seconds or 0, visibility)
    if visibility.inside and stated.exit_seconds not in (None, accepted.exit_seconds):
        _check_exit(stated.exit_seconds or 0, visibility)
    for at_seconds in sorted(stated.finding_times_seconds - accepted.finding_times_seconds):
        _check_analysed(timeline, "the lesion or photograph at", at_seconds)
    _check_order(stated)
    _check_uncertainty(timeline)
    _check_views_within_cecum_times(stated, accepted)


def has_cecum_time_outside(timeline: Timeline) -> bool:
    """This is possible only for a time that was accepted under another model."""
    times = _cecum_times(timeline.statements)
    outside = _surely_outside(timeline, Visibility(timeline)) if times else []
    return any(start <= at_seconds < end for at_seconds in times for start, end in outside)


def _cecum_times(stated: Statements) -> list[float]:
    return [at for at in (stated.cecum_at_seconds, stated.cecum_until_seconds) if at is not None]


def lies_outside(mark: Span, outside: list[Span]) -> bool:
    """Whether the mark lies outside the body by more than rounding or rough drawing explains."""
    return overlap_seconds(mark, outside) > min(STATED_TIME_SLACK_SECONDS, mark.seconds / 2)


def _surely_outside(timeline: Timeline, visibility: Visibility) -> list[Span]:
    """The outside segments, and any unseen time before the entry or after the exit."""
    if not visibility.inside:
        return visibility.outside
    exam = Span(visibility.entry_bounds().earliest_seconds, visibility.exit_bounds().latest_seconds)
    return subtract([timeline.analysed], subtract([exam], visibility.outside))


def _check_mark(
    timeline: Timeline, visibility: Visibility, mark: Mark, outside: list[Span]
) -> None:
    name = f"the {mark.label} segment at {format_seconds(mark.start_seconds)}"
    if subtract([mark.span], [timeline.analysed]):
        raise _refusal(f"{name} goes beyond what was analysed")
    if mark.label == OUTSIDE:
        return
    gaps = [
        gap.span for gap in timeline.gaps if any(map(gap.span.overlaps, visibility.long_unseen))
    ]
    if any(map(mark.span.overlaps, gaps)):
        raise _refusal(f"{name} runs into a gap in the recording")
    if lies_outside(mark.span, outside):
        raise _refusal(f"{name} lies outside the body; change the outside segment first")


def _check_analysed(timeline: Timeline, what: str, at_seconds: float) -> None:
    start_seconds, end_seconds = timeline.analysed
    if not start_seconds <= at_seconds < end_seconds:
        analysed = f"{format_seconds(start_seconds)}-{format_seconds(end_seconds)}"
        name = f"{what} {format_seconds(at_seconds)}"
        raise _refusal(f"{name} is outside what was analysed, {analysed}")


def _check_cecum_time(timeline: Timeline, at_seconds: float, outside: list[Span]) -> None:
    _check_analysed(timeline, "the cecum time", at_seconds)
    if any(start <= at_seconds < end for start, end in outside):
        raise _refusal(f"the cecum time {format_seconds(at_seconds)} is outside the body")


def _check_entry(at_seconds: float, visibility: Visibility) -> None:
    earliest_seconds, latest_seconds = visibility.entry_bounds()
    if at_seconds > latest_seconds + STATED_TIME_SLACK_SECONDS:
        raise _contradiction("entry cannot be after", latest_seconds, "inside")
    if at_seconds < earliest_seconds - MAX_HIDDEN_SECONDS:
        raise _contradiction("entry cannot be before", earliest_seconds, "outside")


def _check_exit(at_seconds: float, visibility: Visibility) -> None:
    earliest_seconds, latest_seconds = visibility.exit_bounds()
    if at_seconds < earliest_seconds - STATED_TIME_SLACK_SECONDS:
        raise _contradiction("exit cannot be before", earliest_seconds, "inside")
    if at_seconds > latest_seconds + MAX_HIDDEN_SECONDS:
        raise _contradiction("exit cannot be after", latest_seconds, "outside")


def _check_order(stated: Statements) -> None:
    """Check the stated times against each other. Within a gap, the video cannot contradict them."""
    entry_seconds, exit_seconds = stated.entry_seconds, stated.exit_seconds
    for at_seconds in (stated.cecum_at_seconds, stated.cecum_until_seconds):
        if at_seconds is None:
            continue
        is_early = entry_seconds is not None and at_seconds < entry_seconds
        if is_early or (exit_seconds is not None and at_seconds > exit_seconds):
            where = "before the entry" if is_early else "after the exit"
            raise _refusal(
                f"the cecum time {format_seconds(at_seconds)} is {where} that was stated"
            )


def _check_uncertainty(timeline: Timeline) -> None:
    stated = timeline.statements
    if not stated.cecum_uncertain:
        return
    if timeline.procedure is not Procedure.COLONOSCOPY:
        raise _refusal("only a colonoscopy can leave the cecum uncertain")
    is_seen = stated.cecum_at_seconds is not None or any(
        mark.label in (CECUM, ILEUM) for mark in stated.added
    )
    if is_seen or stated.cecum_not_reached or CECUM in stated.checked:
        raise _refusal('the cecum cannot be both stated and uncertain; take back "cannot tell"')


def _check_views_within_cecum_times(stated: Statements, accepted: Statements) -> None:
    """Refuse a cecum or ileum mark outside the stated cecum times, instead of dropping it."""
    times = stated.cecum_at_seconds, stated.cecum_until_seconds
    if times[0] is None:
        return
    is_unchanged = times == (accepted.cecum_at_seconds, accepted.cecum_until_seconds)
    for mark in stated.added:
        if mark.label not in (CECUM, ILEUM) or (is_unchanged and mark in accepted.added):
            continue
        if not mark.span.overlaps(Span(times[0], times[1] or math.inf)):
            is_early = mark.start_seconds < times[0]
            where = "before the cecum is reached" if is_early else "after the cecum is left"
            name = f"the {mark.label} segment at {format_seconds(mark.start_seconds)}"
            raise _refusal(f"{name} comes {where}; remove it, or change that time")


def _contradiction(what: str, at_seconds: float, side: str) -> RefusedError:
    return _refusal(
        f"the {what} {format_seconds(at_seconds)}, when the video shows the {side} of the body; "
        "if the model is wrong there, change an outside segment or the range to analyse"
    )


def _refusal(message: str) -> RefusedError:
    return RefusedError(Cause.BAD_TIME, message)
