"""Procedures to train a temporal network on, from stills alone.

An encoder has memorised its stills, and would show no errors to correct. So each still is encoded
by a sibling encoder that was trained without it.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from sklearn.model_selection import StratifiedGroupKFold

from endoparse.arrays import Floats
from endoparse.timeline.labels import Procedure
from endoparse_training.data.splits import patients_of
from endoparse_training.data.stills import Still
from endoparse_training.errors import UnusableError
from endoparse_training.fitting.encoding import encode_stills
from endoparse_training.fitting.temporal import LabelledSequence
from endoparse_training.methods import SimulationRecipe
from endoparse_training.networks.encoder import FrameEncoder
from endoparse_training.simulation.plan import Planner
from endoparse_training.simulation.takes import cut_together, encode_takes
from endoparse_training.simulation.timings import ColonTimings
from endoparse_training.targets import LabelSpace
from endoparse_training.workspace import Tensors, Workspace


class CrossFit(NamedTuple):
    """One row a still."""

    probabilities: Floats
    takes: Floats


def cross_fit(
    stills: list[Still],
    train_sibling: Callable[[list[Still]], FrameEncoder],
    recipe: SimulationRecipe,
    workspace: Workspace,
    seed: int,
) -> CrossFit:
    def compute() -> Tensors:
        labels = [still.label for still in stills]
        patients = patients_of([replace(s, patient=s.patient or s.origin) for s in stills])
        splitter = StratifiedGroupKFold(recipe.folds, shuffle=True, random_state=seed)
        order, probabilities, takes = [], [], []
        for kept, left_out in splitter.split(labels, labels, patients):
            if not (len(kept) and len(left_out)):
                raise UnusableError("the training stills are of too few patients to simulate from")
            sibling = train_sibling([stills[index] for index in kept])
            unseen = [stills[index] for index in left_out]
            order.append(left_out)
            probabilities.append(encode_stills(sibling, unseen))
            takes.append(encode_takes(sibling, unseen, sibling.recipe.side_px, seed))
        back = np.concatenate(order).argsort()
        return {
            "probabilities": torch.from_numpy(np.concatenate(probabilities)[back]),
            "takes": torch.from_numpy(np.concatenate(takes)[back]).half(),
        }

    stage = workspace.within("cross-fit", recipe.folds, recipe.sibling_share)
    return CrossFit(**{k: v.float().numpy() for k, v in stage.stage("takes", compute).items()})


def simulate(
    procedure: Procedure,
    takes: dict[Still, Floats],
    timings: ColonTimings,
    space: LabelSpace,
    count: int,
    seed: int,
) -> list[LabelledSequence]:
    rng, sequences = np.random.default_rng(seed), []
    for index in range(count):
        planner = Planner(
            list(takes),
            timings,
            haste=rng.choice([1, 1, 4, 10]),
            max_shot_seconds=rng.choice([2.4, 2.4, 2.4, 4, 8]),
            labels=space.labels,
        )
        # A few are the other procedure: a wrong video is still inside a body.
        is_wrong = index % 12 == 11 and planner.can_plan(procedure.other)
        plan = planner.plan(procedure.other if is_wrong else procedure, rng)
        sequences.append(cut_together(plan, takes, space, rng))
    return sequences
