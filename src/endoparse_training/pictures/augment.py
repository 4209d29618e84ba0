"""Augments training pictures: lightly, or heavily to remove the shortcuts that stills offer."""

import numpy as np
from numpy.random import Generator

from endoparse.arrays import Image
from endoparse.timeline.labels import OUTSIDE, TOOL, UNINFORMATIVE, UPPER_TRACT
from endoparse_training.data.stills import infer_truth
from endoparse_training.pictures import camera, overlays
from endoparse_training.pictures.degrade import blur, darken, red_out
from endoparse_training.pictures.drawn_tools import add_tool
from endoparse_training.targets import Truth


def augment_lightly(picture: Image, augmentation: str, rng: Generator) -> Image:
    """A small zoom, rotation and colour change, or for "flip" a random mirroring.

    Mirroring swaps the stomach's walls, so only the GL-Net paper's recipes use "flip".
    """
    if augmentation == "flip":
        return np.ascontiguousarray(picture[:, :: rng.choice([1, -1])])
    shift = (rng.uniform(-1, 1), rng.uniform(-1, 1))
    moved = camera.crop_and_rotate(
        picture, len(picture), rng.uniform(0.88, 1.02), rng.normal(0, 4), shift
    )
    return camera.recolour(moved, rng, strength=0.5)


def make_uninformative(image: Image, truth: Truth, rng: Generator) -> tuple[Image, Truth]:
    """Blur, redden or darken an in-body picture, and update its truth."""
    chance = rng.random()
    if chance < 0.42:
        return blur(image, rng), _keep_negatives(truth) | {UNINFORMATIVE: True}
    return (red_out if chance < 0.92 else darken)(image, rng), infer_truth(UNINFORMATIVE)


def augment_scene(
    image: Image, truth: Truth, side_px: int, rng: Generator, *, keeps_upright: bool
) -> tuple[Image, Truth]:
    """Change the viewpoint, and sometimes add blur, a drawn tool or reflections."""
    is_outside, has_tool = truth.get(OUTSIDE, False), truth.get(TOOL, False)
    if not keeps_upright:
        image, has_inset = overlays.inset_to_lower_left(image)
        image = camera.turn(_randomise_inset(image, has_inset, has_tool, rng), rng)
    chance = rng.random()
    is_close = chance < (0.4 if is_outside else 0.06)
    zoom = rng.uniform(0.35, 0.65) if is_close else rng.uniform(0.9 if has_tool else 0.72, 1.02)
    shift = (rng.uniform(-1, 1), rng.uniform(-1, 1))
    image = camera.crop_and_rotate(
        image, side_px, zoom, rng.normal(0, 6 if has_tool else 14), shift
    )
    if is_outside:
        return (blur(image, rng) if rng.random() < 0.15 else image), truth
    if is_close:
        return image, {label: False for label in _keep_negatives(truth) if label != UNINFORMATIVE}
    is_clear = truth.get(UNINFORMATIVE) is False
    if chance < 0.18 and is_clear:
        return make_uninformative(image, truth, rng)
    if chance < 0.25 and is_clear and not has_tool:
        return add_tool(image, rng), {**truth, TOOL: True}
    return (camera.add_reflections(image, rng) if rng.random() < 0.2 else image), truth


def _keep_negatives(truth: Truth) -> dict[str, bool]:
    """The labels that stay known after a change: what the original lacks, the result lacks too."""
    return {label: False for label, holds in truth.items() if not holds and label != UPPER_TRACT}


def _randomise_inset(image: Image, has_inset: bool, has_tool: bool, rng: Generator) -> Image:
    if rng.random() < (0.15 if has_inset else 0.35):
        return image
    if has_tool and not has_inset:
        # Tools enter from below; cover a corner that they are not in.
        image = np.ascontiguousarray(image[::-1])
    return overlays.cover_lower_left(image, rng)


def augment_recording(image: Image, rng: Generator, *, is_thumbnail: bool) -> Image:
    """Imitate a random video processor and recorder.

    Originals are often compressed and thumbnails often sharpened, so that the model cannot guess a
    label from the picture's quality.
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
