"""Which samples get a thumbnail while a recording is decoded."""

import math
from typing import NamedTuple

from endoparse.video.pixels.jpegs import thumbnail_jpeg
from endoparse.video.pixels.screen import Box, Screen
from endoparse.video.pixels.view import View

# A blank screen or a card is never shown, so it needs no thumbnail.
PICTURED_VIEWS = (View.LIVE, View.CUT, View.UNCHANGED)


class Thumbnail(NamedTuple):
    """A small picture of one sample. Only the final pass can tell whether it is safe to show."""

    at_seconds: float
    crop: Box
    jpeg: bytes


def thumbnail_step(rate_hz: float) -> int:
    """A sample has a thumbnail if its index is a multiple of this number.

    Thumbnails are at most a second apart. A photo lasts longer than that, so every photo has one.
    """
    return max(1, math.floor(rate_hz + 1e-6))


def take_thumbnail(
    screen: Screen | None, index: int, crop: Box, view: View, rate_hz: float
) -> Thumbnail | None:
    if screen is None or view not in PICTURED_VIEWS or index % thumbnail_step(rate_hz):
        return None
    # A key frame's crop is rounded too, so a thumbnail that is made again later has the same bytes.
    crop = crop.rounded()
    return Thumbnail(round(index / rate_hz, 3), crop, thumbnail_jpeg(screen, crop))
