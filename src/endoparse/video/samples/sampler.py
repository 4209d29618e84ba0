"""The first stage: from screens at a steady rate to the small pictures that the encoder sees."""

from dataclasses import dataclass, field, replace

from pydantic import ConfigDict, with_config

from endoparse.arrays import Image
from endoparse.video.pixels.crop import CropState, track_crop
from endoparse.video.pixels.screen import Box, Screen
from endoparse.video.pixels.side_by_side import SideBySideState, follow_side_by_side
from endoparse.video.pixels.view import View, compare, find_blank, make_grid, make_reference
from endoparse.video.samples.thumbnails import Thumbnail, take_thumbnail


@with_config(ConfigDict(ser_json_bytes="base64", val_json_bytes="base64"))
@dataclass(frozen=True)
class SamplerState:
    """Everything that sampling remembers. Resuming from a saved state gives the same samples."""

    # Sample n is taken n / rate seconds after the recording's first frame.
    next_index: int = 0
    crop: CropState = field(default_factory=CropState)
    side_by_side: SideBySideState = field(default_factory=SideBySideState)
    # The grid of the last picture that changed, and what the last sample showed.
    reference: bytes = b""
    view: View = View.GAP


@dataclass(frozen=True)
class Sample:
    index: int
    # None where the recording has a gap.
    picture: Image | None
    crop: Box
    view: View = View.LIVE
    thumbnail: Thumbnail | None = None

    def with_thumbnail(self, screen: Screen | None, rate_hz: float) -> "Sample":
        """The sample with a thumbnail of its screen, if it is one of those that get one."""
        thumbnail = take_thumbnail(screen, self.index, self.crop, self.view, rate_hz)
        return replace(self, thumbnail=thumbnail)


def take_sample(
    state: SamplerState, screen: Screen | None, side_px: int, *, is_new_frame: bool = True
) -> tuple[SamplerState, Sample]:
    """Take one sample. `is_new_frame` is false if the previous sample had the same frame."""
    index, state = state.next_index, replace(state, next_index=state.next_index + 1)
    if screen is None:
        return replace(state, view=View.GAP), Sample(index, None, state.crop.box, View.GAP)
    crop = track_crop(state.crop, screen)
    picture = screen.rgb(crop.box, (side_px, side_px))
    grid = make_grid(picture)
    if blank := find_blank(grid):
        # Keep the old crop: a blank screen does not show where the picture will return.
        sample = Sample(index, picture, state.crop.box, blank)
        return replace(state, view=blank), sample

    # The crop can move while the picture stands still, so the comparison uses the old crop.
    has_moved = crop.box != state.crop.box
    old = make_grid(screen.rgb(state.crop.box, (side_px, side_px))) if has_moved else grid
    view = compare(state.reference, old)
    # Keep the reference while the picture seems unchanged, so that a slow drift adds up.
    is_same = view is View.UNCHANGED
    reference = state.reference if is_same and not has_moved else make_reference(grid)
    if is_same and not is_new_frame and state.view is not View.UNCHANGED:
        # One long frame of a slow video is not a freeze. A freeze repeats across new frames.
        view = View.LIVE
    side_by_side = follow_side_by_side(state.side_by_side, screen, crop, picture)
    view = View.SIDE_BY_SIDE if side_by_side.is_confirmed else view
    state = SamplerState(index + 1, crop, side_by_side, reference, view)
    return state, Sample(index, picture, crop.box, view)
