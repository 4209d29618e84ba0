"""The rule for which frames are safe to show in key frames, clips and redacted video."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from endoparse.arrays import Mask
from endoparse.timeline.exams import find_exams
from endoparse.timeline.frames.screen_layouts import find_layouts
from endoparse.timeline.labels import UNINFORMATIVE
from endoparse.timeline.spans import Span
from endoparse.timeline.timeline import NoViewKind
from endoparse.timeline.tracks import (
    OUTSIDE_MARGIN_SECONDS,
    UNSAFE_OUTSIDE_PROBABILITY,
    RowRange,
    Tracks,
    true_ranges,
)
from endoparse.video.pixels.screen import Box

# A sample this likely to be outside also makes a margin around it unsafe. One that reaches only
# `UNSAFE_OUTSIDE_PROBABILITY` is dropped without a margin.
_MARGIN_PROBABILITY = 0.25
# A shorter stretch would only flicker when watched.
_MIN_STRETCH_SECONDS = 0.4


class SafeStretch(NamedTuple):
    # The safe frames start at the time of `start`, and end at the time of `stop`.
    row_range: RowRange
    # Where the endoscope's picture lies throughout.
    crop: Box


def find_safe_stretches(tracks: Tracks, also_outside: Iterable[Span] = ()) -> list[SafeStretch]:
    """`also_outside` lets a reviewer hide more. Nobody can reveal what the model finds unsafe."""
    safe, stretches = _safe_samples(tracks, also_outside), []
    for layout in find_layouts(tracks):
        for start, stop in true_ranges(safe[layout.row_range.rows] & layout.is_in_place):
            # Drop the last row: the frames after a sample are safe only if the next sample is too.
            row_range = RowRange(layout.row_range.start + start, layout.row_range.start + stop - 1)
            if row_range.samples >= max(1, _MIN_STRETCH_SECONDS * tracks.sample_rate_hz - 1e-6):
                stretches.append(SafeStretch(row_range, layout.crop))
    return stretches


def find_pictured_samples(tracks: Tracks, outside: Iterable[Span], until_seconds: float) -> Mask:
    """The samples that a report may have a picture of.

    They are safe to show, are not blank, and come before any possible change of patient.
    """
    safe = np.zeros_like(tracks.recorded)
    for stretch in find_safe_stretches(tracks, outside):
        safe[stretch.row_range.rows] = True
    blank = [each.span for each in tracks.unseen.no_view]
    return safe & ~tracks.mask([*blank, Span(until_seconds, tracks.analysed.end_seconds)])


def _safe_samples(tracks: Tracks, also_outside: Iterable[Span]) -> Mask:
    probability, unseen = tracks.outside_probability, tracks.unseen
    # A single sample counts as outside here, although it is too short to be a segment.
    outside = probability >= _MARGIN_PROBABILITY
    outside |= find_exams(tracks, tracks.analysed.seconds).outside
    # Unseen time may hide an exit, a card may name the patient, and a saved still may show another
    # patient. Only photos and brief black or white frames come from the endoscope.
    own_picture = (NoViewKind.BLACK, NoViewKind.WHITE)
    other_screens = [each.span for each in unseen.no_view if each.kind not in own_picture]
    gaps = [gap.span for gap in unseen.gaps]
    outside |= tracks.mask([*unseen.long, *gaps, *other_screens, *also_outside])
    unsure = probability >= UNSAFE_OUTSIDE_PROBABILITY
    # A blurred frame may be inside or outside, so the margin starts at the first clear tissue.
    unclear = outside | unsure | ~tracks.live | (tracks.temporal[UNINFORMATIVE] > 0.5)
    safe, margin = ~unsure, tracks.samples_in(OUTSIDE_MARGIN_SECONDS)
    for start, stop in true_ranges(unclear):
        if outside[start:stop].any():
            safe[max(0, start - margin) : stop + margin] = False
    return safe
