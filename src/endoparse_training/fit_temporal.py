"""Training a temporal network on whole procedures' embeddings."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from rich.progress import track
from torch import Tensor

from endoparse.arrays import Floats
from endoparse.timeline.labels import UNINFORMATIVE, Procedure
from endoparse_training.loading import best_device, seed_torch
from endoparse_training.networks.lstm import SiteLstm
from endoparse_training.networks.tcn import MultiLabelTcn
from endoparse_training.networks.temporal import TemporalNetwork
from endoparse_training.targets import LabelSpace

ARCHITECTURES = {Procedure.COLONOSCOPY: "multi-label MS-TCN", Procedure.EGD: "GL-Net LSTM"}


class LabelledSequence(NamedTuple):
    """One row a sample."""

    embeddings: Floats
    targets: Floats


@dataclass(frozen=True)
class TemporalRecipe:
    steps: int
    # Each step takes windows of one of these lengths, so networks meet clips that start midway.
    window_samples: tuple[int, ...]
    batch_samples: int = 12288
    learning_rate: float = 3e-3
    smoothing_weight: float = 0.15
    # Shifts each window's embeddings, as another endoscope or patient would.
    embedding_shift: float = 0.12
    # The paper's 13 layers see the whole procedure, and would learn the order of our simulations.
    tcn_layers: int = 7
    tcn_channels: int = 32

    def network(
        self, procedure: Procedure, embedding_size: int, space: LabelSpace, *, causal: bool
    ) -> TemporalNetwork:
        if procedure is Procedure.EGD:
            return SiteLstm(embedding_size, space, causal=causal)
        return MultiLabelTcn(
            embedding_size, space, causal=causal, layers=self.tcn_layers, channels=self.tcn_channels
        )


def fit_temporal(
    recipe: TemporalRecipe,
    procedure: Procedure,
    space: LabelSpace,
    sequences: list[LabelledSequence],
    seed: int,
    *,
    causal: bool,
) -> TemporalNetwork:
    seed_torch(seed)
    rng, device = np.random.default_rng(seed), best_device()
    embedding_size = sequences[0].embeddings.shape[1]
    network = recipe.network(procedure, embedding_size, space, causal=causal).to(device).train()
    optimizer = torch.optim.AdamW(network.parameters(), weight_decay=0.02, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimizer, recipe.learning_rate, recipe.steps, pct_start=0.1
    )
    windows = _Windows(sequences, space)
    title = f"Training the {'causal' if causal else 'final'} {ARCHITECTURES[procedure]}"
    for _ in track(range(recipe.steps), title):
        length = int(rng.choice(recipe.window_samples))
        batch = windows.draw(min(128, recipe.batch_samples // length), length, rng)
        embeddings, targets = (torch.from_numpy(column).to(device) for column in batch)
        embeddings += recipe.embedding_shift * torch.randn_like(embeddings[:, :1])
        optimizer.zero_grad()
        multi_stage_loss(network, embeddings, targets, recipe.smoothing_weight).backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimizer.step()
        schedule.step()
    return network.cpu().eval()


def multi_stage_loss(
    network: TemporalNetwork, embeddings: Tensor, targets: Tensor, smoothing_weight: float
) -> Tensor:
    """The colonoscopy paper's equations 2 and 3: cross-entropy and smoothness at every stage."""
    losses = []
    for logits in network(embeddings):
        jitter = network.softmax(logits).diff(dim=1).square().sum(-1).mean()
        losses.append(network.softmax.loss(logits, targets) + smoothing_weight * jitter)
    return torch.stack(losses).sum()


class _Windows:
    """Stretches of the sequences. Most hold the start or end of an event, as those are rare."""

    def __init__(self, sequences: list[LabelledSequence], space: LabelSpace) -> None:
        self._sequences = sequences
        self._lengths = np.array([len(each.targets) for each in sequences])
        is_event = [label != UNINFORMATIVE for label in space.labels]
        self._changes = [
            np.flatnonzero(np.diff(each.targets[:, is_event] == 1, axis=0).any(axis=1))
            for each in sequences
        ]

    def draw(self, count: int, length: int, rng: Generator) -> LabelledSequence:
        length = min(length, int(np.median(self._lengths)))
        windows = []
        for index in rng.choice(np.flatnonzero(self._lengths >= length), count):
            last_start, changes = self._lengths[index] - length, self._changes[index]
            start = rng.integers(last_start + 1)
            if len(changes) and rng.random() < 0.6:
                start = np.clip(rng.choice(changes) - rng.integers(length), 0, last_start)
            windows.append([column[start : start + length] for column in self._sequences[index]])
        return LabelledSequence(*map(np.stack, zip(*windows, strict=True)))
