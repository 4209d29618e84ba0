"""Locating text and insets in one picture with a small network. The text is never read.

`endoparse_training.overlay_detector` trains the network. Every bundle uses the same one.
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
# Adjoining cells above `_POSSIBLE` form a detection, which is sure if any cell is above `_SURE`.
# `_SURE` is low because a video processor's small, blurred text scores little more.
_POSSIBLE, _SURE = 0.3, 0.7


class Detection(NamedTuple):
    # The position within the upright picture, including a margin.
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
    """The probabilities of text and of an inset, for each 8 by 8 cell of the scaled picture."""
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
        # Text gets a wider margin, because a line's last letter or a lone letter is easily missed.
        across = 1 + min(height, 4) if is_text else 1
        box = Box(
            max(0, x - across) / columns,
            max(0, y - 1) / rows,
            min(columns, x + width + across) / columns,
            min(rows, y + height + 1) / rows,
        )
        detections.append(Detection(box, bool(probabilities[groups == group].max() > _SURE)))
    return detections
