"""The calculations that colonoscopy and EGD share."""

import math

from endoparse.quality.measure import Calculation, NotMeasurableError
from endoparse.timeline.labels import OUTSIDE, TOOL, UNINFORMATIVE, Kind
from endoparse.timeline.spans import Span, overlap_seconds, subtract, total_seconds
from endoparse.timeline.timeline import STATED_TIME_SLACK_SECONDS, Reason, Timeline
from endoparse.timeline.unseen import MAX_HIDDEN_SECONDS
from endoparse.timeline.visibility import Bounds, Visibility


class CommonMeasures:
    """Each method returns its answer, or raises `NotMeasurableError` with the reason."""

    def __init__(self, timeline: Timeline) -> None:
        self.timeline, self.visibility = timeline, Visibility(timeline)
        self._stated = timeline.statements
        # A person's entry or exit may lie beyond the recording, which then lacks part of the exam.
        start_seconds, end_seconds = timeline.analysed
        self._unrecorded = [Span(-math.inf, start_seconds), Span(end_seconds, math.inf)]

    def events(self) -> dict[str, Calculation]:
        return {"entry": self.entry_seconds, "exit": self.exit_seconds}

    def reported_spans(self, label: str) -> list[Span]:
        """All the label's spans. Raises unless the label is reported, as some could be missing."""
        kind = self.timeline.kinds.get(label, Kind.ABSENT)
        if kind is Kind.ABSENT:
            raise NotMeasurableError(Reason.NOT_ASSESSED_BY_MODEL)
        if kind is Kind.SUGGESTED:
            raise NotMeasurableError(Reason.NEEDS_CONFIRMATION)
        return self.timeline.spans(label)

    def require_fully_seen(self, start_seconds: float, end_seconds: float) -> Span:
        """Return the span, or raise if a tool or a site could have gone unseen in it."""
        unseen = self.visibility.hiding_findings + self._unrecorded
        return self._require_no_overlap(unseen, Span(start_seconds, end_seconds))

    def require_no_long_unseen(self, start_seconds: float, end_seconds: float) -> Span:
        """Return the span, or raise if a visit to a landmark could have gone unseen in it."""
        unseen = self.visibility.long_unseen + self._unrecorded
        return self._require_no_overlap(unseen, Span(start_seconds, end_seconds))

    def inside(self) -> list[Span]:
        """When a live view showed the inside of the body."""
        self.reported_spans(OUTSIDE)
        if not self.visibility.inside:
            raise NotMeasurableError(Reason.NOT_ENDOSCOPY)
        return self.visibility.inside

    def entry_seconds(self) -> float:
        if self._stated.entry_seconds is not None:
            return self._stated.entry_seconds
        self.inside()
        return self._time_within(self.visibility.entry_bounds(), Reason.ENTRY_NOT_RECORDED)

    def exit_seconds(self) -> float:
        if self._stated.exit_seconds is not None:
            return self._stated.exit_seconds
        self.inside()
        return self._time_within(self.visibility.exit_bounds(), Reason.EXIT_NOT_RECORDED)

    def between(self, start_seconds: float, end_seconds: float) -> Span:
        """The span between two known events. Unseen time counts as part of it.

        It raises if the span may hide a change of patient, or holds a gap of unknown length.
        """
        self.inside()
        # An event that was briefly hidden has only a rough time, so the end may precede the start.
        span = Span(start_seconds, max(start_seconds, end_seconds))
        of_unknown_length = [gap.span for gap in self.timeline.gaps if gap.missing_parts]
        return self._require_no_overlap(self.visibility.patient_changes() + of_unknown_length, span)

    def whole_exam(self) -> Span:
        return self.between(self.entry_seconds(), self.exit_seconds())

    def require_whole_exam_seen(self) -> Span:
        return self.require_fully_seen(*self.whole_exam())

    def seen(self, *labels: str) -> bool:
        """True if any label was seen. False only if the first was looked for in the whole exam."""
        if self.timeline.spans(*labels):
            return True
        if labels[0] not in self._stated.ruled_out:
            self.reported_spans(labels[0])
            self.require_whole_exam_seen()
        return False

    def tool_episodes(self, within: Span) -> list[Span]:
        self.reported_spans(TOOL)
        return [episode for episode in self.timeline.episodes(TOOL) if episode.overlaps(within)]

    def tool_count(self) -> int:
        return len(self.tool_episodes(self.require_whole_exam_seen()))

    def tool_seconds(self) -> float:
        episodes = self.tool_episodes(self.require_whole_exam_seen())
        return total_seconds(subtract(episodes, self.reported_spans(OUTSIDE)))

    def reinsertions(self) -> int:
        self.require_whole_exam_seen()
        return len(self.visibility.stays()) - 1

    def not_informative(self) -> list[Span]:
        return self.reported_spans(UNINFORMATIVE) + self.visibility.unseen

    def informative_fraction(self) -> float:
        """A clip without an entry or exit has this share too, unless it has a long unseen span."""
        self.inside()
        start_seconds, end_seconds = self.timeline.analysed
        entry_seconds, exit_seconds = self._stated.entry_seconds, self._stated.exit_seconds
        if entry_seconds is None:
            entry_seconds = self.visibility.entry_bounds().earliest_seconds
        if exit_seconds is None:
            exit_seconds = self.visibility.exit_bounds().latest_seconds
        self.require_no_long_unseen(
            max(entry_seconds, start_seconds), min(exit_seconds, end_seconds)
        )
        stays = self.visibility.stays()
        return total_seconds(subtract(stays, self.not_informative())) / total_seconds(stays)

    def _require_no_overlap(self, spans: list[Span], span: Span) -> Span:
        """Return the span, or raise if it overlaps any of `spans` by more than the slack."""
        for each in spans:
            if overlap_seconds(span, [each]) > STATED_TIME_SLACK_SECONDS:
                raise NotMeasurableError(self.visibility.reason_for(each))
        return span

    def _time_within(self, bounds: Bounds, if_not_recorded: Reason) -> float:
        if bounds.best_seconds is not None:
            return bounds.best_seconds
        for each in self.visibility.unseen:
            reason = self.visibility.reason_for(each)
            # Brief unseen time, such as a clip's fade to black, is not the reason. A gap always is.
            is_the_reason = (
                each.seconds > MAX_HIDDEN_SECONDS or reason is Reason.RECORDING_INCOMPLETE
            )
            if each.overlaps(Span(*bounds)) and is_the_reason:
                raise NotMeasurableError(reason)
        raise NotMeasurableError(if_not_recorded)
