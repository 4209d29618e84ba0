"""Everything known about each sample of a procedure, with one array for each quantity."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from endoparse.arrays import Floats, Mask, Views
from endoparse.timeline.labels import OUTSIDE
from endoparse.timeline.spans import Span
from endoparse.timeline.unseen import Unseen, ViewSpan
from endoparse.video.files.recording import MISSING_PART_SECONDS, MissingPart
from endoparse.video.pixels.view import View

# Frames near an entry or exit can show a face, a body or a name badge. No picture or video is taken
# from within this margin, or from a sample that is this likely to be outside.
OUTSIDE_MARGIN_SECONDS = 2.0
UNSAFE_OUTSIDE_PROBABILITY = 0.1


class RowRange(NamedTuple):
    """Consecutive rows of the tracks, from `start` up to but not including `stop`."""

    start: int
    stop: int

    @property
    def rows(self) -> slice:
        return slice(self.start, self.stop)

    @property
    def samples(self) -> int:
        return self.stop - self.start


def true_ranges(mask: Mask) -> list[RowRange]:
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False)).tolist()
    return [RowRange(*pair) for pair in zip(edges[::2], edges[1::2], strict=True)]


@dataclass(frozen=True)
class Tracks:
    """Row n is the sample taken `n / sample_rate_hz` seconds into `analysed`."""

    analysed: Span
    sample_rate_hz: float
    # False within a gap, where every probability is zero.
    recorded: Mask
    # By label: the encoder's probability from each frame alone, and the threshold for a yes.
    frame: Mapping[str, Floats]
    frame_thresholds: Mapping[str, float]
    # By label: the final temporal network's probability, which is zero with no live view.
    temporal: Mapping[str, Floats]
    # By name: each per-frame signal. It is NaN in samples that were stored before it existed.
    signals: Mapping[str, Floats]
    crops: Floats
    # Each sample's `View`. If this is None, every recorded sample is live.
    views: Views | None = None
    missing_parts: tuple[MissingPart, ...] = ()
    # Set on tracks stored by release 0.3.0, which treated any return within `max_outside_seconds`
    # as the same exam. An edit must not change the values in those reports.
    assumes_same_exam: bool = False

    @cached_property
    def unseen(self) -> Unseen:
        views = np.where(self.recorded, View.LIVE if self.views is None else self.views, View.GAP)
        changes = (1 + np.flatnonzero(np.diff(views))).tolist()
        view_spans = [
            ViewSpan(View(views[start]), *self.to_span(RowRange(start, stop)))
            for start, stop in pairwise([0, *changes, len(views)])
        ]
        unseen = Unseen.find(view_spans, 1 / self.sample_rate_hz)
        gaps = (
            gap.model_copy(update={"missing_parts": self._parts_missing_in(gap.span)})
            for gap in unseen.gaps
        )
        return replace(unseen, gaps=tuple(gaps))

    @cached_property
    def live(self) -> Mask:
        """The samples that show where the endoscope is: not a gap, a blank screen or a freeze."""
        return self.recorded & ~self.mask(self.unseen.spans)

    @cached_property
    def long_unseen(self) -> Mask:
        """The samples in `Unseen.long`. No segment or network state continues across them."""
        return self.mask(self.unseen.long)

    @property
    def outside_probability(self) -> Floats:
        """The higher of the two networks' probabilities that a sample is outside the body."""
        return np.maximum(self.frame[OUTSIDE], self.temporal[OUTSIDE])

    def signal(self, name: str) -> Floats:
        """A per-frame signal. It is NaN throughout if these tracks lack it."""
        return self.signals.get(name, np.full(len(self.recorded), np.nan, np.float32))

    def seconds_at(self, row: int) -> float:
        at_seconds = self.analysed.start_seconds + row / self.sample_rate_hz
        return min(round(at_seconds, 3), self.analysed.end_seconds)

    def to_span(self, row_range: RowRange) -> Span:
        # The last sample stands for all the time up to the end.
        is_last = row_range.stop == len(self.recorded)
        end_seconds = self.analysed.end_seconds if is_last else self.seconds_at(row_range.stop)
        return Span(self.seconds_at(row_range.start), end_seconds)

    def samples_in(self, seconds: float) -> int:
        return round(seconds * self.sample_rate_hz)

    def covering_rows(self, span: Span) -> RowRange:
        """Every row that the span touches. `nearest_rows` rounds the span's ends instead."""
        start, stop = ((at - self.analysed.start_seconds) * self.sample_rate_hz for at in span)
        return RowRange(max(0, math.floor(start + 0.01)), max(0, math.ceil(stop - 0.01)))

    def mask(self, spans: Iterable[Span]) -> Mask:
        """True for every sample that one of the spans touches."""
        mask = np.zeros_like(self.recorded)
        for span in spans:
            mask[self.covering_rows(span).rows] = True
        return mask

    def nearest_rows(self, span: Span) -> RowRange:
        start, stop = (self.samples_in(at - self.analysed.start_seconds) for at in span)
        start = min(max(start, 0), len(self.recorded) - 1)
        return RowRange(start, min(max(stop, start + 1), len(self.recorded)))

    def _parts_missing_in(self, gap: Span) -> tuple[int, ...]:
        return tuple(
            part.number
            for part in self.missing_parts
            if gap.overlaps(Span(part.at_seconds, part.at_seconds + MISSING_PART_SECONDS))
        )
