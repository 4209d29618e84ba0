"""Unseen time: gaps, spans with no live view and photos, and what each of them could hide.

The report and the live findings both use these rules.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple, Self

from endoparse.timeline.spans import Span, overlap_seconds, union
from endoparse.timeline.timeline import Gap, NoView, NoViewKind, Photo
from endoparse.video.pixels.view import View

# An entry, an exit or a landmark that is hidden for longer than this is not measurable.
MAX_HIDDEN_SECONDS = 5.0
# While the recorder shows a card, the endoscopist may still see. A longer card could hide a tool.
_MAX_CARD_SECONDS = 2.0
# The shortest freeze. A steady live view, or video at 1 Hz, can look unchanged for a second.
MIN_FREEZE_SECONDS = 1.2
# A saved still is recognised sooner, because a live view is not steady right after a jump.
# Three samples are too few: where I and P frames stand in for B-frames, they may span only 0.2 s.
_MIN_STILL_SECONDS = 0.8
# Unseen spans with no more live view than this between them are joined, as with a loose cable.
_MAX_BRIEF_VIEW_SECONDS = 1.0
_MAX_PHOTO_SECONDS = 7.0
_MAX_PHOTO_SERIES_SECONDS = 20.0
_ROUNDING_SECONDS = 0.01

_KINDS = {
    View.BLACK: NoViewKind.BLACK,
    View.WHITE: NoViewKind.WHITE,
    View.CARD: NoViewKind.CARD,
    View.SIDE_BY_SIDE: NoViewKind.SIDE_BY_SIDE,
}


class ViewSpan(NamedTuple):
    """Consecutive samples with the same view."""

    view: View
    start_seconds: float
    end_seconds: float


@dataclass(frozen=True)
class Unseen:
    gaps: tuple[Gap, ...] = ()
    no_view: tuple[NoView, ...] = ()
    photos: tuple[Photo, ...] = ()

    @classmethod
    def find(cls, view_spans: Iterable[ViewSpan], sample_seconds: float) -> Self:
        """The spans must be in order. Any short freeze is a photo here, even outside the body."""
        gaps, no_view, photos = [], [], []
        for before, (view, start, end) in pairwise([ViewSpan(View.GAP, 0, 0), *view_spans]):
            if view is View.GAP:
                gaps.append(Gap(start_seconds=start, end_seconds=end))
            elif view in _KINDS:
                no_view.append(NoView(start_seconds=start, end_seconds=end, kind=_KINDS[view]))
            elif view is View.UNCHANGED:
                # The first sample of a freeze differs from the one before it, and so looked live.
                was_live = before.view in (View.LIVE, View.CUT)
                span = Span(round(start - sample_seconds, 3) if was_live else start, end)
                is_still = before.view is View.CUT
                least_seconds = _MIN_STILL_SECONDS if is_still else MIN_FREEZE_SECONDS
                if span.seconds < least_seconds - _ROUNDING_SECONDS:
                    continue
                # A photo freezes the live view, whereas a saved still follows a cut.
                if before.view is View.LIVE and span.seconds <= _MAX_PHOTO_SECONDS:
                    photos.append(Photo(**span._asdict()))
                else:
                    no_view.append(NoView(**span._asdict(), kind=NoViewKind.FROZEN))
        return cls(tuple(gaps), tuple(no_view), tuple(photos))

    @cached_property
    def spans(self) -> list[Span]:
        """All of the unseen time."""
        return union([*(each.span for each in self.photos), *self._lost, *self.long])

    @cached_property
    def long(self) -> list[Span]:
        """The spans that could hide an entry, an exit or a landmark. All others are "brief"."""
        stretches = union(
            [*(each.span for each in self.photos), *self._lost], _MAX_BRIEF_VIEW_SECONDS
        )
        return [
            stretch
            for stretch in stretches
            if stretch.seconds > MAX_HIDDEN_SECONDS
            if stretch.seconds > _MAX_PHOTO_SERIES_SECONDS
            or overlap_seconds(stretch, self._lost) > MAX_HIDDEN_SECONDS + _ROUNDING_SECONDS
        ]

    @cached_property
    def hiding_findings(self) -> list[Span]:
        """The spans that could hide something that is counted, such as a tool or a site."""
        cards = (each.span for each in self.no_view if each.kind is NoViewKind.CARD)
        joined = union(cards, _MAX_BRIEF_VIEW_SECONDS)
        return union(self.long + [span for span in joined if span.seconds > _MAX_CARD_SECONDS])

    @cached_property
    def frozen(self) -> list[Span]:
        """When the picture was frozen. A motionless endoscope outside the body looks the same."""
        stills = (each for each in self.no_view if each.kind is NoViewKind.FROZEN)
        return union(each.span for each in (*stills, *self.photos))

    @cached_property
    def _lost(self) -> list[Span]:
        return union(each.span for each in (*self.gaps, *self.no_view))
