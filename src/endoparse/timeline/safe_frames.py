"""The one rule for which frames are safe to show, in key pictures, clips and redacted video."""

from collections.abc import Iterable
from typing import NamedTuple

from endoparse.arrays import Mask
from endoparse.timeline.exams import find_exams
from endoparse.timeline.labels import UNINFORMATIVE
from endoparse.timeline.screen_layouts import find_layouts
from endoparse.timeline.spans import Span
from endoparse.timeline.timeline import NoViewKind
from endoparse.timeline.tracks import (
    OUTSIDE_MARGIN_SECONDS,
    UNSAFE_DOUBT,
    RowRange,
    Tracks,
    true_ranges,
)
from endoparse.video.pixels.screen import Box

# A sample with some doubt is dropped; with this much it gets a margin too.
_OUTSIDE_PROBABILITY = 0.25
# A shorter stretch is a flicker to watch and of no use to anyone.
_MIN_STRETCH_SECONDS = 0.4


class SafeStretch(NamedTuple):
    # The frames from the first row's time up to the time of the row after the last.
    run: RowRange
    # Where the endoscope's picture lies throughout.
    crop: Box


def find_safe_stretches(tracks: Tracks, also_outside: Iterable[Span] = ()) -> list[SafeStretch]:
    """A reviewer can add to what is outside, but cannot uncover what the model doubts."""
    safe, stretches = _safe_samples(tracks, also_outside), []
    for layout in find_layouts(tracks):
        for start, stop in true_ranges(safe[layout.run.rows] & layout.holds):
            # Nothing is known of the frames after a sample until the next sample is safe too.
            run = RowRange(layout.run.start + start, layout.run.start + stop - 1)
            if run.samples >= max(1, _MIN_STRETCH_SECONDS * tracks.sample_rate_hz - 1e-6):
                stretches.append(SafeStretch(run, layout.crop))
    return stretches


def _safe_samples(tracks: Tracks, also_outside: Iterable[Span]) -> Mask:
    doubt, unseen = tracks.outside_doubt, tracks.unseen
    # One sample's word is enough here, though too little for a segment.
    outside = doubt >= _OUTSIDE_PROBABILITY
    outside |= find_exams(tracks, tracks.analysed.seconds).outside
    # Unseen time may hide an exit, a card may name the patient, and a saved still may be another
    # patient's. Only photos and brief black or white frames are the endoscope's own picture.
    own_picture = (NoViewKind.BLACK, NoViewKind.WHITE)
    foreign = [each.span for each in unseen.no_view if each.kind not in own_picture]
    gaps = [gap.span for gap in unseen.gaps]
    outside |= tracks.mask([*unseen.long, *gaps, *foreign, *also_outside])
    unsure = doubt >= UNSAFE_DOUBT
    # A blur does not show which side of the entry it is on, so the margin starts at clear tissue.
    unclear = outside | unsure | ~tracks.live | (tracks.temporal[UNINFORMATIVE] > 0.5)
    safe, margin = ~unsure, tracks.samples_in(OUTSIDE_MARGIN_SECONDS)
    for start, stop in true_ranges(unclear):
        if outside[start:stop].any():
            safe[max(0, start - margin) : stop + margin] = False
    return safe
