"""From a label's probabilities to its segments."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from endoparse.arrays import Mask
from endoparse.timeline.labels import (
    BUILT_IN,
    CECUM,
    ILEUM,
    OUTSIDE,
    RECTAL_RETROFLEXION,
    TOOL,
    UNINFORMATIVE,
    Kind,
)
from endoparse.timeline.timeline import Basis, Segment
from endoparse.timeline.tracks import RowRange, Tracks, true_ranges

# Some upper-GI sites average only 2 s in real exams, so the default is short.
_DEFAULT_MIN_SECONDS = 0.6
_MIN_SECONDS = {
    CECUM: 2.0,
    ILEUM: 1.0,
    RECTAL_RETROFLEXION: 1.0,
    # Water and bubbles glint like steel, but only for a moment.
    TOOL: 2.0,
    OUTSIDE: 0.4,
}
_FLICKER_SECONDS = 0.6
_MIN_SUPPORTING_FRAMES = 2


class Bars(NamedTuple):
    """What a run of one label must clear, in samples."""

    longest_dip: int
    shortest_run: int
    fewest_supporting: int


def bars_of(label: str, sample_rate_hz: float) -> Bars:
    shortest_run = round(_MIN_SECONDS.get(label, _DEFAULT_MIN_SECONDS) * sample_rate_hz)
    fewest_supporting = max(_MIN_SUPPORTING_FRAMES, shortest_run // 2) if label in BUILT_IN else 0
    return Bars(round(_FLICKER_SECONDS * sample_rate_hz), shortest_run, fewest_supporting)


def find_supported_ranges(
    tracks: Tracks, label: str, allowed: Mask, lower_bar: float | None = None
) -> list[RowRange]:
    """Where the temporal network says yes for long enough, and single frames bear it out.

    The second condition is what stops a network's sense of the usual order inventing a landmark.
    A bundle's own label is spared it: a colon segment is told by order, and feeds no measure.
    With `lower_bar`, any probability over it is a yes, from either.
    """
    # Brief unseen stretches are taken out, so that a photo neither makes a run nor breaks one.
    rows = np.flatnonzero(tracks.live | tracks.long_unseen)
    allowed = (allowed & tracks.live)[rows]
    likely = (tracks.temporal[label][rows] > (lower_bar or 0.5)) & allowed
    if label == UNINFORMATIVE:
        runs = true_ranges(likely)
    else:
        bars = bars_of(label, tracks.sample_rate_hz)
        for dip in true_ranges(~likely):
            is_between = dip.start > 0 and dip.stop < len(likely)
            if is_between and dip.samples <= bars.longest_dip:
                likely[dip.rows] = allowed[dip.rows].all()
        support = tracks.frame[label][rows] > min(tracks.frame_thresholds[label], lower_bar or 1)
        runs = [
            run
            for run in true_ranges(likely)
            if run.samples >= bars.shortest_run
            and support[run.rows].sum() >= bars.fewest_supporting
        ]
    return [RowRange(int(rows[start]), int(rows[stop - 1]) + 1) for start, stop in runs]


def find_segments(tracks: Tracks, kinds: Mapping[str, Kind], outside: Mask) -> tuple[Segment, ...]:
    """The segments of each label in `kinds`, in order of time."""
    segments = [
        Segment(
            label=label,
            confidence=mean_confidence(tracks, label, run),
            basis=Basis.MODEL if kind is Kind.REPORTED else Basis.SUGGESTED,
            **tracks.to_span(run)._asdict(),
        )
        for label, kind in kinds.items()
        for run in (
            true_ranges(outside)
            if label == OUTSIDE
            else find_supported_ranges(tracks, label, ~outside)
        )
    ]
    return tuple(sorted(segments, key=lambda segment: segment.span))


def mean_confidence(tracks: Tracks, label: str, run: RowRange) -> float:
    return round(float(tracks.temporal[label][run.rows][tracks.live[run.rows]].mean()), 3)
