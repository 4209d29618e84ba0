"""Following the endoscope's picture from sample to sample, using only the past."""

from dataclasses import dataclass, replace

from endoparse.video.pixels.picture_area import GRID_CELLS, PictureArea, find_picture_area
from endoparse.video.pixels.screen import Box, Screen

_TOLERANCE = 1.5 / GRID_CELLS
_SAMPLES_TO_SHRINK = 3
_MIN_SHRINK = 0.04
# As a share of the screen.
_MAX_INSET_AREA = 0.14
# Left and top move inward by growing, right and bottom by shrinking.
_INWARD = (1, 1, -1, -1)


@dataclass(frozen=True)
class CropState:
    """All that cropping remembers. Equal states and screens give equal crops."""

    found: Box | None = None
    # For each side: where a crisp edge was last seen further in, and on how many samples running.
    inner_edges: tuple[tuple[float, int], ...] = ((0.0, 0),) * 4
    # Whether the last screen had another picture of like size, apart from the one that was found.
    has_second_picture: bool = False

    @property
    def box(self) -> Box:
        return self.found or Box()


def track_crop(state: CropState, screen: Screen) -> CropState:
    """Update the crop with one more screen.

    Light beyond the crop widens it at once. Darkness never narrows it: only a crisp edge that
    stays in place does, as after a change of layout.
    """
    sighting = find_picture_area(screen)
    if sighting is None or _is_inset(sighting.box):
        return CropState(state.found)
    return replace(_follow(state, sighting), has_second_picture=sighting.has_second_picture)


def _is_inset(box: Box) -> bool:
    """While the picture is dark or its signal is lost, an inset is the largest thing on screen."""
    covers_centre = box.left < 0.5 < box.right and box.top < 0.5 < box.bottom
    return box.area < _MAX_INSET_AREA and not covers_centre


def _follow(state: CropState, sighting: PictureArea) -> CropState:
    if state.found is None:
        return CropState(sighting.box)
    if sighting.box.area < state.found.area / 3 and not all(sighting.crisp):
        return CropState(state.found)
    if sighting.box.overlap(state.found) < sighting.box.area / 2:
        is_small = sighting.box.area < state.found.area / 3
        return CropState(state.found if is_small else sighting.box)
    return _move_sides(state, sighting)


def _move_sides(state: CropState, sighting: PictureArea) -> CropState:
    sides, inner_edges = [], []
    for side, seen, crisp, inward, (inner_edge, samples) in zip(
        state.box, sighting.box, sighting.crisp, _INWARD, state.inner_edges, strict=True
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
