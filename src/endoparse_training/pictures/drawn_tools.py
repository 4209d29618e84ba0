"""Draws instruments onto pictures, because there are few real examples to learn from."""

import cv2
import numpy as np
from numpy.random import Generator

from endoparse.arrays import Image
from endoparse_training.pictures.camera import blend, cloud

_SHEATHS = (
    (235, 232, 235),
    (205, 210, 235),
    (225, 200, 195),
    (170, 170, 190),
    (110, 140, 220),
    (230, 200, 110),
)
_STEEL = (175, 165, 155)


def add_tool(image: Image, rng: Generator) -> Image:
    """A catheter, snare or forceps that reaches in from the edge and tapers with distance."""
    side_px = len(image)
    angle = rng.uniform(0, 2 * np.pi)
    outward = np.array([np.cos(angle), np.sin(angle)])
    base = side_px / 2 * (1 + outward / np.abs(outward).max())
    heading = angle + np.pi + rng.normal(0, 0.2)
    length_px = side_px * rng.uniform(0.2, 0.55)
    base_radius_px = side_px * rng.uniform(0.045, 0.11)
    tip_radius_px = base_radius_px * np.clip(1.1 - 1.5 * length_px / side_px, 0.25, 1)

    y, x = np.mgrid[:side_px, :side_px].astype(np.float32) - base[::-1, None, None]
    along = (x * np.cos(heading) + y * np.sin(heading)) / length_px
    radius_px = np.maximum(base_radius_px + (tip_radius_px - base_radius_px) * along, 1)
    across = (y * np.cos(heading) - x * np.sin(heading)) / radius_px
    beyond = np.maximum(along - 1, 0) * length_px / (tip_radius_px * rng.uniform(0.4, 1.5))
    body = (across**2 + beyond**2 < 1).astype(np.float32)

    is_steel = rng.random() < 0.35
    shine = np.exp(-(((across - rng.uniform(-0.4, 0.4)) / rng.uniform(0.1, 0.4)) ** 2))
    light = (0.7 + 0.3 * np.sqrt((1 - across**2).clip(0))) * (1.1 - rng.uniform(0, 0.4) * along)
    if is_steel:
        coils = np.sin(along * rng.uniform(25, 90))
        light *= 0.25 + 1.1 * cloud(rng, side_px, 36) ** 2 + 0.12 * coils + 0.6 * shine
    else:
        light += rng.uniform(0, 0.3) * shine
    colour = np.array(_STEEL if is_steel else _SHEATHS[rng.integers(len(_SHEATHS))])
    tool = (light[..., None] * colour * rng.normal(1, 0.04, 3)).clip(0, 255).astype(np.uint8)

    tip = base + length_px * np.array([np.cos(heading), np.sin(heading)])
    if is_steel and rng.random() < 0.6:
        _add_jaws(body, tip, heading, tip_radius_px, rng)
    elif rng.random() < 0.4:
        _add_loop(body, tip, heading, rng)
    softness_px = rng.uniform(0.6, 2.2)
    opacity = 1.0 if is_steel else rng.uniform(0.7, 1)
    alpha = opacity * cv2.GaussianBlur(body, (0, 0), softness_px)
    return blend(image, cv2.GaussianBlur(tool, (0, 0), softness_px / 2), alpha)


def _add_jaws(body: Image, tip: Image, heading: float, radius_px: float, rng: Generator) -> None:
    gape = rng.uniform(0.2, 0.9)
    for angle in (heading - gape, heading + gape):
        end = tip + 3 * radius_px * np.array([np.cos(angle), np.sin(angle)])
        ends = np.array([tip, end], np.int32)
        cv2.polylines(body, [ends], False, 1, max(2, round(1.2 * radius_px)))


def _add_loop(body: Image, tip: Image, heading: float, rng: Generator) -> None:
    reach_px = len(body) * rng.uniform(0.05, 0.16)
    centre = tip + reach_px * np.array([np.cos(heading), np.sin(heading)])
    axes = (round(reach_px), round(reach_px * rng.uniform(0.4, 0.9)))
    cv2.ellipse(body, centre.astype(int), axes, np.degrees(heading), 0, 360, 0.7, 1)
