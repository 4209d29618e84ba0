"""Reading a still picture."""

import warnings
from pathlib import Path
from typing import IO

import cv2
import numpy as np
import PIL.Image

from endoparse.arrays import Image
from endoparse.errors import Cause, RefusedError
from endoparse.settings import Settings
from endoparse.video.files.limits import check_still_size, still_over_limit
from endoparse.video.files.source import unreadable_error
from endoparse.video.pixels.crop import find_still_crop
from endoparse.video.pixels.screen import Screen

# The formats that both Pillow and OpenCV can read.
_FORMATS = ("JPEG", "PNG", "BMP", "TIFF", "WEBP", "GIF", "JPEG2000", "PPM", "AVIF")


def read_encoder_picture(
    path: Path, side_px: int | None = None, settings: Settings | None = None
) -> Image:
    """The endoscope's picture as the encoder takes it, or at full size without `side_px`."""
    screen = read_still(path, settings)
    return screen.rgb(find_still_crop(screen), (side_px, side_px) if side_px else None)


def read_still(path: Path, settings: Settings | None = None) -> Screen:
    try:
        # OpenCV fails to open some file names, so it is given the bytes.
        with path.open("rb") as file:
            if not file.peek(1):
                raise RefusedError(Cause.EMPTY_FILE, "the file is empty")
            check_stated_size(file, settings or Settings())
            file.seek(0)
            content = np.frombuffer(file.read(), np.uint8)
    except OSError as error:
        raise unreadable_error(error) from error
    try:
        image = cv2.imdecode(content, cv2.IMREAD_COLOR_RGB)
    except cv2.error as error:
        raise RefusedError(Cause.OVER_LIMIT, "the image is too large to open") from error
    if image is None:
        raise _not_an_image()
    return Screen.from_rgb(image)


def check_stated_size(file: IO[bytes], settings: Settings) -> None:
    """Check the size in the header before decoding: a few kilobytes can unpack to gigabytes."""
    try:
        with warnings.catch_warnings(action="ignore"), PIL.Image.open(file, "r", _FORMATS) as image:
            width_px, height_px = image.size
    except PIL.Image.DecompressionBombError as error:
        raise still_over_limit(settings) from error
    except (OSError, ValueError) as error:
        raise _not_an_image() from error
    check_still_size(width_px, height_px, settings)


def _not_an_image() -> RefusedError:
    return RefusedError(Cause.NOT_IMAGE, "not a JPEG, PNG, BMP, TIFF or WebP image, or damaged")
