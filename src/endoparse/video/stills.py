"""Reading a still picture."""

from pathlib import Path

import cv2
import numpy as np

from endoparse.arrays import Image
from endoparse.errors import Cause, RefusedError
from endoparse.video.crop import crop_of_still
from endoparse.video.screen import Screen
from endoparse.video.source import unreadable


def picture_in(path: Path, side_px: int | None = None) -> Image:
    """The endoscope's picture, as the encoder takes it; with no side, at the still's resolution."""
    screen = read_still(path)
    return screen.rgb(crop_of_still(screen), (side_px, side_px) if side_px else None)


def read_still(path: Path) -> Screen:
    try:
        # OpenCV's own file opening fails on some names.
        content = np.fromfile(path, np.uint8)
    except OSError as error:
        raise unreadable(error) from error
    if not content.size:
        raise RefusedError(Cause.EMPTY_FILE, "the file is empty")
    try:
        image = cv2.imdecode(content, cv2.IMREAD_COLOR_RGB)
    except cv2.error as error:
        raise RefusedError(Cause.OVER_LIMIT, "the image is too large to open") from error
    if image is None:
        raise RefusedError(Cause.NOT_IMAGE, "not a JPEG, PNG, BMP, TIFF or WebP image, or damaged")
    return Screen.of_rgb(image)
