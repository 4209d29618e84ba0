"""Adds and removes the text, insets and masks that video processors put over the picture.

In public stills, these overlays reveal the label. Adding and removing them on every class stops the
model from learning that shortcut.
"""

import string

import cv2
import numpy as np
from numpy.random import Generator

from endoparse.arrays import Image
from endoparse_training.pictures.camera import blend


def inset_to_lower_left(image: Image) -> tuple[Image, bool]:
    """Mirror the image to put any green or black inset lower left.

    Also return whether it has one.
    """
    hue, saturation, value = cv2.split(cv2.cvtColor(image, cv2.COLOR_RGB2HSV))
    green = (hue > 70) & (hue < 95) & (saturation > 120)
    for is_inset, min_share in ((green, 0.3), (value < 14, 0.92)):
        for step_y, step_x in ((1, 1), (1, -1), (-1, 1), (-1, -1)):
            corner = is_inset[::step_y, ::step_x][-len(image) // 4 :, : image.shape[1] // 5]
            if corner.mean() > min_share:
                return np.ascontiguousarray(image[::step_y, ::step_x]), True
    return image, False


def cover_lower_left(image: Image, rng: Generator) -> Image:
    """Cover the lower left corner with tissue, and sometimes draw a new inset there."""
    height_px, width_px = image.shape[:2]
    top, right = int(height_px * rng.uniform(0.56, 0.62)), int(width_px * rng.uniform(0.36, 0.42))
    tissue = image.copy()
    if rng.random() < 0.5:
        tissue[:, :right] = image[:, right : 2 * right][:, ::-1]
    else:
        tissue[top:] = image[2 * top - height_px : top][::-1]
    alpha = np.zeros((height_px, width_px), np.float32)
    alpha[top:, :right] = 1
    covered = blend(image, tissue, cv2.blur(alpha, (width_px // 20 + 1,) * 2))
    if rng.random() < 0.4:
        colour = (0, 0, 0) if rng.random() < 0.25 else rng.normal((20, 170, 140), 14).clip(0, 255)
        covered[int(top * rng.uniform(1, 1.2)) :, : int(right * rng.uniform(0.5, 1))] = colour
    return covered


def add_text(image: Image, rng: Generator, lines: int) -> Image:
    image, side_px = image.copy(), len(image)
    x = int(side_px * rng.choice([-0.05, 0.0, 0.02, rng.random()]))
    y, size = side_px * rng.uniform(0.02, 0.4), rng.uniform(0.18, 0.35)
    colour = (230, 230, 230) if rng.random() < 0.8 else rng.integers(0, 256, 3).tolist()
    for _ in range(lines):
        text = "".join(
            rng.choice(list(string.ascii_letters + "0123456789/: "), rng.integers(2, 14))
        )
        cv2.putText(image, text, (x, int(y)), cv2.FONT_HERSHEY_SIMPLEX, size, colour, 1)
        y += rng.choice([30, 30, 90]) * size
    return image


def add_mask(image: Image, rng: Generator) -> Image:
    """Blacken the corners, as an endoscope's octagonal or round mask does."""
    side_px = len(image)
    mask = np.zeros((side_px, side_px), np.uint8)
    if rng.random() < 0.2:
        cv2.circle(mask, (side_px // 2,) * 2, int(side_px * rng.uniform(0.52, 0.64)), 1, cv2.FILLED)
    else:
        dx, dy = side_px * rng.uniform(0.06, 0.27) * rng.uniform(0.85, 1.15, 2)
        xs = [dx, side_px - dx, side_px, side_px, side_px - dx, dx, 0, 0]
        ys = [0, 0, dy, side_px - dy, side_px, side_px, side_px - dy, dy]
        cv2.fillConvexPoly(mask, np.array([xs, ys]).T.astype(np.int32), 1)
    return cv2.bitwise_and(image, image, mask=mask)
