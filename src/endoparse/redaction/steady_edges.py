"""Finding text and insets over the endoscope's picture, by the edges that stay while tissue moves.

No text is recognised, so the alphabet and the language do not matter.
"""

import zlib
from collections import deque
from functools import reduce

import cv2
import numpy as np

from endoparse.arrays import Image
from endoparse.timeline.spans import Span
from endoparse.video.pixels.picture_area import masked_picture
from endoparse.video.pixels.screen import Box, Screen, scale

# Pictures are compared at this size, and at this rate.
_SIZE_PX = (384, 384)
RATE_HZ = 5

# Every edge stays in a frozen picture. A picture therefore counts only if this share of its pixels
# has changed by this many levels since the last picture that counted.
_MOVED_SHARE, _MOVED_LEVEL = 0.1, 8
_EDGE_LEVEL = 20
_NEIGHBOURS = np.ones((3, 3), np.uint8)
# A permanent overlay has an edge in this much larger a share of pictures than the nearby tissue.
_LASTING_SHARE = 0.3
_AROUND_PX = 41
# With fewer pictures, folds of tissue reach `_LASTING_SHARE` by chance.
_MIN_LASTING_PICTURES = 30
# A temporary overlay has the same edge in all but one of this many consecutive pictures.
_WINDOW_PICTURES = 12
# Three colour channels, each of which may brighten to the left, right, top or bottom.
_SLOPES = 12
_MIN_EDGE_PX = 24
# The kernel that joins edges is wide, to cover a whole line of text with a clock's changing digits.
_JOIN = np.ones((9, 19), np.uint8)
# The picture's own outline is a steady edge too, so a rim of this size is left out.
_RIM = np.ones((11, 11), np.uint8)


class SteadyEdges:
    """Collects the steady edges of one screen layout. Add its pictures in order, at `RATE_HZ`."""

    def __init__(self) -> None:
        self._count = 0
        self._last: Image | None = None
        self._sum = np.zeros((*_SIZE_PX, 3), np.float64)
        self._edge_counts = np.zeros(_SIZE_PX, np.uint32)
        self._window: deque[tuple[float, Image]] = deque()
        self._window_counts = np.zeros((_SLOPES, *_SIZE_PX), np.uint8)
        # Thousands of nearly empty masks, which are kept compressed until the outline is known.
        self._steady_edges: list[tuple[Span, bytes]] = []

    def add(self, picture: Image, at_seconds: float) -> None:
        picture = scale(picture, *_SIZE_PX)
        if self._last is not None and not _has_moved(self._last, picture):
            return
        self._last = picture
        contrast = cv2.morphologyEx(picture, cv2.MORPH_GRADIENT, _NEIGHBOURS)
        edges = (reduce(cv2.max, cv2.split(contrast)) > _EDGE_LEVEL).view(np.uint8)
        self._count += 1
        self._sum += picture
        self._edge_counts += edges
        slopes = _slopes(picture)
        self._window.append((at_seconds, slopes))
        self._window_counts += slopes
        if len(self._window) == _WINDOW_PICTURES:
            steady = np.packbits(self._window_counts.max(axis=0) >= _WINDOW_PICTURES - 1)
            start_seconds, oldest = self._window.popleft()
            self._window_counts -= oldest
            span = Span(start_seconds, at_seconds)
            self._steady_edges.append((span, zlib.compress(steady.tobytes(), 1)))

    def find_overlays(self) -> tuple[Image, list[tuple[Span, list[Box]]]]:
        """A mask of the picture without its permanent overlays, and the temporary overlays."""
        mean = (self._sum / max(self._count, 1)).astype(np.uint8)
        outline = masked_picture(Screen.from_rgb(np.maximum(mean, 1)), Box())[..., 0].clip(max=1)
        clear: Image = cv2.erode(outline, _RIM, borderValue=(0,))
        inner = clear.copy()

        share = (255 * self._edge_counts / max(self._count, 1)).astype(np.uint8)
        stands_out = cv2.subtract(share, cv2.medianBlur(share, _AROUND_PX)) > 255 * _LASTING_SHARE
        if self._count >= _MIN_LASTING_PICTURES:
            for box in _boxes((stands_out | (share > 0.8 * 255)) & inner):
                box.cut(clear)[:] = 0

        temporary = []
        for span, packed in self._steady_edges:
            steady = np.unpackbits(np.frombuffer(zlib.decompress(packed), np.uint8))
            if boxes := _boxes(steady.reshape(_SIZE_PX) & inner):
                temporary.append((span, boxes))
        return clear, temporary


def _has_moved(before: Image, after: Image) -> bool:
    change = cv2.cvtColor(cv2.absdiff(before, after), cv2.COLOR_RGB2GRAY)
    return bool((change > _MOVED_LEVEL).mean() > _MOVED_SHARE)


def _slopes(picture: Image) -> Image:
    """Edges by colour and direction. Rough tissue always has some edge, but not a steady one."""
    steps = [
        cv2.Sobel(colour, cv2.CV_16S, dx, 1 - dx, ksize=1)
        for colour in cv2.split(picture)
        for dx in (0, 1)
    ]
    rising, falling = np.greater(steps, _EDGE_LEVEL), np.less(steps, -_EDGE_LEVEL)
    return np.concatenate([rising, falling]).view(np.uint8)


def _boxes(edges: Image) -> list[Box]:
    """A box around each group of edges, so that finding an inset's border masks its content too."""
    outlines, _ = cv2.findContours(
        cv2.dilate(edges, _JOIN), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE
    )
    corners = (
        (x, y, x + width, y + height) for x, y, width, height in map(cv2.boundingRect, outlines)
    )
    boxes = (Box(*(side / len(edges) for side in each)) for each in corners)
    return [box for box in boxes if cv2.countNonZero(box.cut(edges)) >= _MIN_EDGE_PX]
