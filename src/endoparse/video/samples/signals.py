"""Per-frame signals: numbers that are computed from each sample's picture, without a model.

To add a signal, add its function to `SIGNALS`. It then reaches `Tracks.signals` in every mode.
"""

from collections.abc import Callable, Sequence
from functools import partial

import cv2
import numpy as np

from endoparse.arrays import Floats, Image
from endoparse.video.pixels.screen import Box

SHARPNESS = "sharpness"
# The three coordinates of the picture's mean colour in CIELAB.
COLOUR_SIGNALS = ("lightness", "redness", "yellowness")

_MIDDLE = Box(0.2, 0.2, 0.8, 0.8)


def measure_sharpness(picture: Image) -> float:
    """Fine detail in the middle of the picture, capped so that glints do not dominate.

    The number has no unit. It is only for comparing pictures of one procedure.
    """
    middle = cv2.extractChannel(_MIDDLE.cut(picture), 1)
    detail = cv2.convertScaleAbs(cv2.Laplacian(middle, cv2.CV_16S))
    return float(detail.clip(max=20).mean())


def measure_colour(picture: Image, coordinate: int) -> float:
    """One CIELAB coordinate of the mean colour in the middle of the picture."""
    mean = np.array([[cv2.mean(_MIDDLE.cut(picture))[:3]]], np.float32) / 255
    return float(cv2.cvtColor(mean, cv2.COLOR_RGB2Lab)[0, 0, coordinate])


SIGNALS: dict[str, Callable[[Image], float]] = {
    SHARPNESS: measure_sharpness,
    **{name: partial(measure_colour, coordinate=n) for n, name in enumerate(COLOUR_SIGNALS)},
}


def measure_signals(pictures: Sequence[Image | None]) -> Floats:
    """A row for each picture, and a column for each of `SIGNALS`. A gap's row is zero."""
    rows = [
        [0.0 if picture is None else measure(picture) for measure in SIGNALS.values()]
        for picture in pictures
    ]
    return np.array(rows, np.float32).reshape(len(pictures), len(SIGNALS))


def signals_by_name(signals: Floats) -> dict[str, Floats]:
    return dict(zip(SIGNALS, signals.T, strict=True))
