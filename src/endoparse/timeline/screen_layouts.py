"""Steady crops, found with hindsight.

The sampler's crop knows only the past: it is the whole screen until something is lit, and lags
behind a change of layout. At those moments it holds the patient's name.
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
    run: RowRange
    crop: Box
    # For each row of the run: whether the picture is known to have been where `crop` is.
    holds: Mask


class _Spell(NamedTuple):
    run: RowRange
    crop: Box


def find_layouts(tracks: Tracks) -> list[Layout]:
    """Between them they cover every row. Each starts where its predecessor's crop was last seen."""
    groups = _alike(_settled_spells(tracks))
    seen = [Box(*row) for row in tracks.crops.tolist()]
    lag = tracks.samples_in(_LAG_SECONDS)
    changing = np.zeros(len(seen), bool)
    for row, (before, after) in enumerate(pairwise(seen), 1):
        if not _within(before, after):
            changing[max(0, row - lag) : row] = True
    bounds = [0, *(group[-1].run.stop for group in groups[:-1]), len(seen)]
    layouts = []
    for group, (start, stop) in zip(groups, pairwise(bounds), strict=True):
        crop = max(group, key=lambda spell: spell.run.samples).crop
        fits = np.array([_within(box, crop) for box in seen[start:stop]])
        layouts.append(Layout(RowRange(start, stop), crop, fits & ~changing[start:stop]))
    return layouts


def _settled_spells(tracks: Tracks) -> list[_Spell]:
    changes = 1 + np.flatnonzero(np.diff(tracks.crops, axis=0).any(axis=1))
    runs = [RowRange(*pair) for pair in pairwise([0, *changes.tolist(), len(tracks.crops)])]
    enough = min(tracks.samples_in(_SETTLED_SECONDS), max(run.samples for run in runs))
    return [
        _Spell(run, Box(*(round(side, 4) for side in tracks.crops[run.start].tolist())))
        for run in runs
        if run.samples >= enough
    ]


def _alike(spells: list[_Spell]) -> list[list[_Spell]]:
    groups = [spells[:1]]
    for spell in spells[1:]:
        first = groups[-1][0].crop
        if _within(first, spell.crop) and _within(spell.crop, first):
            groups[-1].append(spell)
        else:
            groups.append([spell])
    return groups


def _within(inner: Box, outer: Box) -> bool:
    return inner.overlap(outer) >= _MIN_SHARED_AREA * inner.area
