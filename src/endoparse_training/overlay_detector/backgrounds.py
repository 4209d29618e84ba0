"""Background pictures that have no overlay, but have reflections and edges that resemble one."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.random import Generator

from endoparse.arrays import Image
from endoparse.phantom.drawing import draw_picture
from endoparse.phantom.script import random_script
from endoparse.timeline.labels import OUTSIDE, Procedure
from endoparse.video.pixels.screen import Box
from endoparse_training.overlay_detector.choosing import choose
from endoparse_training.pictures.camera import add_reflections, blend, recolour, sharpen, turn
from endoparse_training.pictures.drawn_tools import add_tool
from endoparse_training.pictures.overlays import inset_to_lower_left

# Public stills have their own text and insets on the left, and in the corners.
_UNPRINTED = Box(0.4, 0.1, 0.92, 0.9)


def unprinted_part(picture: Image) -> Image:
    return _UNPRINTED.cut(inset_to_lower_left(picture)[0]).copy()


def draw_phantom(rng: Generator, side_px: int) -> Image:
    """A phantom's picture from inside the body."""
    script = random_script(list(Procedure)[rng.integers(2)], int(rng.integers(10**6, 10**7)))
    at_seconds = rng.uniform(0, script.duration_seconds)
    if OUTSIDE in script.labels_at(at_seconds):
        return draw_phantom(rng, side_px)
    return draw_picture(script, at_seconds, side_px)


def random_view(image: Image, size_px: tuple[int, int], zoom: float, rng: Generator) -> Image:
    """A random part of the image at any angle. The image is mirrored where it ends."""
    centre = rng.uniform(0.3, 0.7, 2) * image.shape[1::-1]
    matrix: Image = cv2.getRotationMatrix2D(tuple(centre), rng.uniform(0, 360), zoom)
    matrix[:, 2] += np.divide(size_px, 2) - centre
    return cv2.warpAffine(image, matrix, size_px, borderMode=cv2.BORDER_REFLECT_101)


def draw_background(
    tissues: Sequence[Image], phantoms: Sequence[Image], side_px: int, rng: Generator
) -> Image:
    if rng.random() < 0.2:
        phantom = choose(phantoms, rng)
        top, left = rng.integers(0, len(phantom) - side_px + 1, 2)
        image = turn(phantom[top : top + side_px, left : left + side_px], rng)
    else:
        zoom = np.exp(rng.uniform(np.log(0.75), np.log(2.4)))
        image = random_view(choose(tissues, rng), (side_px, side_px), zoom, rng)
    for chance, change in (
        (0.05, add_tool),
        (0.2, add_reflections),
        (0.08, _add_bubbles),
        (0.7, recolour),
        (0.25, sharpen),
        (0.25, _add_surround),
    ):
        if rng.random() < chance:
            image = change(image, rng)
    return image


def _add_bubbles(image: Image, rng: Generator) -> Image:
    alpha = np.zeros(image.shape[:2], np.uint8)
    cluster, largest_px = rng.uniform(0, len(image), 2), rng.uniform(5, 30)
    for _ in range(rng.integers(2, 30)):
        centre, radius_px = rng.normal(cluster, 45), rng.uniform(2, largest_px)
        rim, width_px = int(rng.integers(40, 190)), int(rng.integers(1, 3))
        cv2.circle(alpha, centre.astype(int).tolist(), int(radius_px), rim, width_px, cv2.LINE_AA)
        shine = (centre - 0.4 * radius_px).astype(int).tolist()
        cv2.circle(alpha, shine, int(radius_px / 6), 255, cv2.FILLED, cv2.LINE_AA)
    return blend(image, np.full_like(image, 245), cv2.GaussianBlur(alpha, (0, 0), 0.7) / 255)


def _add_surround(image: Image, rng: Generator) -> Image:
    """Add the black beyond a corner of the endoscope's picture, and sometimes along one edge."""
    side_px, image = len(image), image.copy()
    black = (choose([0, 0, int(rng.integers(24))], rng),) * 3
    across, down = (rng.uniform(20, 110) * rng.uniform(0.7, 1.3, 2)).astype(int)
    edge = choose([-1, int(rng.integers(14))], rng)
    corner = [(-1, 0), (across, 0), (edge, down), (edge, side_px), (-1, side_px)]
    cv2.fillPoly(image, [np.array(corner, np.int32)], black)
    return turn(image, rng)
