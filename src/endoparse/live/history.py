"""What a live procedure remembers of its unseen time. It is saved often, so it must stay small."""

from dataclasses import dataclass, field
from typing import Literal, TypeAlias, TypeVar

from endoparse.timeline.spans import Span
from endoparse.timeline.timeline import Gap, NoView, NoViewKind, Period
from endoparse.timeline.unseen import MAX_HIDDEN_SECONDS, MIN_FREEZE_SECONDS, Unseen, ViewSpan
from endoparse.video.pixels.view import View

LostView: TypeAlias = NoViewKind | Literal["gap"]
_P = TypeVar("_P", bound=Period)


@dataclass
class UnseenHistory:
    # The spans since the last live sample, which may still turn out to be a freeze. The name is
    # stored in JSON.
    open_runs: list[ViewSpan] = field(default_factory=list)
    closed: Unseen = field(default_factory=Unseen)

    def add(self, view: View, sample: Span) -> Unseen:
        """Add one sample, and return all the unseen time that is remembered."""
        if view in (View.LIVE, View.CUT):
            self.closed, self.open_runs = self.unseen(sample.seconds), []
        if self.open_runs and self.open_runs[-1].view is view:
            self.open_runs[-1] = self.open_runs[-1]._replace(end_seconds=sample.end_seconds)
        else:
            self.open_runs.append(ViewSpan(view, *sample))
        return self.unseen(sample.seconds)

    def unseen(self, sample_seconds: float) -> Unseen:
        closed, new = self.closed, Unseen.find(self.open_runs, sample_seconds)
        if new == Unseen():
            return closed
        return Unseen(
            closed.gaps + new.gaps, closed.no_view + new.no_view, closed.photos + new.photos
        )

    def forget(self, exam_start_seconds: float, events_seconds: list[float]) -> None:
        """Keep one record for each long span of this exam, and only the brief spans near events."""
        closed = self.closed
        long = [span for span in closed.long if span.end_seconds > exam_start_seconds]
        near = [
            Span(at - 2 * MAX_HIDDEN_SECONDS, at + 2 * MAX_HIDDEN_SECONDS) for at in events_seconds
        ]

        def brief(periods: tuple[_P, ...]) -> tuple[_P, ...]:
            return tuple(
                each
                for each in periods
                if any(map(each.span.overlaps, near)) and not any(map(each.span.overlaps, long))
            )

        with_gap = [span for span in long if any(span.overlaps(gap.span) for gap in closed.gaps)]
        gaps = (Gap(**span._asdict()) for span in with_gap)
        # Once a long span is over, its kind affects no finding, so any kind will do.
        no_view = (
            NoView(**span._asdict(), kind=NoViewKind.FROZEN)
            for span in long
            if span not in with_gap
        )
        self.closed = Unseen(
            (*gaps, *brief(closed.gaps)), (*no_view, *brief(closed.no_view)), brief(closed.photos)
        )


def find_lost_view(unseen: Unseen, now_seconds: float) -> LostView | None:
    """Why there is no live view now, or None. A photo or a momentary blank screen is ignored."""
    if any(gap.end_seconds >= now_seconds for gap in unseen.gaps):
        return "gap"
    kind = next((each.kind for each in unseen.no_view if each.end_seconds >= now_seconds), None)
    return kind if kind and unseen.spans[-1].seconds >= MIN_FREEZE_SECONDS - 1e-6 else None
