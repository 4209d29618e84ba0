"""The JPEG pictures of the endoscope's view: at full size, and as thumbnails."""

import cv2

from endoparse.arrays import Image
from endoparse.video.pixels.picture_area import masked_picture
from endoparse.video.pixels.screen import Box, Screen

# A thumbnail of this size and quality takes about 5 kB.
_THUMBNAIL_SIDE_PX = 224
_THUMBNAIL_QUALITY = 70
_FULL_SIZE_QUALITY = 90


def full_size_jpeg(screen: Screen, crop: Box) -> bytes:
    return _encode(masked_picture(screen, crop), _FULL_SIZE_QUALITY)


def thumbnail_jpeg(screen: Screen, crop: Box) -> bytes:
    """The picture in its true shape, with a longer side of 224 pixels."""
    aspect = screen.aspect(crop)
    width_px = max(1, round(_THUMBNAIL_SIDE_PX * min(1, aspect)))
    height_px = max(1, round(_THUMBNAIL_SIDE_PX * min(1, 1 / aspect)))
    return _encode(masked_picture(screen, crop, (width_px, height_px)), _THUMBNAIL_QUALITY)


def _encode(picture: Image, quality: int) -> bytes:
    options = [cv2.IMWRITE_JPEG_QUALITY, quality]
    return cv2.imencode(".jpg", cv2.cvtColor(picture, cv2.COLOR_RGB2BGR), options)[1].tobytes()
