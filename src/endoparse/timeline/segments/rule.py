"""The rule that turns a label's yes and no answers, sample by sample, into segments.

The final pass applies it to all samples at once, and live findings apply it to one at a time.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

from endoparse.arrays import Mask
from endoparse.timeline.labels import Label
from endoparse.timeline.tracks import RowRange, true_ranges

# A sample is "likely" to show a label if the temporal network gives it more than this.
LIKELY_PROBABILITY = 0.5
_MIN_SUPPORTING_SAMPLES = 2


@dataclass(frozen=True)
class Streak:
    """Samples that may become a segment. Live state stores these fields by name, as JSON."""

    first_index: int
    last_index: int
    # How many of its samples show the label to the encoder, which sees one frame alone.
    supporting: int = 0


class SegmentRule(NamedTuple):
    max_dip_samples: int
    min_samples: int
    min_supporting_samples: int

    @classmethod
    def for_label(cls, label: Label, sample_rate_hz: float) -> Self:
        min_samples = round(label.min_seconds * sample_rate_hz)
        min_supporting = max(_MIN_SUPPORTING_SAMPLES, min_samples // 2)
        return cls(
            round(label.max_dip_seconds * sample_rate_hz),
            min_samples,
            min_supporting if label.needs_frame_support else 0,
        )

    def accepts(self, streak: Streak) -> bool:
        """Whether the streak is long enough, and well enough supported, to be a segment."""
        is_long = streak.last_index - streak.first_index + 1 >= self.min_samples
        return is_long and streak.supporting >= self.min_supporting_samples

    def advance(
        self, streak: Streak | None, index: int, is_likely: bool, is_supported: bool
    ) -> Streak | None:
        """The streak after one more sample, or None if there is no streak any more."""
        if is_likely:
            streak = streak or Streak(index, index)
            return Streak(streak.first_index, index, streak.supporting + bool(is_supported))
        return streak if streak and self._bridges(index - streak.last_index) else None

    def find_ranges(self, likely: Mask, supported: Mask, allowed: Mask) -> list[RowRange]:
        """All the segments at once. None includes a sample that is not `allowed`."""
        ranges: list[RowRange] = []
        for start, stop in true_ranges(likely & allowed):
            dip = RowRange(ranges[-1].stop, start) if ranges else None
            is_joined = dip and self._bridges(dip.samples) and allowed[dip.rows].all()
            ranges.append(RowRange(ranges.pop().start if is_joined else start, stop))
        return [
            each
            for each in ranges
            if self.accepts(Streak(each.start, each.stop - 1, int(supported[each.rows].sum())))
        ]

    def _bridges(self, dip_samples: int) -> bool:
        return dip_samples <= self.max_dip_samples
