"""The first stage: from screens at a steady rate to the small pictures that the encoder sees."""

from dataclasses import dataclass, field

import cv2

from endoparse.arrays import Image
from endoparse.video.crop import CropState, follow_picture
from endoparse.video.screen import Box, Screen


@dataclass(frozen=True)
class SamplerState:
    """All that sampling remembers. From a saved one it yields the samples that it would have."""

    # Sample n is taken n / rate seconds after the recording's first frame.
    next_index: int = 0
    crop: CropState = field(default_factory=CropState)


@dataclass(frozen=True)
class Sample:
    index: int
    # None where the recording has a gap.
    picture: Image | None
    crop: Box
    # For choosing among pictures of one procedure; it has no unit.
    sharpness: float


def take_sample(
    state: SamplerState, screen: Screen | None, side_px: int
) -> tuple[SamplerState, Sample]:
    index = state.next_index
    if screen is None:
        return SamplerState(index + 1, state.crop), Sample(index, None, state.crop.box, 0.0)
    crop = follow_picture(state.crop, screen)
    picture = screen.rgb(crop.box, (side_px, side_px))
    return SamplerState(index + 1, crop), Sample(index, picture, crop.box, _sharpness(picture))


def _sharpness(picture: Image) -> float:
    """Fine detail in the middle, away from the mask, and capped so that glints do not win."""
    middle = cv2.extractChannel(Box(0.2, 0.2, 0.8, 0.8).cut(picture), 1)
    detail = cv2.convertScaleAbs(cv2.Laplacian(middle, cv2.CV_16S))
    return float(detail.clip(max=20).mean())
