"""Draws the encoder's training examples from stills and from videos."""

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
from endoparse_training.data.frames import DecodedVideo
from endoparse_training.data.stills import Still, infer_truth
from endoparse_training.pictures import camera
from endoparse_training.pictures.augment import (
    augment_lightly,
    augment_recording,
    augment_scene,
    make_uninformative,
)
from endoparse_training.pictures.not_endoscopy import draw_not_endoscopy
from endoparse_training.recipes import EncoderRecipe
from endoparse_training.targets import LabelSpace, Truth

# How often each source is drawn from, relative to the other sources that have data.
_STILLS_WEIGHT, _ANNOTATED_WEIGHT, _PSEUDO_LABELLED_WEIGHT = 1.0, 1.0, 0.5


class ExampleSampler:
    """Each call returns one augmented picture and its truth."""

    def __init__(
        self,
        recipe: EncoderRecipe,
        space: LabelSpace,
        stills: list[Still],
        videos: Sequence[DecodedVideo] = (),
        pseudo_labelled: Sequence[DecodedVideo] = (),
    ) -> None:
        annotated = {
            k for each in videos for k, count in each.video.count_examples().items() if count
        }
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

        self._recipe, self._sources = recipe, dict[_StillSampler | _FrameSampler, float]()
        if stills:
            self._sources[_StillSampler(stills)] = _STILLS_WEIGHT
        if videos:
            self._sources[_FrameSampler(videos, targets, space)] = _ANNOTATED_WEIGHT
        if pseudo_labelled:
            self._sources[_FrameSampler(pseudo_labelled, soft_targets, space)] = (
                _PSEUDO_LABELLED_WEIGHT
            )
        # Stills need heavy augmentation. When they are mixed with video frames, both get it equally
        # often, or the model could tell stills from frames by it.
        is_mixed = stills and recipe.augmentation == "camera"
        self._heavy_share = 1.0 if not videos else 0.5 if is_mixed else 0.0
        # A stomach wall is named by its position in the picture, so turning would change the label.
        self._keeps_upright = any(map(wall_name, space.labels))

    def __call__(self, rng: Generator) -> tuple[Image, Truth]:
        side_px = self._recipe.side_px
        if rng.random() < 0.04:
            drawn = camera.turn(draw_not_endoscopy(rng, side_px), rng)
            return augment_recording(drawn, rng, is_thumbnail=True), infer_truth(OUTSIDE)
        sources, weights = list(self._sources), np.array(list(self._sources.values()))
        picture, truth, is_thumbnail = sources[rng.choice(len(sources), p=weights / weights.sum())](
            rng
        )
        if rng.random() < self._heavy_share:
            picture, truth = augment_scene(
                picture, truth, side_px, rng, keeps_upright=self._keeps_upright
            )
            return augment_recording(picture, rng, is_thumbnail=is_thumbnail), truth
        picture = augment_lightly(scale(picture, side_px, side_px), self._recipe.augmentation, rng)
        degrades = rng.random() < 0.1 and truth.get(UNINFORMATIVE) is False
        return make_uninformative(picture, truth, rng) if degrades else (picture, truth)


class _Example(NamedTuple):
    picture: Image
    truth: Truth
    is_thumbnail: bool = False


class _StillSampler:
    """Draws stills, oversampling those with rare labels."""

    def __init__(self, stills: list[Still]) -> None:
        self._stills = stills
        counts = Counter(still.label for still in stills)
        weights = np.array([max(counts[still.label], 30) ** -0.55 for still in stills])
        self._chances = weights / weights.sum()

    def __call__(self, rng: Generator) -> _Example:
        still = self._stills[rng.choice(len(self._stills), p=self._chances)]
        return _Example(still.picture, still.truth, still.is_thumbnail)


def clear_frames(video: DecodedVideo, space: LabelSpace) -> Mask:
    """The frames not annotated as uninformative.

    If the video has no such annotations, the sharper half of each stretch counts as clear.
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
    video: DecodedVideo, space: LabelSpace, recipe: EncoderRecipe, has_key_frames: Mask
) -> Floats:
    """The video's targets, with NaN for positives that a single frame may not show."""
    targets, clear = space.matrix(video.truth), clear_frames(video, space)
    columns = space.columns(targets)
    columns[UNINFORMATIVE][clear & (columns[OUTSIDE] != 1)] = 0
    columns[UPPER_TRACT][~clear] = np.nan
    if recipe.frames != "random":
        needs_clear_frame = ~np.isin(space.labels, [OUTSIDE, UNINFORMATIVE])
        targets[(targets == 1) & needs_clear_frame & (~clear[:, None] | has_key_frames)] = np.nan
    return targets


class _FrameSampler:
    """Most draws pick a label uniformly and then a frame of it. The others pick any frame."""

    def __init__(
        self, videos: Sequence[DecodedVideo], targets: list[Floats], space: LabelSpace
    ) -> None:
        self._videos, self._space = videos, space
        self._targets = np.concatenate(targets)
        self._starts = np.cumsum([0, *map(len, targets)])
        self._any = np.flatnonzero(~np.isnan(self._targets).all(axis=1))
        columns = space.columns(self._targets)
        pools = [np.flatnonzero(each > 0.5) for k, each in columns.items() if k != UPPER_TRACT]
        self._pools = [pool for pool in pools if len(pool)] or [self._any]

    def __call__(self, rng: Generator) -> _Example:
        pool = self._any if rng.random() < 0.35 else self._pools[rng.integers(len(self._pools))]
        row = pool[rng.integers(len(pool))]
        index = self._starts.searchsorted(row, "right") - 1
        # Sampling true or false from a soft label gives the soft label's loss on average.
        targets = zip(self._space.labels, self._targets[row].tolist(), strict=True)
        truth = {label: rng.random() < share for label, share in targets if not math.isnan(share)}
        return _Example(self._videos[index].frames.pictures[row - self._starts[index]], truth)
