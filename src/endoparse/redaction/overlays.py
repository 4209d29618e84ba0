"""Finding text and insets over the endoscope's picture, by the edges that stay while tissue moves.

Nothing is read or recognised, so the script and the language do not matter.
"""

import zlib
from bisect import bisect_left, bisect_right
from collections import deque
from dataclasses import dataclass
from functools import reduce

import cv2
import numpy as np

from endoparse.arrays import Image
from endoparse.timeline.spans import Span
from endoparse.video.picture import picture_alone
from endoparse.video.screen import Box, Screen

# Pictures are compared at this size, and at this rate.
SIZE_PX = (384, 384)
RATE_HZ = 5

_EDGE_LEVEL = 20
_NEIGHBOURS = np.ones((3, 3), np.uint8)
# What is there throughout has an edge in this much more of the time than the tissue around it.
_LASTING_SHARE = 0.3
_AROUND_PX = 41
# What comes and goes has the same edge in all but one of this many pictures running.
_WINDOW_PICTURES = 12
# Three colours, each of which may rise to the left, right, top or bottom.
_SLOPES = 12
_MIN_EDGE_PX = 24
# Wider than tall, to take in a whole line of text, with the digits of a clock that change.
_JOIN = np.ones((9, 19), np.uint8)
# The picture's own outline is an edge that stays.
_RIM = np.ones((11, 11), np.uint8)


@dataclass(frozen=True)
class Overlays:
    # Zero beyond the picture's outline, and under whatever lies over it throughout.
    clear: Image
    # What lies over it for a while, in order of both start and end.
    passing: list[tuple[Span, list[Box]]]

    def masked(self, picture: Image, at_seconds: float) -> Image:
        clear = cv2.resize(self.clear, picture.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT)
        first = bisect_left(self.passing, at_seconds, key=lambda each: each[0].end_seconds)
        last = bisect_right(self.passing, at_seconds, key=lambda each: each[0].start_seconds)
        for box in {box for _, boxes in self.passing[first:last] for box in boxes}:
            box.cut(clear)[:] = 0
        return cv2.bitwise_and(picture, picture, mask=clear)


class OverlayFinder:
    """Takes the pictures of one layout in order, at `RATE_HZ` and `SIZE_PX`."""

    def __init__(self) -> None:
        self._count = 0
        self._sum = np.zeros((*SIZE_PX, 3), np.float64)
        self._edge_counts = np.zeros(SIZE_PX, np.uint32)
        self._window: deque[tuple[float, Image]] = deque()
        self._window_counts = np.zeros((_SLOPES, *SIZE_PX), np.uint8)
        # Compressed until the outline is known: they are nearly empty, and there are thousands.
        self._steady_edges: list[tuple[Span, bytes]] = []

    def add(self, picture: Image, at_seconds: float) -> None:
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
            # It may have come just after the picture before, and stayed until just before the next.
            span = Span(start_seconds - 1 / RATE_HZ, at_seconds + 1 / RATE_HZ)
            self._steady_edges.append((span, zlib.compress(steady.tobytes(), 1)))

    def overlays(self) -> Overlays:
        mean = (self._sum / max(self._count, 1)).astype(np.uint8)
        outline = picture_alone(Screen.of_rgb(np.maximum(mean, 1)), Box())[..., 0].clip(max=1)
        clear: Image = cv2.erode(outline, _RIM, borderValue=(0,))
        inner = clear.copy()

        share = (255 * self._edge_counts / max(self._count, 1)).astype(np.uint8)
        stands_out = cv2.subtract(share, cv2.medianBlur(share, _AROUND_PX)) > 255 * _LASTING_SHARE
        for box in _boxes((stands_out | (share > 0.8 * 255)) & inner):
            box.cut(clear)[:] = 0

        passing = []
        for span, packed in self._steady_edges:
            steady = np.unpackbits(np.frombuffer(zlib.decompress(packed), np.uint8))
            if boxes := _boxes(steady.reshape(SIZE_PX) & inner):
                passing.append((span, boxes))
        return Overlays(clear, passing)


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
