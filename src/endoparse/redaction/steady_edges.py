"""Finding text and insets over the endoscope's picture, by the edges that stay while tissue moves.

Nothing is read or recognised, so the script and the language do not matter.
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

# In a frozen picture every edge stays, so a picture counts only if this share of it has changed by
# this many levels since the last that counted.
_MOVED_SHARE, _MOVED_LEVEL = 0.1, 8
_EDGE_LEVEL = 20
_NEIGHBOURS = np.ones((3, 3), np.uint8)
# What is there throughout has an edge in this much more of the time than the tissue around it.
_LASTING_SHARE = 0.3
_AROUND_PX = 41
# In fewer pictures, folds reach that share by chance.
_MIN_LASTING_PICTURES = 30
# What comes and goes has the same edge in all but one of this many pictures running.
_WINDOW_PICTURES = 12
# Three colours, each of which may rise to the left, right, top or bottom.
_SLOPES = 12
_MIN_EDGE_PX = 24
# Wider than tall, to take in a whole line of text, with the digits of a clock that change.
_JOIN = np.ones((9, 19), np.uint8)
# The picture's own outline is an edge that stays.
_RIM = np.ones((11, 11), np.uint8)


class SteadyEdges:
    """Takes the pictures of one layout in order, at `RATE_HZ`."""

    def __init__(self) -> None:
        self._count = 0
        self._last: Image | None = None
        self._sum = np.zeros((*_SIZE_PX, 3), np.float64)
        self._edge_counts = np.zeros(_SIZE_PX, np.uint32)
        self._window: deque[tuple[float, Image]] = deque()
        self._window_counts = np.zeros((_SLOPES, *_SIZE_PX), np.uint8)
        # Compressed until the outline is known: they are nearly empty, and there are thousands.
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

    def found(self) -> tuple[Image, list[tuple[Span, list[Box]]]]:
        """A mask of the picture less what lies over it throughout; and what does for a while."""
        mean = (self._sum / max(self._count, 1)).astype(np.uint8)
        outline = masked_picture(Screen.from_rgb(np.maximum(mean, 1)), Box())[..., 0].clip(max=1)
        clear: Image = cv2.erode(outline, _RIM, borderValue=(0,))
        inner = clear.copy()

        share = (255 * self._edge_counts / max(self._count, 1)).astype(np.uint8)
        stands_out = cv2.subtract(share, cv2.medianBlur(share, _AROUND_PX)) > 255 * _LASTING_SHARE
        if self._count >= _MIN_LASTING_PICTURES:
            for box in _boxes((stands_out | (share > 0.8 * 255)) & inner):
                box.cut(clear)[:] = 0

        passing = []
        for span, packed in self._steady_edges:
            steady = np.unpackbits(np.frombuffer(zlib.decompress(packed), np.uint8))
            if boxes := _boxes(steady.reshape(_SIZE_PX) & inner):
                passing.append((span, boxes))
        return clear, passing


def _has_moved(before: Image, after: Image) -> bool:
    change = cv2.cvtColor(cv2.absdiff(before, after), cv2.COLOR_RGB2GRAY)
    return bool((change > _MOVED_LEVEL).mean() > _MOVED_SHARE)


def _slopes(picture: Image) -> Image:
    """Edges by colour and direction. Rough tissue always has some edge, but not the same one."""
    steps = [
        cv2.Sobel(colour, cv2.CV_16S, dx, 1 - dx, ksize=1)
        for colour in cv2.split(picture)
        for dx in (0, 1)
    ]
    rising, falling = np.greater(steps, _EDGE_LEVEL), np.less(steps, -_EDGE_LEVEL)
    return np.concatenate([rising, falling]).view(np.uint8)


def _boxes(edges: Image) -> list[Box]:
    """Each group of edges is boxed whole, so an inset's border takes its content with it."""
    outlines, _ = cv2.findContours(
        cv2.dilate(edges, _JOIN), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE
    )
    corners = (
        (x, y, x + width, y + height) for x, y, width, height in map(cv2.boundingRect, outlines)
    )
    boxes = (Box(*(side / len(edges) for side in each)) for each in corners)
    return [box for box in boxes if cv2.countNonZero(box.cut(edges)) >= _MIN_EDGE_PX]
