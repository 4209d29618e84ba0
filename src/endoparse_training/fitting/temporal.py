"""Training a temporal network on whole procedures' embeddings."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from endoparse.arrays import Floats
from endoparse.timeline.labels import UNINFORMATIVE
from endoparse_training.fitting.loop import TrainingTask, optimise
from endoparse_training.networks.asformer import MultiLabelAsformer
from endoparse_training.networks.clip_lstm import ClipLstm
from endoparse_training.networks.encoder import FrameEncoder
from endoparse_training.networks.lstm import SiteLstm
from endoparse_training.networks.per_frame import PerFrame
from endoparse_training.networks.tcn import MultiLabelTcn
from endoparse_training.networks.temporal import SteppingNetwork, TemporalNetwork
from endoparse_training.recipes import Architecture, TemporalRecipe
from endoparse_training.targets import LabelSpace
from endoparse_training.workspace import Workspace

TITLES = {
    Architecture.MS_TCN: "multi-label MS-TCN",
    Architecture.ASFORMER: "multi-label ASFormer",
    Architecture.LSTM: "LSTM",
    Architecture.CLIP_LSTM: "GL-Net LSTM on clips",
    Architecture.PER_FRAME: "single frames",
}
# A causal TCN's state doubles with each layer. The paper's 13 layers would need 8 MB of state.
_MAX_CAUSAL_LAYERS = 7


class LabelledSequence(NamedTuple):
    """Both arrays have one row for each sample."""

    embeddings: Floats
    targets: Floats


class TemporalPair(NamedTuple):
    """Both fields are the same network if the architecture looks only at the past."""

    final: TemporalNetwork
    causal: SteppingNetwork


def temporal_pair(
    architecture: Architecture, recipe: TemporalRecipe, encoder: FrameEncoder, space: LabelSpace
) -> TemporalPair:
    """Build untrained networks.

    ASFormer normalises over the whole procedure and cannot run live, so its causal network is a
    TCN.
    """
    size = encoder.feature_size or encoder.embedding_size
    columns = encoder.logit_columns(space.labels)
    shape = {"stages": recipe.stages, "layers": recipe.layers, "channels": recipe.channels}
    both: SteppingNetwork
    match architecture:
        case Architecture.PER_FRAME:
            both = PerFrame(space, columns)
        case Architecture.CLIP_LSTM:
            both = ClipLstm(
                size, space, columns, hidden_size=recipe.lstm_size, clip_samples=recipe.clip_samples
            )
        case Architecture.LSTM:
            return TemporalPair(
                SiteLstm(size, space, causal=False, hidden_size=recipe.lstm_size),
                SiteLstm(size, space, causal=True, hidden_size=recipe.lstm_size),
            )
        case Architecture.MS_TCN | Architecture.ASFORMER:
            shallow = shape | {"layers": min(recipe.layers, _MAX_CAUSAL_LAYERS)}
            causal = MultiLabelTcn(size, space, causal=True, **shallow)
            if architecture is Architecture.ASFORMER:
                return TemporalPair(MultiLabelAsformer(size, space, **shape), causal)
            return TemporalPair(MultiLabelTcn(size, space, causal=False, **shape), causal)
    return TemporalPair(both, both)


def fit_temporal(
    network: TemporalNetwork,
    recipe: TemporalRecipe,
    space: LabelSpace,
    get_sequences: Callable[[], list[LabelledSequence]],
    workspace: Workspace,
    seed: int,
) -> None:
    def loss(embeddings: Tensor, targets: Tensor) -> Tensor:
        shifted = embeddings.float()
        shifted = shifted + recipe.embedding_shift * torch.randn_like(shifted[:, :1])
        stages = (
            [network.clip_logits(shifted)] if isinstance(network, ClipLstm) else network(shifted)
        )
        return multi_stage_loss(network, stages, targets, recipe, space)

    def train() -> None:
        sequences = get_sequences()
        windows = WindowSampler([each.targets for each in sequences], space)
        batches_per_epoch = windows.samples / recipe.batch_samples
        if isinstance(network, ClipLstm):
            batches_per_epoch = recipe.clip_batches_in(windows.samples)
        elif not recipe.window_samples:
            batches_per_epoch = len(sequences)

        def draw_batch(rng: Generator) -> list[Floats]:
            if isinstance(network, ClipLstm):
                picks = windows.draw(recipe.batch_clips, recipe.clip_samples, rng)
            elif recipe.window_samples:
                length = int(rng.choice(recipe.window_samples))
                picks = windows.draw(min(128, max(1, recipe.batch_samples // length)), length, rng)
            else:
                picks = [(int(rng.integers(len(sequences))), slice(None))]
            return [
                np.stack([sequences[i].embeddings[rows] for i, rows in picks]),
                np.stack([sequences[i].targets[rows] for i, rows in picks]),
            ]

        title = f"Training the {'causal' if network.causal else 'final'} temporal network"
        steps = recipe.total_steps(batches_per_epoch)
        task = TrainingTask(title, recipe, steps, draw_batch, loss, 1.0, has_pictures=False)
        optimise([(network.train(), 1.0)], task, workspace, seed)

    workspace.load_or_train(network, train)


def multi_stage_loss(
    network: TemporalNetwork,
    stages: list[Tensor],
    targets: Tensor,
    recipe: TemporalRecipe,
    space: LabelSpace,
) -> Tensor:
    """The colonoscopy paper's equations 2 and 3: cross-entropy and smoothness at every stage."""
    given = [[w for label, w in recipe.label_weights.items() if label in g] for g in space.groups]
    weights = targets.new_tensor([max(each, default=1.0) for each in given])
    by_group = [
        network.softmax.cross_entropy(logits, targets)
        + recipe.smoothing_weight * network.softmax.smoothness_loss(logits)
        for logits in stages
    ]
    return (weights * torch.stack(by_group)).sum()


class WindowSampler:
    """Draws windows of the sequences. Most contain an event's start or end, as those are rare."""

    def __init__(self, targets: Sequence[Floats], space: LabelSpace) -> None:
        self._lengths = np.array([len(each) for each in targets])
        self.samples = int(self._lengths.sum())
        is_event = [label != UNINFORMATIVE for label in space.labels]
        self._changes = [
            np.flatnonzero(np.diff(each[:, is_event] == 1, axis=0).any(axis=1)) for each in targets
        ]

    def draw(self, count: int, length: int, rng: Generator) -> list[tuple[int, slice]]:
        """For each window, the index of its sequence and its rows in that sequence."""
        length = min(length, int(np.median(self._lengths)))
        windows = []
        for index in rng.choice(np.flatnonzero(self._lengths >= length), count):
            last_start, changes = self._lengths[index] - length, self._changes[index]
            start = rng.integers(last_start + 1)
            if len(changes) and rng.random() < 0.6:
                start = np.clip(rng.choice(changes) - rng.integers(length), 0, last_start)
            windows.append((int(index), slice(start, start + length)))
        return windows
