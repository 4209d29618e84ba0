"""Builds training sequences for a temporal network from stills alone.

An encoder has memorised its training stills, so it makes no errors on them for a temporal network
to correct. The stills are therefore split into folds, and each fold is encoded by a "sibling": an
encoder that was trained on the other folds.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from sklearn.model_selection import StratifiedGroupKFold

from endoparse.arrays import Floats
from endoparse.timeline.labels import Procedure
from endoparse_training.data.splits import number_patients
from endoparse_training.data.stills import Still
from endoparse_training.errors import TrainingError
from endoparse_training.fitting.encoding import encode_stills
from endoparse_training.fitting.temporal import LabelledSequence
from endoparse_training.networks.encoder import FrameEncoder
from endoparse_training.recipes import SimulationRecipe
from endoparse_training.simulation.clips import assemble_sequence, encode_clips
from endoparse_training.simulation.plan import Planner
from endoparse_training.simulation.timings import ColonTimings
from endoparse_training.targets import LabelSpace
from endoparse_training.workspace import Tensors, Workspace


class CrossFit(NamedTuple):
    """Out-of-fold results, with one row for each still. `clips` is from `encode_clips`."""

    probabilities: Floats
    clips: Floats


def cross_fit(
    stills: list[Still],
    train_sibling: Callable[[list[Still]], FrameEncoder],
    recipe: SimulationRecipe,
    workspace: Workspace,
    seed: int,
) -> CrossFit:
    def compute() -> Tensors:
        labels = [still.label for still in stills]
        patients = number_patients([replace(s, patient=s.patient or s.origin) for s in stills])
        splitter = StratifiedGroupKFold(recipe.folds, shuffle=True, random_state=seed)
        order, probabilities, clips = [], [], []
        for kept, left_out in splitter.split(labels, labels, patients):
            if not (len(kept) and len(left_out)):
                raise TrainingError(
                    "the training stills are from too few patients; add patients or videos"
                )
            sibling = train_sibling([stills[index] for index in kept])
            unseen = [stills[index] for index in left_out]
            order.append(left_out)
            probabilities.append(encode_stills(sibling, unseen))
            clips.append(encode_clips(sibling, unseen, sibling.recipe.side_px, seed))
        back = np.concatenate(order).argsort()
        return {
            "probabilities": torch.from_numpy(np.concatenate(probabilities)[back]),
            "clips": torch.from_numpy(np.concatenate(clips)[back]).half(),
        }

    stage = workspace.subfolder("cross-fit", recipe.folds, recipe.sibling_share)
    return CrossFit(
        **{k: v.float().numpy() for k, v in stage.cached_tensors("clips", compute).items()}
    )


def simulate(
    procedure: Procedure,
    clips: dict[Still, Floats],
    timings: ColonTimings,
    space: LabelSpace,
    episodes: tuple[str, ...],
    count: int,
    seed: int,
) -> list[LabelledSequence]:
    rng, sequences = np.random.default_rng(seed), []
    for index in range(count):
        planner = Planner(
            list(clips),
            timings,
            speedup=rng.choice([1, 1, 4, 10]),
            max_still_seconds=rng.choice([2.4, 2.4, 2.4, 4, 8]),
            labels=space.labels,
            episodes=episodes,
        )
        # A few sequences show the other procedure, which must still count as inside the body.
        is_wrong = index % 12 == 11 and planner.can_plan(procedure.other)
        plan = planner.plan(procedure.other if is_wrong else procedure, rng)
        sequences.append(assemble_sequence(plan, clips, space, rng))
    return sequences
