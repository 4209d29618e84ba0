"""Endless training examples from a few stills, with the stills' known shortcuts taken away."""

from collections import Counter

import numpy as np
from numpy.random import Generator

from endoparse.arrays import Image
from endoparse.timeline.labels import OUTSIDE, TOOL, UNINFORMATIVE, UPPER_TRACT
from endoparse_training.pictures import camera, overlays
from endoparse_training.pictures.drawn_tools import add_tool
from endoparse_training.pictures.not_endoscopy import draw_not_endoscopy
from endoparse_training.pictures.spoil import blur, darken, red_out
from endoparse_training.stills import Still, truth_of
from endoparse_training.targets import Truth


class AugmentedStills:
    """Call it for one example. Rare labels are drawn more often than their share."""

    def __init__(self, stills: list[Still], side_px: int) -> None:
        self._stills = stills
        self._side_px = side_px
        self._upright = [overlays.inset_to_lower_left(still.picture) for still in stills]
        counts = Counter(still.label for still in stills)
        weights = np.array([max(counts[still.label], 30) ** -0.55 for still in stills])
        self._chances = weights / weights.sum()

    def __call__(self, rng: Generator) -> tuple[Image, Truth]:
        if rng.random() < 0.04:
            image, truth = draw_not_endoscopy(rng, self._side_px), truth_of(OUTSIDE)
            return _record(camera.turn(image, rng), rng, is_thumbnail=True), truth
        index = rng.choice(len(self._stills), p=self._chances)
        still = self._stills[index]
        image = _without_telltale_inset(*self._upright[index], still.label, rng)
        image, truth = self._stage(camera.turn(image, rng), still, rng)
        return _record(image, rng, is_thumbnail=still.is_thumbnail), truth

    def _stage(self, image: Image, still: Still, rng: Generator) -> tuple[Image, Truth]:
        """Point the camera, and let something happen in front of it."""
        chance = rng.random()
        is_close = chance < (0.4 if still.label == OUTSIDE else 0.06)
        widest = 0.9 if still.label == TOOL else 0.72
        zoom = rng.uniform(0.35, 0.65) if is_close else rng.uniform(widest, 1.02)
        shift = (rng.uniform(-1, 1), rng.uniform(-1, 1))
        degrees = rng.normal(0, 6 if still.label == TOOL else 14)
        image = camera.look_at(image, self._side_px, zoom, degrees, shift)
        if still.label == OUTSIDE:
            return (blur(image, rng) if rng.random() < 0.15 else image), still.truth
        # What a changed picture still settles: it shows nothing that the original did not.
        absent = {label: False for label, holds in still.truth.items() if not holds}
        absent.pop(UPPER_TRACT, None)
        if is_close:
            return image, {label: False for label in absent if label != UNINFORMATIVE}
        if chance < 0.11:
            return blur(image, rng), absent | {UNINFORMATIVE: True}
        if chance < 0.17:
            return red_out(image, rng), truth_of(UNINFORMATIVE)
        if chance < 0.18:
            return darken(image, rng), truth_of(UNINFORMATIVE)
        if chance < 0.25 and still.label not in (TOOL, UNINFORMATIVE):
            return add_tool(image, rng), {**still.truth, TOOL: True}
        return (camera.add_glints(image, rng) if rng.random() < 0.2 else image), still.truth


def _without_telltale_inset(image: Image, has_inset: bool, label: str, rng: Generator) -> Image:
    if rng.random() < (0.15 if has_inset else 0.35):
        return image
    if label == TOOL and not has_inset:
        # Tools enter from below; cover a corner that they are not in.
        image = np.ascontiguousarray(image[::-1])
    return overlays.cover_lower_left(image, rng)


def _record(image: Image, rng: Generator, *, is_thumbnail: bool) -> Image:
    """Pass the picture through some processor and recorder.

    Originals are degraded as thumbnails were, and thumbnails sharpened, until form tells nothing.
    """
    image = camera.recolour(image, rng)
    if rng.random() < 0.15:
        image = camera.smear(image, rng, rng.uniform(2, 7))
    if rng.random() < 0.5:
        image = overlays.add_mask(image, rng)
    if rng.random() < 0.4:
        image = overlays.add_text(image, rng, lines=int(rng.integers(1, 9)))
    if rng.random() < (0.35 if is_thumbnail else 0.75):
        image = camera.compress(image, rng, min_side_px=len(image) * 2 // 5)
    if rng.random() < (0.4 if is_thumbnail else 0.2):
        image = camera.sharpen(image, rng)
    return camera.add_noise(image, rng) if rng.random() < 0.3 else image
