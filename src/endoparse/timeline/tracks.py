"""Everything known about each sample of a procedure, as one array a quantity."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from endoparse.arrays import Floats, Mask
from endoparse.timeline.spans import Span


class Run(NamedTuple):
    """Consecutive rows of the tracks, from `start` up to but not including `stop`."""

    start: int
    stop: int

    @property
    def rows(self) -> slice:
        return slice(self.start, self.stop)

    @property
    def samples(self) -> int:
        return self.stop - self.start


def runs_of(mask: Mask) -> list[Run]:
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False)).tolist()
    return [Run(*pair) for pair in zip(edges[::2], edges[1::2], strict=True)]


@dataclass(frozen=True)
class Tracks:
    """Row n is the sample taken `n / sample_rate_hz` seconds into `analysed`."""

    analysed: Span
    sample_rate_hz: float
    # False within a gap, where every probability is zero.
    recorded: Mask
    # By label: the encoder's probability from each frame alone, and where that counts as a yes.
    frame: Mapping[str, Floats]
    frame_thresholds: Mapping[str, float]
    # By label: the final temporal network's probability.
    temporal: Mapping[str, Floats]
    sharpness: Floats
    crops: Floats

    def seconds_at(self, row: int) -> float:
        at_seconds = self.analysed.start_seconds + row / self.sample_rate_hz
        return min(round(at_seconds, 3), self.analysed.end_seconds)

    def span_of(self, run: Run) -> Span:
        # The last sample stands for all the time up to the end.
        is_last = run.stop == len(self.recorded)
        end_seconds = self.analysed.end_seconds if is_last else self.seconds_at(run.stop)
        return Span(self.seconds_at(run.start), end_seconds)

    def samples_in(self, seconds: float) -> int:
        return round(seconds * self.sample_rate_hz)

    def run_of(self, span: Span) -> Run:
        start, stop = (self.samples_in(at - self.analysed.start_seconds) for at in span)
        start = min(max(start, 0), len(self.recorded) - 1)
        return Run(start, min(max(stop, start + 1), len(self.recorded)))
