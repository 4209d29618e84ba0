"""What can be known of any exam, and the measures that both procedures have."""

import math

from endoparse.quality.measure import Calculation, NotMeasurableError
from endoparse.timeline.labels import OUTSIDE, TOOL, UNINFORMATIVE, Kind
from endoparse.timeline.spans import Span, overlap_seconds, subtract, total_seconds
from endoparse.timeline.timeline import STATED_TIME_SLACK_SECONDS, Reason, Timeline
from endoparse.timeline.unseen import MAX_HIDDEN_SECONDS
from endoparse.timeline.visibility import Bounds, Visibility


class CommonMeasures:
    """Each method answers, or raises `NotMeasurableError` with the reason."""

    def __init__(self, timeline: Timeline) -> None:
        self.timeline, self.visibility = timeline, Visibility(timeline)
        self._stated = timeline.statements
        # A person's entry or exit may lie beyond the recording, which then lacks part of the exam.
        start_seconds, end_seconds = timeline.analysed
        self._unrecorded = [Span(-math.inf, start_seconds), Span(end_seconds, math.inf)]

    def events(self) -> dict[str, Calculation]:
        return {"entry": self.entry_seconds, "exit": self.exit_seconds}

    def reported_spans(self, label: str) -> list[Span]:
        """Every time that the label held. Only a reported label's silence means anything."""
        kind = self.timeline.kinds.get(label, Kind.ABSENT)
        if kind is Kind.ABSENT:
            raise NotMeasurableError(Reason.NOT_ASSESSED_BY_MODEL)
        if kind is Kind.SUGGESTED:
            raise NotMeasurableError(Reason.NEEDS_CONFIRMATION)
        return self.timeline.spans(label)

    def unbroken(self, start_seconds: float, end_seconds: float) -> Span:
        """This span, provided that nothing that is counted can have gone unseen in it."""
        unseen = self.visibility.hiding_findings + self._unrecorded
        return self._clear_of(unseen, Span(start_seconds, end_seconds))

    def without_long_unseen(self, start_seconds: float, end_seconds: float) -> Span:
        """This span, provided that no visit to a landmark can have gone unseen in it."""
        unseen = self.visibility.long_unseen + self._unrecorded
        return self._clear_of(unseen, Span(start_seconds, end_seconds))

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
        """The time between two known events. Unseen time counts, if it is surely this exam's."""
        self.inside()
        # An event that was briefly hidden is known only roughly, so the two may have crossed.
        span = Span(start_seconds, max(start_seconds, end_seconds))
        of_unknown_length = [gap.span for gap in self.timeline.gaps if gap.missing_parts]
        return self._clear_of(self.visibility.patient_changes() + of_unknown_length, span)

    def whole(self) -> Span:
        return self.between(self.entry_seconds(), self.exit_seconds())

    def unbroken_whole(self) -> Span:
        return self.unbroken(*self.whole())

    def seen(self, *labels: str) -> bool:
        """Yes on any sighting. No only if the first label was looked for throughout the exam."""
        if self.timeline.spans(*labels):
            return True
        if labels[0] not in self._stated.ruled_out:
            self.reported_spans(labels[0])
            self.unbroken_whole()
        return False

    def tool_episodes(self, within: Span) -> list[Span]:
        self.reported_spans(TOOL)
        return [episode for episode in self.timeline.episodes(TOOL) if episode.overlaps(within)]

    def tool_count(self) -> int:
        return len(self.tool_episodes(self.unbroken_whole()))

    def tool_seconds(self) -> float:
        episodes = self.tool_episodes(self.unbroken_whole())
        return total_seconds(subtract(episodes, self.reported_spans(OUTSIDE)))

    def reinsertions(self) -> int:
        self.unbroken_whole()
        return len(self.visibility.stays()) - 1

    def not_informative(self) -> list[Span]:
        return self.reported_spans(UNINFORMATIVE) + self.visibility.unseen

    def informative_fraction(self) -> float:
        """A ratio, so a clip has one too; but a long unseen stretch may have been all blur."""
        self.inside()
        start_seconds, end_seconds = self.timeline.analysed
        entry_seconds, exit_seconds = self._stated.entry_seconds, self._stated.exit_seconds
        if entry_seconds is None:
            entry_seconds = self.visibility.entry_bounds().earliest_seconds
        if exit_seconds is None:
            exit_seconds = self.visibility.exit_bounds().latest_seconds
        self.without_long_unseen(max(entry_seconds, start_seconds), min(exit_seconds, end_seconds))
        stays = self.visibility.stays()
        return total_seconds(subtract(stays, self.not_informative())) / total_seconds(stays)

    def _clear_of(self, unseen: list[Span], span: Span) -> Span:
        for each in unseen:
            if overlap_seconds(span, [each]) > STATED_TIME_SLACK_SECONDS:
                raise NotMeasurableError(self.visibility.reason_for(each))
        return span

    def _time_within(self, bounds: Bounds, if_not_recorded: Reason) -> float:
        if bounds.best_seconds is not None:
            return bounds.best_seconds
        for each in self.visibility.unseen:
            reason = self.visibility.reason_for(each)
            # A clip that fades to black has not lost its signal.
            is_to_blame = each.seconds > MAX_HIDDEN_SECONDS or reason is Reason.RECORDING_INCOMPLETE
            if each.overlaps(Span(*bounds)) and is_to_blame:
                raise NotMeasurableError(reason)
        raise NotMeasurableError(if_not_recorded)
