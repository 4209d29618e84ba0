"""What can be known of any exam, and the measures that both procedures have."""

from endoparse.quality.measure import Calculation, NotMeasurableError
from endoparse.timeline.labels import OUTSIDE, TOOL, UNINFORMATIVE, Kind
from endoparse.timeline.spans import Span, subtract, total_seconds, union
from endoparse.timeline.timeline import Reason, Timeline

# A gap this long could hide the end of one patient's exam and the start of the next.
_MAX_BRIDGED_GAP_SECONDS = 60.0


class Exam:
    """Each method answers, or raises `NotMeasurableError` with the reason."""

    def __init__(self, timeline: Timeline) -> None:
        self.timeline = timeline
        self._gaps = [gap.span for gap in timeline.gaps]
        self._stated = stated = timeline.statements
        # A person's entry or exit may lie beyond the recording, which then lacks part of the exam.
        start_seconds, end_seconds = timeline.analysed
        before = Span(
            start_seconds if stated.entry_seconds is None else stated.entry_seconds, start_seconds
        )
        after = Span(end_seconds, stated.exit_seconds or end_seconds)
        self._missing = self._gaps + [span for span in (before, after) if span.seconds > 0]

    def events(self) -> dict[str, Calculation]:
        return {"entry": self.entry_seconds, "exit": self.exit_seconds}

    def sites(self) -> dict[str, Calculation]:
        return {}

    def measures(self) -> dict[str, Calculation]:
        return {
            "procedure_seconds": lambda: self.whole().seconds,
            "tool_episodes": lambda: len(self.tool_episodes(self.unbroken_whole())),
            "tool_seconds": self.tool_seconds,
            "reinsertions": self.reinsertions,
            "informative_fraction": self.informative_fraction,
        }

    def all_of(self, label: str) -> list[Span]:
        """Every time that the label held. Only a reported label's silence means anything."""
        kind = self.timeline.kinds.get(label, Kind.ABSENT)
        if kind is Kind.ABSENT:
            raise NotMeasurableError(Reason.NOT_ASSESSED_BY_MODEL)
        if kind is Kind.SUGGESTED:
            raise NotMeasurableError(Reason.NEEDS_CONFIRMATION)
        return self.timeline.spans(label)

    def unbroken(self, start_seconds: float, end_seconds: float) -> Span:
        """This span, provided that no gap lies in it."""
        span = Span(start_seconds, end_seconds)
        if any(each.overlaps(span) for each in self._missing):
            raise NotMeasurableError(Reason.RECORDING_INCOMPLETE)
        return span

    def inside(self) -> list[Span]:
        stays = subtract([self.timeline.analysed], self.all_of(OUTSIDE) + self._gaps)
        if not stays:
            raise NotMeasurableError(Reason.NOT_ENDOSCOPY)
        return stays

    def entry_seconds(self) -> float:
        if self._stated.entry_seconds is not None:
            return self._stated.entry_seconds
        before = self.unbroken(self.timeline.analysed.start_seconds, self.inside()[0].start_seconds)
        if not before.seconds:
            raise NotMeasurableError(Reason.ENTRY_NOT_RECORDED)
        return before.end_seconds

    def exit_seconds(self) -> float:
        if self._stated.exit_seconds is not None:
            return self._stated.exit_seconds
        after = self.unbroken(self.inside()[-1].end_seconds, self.timeline.analysed.end_seconds)
        if not after.seconds:
            raise NotMeasurableError(Reason.EXIT_NOT_RECORDED)
        return after.start_seconds

    def between(self, start_seconds: float, end_seconds: float) -> Span:
        """The time between two known events, which a short gap does not change."""
        span = Span(start_seconds, end_seconds)
        # A gap before the first view inside, or after the last, is bridged by a person's word.
        recorded = Span(self.inside()[0].start_seconds, self.inside()[-1].end_seconds)
        gaps = [gap for gap in self._gaps if gap.overlaps(span) and gap.overlaps(recorded)]
        too_long_seconds = min(_MAX_BRIDGED_GAP_SECONDS, self.timeline.max_outside_seconds)
        if any(gap.seconds >= too_long_seconds for gap in gaps):
            raise NotMeasurableError(Reason.RECORDING_INCOMPLETE)
        return span

    def whole(self) -> Span:
        return self.between(self.entry_seconds(), self.exit_seconds())

    def unbroken_whole(self) -> Span:
        self.unbroken(*self.timeline.analysed)
        return self.unbroken(*self.whole())

    def seen(self, *labels: str) -> bool:
        """Yes on any sighting. No only if the first label was looked for throughout the exam."""
        if self.timeline.spans(*labels):
            return True
        if labels[0] not in self._stated.ruled_out:
            self.all_of(labels[0])
            self.unbroken_whole()
        return False

    def tool_episodes(self, within: Span) -> list[Span]:
        self.all_of(TOOL)
        return [episode for episode in self.timeline.tool_episodes() if episode.overlaps(within)]

    def tool_seconds(self) -> float:
        episodes = self.tool_episodes(self.unbroken_whole())
        return total_seconds(subtract(episodes, self.all_of(OUTSIDE)))

    def reinsertions(self) -> int:
        self.unbroken_whole()
        return len(union(self.inside())) - 1

    def informative_fraction(self) -> float:
        """A ratio, so a clip has one too; but what was lost to a gap may have been all blur."""
        self.unbroken(*self.timeline.analysed)
        informative = subtract(self.inside(), self.all_of(UNINFORMATIVE))
        return total_seconds(informative) / total_seconds(self.inside())
