"""Draws training examples: text and insets over clean pictures, with masks of where they are."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from endoparse.arrays import Image
from endoparse.phantom.drawing import draw_picture
from endoparse.phantom.script import Script, scene
from endoparse.timeline.labels import OUTSIDE, Procedure
from endoparse.video.pixels.screen import scale
from endoparse_training.overlay_detector.backgrounds import draw_background, random_view
from endoparse_training.overlay_detector.choosing import choose
from endoparse_training.pictures.camera import add_noise, blend, compress, recolour, turn

# The channels of an example's truth. UNSEEN marks text too faint to see, which the loss ignores.
TEXT, INSET, UNSEEN = range(3)

_INKS = ((255, 255, 255),) * 3 + ((0, 0, 0),) * 2 + ((255, 255, 0), (0, 255, 0), (0, 255, 255))
_PAPERS = ((0, 0, 0),) * 3 + ((255, 255, 255), (0, 0, 130), (60, 60, 60), (20, 170, 140))
_MIN_CONTRAST_LEVEL = 22


@dataclass(frozen=True)
class SourceImages:
    tissues: Sequence[Image]
    phantoms: Sequence[Image]
    rooms: Sequence[Image]
    lines: Sequence[Image]


def draw_example(images: SourceImages, side_px: int, rng: Generator) -> tuple[Image, Image]:
    """A square part of a picture at the detector's scale, and its truth as three 0/1 planes."""
    image = draw_background(images.tissues, images.phantoms, side_px, rng)
    truth = np.zeros_like(image)
    if rng.random() < 0.12 + side_px / 1200:
        _add_inset(image, truth, images, rng)
    for _ in range(rng.poisson(side_px / 150)):
        _add_text(image, truth, images.lines, rng)
    if rng.random() < 0.2:
        image = add_noise(image, rng)
    if rng.random() < 0.8:
        image = compress(image, rng, side_px // 2 if rng.random() < 0.5 else side_px)
    return image, truth


def _log_uniform(low: float, high: float, rng: Generator) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def _colour(usual: Sequence[tuple[int, int, int]], rng: Generator) -> Image:
    if rng.random() < 0.2:
        return rng.integers(0, 256, 3).astype(np.uint8)
    colour = np.array(choose(usual, rng)) * rng.choice([1, rng.uniform(0.7, 1)])
    return np.asarray((colour + rng.normal(0, 8, 3)).clip(0, 255), np.uint8)


def _place(
    size_px: tuple[int, ...], side_px: int, rng: Generator
) -> tuple[tuple[slice, ...], tuple[slice, ...]]:
    """Where a patch lands in the picture, and which part of the patch that is."""
    in_picture, in_patch = [], []
    for length_px in size_px[:2]:
        shown_px = min(max(length_px // 2, 8), length_px, side_px // 3)
        start = int(rng.integers(shown_px - length_px, side_px - shown_px + 1))
        first, stop = max(start, 0), min(start + length_px, side_px)
        in_picture.append(slice(first, stop))
        in_patch.append(slice(first - start, stop - start))
    return tuple(in_picture), tuple(in_patch)


def _add_text(image: Image, truth: Image, lines: Sequence[Image], rng: Generator) -> None:
    height_px = round(_log_uniform(*((5, 24) if rng.random() < 0.8 else (20, 64)), rng))
    ink, extent = _paragraph(lines, height_px, rng)
    where, part = _place(ink.shape, len(image), rng)
    ink, extent, under = ink[part].copy(), extent[part], image[where]
    colour, style = _colour(_INKS, rng), rng.random()
    if style < 0.25:
        paper = _colour(_PAPERS, rng)
        if np.abs(np.int16(paper) - colour).max() < 80:
            colour = 255 - paper
        opacity = rng.choice([1, 1, rng.uniform(0.4, 1)])
        under = cv2.addWeighted(np.full_like(under, paper), opacity, under, 1 - opacity, 0)
        extent = np.ones_like(extent)
    elif style < 0.38:
        # An outline, or a shadow to the lower right.
        anchor = (1, 1) if style < 0.33 else (2, 2)
        rim = cv2.dilate(ink, np.ones((3, 3), np.uint8), anchor=anchor)
        under = blend(under, np.full_like(under, 0 if colour.max() > 100 else 255), rim / 255)
    opacity = 1.0 if rng.random() < 0.8 else rng.uniform(0.35, 1)
    printed = blend(under, np.full_like(under, colour), ink * np.float32(opacity / 255))
    # Video keeps colour at half resolution, so a change of brightness counts for the most.
    change = cv2.absdiff(printed, image[where])
    contrast = cv2.max(cv2.cvtColor(change, cv2.COLOR_RGB2GRAY), change.max(axis=2) // 3)
    nearby = cv2.dilate(contrast, np.ones((2 * height_px + 1,) * 2, np.uint8))
    image[where] = printed
    truth[where][..., TEXT] |= extent
    truth[where][..., UNSEEN] |= extent & (nearby < _MIN_CONTRAST_LEVEL)


def _paragraph(lines: Sequence[Image], height_px: int, rng: Generator) -> tuple[Image, Image]:
    """The ink of a few lines with a margin, and a 0/1 mask of each line's rectangle."""
    stretch, pitch_px = _log_uniform(0.65, 1.3, rng), round(height_px * rng.uniform(1.2, 2))
    chosen = [lines[index] for index in rng.integers(len(lines), size=rng.choice([1, 1, 1, 2, 3]))]
    widths_px = [max(4, round(stretch * height_px * each.shape[1] / len(each))) for each in chosen]
    margin_px = 2 + int(height_px * rng.uniform(0, 0.7))
    size_px = (pitch_px * (len(chosen) - 1) + height_px, max(widths_px))
    ink, extent = np.zeros((2, *np.add(size_px, 2 * margin_px)), np.uint8)
    for row, (line, width_px) in enumerate(zip(chosen, widths_px, strict=True)):
        top = margin_px + row * pitch_px
        where = np.s_[top : top + height_px, margin_px : margin_px + width_px]
        ink[where], extent[where] = scale(line, width_px, height_px), 1
    if rng.random() < 0.05:
        quarters = int(rng.integers(1, 4))
        return np.rot90(ink, quarters), np.rot90(extent, quarters)
    return ink, extent


def _add_inset(image: Image, truth: Image, images: SourceImages, rng: Generator) -> None:
    height_px = round(_log_uniform(40, 230, rng))
    width_px = round(height_px * rng.uniform(0.75, 1.8))
    content, chance = _inset_content(images, (width_px, height_px), rng), rng.random()
    shape = np.ones((height_px, width_px), np.uint8)
    if chance < 0.3:
        frame, frame_px = _colour(_INKS, rng).tolist(), int(rng.integers(1, 6))
        cv2.rectangle(content, (0, 0), (width_px - 1, height_px - 1), frame, frame_px)
    elif chance < 0.35:
        shape[:] = 0
        cv2.ellipse(shape, ((width_px / 2, height_px / 2), (width_px, height_px), 0), 1, cv2.FILLED)
    where, part = _place(shape.shape, len(image), rng)
    shown = shape[part] > 0
    image[where][shown] = content[part][shown]
    truth[where][..., INSET] |= shown


def _inset_content(images: SourceImages, size_px: tuple[int, int], rng: Generator) -> Image:
    chance = rng.random()
    if chance < 0.15:
        # The inset shows a second endoscope or a saved still, so only its straight border reveals
        # it.
        pool = images.tissues if chance < 0.11 else images.phantoms
        return random_view(choose(pool, rng), size_px, rng.uniform(0.4, 1), rng)
    if chance < 0.23:
        room = Script(Procedure.EGD, (scene(60, OUTSIDE),), int(rng.integers(8)))
        content = draw_picture(room, rng.uniform(0, 60), 160)
        content = content[20:-20, 20:-20] if rng.random() < 0.5 else content
    elif chance < 0.42:
        content = _shapes(rng)
    else:
        content = choose(images.rooms, rng)
        top, left, bottom, right = rng.integers(1, len(content) // 4, 4)
        content = turn(content[top:-bottom, left:-right], rng)
    content = recolour(scale(content, *size_px), rng)
    if rng.random() < 0.15:
        content = cv2.GaussianBlur(content, (0, 0), rng.uniform(1, 3))
    if rng.random() < 0.1:
        content = cv2.cvtColor(cv2.cvtColor(content, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
    return content


def _shapes(rng: Generator) -> Image:
    """A position guide, a logo or a chart: a few flat shapes on a flat ground."""
    image = np.full((128, 128, 3), rng.integers(0, 256, 3), np.uint8)
    for _ in range(rng.integers(0, 7)):
        colour, (first, second) = rng.integers(0, 256, 3).tolist(), rng.integers(0, 128, (2, 2))
        thickness_px = int(rng.choice([cv2.FILLED, cv2.FILLED, 2]))
        if rng.random() < 0.5:
            cv2.circle(image, first, int(second[0]) // 3, colour, thickness_px)
        else:
            cv2.rectangle(image, first, second, colour, thickness_px)
    return add_noise(image, rng)
