"""Noticing a screen with two pictures of similar size, such as an endoscope's and a camera's.

These rules cannot tell which picture is the endoscope's, so neither picture is used.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from endoparse.arrays import Image
from endoparse.video.pixels.crop import CropState
from endoparse.video.pixels.screen import Box, Screen, scale

# A crop is searched for a seam only if it is too wide, or too tall, for one ordinary picture.
_MIN_WIDE_ASPECT, _MAX_TALL_ASPECT = 1.5, 0.9
_SIDE_PX = 96
_SEAM_LEVELS = 20
_MIN_SEAM_SHARE = 0.5
# A tool or a door frame can look like a seam, but does not stay in one place for this long.
_SAMPLES_TO_CONFIRM = 8
_MAX_MISSES_UNCONFIRMED = 2
# The seam is invisible while both pictures happen to be alike, or one of them is dark.
_MAX_MISSES_CONFIRMED = 75
# The value of `seam_position_px` when the two pictures do not touch.
_APART = -10


@dataclass(frozen=True)
class SideBySideState:
    seam_position_px: int = 0
    # How many samples showed the seam there, and how many samples since then did not.
    hits: int = 0
    misses: int = 0

    @property
    def is_confirmed(self) -> bool:
        return self.hits >= _SAMPLES_TO_CONFIRM


def follow_side_by_side(
    state: SideBySideState, screen: Screen, crop: CropState, picture: Image
) -> SideBySideState:
    """Update the state with one more screen. `picture` is the screen's part within `crop`."""
    position_px = _APART if crop.has_second_picture else _find_seam(screen, crop.box, picture)
    if position_px is None:
        allowed = _MAX_MISSES_CONFIRMED if state.is_confirmed else _MAX_MISSES_UNCONFIRMED
        if not state.hits or state.misses >= allowed:
            return SideBySideState()
        return SideBySideState(state.seam_position_px, state.hits, state.misses + 1)
    goes_on = state.is_confirmed or abs(position_px - state.seam_position_px) <= 1
    hits = state.hits + 1 if goes_on else 1
    return SideBySideState(position_px, min(hits, _SAMPLES_TO_CONFIRM))


def _find_seam(screen: Screen, crop: Box, picture: Image) -> int | None:
    """The position of a straight edge across the middle of the crop, or None if there is none."""
    aspect = screen.aspect(crop)
    if _MAX_TALL_ASPECT < aspect < _MIN_WIDE_ASPECT:
        return None
    small = scale(picture, _SIDE_PX, _SIDE_PX)
    if (aspect < 1) != screen.orientation.transpose:
        small = cv2.transpose(small)
    first, last = round(0.4 * _SIDE_PX), round(0.6 * _SIDE_PX)
    band = small[:, first - 3 : last + 3]
    steps = cv2.absdiff(band[:, 2:], band[:, :-2]).max(axis=2).astype(np.int16)
    across, beside = steps[:, 2:-2], np.minimum(steps[:, :-4], steps[:, 4:])
    shares = ((across > _SEAM_LEVELS) & (across > 3 * beside)).mean(axis=0)
    return first + int(shares.argmax()) if shares.max() >= _MIN_SEAM_SHARE else None
