"""Following the endoscope's picture from sample to sample, using only the past."""

from dataclasses import dataclass, replace

from endoparse.video.pixels.picture_area import GRID_CELLS, PictureArea, find_picture_area
from endoparse.video.pixels.screen import Box, Screen

_TOLERANCE = 1.5 / GRID_CELLS
_SAMPLES_TO_SHRINK = 3
_MIN_SHRINK = 0.04
# As a share of the screen.
_MAX_INSET_AREA = 0.14
# The inward direction of each side: left and top increase, and right and bottom decrease.
_INWARD = (1, 1, -1, -1)


@dataclass(frozen=True)
class CropState:
    """Everything that cropping remembers. Equal states and screens give equal crops."""

    found: Box | None = None
    # For each side: where a sharp edge was last seen further in, and in how many samples in a row.
    inner_edges: tuple[tuple[float, int], ...] = ((0.0, 0),) * 4
    # Whether the last screen also showed a second picture of similar size.
    has_second_picture: bool = False

    @property
    def box(self) -> Box:
        return self.found or Box()


def track_crop(state: CropState, screen: Screen) -> CropState:
    """Update the crop with one more screen.

    Light beyond the crop widens it at once. Darkness never narrows it. Only a sharp edge that stays
    in place narrows it, as after a change of screen layout.
    """
    detected = find_picture_area(screen)
    if detected is None or _is_inset(detected.box):
        return CropState(state.found)
    return replace(_follow(state, detected), has_second_picture=detected.has_second_picture)


def _is_inset(box: Box) -> bool:
    """Whether the box is an inset, which is the largest lit area while the picture is dark."""
    covers_centre = box.left < 0.5 < box.right and box.top < 0.5 < box.bottom
    return box.area < _MAX_INSET_AREA and not covers_centre


def _follow(state: CropState, detected: PictureArea) -> CropState:
    if state.found is None:
        return CropState(detected.box)
    if detected.box.area < state.found.area / 3 and not all(detected.crisp):
        return CropState(state.found)
    if detected.box.overlap(state.found) < detected.box.area / 2:
        is_small = detected.box.area < state.found.area / 3
        return CropState(state.found if is_small else detected.box)
    return _move_sides(state, detected)


def _move_sides(state: CropState, detected: PictureArea) -> CropState:
    sides, inner_edges = [], []
    for side, seen, crisp, inward, (inner_edge, samples) in zip(
        state.box, detected.box, detected.crisp, _INWARD, state.inner_edges, strict=True
    ):
        step = (seen - side) * inward
        if step > _MIN_SHRINK and crisp:
            samples = samples + 1 if abs(seen - inner_edge) <= _TOLERANCE else 1
        else:
            samples = 0
        moves = step < -_TOLERANCE or samples >= _SAMPLES_TO_SHRINK
        sides.append(seen if moves else side)
        inner_edges.append((seen, samples))
    return CropState(Box(*sides), tuple(inner_edges))


def find_still_crop(screen: Screen) -> Box:
    """The crop that a video beginning with this screen would get."""
    return track_crop(CropState(), screen).box
