"""The frames of a review copy: a small picture of the whole screen for each sample.

Each frame stands alone, so decoding can stop and resume anywhere, and a preview needs no seek.
"""

import cv2
import numpy as np

from endoparse.arrays import Image
from endoparse.video.pixels.screen import Orientation, Screen

# A frame of HD video takes about 15 kB.
_MAX_SIDE_PX = 640
_QUALITY = 75
_FLAG_COUNT = len(Orientation._fields)


def is_worth_copying(screen: Screen) -> bool:
    """Smaller video is quick to decode again, and its copy could be larger than itself."""
    return max(screen.display_size_px) >= 1.5 * _MAX_SIDE_PX


def copy_frame(screen: Screen) -> bytes:
    """The orientation's flags, and then a JPEG. It is not turned, so that crops still apply."""
    factor = min(1, _MAX_SIDE_PX / max(screen.display_size_px))
    width_px, height_px = (max(1, round(factor * side)) for side in screen.display_size_px)
    planes = cv2.merge([_shrink(plane, width_px, height_px) for plane in screen.planes])
    bgr = cv2.transform(planes, screen.to_rgb[::-1])
    jpeg = cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, _QUALITY])[1]
    return bytes(screen.orientation) + jpeg.tobytes()


def open_frame(content: bytes) -> Screen:
    bgr = cv2.imdecode(np.frombuffer(content, np.uint8, offset=_FLAG_COUNT), cv2.IMREAD_COLOR)
    assert bgr is not None
    orientation = Orientation(*map(bool, content[:_FLAG_COUNT]))
    planes = tuple(cv2.split(bgr))[::-1]
    return Screen(planes, (bgr.shape[1], bgr.shape[0]), orientation=orientation)


def _shrink(plane: Image, width_px: int, height_px: int) -> Image:
    """Like `scale`, but the last step interpolates, which is several times quicker."""
    while plane.shape[1] >= 2 * width_px and plane.shape[0] >= 2 * height_px:
        half_px = (plane.shape[1] // 2, plane.shape[0] // 2)
        plane = cv2.resize(plane, half_px, interpolation=cv2.INTER_LINEAR)
    return cv2.resize(plane, (width_px, height_px), interpolation=cv2.INTER_LINEAR)
