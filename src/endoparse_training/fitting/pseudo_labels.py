"""Labelling unlabelled videos with an encoder: the colonoscopy paper's sections 2.3.2 and 2.3.3."""

import numpy as np
from scipy.ndimage import gaussian_filter1d

from endoparse.arrays import Floats
from endoparse.timeline.labels import OUTSIDE, TOOL
from endoparse_training.targets import Columns

# Landmarks get no pseudo-labels, because they are too hard to recognise in one frame.
PSEUDO_LABELS = (OUTSIDE, TOOL)
_SIGMA_SAMPLES = 5
_RADIUS_SAMPLES = 10


def smooth(probabilities: Floats) -> Floats:
    smoothed: Floats = gaussian_filter1d(
        probabilities, _SIGMA_SAMPLES, radius=_RADIUS_SAMPLES, mode="nearest"
    )
    return smoothed


def pseudo_labels(probabilities: Columns) -> dict[str, Floats] | None:
    """One video's soft labels, or None if the video fails either of the paper's two filters."""
    soft = {
        label: smooth(probabilities[label]) for label in PSEUDO_LABELS if label in probabilities
    }
    outside = soft[OUTSIDE] > 0.5
    goes_in_and_out = outside[0] and outside[-1] and not outside[len(outside) // 2]
    has_tool_outside = TOOL in soft and bool(np.any(outside & (soft[TOOL] > 0.5)))
    return soft if goes_in_and_out and not has_tool_outside else None
