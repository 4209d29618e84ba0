"""Simulates the ways in which a frame inside the body becomes uninformative."""

from collections.abc import Callable

import cv2
import numpy as np
from numpy.random import Generator

from endoparse.arrays import Image
from endoparse_training.pictures.camera import add_reflections, blend, cloud, smear


def blur(image: Image, rng: Generator) -> Image:
    """Blur from bad focus or from fast motion."""
    side_px = len(image)
    if rng.random() < 0.5:
        return cv2.GaussianBlur(image, (0, 0), side_px * rng.uniform(0.02, 0.06))
    swept = smear(image, rng, side_px * rng.uniform(0.12, 0.25))
    return cv2.GaussianBlur(swept, (0, 0), side_px * rng.uniform(0.008, 0.015))


def red_out(image: Image, rng: Generator) -> Image:
    """Imitate a lens pressed against the wall: a red glow that is overexposed near the lights."""
    side_px = len(image)
    colour = rng.uniform(120, 255) * np.array([1, rng.uniform(0.15, 0.55), rng.uniform(0, 0.3)])
    glow = (colour * (0.6 + 0.4 * cloud(rng, side_px, 3))[..., None]).astype(np.uint8)
    haze = cv2.blur(image, (side_px // 7, side_px // 7))
    pressed = blend(haze, glow, rng.uniform(0.3, 0.9) + 0.1 * cloud(rng, side_px, 3))
    burn = (cloud(rng, side_px, 4) - rng.uniform(0.6, 1.1)) * rng.uniform(3, 7)
    pressed = blend(pressed, np.full_like(image, (255, 250, 225)), burn.clip(0, 1))
    return add_reflections(pressed, rng) if rng.random() < 0.5 else pressed


def darken(image: Image, rng: Generator) -> Image:
    """Remove almost all light.

    The model must not take darkness alone for being outside the body.
    """
    return cv2.convertScaleAbs(image, alpha=rng.uniform(0, 0.07))


DEGRADATIONS: dict[str, Callable[[Image, Generator], Image]] = {
    "blur": blur,
    "red_out": red_out,
    "dark": darken,
}
