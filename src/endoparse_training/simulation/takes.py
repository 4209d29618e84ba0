"""Encoded takes of each still, from which any number of procedures can be cut together.

Encoding every frame of hundreds of real-length procedures would take days on a CPU.
"""

from collections.abc import Mapping

import numpy as np
from numpy.random import Generator

from endoparse.arrays import Floats, Image
from endoparse_training.data.stills import Still
from endoparse_training.fitting.encoding import encode
from endoparse_training.fitting.loading import seeded
from endoparse_training.fitting.temporal import LabelledSequence
from endoparse_training.networks.encoder import FrameEncoder
from endoparse_training.pictures.overlays import add_mask
from endoparse_training.pictures.spoil import SPOILERS
from endoparse_training.progress import tracked
from endoparse_training.simulation.filming import film_still
from endoparse_training.simulation.plan import CLEAR, Plan
from endoparse_training.targets import LabelSpace

_CONDITIONS = np.array([CLEAR, CLEAR, *SPOILERS])
_SAMPLES = 5


def encode_takes(encoder: FrameEncoder, stills: list[Still], side_px: int, seed: int) -> Floats:
    """Embeddings, still x take x sample x embedding."""

    def film(index: int, rng: Generator) -> Image:
        picture = stills[index].picture
        takes = [film_still(picture, each, _SAMPLES, side_px, rng) for each in _CONDITIONS]
        return np.stack([add_mask(frame, rng) for take in takes for frame in take])

    filmed = tracked(seeded(film, range(len(stills)), seed), "Encoding takes", len(stills))
    embeddings = np.stack([encode(encoder, frames.numpy()).embeddings for frames in filmed])
    return embeddings.reshape(len(stills), len(_CONDITIONS), _SAMPLES, -1)


def cut_together(
    plan: Plan, takes: Mapping[Still, Floats], space: LabelSpace, rng: Generator
) -> LabelledSequence:
    embeddings, targets = [], []
    for shot in plan.shots:
        take = takes[shot.still][rng.choice(np.flatnonzero(shot.condition == _CONDITIONS))]
        there_and_back = np.concatenate([take, take[-2:0:-1]])
        start = rng.integers(len(there_and_back))
        embeddings.append(there_and_back.take(start + np.arange(shot.samples), 0, mode="wrap"))
        targets.append(np.tile(space.targets(shot.truth), (shot.samples, 1)))
    return LabelledSequence(np.concatenate(embeddings), np.concatenate(targets))
