"""Finding dwells: stretches in which the endoscopist keeps looking at one place."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from endoparse.arrays import Mask
from endoparse.timeline.tracks import Tracks
from endoparse.video.samples.signals import COLOUR_SIGNALS

_MIN_DWELL_SECONDS = 5.0
_MIN_CLEAR_SHARE = 0.8
# A dwell's colour varies less than this share of what is usual in the exam. The limit is relative,
# because endoscopes and endoscopists differ.
_MAX_VARIATION_SHARE = 0.25


def find_dwells(tracks: Tracks, clear: Mask) -> Mask:
    """The samples in dwells. Tracks stored by release 0.4.0 have no colours, and so no dwells.

    A dwell is told by its steady mean colour, which small movements of the tip hardly change.
    """
    window = max(2, tracks.samples_in(_MIN_DWELL_SECONDS))
    dwells = np.zeros_like(clear)
    if len(clear) < window:
        return dwells
    variances = [sliding_window_view(tracks.signal(n), window).var(axis=1) for n in COLOUR_SIGNALS]
    variation = np.sqrt(np.sum(variances, axis=0))
    is_usable = sliding_window_view(clear, window).mean(axis=1) >= _MIN_CLEAR_SHARE
    is_usable &= ~np.isnan(variation)
    if not is_usable.any():
        return dwells
    starts = is_usable & (variation < _MAX_VARIATION_SHARE * np.median(variation[is_usable]))
    return np.convolve(starts, np.ones(window)) > 0
