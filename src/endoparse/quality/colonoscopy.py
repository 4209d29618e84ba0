"""The measures of a colonoscopy."""

from endoparse.quality.common import CommonMeasures
from endoparse.quality.measure import Calculation, NotMeasurableError
from endoparse.timeline.labels import CECUM, ILEUM, OUTSIDE
from endoparse.timeline.spans import Span, subtract, total_seconds
from endoparse.timeline.timeline import Basis, Reason


class ColonoscopyMeasures(CommonMeasures):
    def events(self) -> dict[str, Calculation]:
        cecum = {"cecum_arrival": self.arrival_seconds, "cecum_departure": self.departure_seconds}
        return {"entry": self.entry_seconds, **cecum, "exit": self.exit_seconds}

    def cecum_reached(self) -> bool:
        if not self._stated.altered_anatomy or self._stated.cecum_not_reached:
            return self.seen(CECUM, ILEUM)
        # After a right-sided resection there is no cecum to miss.
        if not self.timeline.spans(CECUM):
            raise NotMeasurableError(Reason.NOT_APPLICABLE)
        return True

    def arrival_seconds(self) -> float:
        stated_seconds = self._stated.cecum_at_seconds
        if stated_seconds is not None:
            return stated_seconds
        # A person's cecum segment is an arrival, even if the model only suggests the cecum.
        is_drawn = any(s.label == CECUM and s.basis is Basis.PERSON for s in self.timeline.segments)
        views = self.timeline.spans(CECUM, ILEUM) if is_drawn else self._views()
        first_seconds = views[0].start_seconds
        # The cecum is often left and entered again. This view is known to be the first only if the
        # whole insertion was seen.
        return self.require_no_long_unseen(self.entry_seconds(), first_seconds).end_seconds

    def departure_seconds(self) -> float:
        stated_seconds = self._stated.cecum_until_seconds
        if stated_seconds is not None:
            return stated_seconds
        last_seconds = self._views()[-1].end_seconds
        if last_seconds == self.timeline.assumed_cecum_end_seconds:
            raise NotMeasurableError(Reason.NEEDS_CONFIRMATION)
        return self.require_no_long_unseen(last_seconds, self.exit_seconds()).start_seconds

    def insertion_seconds(self) -> float:
        return self.between(self.entry_seconds(), self.arrival_seconds()).seconds

    def withdrawal(self) -> Span:
        if self._stated.cecum_not_reached:
            raise NotMeasurableError(Reason.CECUM_NOT_SEEN)
        # Check the exit first: confirming the cecum is of no use if the exit is unknown.
        exit_seconds = self.exit_seconds()
        return self.between(self.arrival_seconds(), exit_seconds)

    def withdrawal_from_last_cecum_seconds(self) -> float:
        exit_seconds = self.exit_seconds()
        return self.between(self.departure_seconds(), exit_seconds).seconds

    def net_withdrawal(self) -> list[Span]:
        withdrawal = self.require_fully_seen(*self.withdrawal())
        return subtract([withdrawal], self.tool_episodes(withdrawal) + self.reported_spans(OUTSIDE))

    def net_withdrawal_seconds(self) -> float:
        return total_seconds(self.net_withdrawal())

    def effective_withdrawal_seconds(self) -> float:
        return total_seconds(subtract(self.net_withdrawal(), self.not_informative()))

    def ileum_seconds(self) -> float:
        views = self.reported_spans(ILEUM)
        self.require_whole_exam_seen()
        return total_seconds(views)

    def _views(self) -> list[Span]:
        """Every view of the cecum or the ileum. It raises if there is none."""
        self.reported_spans(CECUM)
        if not self.seen(CECUM, ILEUM):
            raise NotMeasurableError(Reason.CECUM_NOT_SEEN)
        return self.timeline.spans(CECUM, ILEUM)
