"""Estimating where the endoscope's picture lies on one screen.

The picture is the largest solid patch that is neither black nor the flat colour of a panel. One
screen can mislead, for instance by being dark, so `crop.py` combines the estimates over time.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from endoparse.arrays import Image
from endoparse.video.pixels.screen import Box, Screen

GRID_CELLS = 192

_BLACK_LEVEL = 24
_CRISP_LEVEL = 48
# Opening with this kernel removes text, because no stroke of text is this thick.
_SOLID = np.ones((5, 5), np.uint8)
_SUM = np.ones((1, 3), np.float32)
_MIN_PICTURE_SHARE = 0.015
_MIN_PANEL_SHARE = 0.03
# A column belongs to the picture if it spans this share of the tallest column, and likewise for
# rows. An inset that touches the picture spans less, and the short side of an octagon spans more.
_MIN_SPAN_SHARE = 0.42
_MIN_CRISP_SHARE = 0.25
# A second picture must cover these shares of the first picture and of the screen. A dark fold can
# split one picture in two, but the halves then fall outside `_PICTURE_ASPECTS`.
_MIN_SECOND_SHARE, _MIN_SECOND_AREA = 0.65, 0.12
_PICTURE_ASPECTS = (0.75, 1.9)


@dataclass(frozen=True)
class PictureArea:
    box: Box
    # Whether each side is a bright, straight edge, which a mask makes and a shadow does not.
    crisp: tuple[bool, ...]
    has_second_picture: bool


def find_picture_area(screen: Screen) -> PictureArea | None:
    """The likeliest picture on this screen, or None when nothing large is lit."""
    outlines, brightness = _patches(screen.overview(GRID_CELLS))
    patch = _fill_largest(outlines)
    if cv2.countNonZero(patch) < _MIN_PICTURE_SHARE * patch.size:
        return None
    left, right = _long_lines(cv2.transpose(patch))
    top, bottom = _long_lines(patch)
    rows, columns = slice(top, bottom), slice(left, right)
    crisp = (
        _is_crisp(patch[rows].T, brightness[rows].T, left, right - 1),
        _is_crisp(patch[:, columns], brightness[:, columns], top, bottom - 1),
        _is_crisp(patch[rows].T, brightness[rows].T, right - 1, left),
        _is_crisp(patch[:, columns], brightness[:, columns], bottom - 1, top),
    )
    box = Box(*(cell / GRID_CELLS for cell in (left, top, right, bottom)))
    return PictureArea(box, crisp, _has_second_picture(screen, outlines))


def masked_picture(screen: Screen, box: Box, size_px: tuple[int, int] | None = None) -> Image:
    """The picture at `size_px` or else at source resolution, blacked out beyond its outline.

    Video processors print patient details in the corners that an octagonal mask leaves free.
    """
    overview = screen.overview(GRID_CELLS)
    within = np.zeros_like(overview)
    box.cut(within)[:] = box.cut(overview)
    patch = _fill_largest(_patches(within)[0])
    image = screen.rgb(box, size_px)
    cells = screen.orientation.upright(box.cut(patch))
    contours, _ = cv2.findContours(cells, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    outline = np.zeros(image.shape[:2], np.uint8)
    if contours:
        cell_px = np.divide(image.shape[:2], cells.shape)
        corners = (cv2.convexHull(np.concatenate(contours)) + 0.5) * cell_px[::-1]
        cv2.fillConvexPoly(outline, corners.astype(np.int32), 255)
    return cv2.bitwise_and(image, image, mask=outline)


def _patches(overview: Image) -> tuple[list[Image], Image]:
    """The outlines of the solid, lit patches, largest first, and each cell's brightness."""
    red, green, blue = cv2.split(overview)
    brightness = cv2.max(cv2.max(red, green), blue)
    lit: Image = (brightness > _BLACK_LEVEL).astype(np.uint8)
    for colour in _panel_colours(overview):
        lit = cv2.subtract(lit, cv2.inRange(overview, colour - 7, colour + 7))
    solid = cv2.morphologyEx(lit, cv2.MORPH_OPEN, _SOLID)
    outlines, _ = cv2.findContours(solid, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return sorted(outlines, key=cv2.contourArea, reverse=True), brightness


def _fill_largest(outlines: list[Image]) -> Image:
    """A 0/1 mask of the largest patch."""
    patch = np.zeros((GRID_CELLS, GRID_CELLS), np.uint8)
    cv2.drawContours(patch, outlines[:1], -1, 1, cv2.FILLED)
    return patch


def _has_second_picture(screen: Screen, outlines: list[Image]) -> bool:
    if len(outlines) < 2:
        return False
    first, second = (
        Box(*(cell / GRID_CELLS for cell in (x, y, x + width, y + height)))
        for x, y, width, height in map(cv2.boundingRect, outlines[:2])
    )
    narrowest, widest = _PICTURE_ASPECTS
    return (
        second.area >= max(_MIN_SECOND_SHARE * first.area, _MIN_SECOND_AREA)
        and not first.overlap(second)
        and all(narrowest <= screen.aspect(box) <= widest for box in (first, second))
    )


def _panel_colours(overview: Image) -> list[Image]:
    """Colours that fill much of the screen evenly, except red: a lens on mucosa is evenly red."""
    cells = np.ascontiguousarray(overview[::4, ::4])
    steps = cv2.absdiff(cells, np.ascontiguousarray(overview[2::4, 2::4]))
    even = cv2.transform(steps, _SUM) <= 3
    least = _MIN_PANEL_SHARE * even.size
    red, green, blue = cv2.split(cells)
    is_flat = even & (cv2.subtract(red, blue) < 16) & (cv2.max(green, blue) > _BLACK_LEVEL - 7)
    if np.count_nonzero(is_flat) < least:
        return []
    flat = cells[is_flat].astype(np.int32)
    bins = (flat >> 3) @ np.array([1024, 32, 1])
    shades, counts = np.unique(bins, return_counts=True)
    common = shades[counts >= least]
    return [flat[bins == shade].mean(axis=0) for shade in common]


def _long_lines(patch: Image) -> tuple[int, int]:
    """The first row that spans much of the patch's width, and the one after the last."""
    # NumPy stops at the first true value in a row of booleans, but reads all of a row of bytes.
    first, from_last = (each.view(bool).argmax(axis=1) for each in (patch, cv2.flip(patch, 1)))
    spans = np.where(patch[np.arange(len(patch)), first], patch.shape[1] - from_last - first, 0)
    long = np.flatnonzero(spans >= _MIN_SPAN_SHARE * spans.max())
    return int(long[0]), int(long[-1]) + 1


def _is_crisp(patch: Image, brightness: Image, row: int, opposite_row: int) -> bool:
    """Whether much of this outermost row is bright, with no patch a little further out."""
    edge = (patch[row] > 0) & (brightness[row] > _CRISP_LEVEL)
    # Look far enough out to clear the rim that `_long_lines` trims from a round picture.
    beyond = row + round((row - opposite_row) * 0.06)
    if 0 <= beyond < len(patch):
        edge &= patch[beyond] == 0
    return bool(np.count_nonzero(edge) >= _MIN_CRISP_SHARE * len(edge))
