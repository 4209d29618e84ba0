"""A frame or still as the video processor drew it, and how to crop and scale it.

Video, stills and training all scale through `Screen.rgb`, so the encoder gets the same bytes
everywhere. A full-size frame is never converted to RGB, which would cost more than the encoder.
"""

from dataclasses import dataclass, field
from typing import NamedTuple, Self

import cv2
import numpy as np

from endoparse.arrays import Floats, Image


class Box(NamedTuple):
    """A rectangle in fractions of the stored frame, which stays valid if the frame size changes."""

    left: float = 0.0
    top: float = 0.0
    right: float = 1.0
    bottom: float = 1.0

    @property
    def width(self) -> float:
        return max(0.0, self.right - self.left)

    @property
    def height(self) -> float:
        return max(0.0, self.bottom - self.top)

    @property
    def area(self) -> float:
        return self.width * self.height

    def overlap(self, other: "Box") -> float:
        return Box(*map(max, self[:2], other[:2]), *map(min, self[2:], other[2:])).area

    def rounded(self) -> "Box":
        """To four decimals, as a report states it."""
        return Box(*(round(side, 4) for side in self))

    def cut(self, plane: Image) -> Image:
        """A view of the part of `plane` inside this box; never empty."""
        height_px, width_px = plane.shape[:2]
        top = min(round(self.top * height_px), height_px - 1)
        left = min(round(self.left * width_px), width_px - 1)
        bottom = max(round(self.bottom * height_px), top + 1)
        right = max(round(self.right * width_px), left + 1)
        return plane[top:bottom, left:right]


class Orientation(NamedTuple):
    """What a player does to the stored frame before showing it, in this order."""

    transpose: bool = False
    flip_left_right: bool = False
    flip_top_bottom: bool = False

    def upright(self, image: Image) -> Image:
        if self.transpose:
            image = image.swapaxes(0, 1)
        step_x = -1 if self.flip_left_right else 1
        step_y = -1 if self.flip_top_bottom else 1
        return np.ascontiguousarray(image[::step_y, ::step_x])


@dataclass(frozen=True)
class Screen:
    """Three 8-bit planes, which may differ in size, and how to show them."""

    planes: tuple[Image, ...]
    # Width and height before orientation, corrected for pixels that are not square.
    display_size_px: tuple[int, int]
    to_rgb: Floats = field(default_factory=lambda: np.eye(3, 4, dtype=np.float32))
    orientation: Orientation = field(default_factory=Orientation)

    @classmethod
    def from_rgb(cls, image: Image) -> Self:
        return cls(tuple(cv2.split(image)), (image.shape[1], image.shape[0]))

    def aspect(self, box: Box) -> float:
        """The box's width over its height as they are displayed, before orientation."""
        return box.width * self.display_size_px[0] / (box.height * self.display_size_px[1])

    def overview(self, side_px: int) -> Image:
        """The stored frame as a small square, scaled by nearest neighbour.

        Averaging would blur a block of text into a solid patch, which could pass for the picture.
        """
        size = (side_px, side_px)
        picked = [cv2.resize(p, size, interpolation=cv2.INTER_NEAREST_EXACT) for p in self.planes]
        return cv2.transform(cv2.merge(picked), self.to_rgb)

    def rgb(self, box: Box, size_px: tuple[int, int] | None = None) -> Image:
        """The upright picture within `box`, at `size_px` or else at the source's resolution."""
        width_px, height_px = size_px or (
            max(1, round(box.width * self.display_size_px[0])),
            max(1, round(box.height * self.display_size_px[1])),
        )
        scaled = [scale(box.cut(plane), width_px, height_px) for plane in self.planes]
        return self.orientation.upright(cv2.transform(cv2.merge(scaled), self.to_rgb))


def scale(image: Image, width_px: int, height_px: int) -> Image:
    """Resize without aliasing. It halves first, because OpenCV averages fast only when halving."""
    while image.shape[1] >= 2 * width_px and image.shape[0] >= 2 * height_px:
        half_width_px, half_height_px = image.shape[1] // 2, image.shape[0] // 2
        image = cv2.resize(
            image[: 2 * half_height_px, : 2 * half_width_px],
            (half_width_px, half_height_px),
            interpolation=cv2.INTER_AREA,
        )
    shrinks = image.shape[1] >= width_px and image.shape[0] >= height_px
    method = cv2.INTER_AREA if shrinks else cv2.INTER_LINEAR
    return cv2.resize(image, (width_px, height_px), interpolation=method)
