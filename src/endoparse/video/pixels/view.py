"""Telling whether a sample is a live view through the endoscope, from its pixels alone.

No model is used, so a recorder's "no signal" card is found even if no model was trained on it.
`timeline.unseen` turns the answers into spans of time.
"""

import math
from enum import IntEnum
from functools import reduce

import cv2
import numpy as np

from endoparse.arrays import Image, Mask
from endoparse.video.pixels.screen import scale


class View(IntEnum):
    """What one sample shows. The numbers are stored, so they must not change."""

    LIVE = 0
    # The sample looks live, but has nothing in common with the previous picture.
    CUT = 1
    # The same picture as before. Several in a row are a freeze.
    UNCHANGED = 2
    BLACK = 3
    WHITE = 4
    # A screen of flat colours, such as a "no signal" card or colour bars.
    CARD = 5
    SIDE_BY_SIDE = 6
    GAP = 7


# Pictures are compared as grids of cells. Each cell averages enough pixels to remove cable noise.
_SIDE_CELLS = 24
_CENTRE = _SIDE_CELLS // 2
# The corners are ignored, because they hold the video processor's mask and text.
_IN_CIRCLE = np.hypot(*(np.indices((_SIDE_CELLS, _SIDE_CELLS)) + 0.5 - _CENTRE)) < _CENTRE
# The rows and columns of the largest live inset, and of the largest clock, that are ignored.
_INSET_SHAPES_CELLS = ((10, 10), (8, 15))
_CLOCK_SHAPES_CELLS = ((4, 16),)
_OVERLAY_SHAPES_CELLS = (_INSET_SHAPES_CELLS, _CLOCK_SHAPES_CELLS)
_MAX_OVERLAY_CELLS = sum(max(map(math.prod, shapes)) for shapes in _OVERLAY_SHAPES_CELLS)

# Noise and compression move a frozen cell by up to this many of the 255 levels.
_NOISE_LEVELS = 3
_MAX_CHANGED_CELLS = 5
# About one in twenty pairs of successive live samples has a lower correlation than this.
_MIN_CORRELATION = 0.5

_GREEN, _BLUE = 1, 2
_BLACK_LEVEL = 24
_WHITE_LEVEL = 200
_MAX_CARD_TEXT_CELLS = 50
# Standard colour bars fill the upper two thirds of the screen.
_BAR_ROWS = 14
# A card's cells may differ by this much if it is snow, or has a colour that no tissue has.
_ROUGH_CARD_LEVELS = 24


def make_grid(picture: Image) -> Image:
    return scale(picture, _SIDE_CELLS, _SIDE_CELLS)


def find_blank(grid: Image) -> View | None:
    """`BLACK`, `WHITE` or `CARD` for a screen without a picture, and otherwise None."""
    if _is_nearly_empty(_channel_max(grid) > _BLACK_LEVEL):
        return View.BLACK
    if _is_nearly_empty(reduce(cv2.min, cv2.split(grid)) < _WHITE_LEVEL):
        return View.WHITE
    if not (_is_flat(grid) or _is_bars(grid)):
        return None
    # A dim picture is nearly flat too, and counts as black.
    return View.BLACK if np.median(_channel_max(grid)) < 2 * _BLACK_LEVEL else View.CARD


def make_reference(grid: Image) -> bytes:
    """The grey grid that `compare` takes. It is small enough to save with every sample."""
    return cv2.cvtColor(grid, cv2.COLOR_RGB2GRAY).tobytes()


def compare(reference: bytes, grid: Image) -> View:
    """How the picture has changed since the reference was made."""
    if not reference:
        return View.CUT
    grey = cv2.cvtColor(grid, cv2.COLOR_RGB2GRAY)
    before = np.frombuffer(reference, np.uint8).reshape(grey.shape)
    difference = grey.astype(np.int16) - before
    # Subtract the median, because an analogue signal's brightness flickers as a whole.
    changed = np.abs(difference - np.median(difference[_IN_CIRCLE])) > _NOISE_LEVELS
    if _has_at_most(changed, _MAX_CHANGED_CELLS):
        return View.UNCHANGED
    correlation = cv2.matchTemplate(
        grey[_IN_CIRCLE][None], before[_IN_CIRCLE][None], cv2.TM_CCOEFF_NORMED
    )
    return View.LIVE if correlation.item() >= _MIN_CORRELATION else View.CUT


def _channel_max(grid: Image) -> Image:
    """The same as `grid.max(axis=2)`, which takes several times as long."""
    return reduce(cv2.max, cv2.split(grid))


def _is_flat(grid: Image) -> bool:
    # For bytes, the stable sort is the quickest.
    levels = np.sort(grid.reshape(-1, 3), axis=0, kind="stable")
    colour = levels[_SIDE_CELLS**2 // 2].astype(np.int16)
    is_rough = _is_pure(colour, _GREEN) or _is_pure(colour, _BLUE) or _is_snow(grid)
    allowed_levels = _ROUGH_CARD_LEVELS if is_rough else _NOISE_LEVELS
    return _is_nearly_empty(_channel_max(np.abs(grid - colour)) > allowed_levels)


def _is_bars(grid: Image) -> bool:
    column_colours = np.sort(grid[:_BAR_ROWS], axis=0)[_BAR_ROWS // 2].astype(np.int16)
    differs = _channel_max(np.abs(grid - column_colours)) > _NOISE_LEVELS
    if _is_pure(column_colours, _GREEN):
        differs[_BAR_ROWS:] = False
    return _is_nearly_empty(differs)


def _is_pure(colours: Image, channel: int) -> bool:
    """Whether any of the colours is pure. No tissue or imaging mode is pure green or blue."""
    return any(
        each[channel] > max(2 * each[channel - 1], 2 * each[channel - 2], 120)
        for each in colours.reshape(-1, 3).tolist()
    )


def _is_snow(grid: Image) -> bool:
    """Whether the screen is static noise, where near cells are no more alike than distant ones."""
    grey = cv2.cvtColor(grid, cv2.COLOR_RGB2GRAY)
    near, far = (cv2.mean(cv2.absdiff(grey[step:], grey[:-step]))[0] for step in (1, 6))
    return near > 0.8 * far


def _is_nearly_empty(marked: Mask) -> bool:
    """Whether so few cells are marked that they could be a few lines of text on a card."""
    return _has_at_most(marked, _MAX_CARD_TEXT_CELLS)


def _has_at_most(marked: Mask, count: int) -> bool:
    """Whether so few marked cells are left once one inset and one clock are ignored."""
    cells = (marked & _IN_CIRCLE).astype(np.uint8)
    # Most samples are live, and have more marked cells than any overlays could cover.
    if cv2.countNonZero(cells) > count + _MAX_OVERLAY_CELLS:
        return False
    for shapes in _OVERLAY_SHAPES_CELLS:
        sums, overlays = cv2.integral(cells), []
        for rows, columns in shapes:
            # For each top left corner: how many marked cells an overlay of this shape would cover.
            covered = sums[rows:] - sums[:-rows]
            covered = covered[:, columns:] - covered[:, :-columns]
            covered[_reaching_middle(rows), _reaching_middle(columns)] = 0
            top, left = divmod(int(covered.argmax()), covered.shape[1])
            overlays.append((int(covered[top, left]), top, left, rows, columns))
        _, top, left, rows, columns = max(overlays)
        cells[top : top + rows, left : left + columns] = 0
    return cv2.countNonZero(cells) <= count


def _reaching_middle(length_cells: int) -> slice:
    """The positions at which an overlay would cover the middle. No real overlay does that."""
    return slice(max(0, _CENTRE - 1 - length_cells), _CENTRE + 2)
