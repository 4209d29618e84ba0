"""Turns a still into consecutive video samples by simulating camera motion."""

from collections.abc import Iterator

import numpy as np
from numpy.random import Generator

from endoparse.arrays import Image
from endoparse_training.pictures import camera
from endoparse_training.pictures.degrade import DEGRADATIONS
from endoparse_training.simulation.plan import CLEAR


def animate_still(
    picture: Image, condition: str, samples: int, side_px: int, rng: Generator
) -> Iterator[Image]:
    picture = camera.recolour(picture, rng, strength=0.4)
    phases, speeds = rng.uniform(0, 2 * np.pi, 4), rng.uniform(0.15, 0.6, 4)
    degradation_seed = rng.integers(2**32)
    for sample in range(samples):
        push, roll, x, y = np.sin(phases + speeds * sample)
        frame = camera.crop_and_rotate(picture, side_px, 0.92 + 0.08 * push, 9 * roll, (x, y))
        if condition != CLEAR:
            frame = DEGRADATIONS[condition](frame, np.random.default_rng(degradation_seed))
        elif rng.random() < 0.2:
            frame = camera.smear(frame, rng, side_px * rng.uniform(0.01, 0.035))
        yield frame
