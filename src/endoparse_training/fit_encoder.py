"""Training the frame encoder, and running it in PyTorch."""

from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from endoparse.arrays import Floats, Image
from endoparse.models.encoder import Encoded
from endoparse_training.data.stills import Still, pictures_of
from endoparse_training.networks.encoder import FrameEncoder
from endoparse_training.optimise import Lesson, mixed_precision, optimise
from endoparse_training.targets import Truth
from endoparse_training.workspace import Workspace

DrawExample: TypeAlias = Callable[[Generator], tuple[Image, Truth]]

_BATCH_PICTURES = 64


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
        lesson = Lesson(title, recipe, steps, draw_batch, loss, 5.0, has_pictures=True)
        optimise([(encoder, 1.0)], lesson, workspace, seed)

    workspace.train(encoder, train)


@torch.no_grad()
def encode(encoder: FrameEncoder, pictures: Image) -> Encoded:
    """In full precision, as the exported encoder will run."""
    outputs = []
    for start in range(0, len(pictures), _BATCH_PICTURES):
        # Copied, as the pictures may be a read-only map of a file.
        batch = torch.from_numpy(np.array(pictures[start : start + _BATCH_PICTURES]))
        outputs.append([each.cpu().numpy() for each in encoder(batch.to(encoder.mean.device))])
    return Encoded(*map(np.concatenate, zip(*outputs, strict=True)))


def encode_stills(encoder: FrameEncoder, stills: Sequence[Still]) -> Floats:
    """Probabilities, with the stills read a batch at a time."""
    batches = (stills[n : n + _BATCH_PICTURES] for n in range(0, len(stills), _BATCH_PICTURES))
    side_px = encoder.recipe.side_px
    return np.concatenate([encode(encoder, pictures_of(b, side_px)).probabilities for b in batches])
