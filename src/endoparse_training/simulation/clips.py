"""Encodes a few short clips of each still, and assembles whole procedures from those clips.

Encoding every frame of hundreds of full-length procedures would take days on a CPU.
"""

from collections.abc import Mapping

import numpy as np
from numpy.random import Generator

from endoparse.arrays import Floats, Image
from endoparse_training.data.stills import Still
from endoparse_training.fitting.encoding import encode
from endoparse_training.fitting.loading import generate_seeded
from endoparse_training.fitting.temporal import LabelledSequence
from endoparse_training.networks.encoder import FrameEncoder
from endoparse_training.pictures.degrade import DEGRADATIONS
from endoparse_training.pictures.overlays import add_mask
from endoparse_training.progress import with_progress
from endoparse_training.simulation.animation import animate_still
from endoparse_training.simulation.plan import CLEAR, Plan
from endoparse_training.targets import LabelSpace

_CONDITIONS = np.array([CLEAR, CLEAR, *DEGRADATIONS])
_SAMPLES = 5


def encode_clips(encoder: FrameEncoder, stills: list[Still], side_px: int, seed: int) -> Floats:
    """Returns embeddings with the axes still x clip x sample x embedding."""

    def render(index: int, rng: Generator) -> Image:
        picture = stills[index].picture
        clips = [animate_still(picture, each, _SAMPLES, side_px, rng) for each in _CONDITIONS]
        return np.stack([add_mask(frame, rng) for clip in clips for frame in clip])

    rendered = with_progress(
        generate_seeded(render, range(len(stills)), seed),
        "Encoding clips of the stills",
        len(stills),
    )
    embeddings = np.stack([encode(encoder, frames.numpy()).embeddings for frames in rendered])
    return embeddings.reshape(len(stills), len(_CONDITIONS), _SAMPLES, -1)


def assemble_sequence(
    plan: Plan, clips: Mapping[Still, Floats], space: LabelSpace, rng: Generator
) -> LabelledSequence:
    embeddings, targets = [], []
    for shown in plan.shown_stills:
        clip = clips[shown.still][rng.choice(np.flatnonzero(shown.condition == _CONDITIONS))]
        there_and_back = np.concatenate([clip, clip[-2:0:-1]])
        start = rng.integers(len(there_and_back))
        embeddings.append(there_and_back.take(start + np.arange(shown.samples), 0, mode="wrap"))
        targets.append(np.tile(space.targets(shown.truth), (shown.samples, 1)))
    return LabelledSequence(np.concatenate(embeddings), np.concatenate(targets))
