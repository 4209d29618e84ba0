"""Drawing a phantom's endoscope picture: a cartoon in which each label has its own appearance."""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from endoparse.arrays import Image
from endoparse.phantom.script import Script
from endoparse.timeline.labels import OUTSIDE, TOOL, UNINFORMATIVE, WALLS, Procedure, wall_name

Colour = tuple[float, float, float]
Point = tuple[float, float]


class _Pen:
    """Draws in coordinates from -1 to 1, which sway with the camera."""

    def __init__(self, image: Image, at_seconds: float, seed: int) -> None:
        self.image = image
        self.phase = at_seconds + seed % 97
        self._half_px = len(image) / 2
        self._centre = (0.14 * math.sin(0.9 * self.phase), 0.12 * math.cos(0.7 * self.phase))

    def line(self, points: Sequence[Point], colour: Colour, width: float) -> None:
        thickness_px = max(1, round(width * self._half_px))
        cv2.polylines(self.image, [self._pixels(points)], False, colour, thickness_px, cv2.LINE_AA)

    def fill(self, points: Sequence[Point], colour: Colour) -> None:
        cv2.fillPoly(self.image, [self._pixels(points)], colour, cv2.LINE_AA)

    def _pixels(self, points: Sequence[Point]) -> Image:
        return np.asarray((np.array(points) + self._centre + 1) * self._half_px, np.int32)


def _ring(radius: float, lobes: int = 0, depth: float = 0, centre: Point = (0, 0)) -> list[Point]:
    angles = np.linspace(0, 2 * math.pi, 49)
    radii = radius * (1 + depth * np.cos(lobes * angles))
    return list(
        zip(centre[0] + radii * np.sin(angles), centre[1] - radii * np.cos(angles), strict=True)
    )


def _shade(colour: Colour, gain: float) -> Colour:
    return (colour[0] * gain, colour[1] * gain, colour[2] * gain)


def _tube(rings: int, lobes: int = 0) -> Callable[[_Pen, Colour], None]:
    def draw(pen: _Pen, colour: Colour) -> None:
        for index in range(rings):
            radius = 1.15 * (1 - (index + 0.5 + 0.4 * math.sin(pen.phase)) / (rings + 1)) ** 1.4
            outline = _ring(radius, lobes, 0.1 if lobes else 0)
            pen.fill(outline, _shade(colour, 0.3 + 0.6 * radius))
            pen.line(outline, _shade(colour, 0.55 + 0.55 * radius), 0.04)

    return draw


def _folds(count: int, width: float) -> Callable[[_Pen, Colour], None]:
    def draw(pen: _Pen, colour: Colour) -> None:
        for index in range(count):
            angle = 2 * math.pi * index / count + 0.15 * math.sin(pen.phase)
            bends = [(r, angle + 0.1 * math.sin(9 * r)) for r in np.linspace(0.05, 1.4, 16)]
            fold = [(r * math.sin(a), r * math.cos(a)) for r, a in bends]
            pen.line(fold, _shade(colour, 0.65), 1.7 * width)
            pen.line(fold, _shade(colour, 1.12), width)
        pen.fill(_ring(0.13), _shade(colour, 0.35))

    return draw


def _villi(pen: _Pen, colour: Colour) -> None:
    for index in range(130):
        radius, angle = 0.105 * math.sqrt(index), 2.4 * index
        spot = (radius * math.sin(angle), radius * math.cos(angle))
        pen.line([spot, spot], _shade(colour, 1.2), 0.06)


def _shaft(pen: _Pen, colour: Colour) -> None:
    pen.fill(_ring(0.32), _shade(colour, 0.7))
    pen.fill([(-0.13, 0.05), (0.13, 0.05), (0.45, -1.3), (-0.2, -1.3)], (38, 40, 46))
    for height in (-0.35, -0.7):
        pen.line([(-0.1, height), (0.22, height)], (225, 225, 225), 0.04)


def _collar(pen: _Pen, colour: Colour) -> None:
    pen.line(_ring(0.5), _shade(colour, 1.25), 0.2)


def _pool(pen: _Pen, _: Colour) -> None:
    pen.fill(_ring(0.45, 2, -0.3, (0, 0.5)), (150, 160, 80))


def _opening(pen: _Pen, colour: Colour) -> None:
    pen.fill(_ring(0.45, 9, 0.08), _shade(colour, 1.15))
    pen.fill(_ring(0.22), (45, 18, 18))


def _junction(pen: _Pen, colour: Colour) -> None:
    pen.fill(_ring(0.5, 7, 0.22), (205, 80, 65))
    pen.fill(_ring(0.12), _shade(colour, 0.25))


def _arch(pen: _Pen, colour: Colour) -> None:
    arch = [(x, 0.45 * x * x - 0.15) for x in np.linspace(-1.3, 1.3, 20)]
    pen.line([(x, y + 0.25) for x, y in arch], _shade(colour, 0.45), 0.4)
    pen.line(arch, _shade(colour, 1.2), 0.3)


def _appendix(pen: _Pen, colour: Colour) -> None:
    pen.line(_ring(0.2, centre=(0.42, -0.25))[8:38], _shade(colour, 0.35), 0.07)


class _Appearance(NamedTuple):
    colour: Colour
    motifs: tuple[Callable[[_Pen, Colour], None], ...]


_PLAIN = {
    Procedure.COLONOSCOPY: _Appearance((222, 140, 105), (_tube(5, lobes=3),)),
    Procedure.EGD: _Appearance((205, 110, 125), (_tube(1),)),
}
# If two labels apply at once, the later entry is drawn.
_APPEARANCES = {
    "cecum": _Appearance((226, 160, 105), (_folds(3, 0.14), _appendix)),
    "ileum": _Appearance((205, 150, 80), (_tube(2), _villi)),
    "rectal_retroflexion": _Appearance((215, 125, 95), (_tube(2, lobes=3), _shaft)),
    "esophagus": _Appearance((228, 180, 190), (_tube(4),)),
    "z_line": _Appearance((228, 180, 190), (_tube(4), _junction)),
    "cardia_i": _Appearance((215, 120, 140), (_folds(22, 0.035),)),
    "middle_upper_body": _Appearance((195, 85, 90), (_folds(11, 0.1),)),
    "lower_body": _Appearance((220, 115, 110), (_folds(5, 0.07),)),
    "antrum": _Appearance((230, 145, 145), (_tube(2),)),
    "pylorus": _Appearance((225, 135, 140), (_opening,)),
    "duodenal_bulb": _Appearance((210, 160, 150), (_villi,)),
    "descending_duodenum": _Appearance((215, 170, 140), (_tube(11),)),
    "angulus": _Appearance((205, 120, 115), (_arch,)),
    "retroflexed_body": _Appearance((190, 95, 115), (_folds(11, 0.06), _shaft)),
    "fundus": _Appearance((185, 100, 110), (_pool, _shaft)),
    "cardia_o": _Appearance((195, 110, 135), (_collar, _shaft)),
}
# Where each wall lies in the picture. The wall that is in view is drawn as a bright spot.
_WALL_CENTRES = dict(zip(WALLS, [(-0.85, 0), (0, -0.85), (0.85, 0), (0, 0.85)], strict=True))


def draw_picture(script: Script, at_seconds: float, side_px: int) -> Image:
    """The square, octagon-masked RGB picture that the phantom shows at this time."""
    labels = script.labels_at(at_seconds)
    pen = _Pen(np.empty((side_px, side_px, 3), np.uint8), at_seconds, script.seed)
    if OUTSIDE in labels:
        _draw_room(pen)
    elif UNINFORMATIVE in labels:
        pen.fill(_ring(3), (225, 75, 35))
        pen.fill(_ring(0.7, centre=(math.sin(2 * pen.phase) / 2, 0.4)), (250, 130, 60))
        pen.image = cv2.blur(pen.image, (side_px // 3, side_px // 3))
    else:
        _draw_mucosa(pen, script.procedure, labels)
    if TOOL in labels:
        reach = 0.1 * math.sin(2.5 * pen.phase)
        pen.line([(1.1, 1.1), (0.3 + reach, 0.3 + reach)], (120, 170, 235), 0.2)
        pen.line(_ring(0.2, centre=(0.1 + reach, 0.1 + reach)), (235, 240, 245), 0.035)
    return cv2.multiply(pen.image, _lighting(script.seed, side_px), scale=1 / 255)


def _draw_mucosa(pen: _Pen, procedure: Procedure, labels: frozenset[str]) -> None:
    walled = [site for site in labels if wall_name(site)]
    places = labels | {site[:-2] for site in walled}
    appearance = [
        _PLAIN[procedure],
        *(appearance for place, appearance in _APPEARANCES.items() if place in places),
    ][-1]
    pen.fill(_ring(3), appearance.colour)
    for motif in appearance.motifs:
        motif(pen, appearance.colour)
    for site in sorted(walled):
        pen.fill(_ring(0.38, centre=_WALL_CENTRES[site[-1]]), (255, 222, 190))


def _draw_room(pen: _Pen) -> None:
    pen.fill(_ring(3), (150, 175, 190))
    slide = 0.4 * math.sin(0.5 * pen.phase)
    for offset in np.linspace(-1.5, 1.5, 7):
        pen.line([(offset + slide, -1.3), (offset - slide, 1.3)], (105, 125, 145), 0.03)
        pen.line([(-1.3, offset + slide), (1.3, offset)], (105, 125, 145), 0.03)
    pen.fill([(-1.3, 0.2 + slide), (0.5, 0.4), (0.8, 1.3), (-1.3, 1.3)], (50, 110, 150))
    pen.fill(_ring(0.22, centre=(slide, -0.5)), (240, 240, 225))


@lru_cache(maxsize=8)
def _lighting(seed: int, side_px: int) -> Image:
    """A gain for each pixel, out of 255: this phantom's tint, mottling, vignette and mask."""
    rng = np.random.default_rng(seed)
    y, x = np.abs(np.meshgrid(*[np.linspace(-1, 1, side_px)] * 2))
    mottling = cv2.resize(rng.uniform(0.92, 1, (40, 40)), (side_px, side_px))
    gain = (1 - 0.18 * (x * x + y * y)) * mottling * (x + y < 1.6)
    return np.asarray(255 * gain[..., None] * rng.uniform(0.92, 1, 3), np.uint8)
