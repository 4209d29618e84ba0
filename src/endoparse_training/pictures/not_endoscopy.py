"""Draws pictures that are not endoscopy: test cards, menus, static and cartoons."""

import cv2
import numpy as np
from numpy.random import Generator

from endoparse.arrays import Image
from endoparse.phantom.drawing import draw_picture
from endoparse.phantom.script import random_script
from endoparse.timeline.labels import UNINFORMATIVE, Procedure
from endoparse_training.pictures.overlays import add_text


def draw_not_endoscopy(rng: Generator, side_px: int) -> Image:
    painters = (_bars, _static, _shapes, _menu, _waves, _phantom)
    return painters[rng.integers(len(painters))](rng, side_px)


def _colour(rng: Generator) -> list[int]:
    levels = rng.integers(0, 2, 3) * 255 if rng.random() < 0.4 else rng.integers(0, 256, 3)
    return [int(level) for level in levels]


def _bars(rng: Generator, side_px: int) -> Image:
    rows, columns = rng.choice([1, 1, 3, 8]), rng.integers(4, 10)
    cells = np.array([_colour(rng) for _ in range(rows * columns)], np.uint8)
    size = (side_px, side_px)
    return cv2.resize(cells.reshape(rows, columns, 3), size, interpolation=cv2.INTER_NEAREST)


def _static(rng: Generator, side_px: int) -> Image:
    cells = int(rng.choice([6, 16, 64, side_px]))
    noise = rng.integers(0, 256, (cells, cells, rng.choice([1, 3])), np.uint8)
    coloured: Image = noise * np.ones(3, np.uint8)
    return cv2.resize(coloured, (side_px, side_px))


def _shapes(rng: Generator, side_px: int) -> Image:
    image = np.full((side_px, side_px, 3), _colour(rng), np.uint8)
    for _ in range(rng.integers(3, 25)):
        corners = rng.integers(0, side_px, (3, 2), np.int32)
        if rng.random() < 0.5:
            cv2.circle(image, corners[0], int(corners[1, 0]) // 3, _colour(rng), cv2.FILLED)
        else:
            cv2.fillPoly(image, [corners], _colour(rng))
    return image


def _menu(rng: Generator, side_px: int) -> Image:
    # Keep red the weakest channel and avoid black, or the menu would be a red-out or a dark frame.
    red, *others = sorted(_colour(rng))
    paper = np.maximum([red, *rng.permutation(others)], 50)
    image = np.full((side_px, side_px, 3), paper, np.uint8)
    for _ in range(rng.integers(0, 5)):
        image = add_text(image, rng, lines=int(rng.integers(1, 14)))
    return image


def _waves(rng: Generator, side_px: int) -> Image:
    cells = int(rng.integers(2, 7))
    field = cv2.resize(rng.random((cells, cells)), (side_px,) * 2, interpolation=cv2.INTER_CUBIC)
    phases = field[..., None] * rng.uniform(5, 30) * rng.uniform(0.5, 1, 3) + rng.uniform(0, 6, 3)
    return np.asarray(127 + 127 * np.sin(phases), np.uint8)


def _phantom(rng: Generator, side_px: int) -> Image:
    script = random_script(list(Procedure)[rng.integers(2)], int(rng.integers(10**6)))
    at_seconds = rng.uniform(0, script.duration_seconds)
    is_red_out = UNINFORMATIVE in script.labels_at(at_seconds)
    return draw_picture(script, 0 if is_red_out else at_seconds, side_px)
