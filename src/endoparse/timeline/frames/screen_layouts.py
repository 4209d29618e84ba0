"""Finding the screen layouts of a whole recording, each with one steady crop.

The sampler's crop uses only the past: it is the whole screen until something is lit, and it lags
behind a change of layout. At those moments the crop can include the patient's name.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from endoparse.arrays import Mask
from endoparse.timeline.tracks import RowRange, Tracks
from endoparse.video.pixels.screen import Box

_SETTLED_SECONDS = 3.0
# The sampler takes 0.6 s to notice that the picture has shrunk.
_LAG_SECONDS = 1.0
_MIN_SHARED_AREA = 0.9


class Layout(NamedTuple):
    row_range: RowRange
    crop: Box
    # For each row in the range: whether the picture is known to lie where `crop` is.
    is_in_place: Mask


class _SteadyCrop(NamedTuple):
    """Consecutive rows in which the sampler's crop did not change."""

    row_range: RowRange
    crop: Box


def find_layouts(tracks: Tracks) -> list[Layout]:
    """The layouts cover every row. Each starts where the previous layout's crop was last seen."""
    groups = _group_similar(_find_steady_crops(tracks))
    crops = [(each, Box(*tracks.crops[each.start].tolist())) for each in _unchanged_ranges(tracks)]
    lag, row_count = tracks.samples_in(_LAG_SECONDS), len(tracks.crops)
    changing = np.zeros(row_count, bool)
    for (_, before), ((row, _), after) in pairwise(crops):
        if not _within(before, after):
            changing[max(0, row - lag) : row] = True
    bounds = [0, *(group[-1].row_range.stop for group in groups[:-1]), row_count]
    layouts = []
    for group, (start, stop) in zip(groups, pairwise(bounds), strict=True):
        crop = max(group, key=lambda steady: steady.row_range.samples).crop
        seen = [(rows, box) for rows, box in crops if start <= rows.start < stop]
        fits = np.repeat([_within(box, crop) for _, box in seen], [r.samples for r, _ in seen])
        layouts.append(Layout(RowRange(start, stop), crop, fits & ~changing[start:stop]))
    return layouts


def _unchanged_ranges(tracks: Tracks) -> list[RowRange]:
    changes = 1 + np.flatnonzero(np.diff(tracks.crops, axis=0).any(axis=1))
    return [RowRange(*pair) for pair in pairwise([0, *changes.tolist(), len(tracks.crops)])]


def _find_steady_crops(tracks: Tracks) -> list[_SteadyCrop]:
    ranges = _unchanged_ranges(tracks)
    enough = min(tracks.samples_in(_SETTLED_SECONDS), max(each.samples for each in ranges))
    return [
        _SteadyCrop(each, Box(*tracks.crops[each.start].tolist()).rounded())
        for each in ranges
        if each.samples >= enough
    ]


def _group_similar(steady_crops: list[_SteadyCrop]) -> list[list[_SteadyCrop]]:
    groups = [steady_crops[:1]]
    for steady in steady_crops[1:]:
        first = groups[-1][0].crop
        if _within(first, steady.crop) and _within(steady.crop, first):
            groups[-1].append(steady)
        else:
            groups.append([steady])
    return groups


def _within(inner: Box, outer: Box) -> bool:
    return inner.overlap(outer) >= _MIN_SHARED_AREA * inner.area
