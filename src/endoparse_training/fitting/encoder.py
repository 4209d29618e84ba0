"""Training the frame encoder."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from numpy.random import Generator
from torch import Tensor

from endoparse.arrays import Floats, Image
from endoparse_training.fitting.loop import TrainingTask, mixed_precision, optimise
from endoparse_training.networks.encoder import FrameEncoder
from endoparse_training.targets import Truth
from endoparse_training.workspace import Workspace

DrawExample: TypeAlias = Callable[[Generator], tuple[Image, Truth]]


def fit_encoder(
    encoder: FrameEncoder,
    draw_example: DrawExample,
    steps: int,
    workspace: Workspace,
    seed: int,
    title: str = "Training the encoder",
) -> None:
    recipe, space = encoder.recipe, encoder.space

    def draw_batch(rng: Generator) -> tuple[Image, Floats]:
        pictures, truths = zip(*(draw_example(rng) for _ in range(recipe.batch_size)), strict=True)
        return np.stack(pictures), np.stack([space.targets(truth) for truth in truths])

    def loss(pictures: Tensor, targets: Tensor) -> Tensor:
        with mixed_precision():
            _, logits = encoder.embed(pictures)
        return encoder.softmax.loss(logits, targets, recipe.label_smoothing)

    def train() -> None:
        encoder.train().freeze()
        task = TrainingTask(title, recipe, steps, draw_batch, loss, 5.0, has_pictures=True)
        optimise([(encoder, 1.0)], task, workspace, seed)

    workspace.load_or_train(encoder, train)
