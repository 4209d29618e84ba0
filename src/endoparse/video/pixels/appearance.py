"""Whether one small picture looks like an endoscope's, by its colours and edges.

These rules only rank one video stream against another. A model decides what is inside the body.
"""

import cv2
import numpy as np

from endoparse.arrays import Image
from endoparse.video.pixels.screen import Box

SIDE_PX = 96

# The part of a picture that an octagonal mask never covers.
_MIDDLE = Box(0.125, 0.125, 0.875, 0.875)
_MIN_LIT_VALUE = 0.15
# Mucosa is pink to orange all over. Most rooms hold some grey, white, blue or green.
_HUES_DEGREES, _MIN_SATURATION, _MIN_MUCOSA_SHARE = (-30, 35), 0.2, 0.85
# An endoscope's light falls off with distance, so its picture has dark and bright parts.
_MIN_RANGE_LEVELS = 40
# Unlike mucosa, fruit and fabric have many sharp edges, and furniture has right angles.
_EDGE_LEVELS, _MAX_EDGE_SHARE, _MAX_SQUARENESS = 15, 0.24, 0.33
_GLINT_LEVELS = 50
_CORNER_PX, _BLACK_LEVEL = 4, 24


def looks_like_mucosa(picture: Image) -> bool:
    middle = _MIDDLE.cut(picture).astype(np.float32)
    hue, saturation, value = cv2.split(cv2.cvtColor(middle / 255, cv2.COLOR_RGB2HSV))
    is_lit, signed_hue = value > _MIN_LIT_VALUE, (hue + 180) % 360 - 180
    is_reddish = (signed_hue > _HUES_DEGREES[0]) & (signed_hue < _HUES_DEGREES[1])
    is_mucosa = is_lit & is_reddish & (saturation > _MIN_SATURATION)
    if is_lit.mean() < 0.5 or is_mucosa.sum() < _MIN_MUCOSA_SHARE * is_lit.sum():
        return False
    red = cv2.extractChannel(middle, 0)
    darkest, brightest = np.percentile(red, [3, 97])
    if brightest - darkest < _MIN_RANGE_LEVELS:
        return False
    slopes, angles = cv2.cartToPolar(cv2.Sobel(red, -1, 1, 0) / 8, cv2.Sobel(red, -1, 0, 1) / 8)
    # Multiplying the angles by four makes parallel and perpendicular edges add up.
    squareness = abs((slopes * np.exp(4j * angles)).sum()) / slopes.sum()
    return bool((slopes > _EDGE_LEVELS).mean() < _MAX_EDGE_SHARE and squareness < _MAX_SQUARENESS)


def has_glints(picture: Image) -> bool:
    """A wet surface reflects the endoscope's light as small white spots."""
    whiteness = _MIDDLE.cut(picture).min(axis=2)
    return bool(cv2.subtract(whiteness, cv2.medianBlur(whiteness, 5)).max() > _GLINT_LEVELS)


def has_black_corners(picture: Image) -> bool:
    """Three black corners are enough, as a video processor may draw an inset in the fourth."""
    ends = (slice(_CORNER_PX), slice(-_CORNER_PX, None))
    corners = [picture[rows, columns].max(axis=2).mean() for rows in ends for columns in ends]
    is_lit = _MIDDLE.cut(picture).max(axis=2).mean() > 2 * _BLACK_LEVEL
    return bool(is_lit and sum(corner < _BLACK_LEVEL for corner in corners) >= 3)
