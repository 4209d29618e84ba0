"""Finding the moment of a video that a still shows, by comparing small grey grids."""

from collections.abc import Iterable

import cv2
import numpy as np

from endoparse.arrays import Floats
from endoparse.video.pixels.crop import find_still_crop
from endoparse.video.pixels.jpegs import thumbnail_jpeg
from endoparse.video.pixels.screen import Screen

# A grid this small shows no text and no recognisable face.
_SIDE_CELLS = 24
# A still's time is given to the second, and it is saved a moment after the picture was frozen.
_NEAR_SECONDS = 2.5
# The least likeness of a frame near the still's time, and of one that only the picture points to.
_MIN_NEAR_LIKENESS, _MIN_LIKENESS = 0.5, 0.9
# Frames further apart than the longest freeze are different moments. The best must be this clear.
_SAME_MOMENT_SECONDS, _MIN_LEAD = 7.0, 0.05
# Every frame is bright in the middle, so shading broader than this is taken out.
_SHADING_CELLS = 3.0
# The corners are ignored, because they hold the video processor's mask and text.
_IN_CIRCLE = (
    np.hypot(*(np.indices((_SIDE_CELLS,) * 2) + 0.5 - _SIDE_CELLS / 2)) < _SIDE_CELLS / 2 - 1
)


def still_grid(screen: Screen) -> bytes:
    """The grid of a still's endoscopic picture. It is made as that of a thumbnail is."""
    return _jpeg_grid(thumbnail_jpeg(screen, find_still_crop(screen)))


class VideoGrids:
    def __init__(self, thumbnails: Iterable[tuple[float, bytes]]) -> None:
        """`thumbnails` are JPEGs, each with its time."""
        found = {at: _pattern(_jpeg_grid(jpeg)) for at, jpeg in thumbnails}
        self._at_seconds = np.array(list(found))
        self._patterns = np.array(list(found.values())).reshape(-1, _IN_CIRCLE.sum())

    def find(self, grid: bytes, expected_seconds: float | None) -> float | None:
        """The time of the thumbnail that shows the still's view, or None if none surely does.

        A clock can be wrong, so `expected_seconds` counts only if the pictures there look alike.
        """
        if not self._at_seconds.size:
            return None
        likeness = self._patterns @ _pattern(grid)
        best = likeness.argmax()
        rivals = likeness[np.abs(self._at_seconds - self._at_seconds[best]) > _SAME_MOMENT_SECONDS]
        if likeness[best] >= max(_MIN_LIKENESS, rivals.max(initial=-1) + _MIN_LEAD):
            return float(self._at_seconds[best])
        if expected_seconds is None:
            return None
        near = np.where(np.abs(self._at_seconds - expected_seconds) <= _NEAR_SECONDS, likeness, -1)
        return float(self._at_seconds[near.argmax()]) if near.max() >= _MIN_NEAR_LIKENESS else None


def _jpeg_grid(jpeg: bytes) -> bytes:
    grey = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_GRAYSCALE)
    assert grey is not None
    return cv2.resize(grey, (_SIDE_CELLS,) * 2, interpolation=cv2.INTER_AREA).tobytes()


def _pattern(grid: bytes) -> Floats:
    """Scaled so that the dot product of two patterns is their correlation."""
    cells = np.frombuffer(grid, np.uint8).reshape(_IN_CIRCLE.shape).astype(np.float32)
    inside = _IN_CIRCLE.astype(np.float32)
    total, weight = (cv2.GaussianBlur(e, (0, 0), _SHADING_CELLS) for e in (cells * inside, inside))
    detail: Floats = (cells - total / weight)[_IN_CIRCLE]
    detail -= detail.mean()
    return detail / max(float(np.linalg.norm(detail)), 1.0)
