"""From a label's probabilities in the final pass to its segments."""

from collections.abc import Mapping

import numpy as np

from endoparse.arrays import Mask
from endoparse.timeline.labels import OUTSIDE, Kind, Label
from endoparse.timeline.segments.rule import LIKELY_PROBABILITY, SegmentRule
from endoparse.timeline.timeline import Basis, Segment
from endoparse.timeline.tracks import RowRange, Tracks, true_ranges

# The thresholds fall this low because a person can dismiss a weak candidate at a glance, but cannot
# confirm one that is not shown.
CANDIDATE_THRESHOLDS = (0.5, 0.2, 0.05)


def find_supported_ranges(
    tracks: Tracks, label: Label, allowed: Mask, lower_threshold: float | None = None
) -> list[RowRange]:
    """The rows where the temporal network says yes for long enough, and single frames agree.

    A `lower_threshold` replaces the usual thresholds of both networks, to find weak candidates.
    """
    # Brief unseen stretches are left out, so that a photo neither makes nor breaks a segment.
    rows = np.flatnonzero(tracks.live | tracks.long_unseen)
    frame_threshold = min(tracks.frame_thresholds[label.name], lower_threshold or 1)
    ranges = SegmentRule.for_label(label, tracks.sample_rate_hz).find_ranges(
        likely=tracks.temporal[label.name][rows] > (lower_threshold or LIKELY_PROBABILITY),
        supported=tracks.frame[label.name][rows] > frame_threshold,
        allowed=(allowed & tracks.live)[rows],
    )
    return [RowRange(int(rows[start]), int(rows[stop - 1]) + 1) for start, stop in ranges]


def find_segments(
    tracks: Tracks, kinds: Mapping[Label, Kind], outside: Mask
) -> tuple[Segment, ...]:
    """The segments of each label in `kinds`, in order of time."""
    segments = [
        Segment(
            label=label.name,
            confidence=mean_confidence(tracks, label.name, rows),
            basis=Basis.MODEL if kind is Kind.REPORTED else Basis.SUGGESTED,
            **tracks.to_span(rows)._asdict(),
        )
        for label, kind in kinds.items()
        for rows in (
            true_ranges(outside)
            if label.name == OUTSIDE
            else find_supported_ranges(tracks, label, ~outside)
        )
    ]
    return tuple(sorted(segments, key=lambda segment: segment.span))


def mean_confidence(tracks: Tracks, label: str, row_range: RowRange) -> float:
    """Zero if the model lacks the label, or if the range has no live sample."""
    rows = row_range.rows
    if label not in tracks.temporal or not tracks.live[rows].any():
        return 0.0
    return round(float(tracks.temporal[label][rows][tracks.live[rows]].mean()), 3)
