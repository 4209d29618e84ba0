"""Finding text and insets in one picture, with a small network that reads nothing.

`endoparse_training.overlay_detector` makes the network. It is the same for every bundle.
"""

import math
from functools import cache
from importlib.resources import files
from typing import NamedTuple

import cv2
import numpy as np

from endoparse.arrays import Floats, Image
from endoparse.models.onnx import Network
from endoparse.video.pixels.screen import Box, scale

# Pictures are scaled to the area of a square of this side. The network needs multiples of 32.
_SIDE_PX, _STEP_PX = 448, 32
# A group of cells is every adjoining cell above the first probability. It is sure if one of them
# is above the second, which is low because a processor's small, blurred text scores little more.
_POSSIBLE, _SURE = 0.3, 0.7


class Detection(NamedTuple):
    # Within the upright picture, and with a margin.
    box: Box
    is_sure: bool


def detect_overlays(picture: Image) -> list[Detection]:
    """`picture` is RGB and upright, of any size."""
    text, inset = overlay_probabilities(picture)
    return [*_detections(text, is_text=True), *_detections(inset, is_text=False)]


def searched_size_px(width_px: float, height_px: float) -> tuple[int, int]:
    """The size at which a picture of these proportions is searched."""
    steps = _SIDE_PX / _STEP_PX / math.sqrt(width_px * height_px)
    return _STEP_PX * max(1, round(steps * width_px)), _STEP_PX * max(1, round(steps * height_px))


def overlay_probabilities(picture: Image) -> Floats:
    """Of text and of inset, for each cell of 8 by 8 pixels in the scaled picture."""
    scaled = scale(picture, *searched_size_px(*picture.shape[1::-1]))
    planes = np.array([cv2.split(scaled)], np.float32)
    probabilities: Floats = _network().run({"pictures": planes}, "probabilities")[0][0]
    return probabilities


@cache
def _network() -> Network:
    return Network(files(__package__).joinpath("overlay_detector.onnx").read_bytes())


def _detections(probabilities: Floats, *, is_text: bool) -> list[Detection]:
    rows, columns = probabilities.shape
    count, groups, stats, _ = cv2.connectedComponentsWithStats(
        (probabilities > _POSSIBLE).view(np.uint8)
    )
    detections = []
    for group in range(1, count):
        x, y, width, height, _ = stats[group].tolist()
        # The last letter of a line, or one that stands alone, is the easiest to miss.
        across = 1 + min(height, 4) if is_text else 1
        box = Box(
            max(0, x - across) / columns,
            max(0, y - 1) / rows,
            min(columns, x + width + across) / columns,
            min(rows, y + height + 1) / rows,
        )
        detections.append(Detection(box, bool(probabilities[groups == group].max() > _SURE)))
    return detections
