"""What the encoder learns from: stills, frames of annotated video, and pseudo-labelled frames."""

import math
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from endoparse.arrays import Floats, Image, Mask
from endoparse.models.evidence import MIN_TRAINING_EXAMPLES
from endoparse.timeline.labels import OUTSIDE, UNINFORMATIVE, UPPER_TRACT, wall_name
from endoparse.video.pixels.screen import scale
from endoparse_training.data.frames import Filmed
from endoparse_training.data.stills import Still, truth_of
from endoparse_training.methods import EncoderRecipe
from endoparse_training.pictures import camera
from endoparse_training.pictures.augment import record, restage, spoil, vary
from endoparse_training.pictures.not_endoscopy import draw_not_endoscopy
from endoparse_training.targets import LabelSpace, Truth

# Each source's weight in the mix, where it is there at all.
_STILLS, _ANNOTATED, _PSEUDO_LABELLED = 1.0, 1.0, 0.5


class Examples:
    """Call it for one example."""

    def __init__(
        self,
        recipe: EncoderRecipe,
        space: LabelSpace,
        stills: list[Still],
        videos: Sequence[Filmed] = (),
        pseudo_labelled: Sequence[Filmed] = (),
    ) -> None:
        annotated = {k for each in videos for k, count in each.video.stretches().items() if count}
        if recipe.frames == "random":
            stills = [still for still in stills if still.label not in annotated]
        has_key_frames = [
            recipe.frames == "key"
            and label not in (OUTSIDE, UPPER_TRACT, UNINFORMATIVE)
            and sum(still.truth.get(label, False) for still in stills) >= MIN_TRAINING_EXAMPLES
            for label in space.labels
        ]
        targets = [_frame_targets(each, space, recipe, np.array(has_key_frames)) for each in videos]
        soft_targets = [space.matrix(each.truth) for each in pseudo_labelled]
        # Every labelled example's targets, which give the label graph and the length of an epoch.
        self.targets: Floats = np.vstack([*(space.targets(s.truth) for s in stills), *targets])

        self._recipe, self._sources = recipe, dict[_Stills | _VideoFrames, float]()
        if stills:
            self._sources[_Stills(stills)] = _STILLS
        if videos:
            self._sources[_VideoFrames(videos, targets, space)] = _ANNOTATED
        if pseudo_labelled:
            self._sources[_VideoFrames(pseudo_labelled, soft_targets, space)] = _PSEUDO_LABELLED
        # Stills need restaging. Frames then get it just as often, or it would mark out the stills.
        is_mixed = stills and recipe.augmentation == "camera"
        self._restaged_share = 1.0 if not videos else 0.5 if is_mixed else 0.0
        # A wall is named by where it lies in the picture.
        self._keeps_upright = any(map(wall_name, space.labels))

    def __call__(self, rng: Generator) -> tuple[Image, Truth]:
        side_px = self._recipe.side_px
        if rng.random() < 0.04:
            drawn = camera.turn(draw_not_endoscopy(rng, side_px), rng)
            return record(drawn, rng, is_thumbnail=True), truth_of(OUTSIDE)
        sources, weights = list(self._sources), np.array(list(self._sources.values()))
        picture, truth, is_thumbnail = sources[rng.choice(len(sources), p=weights / weights.sum())](
            rng
        )
        if rng.random() < self._restaged_share:
            picture, truth = restage(
                picture, truth, side_px, rng, keeps_upright=self._keeps_upright
            )
            return record(picture, rng, is_thumbnail=is_thumbnail), truth
        picture = vary(scale(picture, side_px, side_px), self._recipe.augmentation, rng)
        spoils = rng.random() < 0.1 and truth.get(UNINFORMATIVE) is False
        return spoil(picture, truth, rng) if spoils else (picture, truth)


class _Drawn(NamedTuple):
    picture: Image
    truth: Truth
    is_thumbnail: bool = False


class _Stills:
    """Rare labels are drawn more often than their share."""

    def __init__(self, stills: list[Still]) -> None:
        self._stills = stills
        counts = Counter(still.label for still in stills)
        weights = np.array([max(counts[still.label], 30) ** -0.55 for still in stills])
        self._chances = weights / weights.sum()

    def __call__(self, rng: Generator) -> _Drawn:
        still = self._stills[rng.choice(len(self._stills), p=self._chances)]
        return _Drawn(still.picture, still.truth, still.is_thumbnail)


def clear_frames(video: Filmed, space: LabelSpace) -> Mask:
    """Those not annotated as uninformative; or, if nobody marked that, each stretch's sharper half.

    Sharpness is compared within a stretch because some places are smoother than others.
    """
    if UNINFORMATIVE in video.truth:
        return np.asarray(video.truth[UNINFORMATIVE] == 0)
    sharpness, clear = video.frames.sharpness, video.frames.recorded.copy()
    changes = 1 + np.flatnonzero(np.diff(space.matrix(video.truth) == 1, axis=0).any(axis=1))
    for start, stop in pairwise([0, *changes, len(clear)]):
        clear[start:stop] &= sharpness[start:stop] >= np.median(sharpness[start:stop])
    return clear


def _frame_targets(
    video: Filmed, space: LabelSpace, recipe: EncoderRecipe, has_key_frames: Mask
) -> Floats:
    """The annotations, less the positives that a single frame may not bear out."""
    targets, clear = space.matrix(video.truth), clear_frames(video, space)
    columns = space.columns(targets)
    columns[UNINFORMATIVE][clear & (columns[OUTSIDE] != 1)] = 0
    columns[UPPER_TRACT][~clear] = np.nan
    if recipe.frames != "random":
        is_place = ~np.isin(space.labels, [OUTSIDE, UNINFORMATIVE])
        targets[(targets == 1) & is_place & (~clear[:, None] | has_key_frames)] = np.nan
    return targets


class _VideoFrames:
    """Most draws are of some label, each as often as another; the rest are any frame at all."""

    def __init__(self, videos: Sequence[Filmed], targets: list[Floats], space: LabelSpace) -> None:
        self._videos, self._space = videos, space
        self._targets = np.concatenate(targets)
        self._starts = np.cumsum([0, *map(len, targets)])
        self._any = np.flatnonzero(~np.isnan(self._targets).all(axis=1))
        columns = space.columns(self._targets)
        pools = [np.flatnonzero(each > 0.5) for k, each in columns.items() if k != UPPER_TRACT]
        self._pools = [pool for pool in pools if len(pool)] or [self._any]

    def __call__(self, rng: Generator) -> _Drawn:
        pool = self._any if rng.random() < 0.35 else self._pools[rng.integers(len(self._pools))]
        row = pool[rng.integers(len(pool))]
        index = self._starts.searchsorted(row, "right") - 1
        # Drawing a yes or no from a soft label gives, on average, the soft label's own loss.
        targets = zip(self._space.labels, self._targets[row].tolist(), strict=True)
        truth = {label: rng.random() < share for label, share in targets if not math.isnan(share)}
        return _Drawn(self._videos[index].frames.pictures[row - self._starts[index]], truth)
