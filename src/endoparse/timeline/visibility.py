"""What a timeline shows of where the endoscope was: inside, outside or unseen."""

import math
from typing import NamedTuple

from endoparse.timeline.labels import OUTSIDE
from endoparse.timeline.spans import Span, overlap_seconds, subtract
from endoparse.timeline.timeline import Reason, Timeline
from endoparse.timeline.unseen import MAX_HIDDEN_SECONDS, Unseen

# Staff pause the recorder between patients, so the next one can be inside this soon.
_MIN_PATIENT_CHANGE_SECONDS = 5.0
# A shorter time outside may be the model's mistake at the edge of a white-out or a card.
MIN_SURE_OUTSIDE_SECONDS = 1.0
# An unseen stretch this long could hide the end of one exam and the start of the next.
_MIN_UNSEEN_PATIENT_CHANGE_SECONDS = 60.0
# The model may place each end of an outside segment one sample early or late.
_SLACK_SECONDS = 0.5


def may_be_next_patient(between: Span, outside: list[Span], unseen: Unseen) -> bool:
    """Whether a return into the body may be another patient's entry.

    `between` lies between two views inside the body. If any of it is outside, frozen time counts as
    outside too, because an endoscope that has been put down looks frozen.
    """
    outside_seconds = overlap_seconds(between, outside)
    frozen_seconds = overlap_seconds(between, unseen.frozen) if outside_seconds else 0
    is_long = between.seconds >= _MIN_PATIENT_CHANGE_SECONDS - 1e-6
    return is_long and outside_seconds + frozen_seconds >= MIN_SURE_OUTSIDE_SECONDS - 1e-6


def may_hide_next_patient(unseen_seconds: float, max_outside_seconds: float) -> bool:
    return unseen_seconds >= min(_MIN_UNSEEN_PATIENT_CHANGE_SECONDS, max_outside_seconds) - 1e-6


class Bounds(NamedTuple):
    """The times between which an event happened. One is infinite if the video sets no limit."""

    earliest_seconds: float
    latest_seconds: float

    @property
    def best_seconds(self) -> float | None:
        """The middle, if the bounds are close enough to give a time."""
        is_close = self.latest_seconds - self.earliest_seconds <= MAX_HIDDEN_SECONDS + 1e-6
        return (self.earliest_seconds + self.latest_seconds) / 2 if is_close else None


class Visibility:
    """Splits a timeline into inside, outside and unseen. An `outside` segment overrides unseen."""

    def __init__(self, timeline: Timeline) -> None:
        self._timeline = timeline
        unseen = Unseen(timeline.gaps, timeline.no_view, timeline.photos)
        self.outside = timeline.spans(OUTSIDE)
        self.unseen = subtract(unseen.spans, self.outside)
        self.inside = subtract([timeline.analysed], self.outside + self.unseen)
        self.long_unseen = subtract(unseen.long, self.outside)
        self.hiding_findings = subtract(unseen.hiding_findings, self.outside)

    def stays(self) -> list[Span]:
        """The continuous periods inside the body. An exit ends a stay, and unseen time does not."""
        stays: list[Span] = []
        for span in self.inside:
            between = Span(stays[-1].end_seconds, span.start_seconds) if stays else None
            if between and not any(map(between.overlaps, self.outside)):
                stays[-1] = Span(stays[-1].start_seconds, span.end_seconds)
            else:
                stays.append(span)
        return stays

    def exit_bounds(self) -> Bounds:
        """When the last exit happened. `inside` must not be empty."""
        return _bound_exit(self.inside[-1].end_seconds, self.outside, self.long_unseen)

    def entry_bounds(self) -> Bounds:
        """When the first entry happened. It is found as the last exit, with time reversed."""
        outside, long_unseen = (
            [Span(-end, -start) for start, end in spans]
            for spans in (self.outside, self.long_unseen)
        )
        backwards = _bound_exit(-self.inside[0].start_seconds, outside, long_unseen)
        return Bounds(-backwards.latest_seconds, -backwards.earliest_seconds)

    def patient_changes(self) -> list[Span]:
        """The unseen stretches between views inside that may hide a change of patient."""
        if self._timeline.statements.same_exam or not self.inside:
            return []
        exam = Span(self.inside[0].start_seconds, self.inside[-1].end_seconds)
        limit_seconds = self._timeline.max_outside_seconds
        return [
            span
            for span in self.long_unseen
            if span.overlaps(exam) and may_hide_next_patient(span.seconds, limit_seconds)
        ]

    def reason_for(self, unseen: Span) -> Reason:
        """The reason to give when this unseen span keeps a measure from being known."""
        timeline = self._timeline
        is_missing = any(gap.span.overlaps(unseen) for gap in timeline.gaps)
        if is_missing or not unseen.overlaps(timeline.analysed):
            return Reason.RECORDING_INCOMPLETE
        return Reason.NO_LIVE_VIEW


def _bound_exit(last_inside_seconds: float, outside: list[Span], long_unseen: list[Span]) -> Bounds:
    """Bound the last exit. A long unseen span soon after an exit may hide a return.

    After 5 s outside the search stops, because a return would then count as another exam.
    """
    latest_seconds, outside_seconds = math.inf, 0.0
    spans = sorted([*((each, True) for each in outside), *((each, False) for each in long_unseen)])
    for span, is_outside in spans:
        if span.end_seconds <= last_inside_seconds:
            continue
        if not is_outside:
            latest_seconds, outside_seconds = math.inf, 0.0
            continue
        latest_seconds = min(latest_seconds, span.start_seconds)
        outside_seconds += span.seconds
        if outside_seconds >= _MIN_PATIENT_CHANGE_SECONDS - _SLACK_SECONDS:
            break
    return Bounds(last_inside_seconds, latest_seconds)
