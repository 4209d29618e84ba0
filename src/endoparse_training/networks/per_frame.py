"""Predictions from single frames, wrapped as the temporal network that a bundle must have."""

import math
from collections.abc import Mapping

import torch
from torch import Tensor, nn

from endoparse_training.networks.encoder import LOGIT_LIMIT, LOGIT_SCALE
from endoparse_training.networks.temporal import SteppingNetwork
from endoparse_training.targets import LabelSpace


class PerFrame(SteppingNetwork):
    """The papers' baseline, which returns the encoder's own logits from each embedding."""

    window_samples = 1

    def __init__(self, space: LabelSpace, logit_columns: list[int]) -> None:
        super().__init__(0, space, causal=True)
        self._logit_columns = logit_columns

    def forward(self, embeddings: Tensor) -> list[Tensor]:
        return [LOGIT_SCALE * embeddings[..., self._logit_columns]]

    @property
    def state_size(self) -> int:
        # ONNX cannot express an empty state, so this network carries one unused number.
        return 1

    def step(self, embedding: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        return self(embedding)[0], -state


def clamp_threshold(threshold: float) -> float:
    """Keep a threshold within the probabilities that an embedding's clamped logits can give."""
    lowest = math.ceil(1e4 / (1 + math.exp(LOGIT_LIMIT))) / 1e4
    return min(max(threshold, lowest), 1 - lowest)


class SingleFrameFallback(nn.Module):
    """Uses the encoder's probabilities for the labels that no training video has.

    The probabilities are rescaled so that the encoder's threshold becomes 0.5. A report then makes
    the same decisions as the encoder did when it was scored. Pass each threshold through
    `clamp_threshold` first.
    """

    uses_fallback: Tensor
    thresholds: Tensor

    def __init__(
        self, space: LabelSpace, logit_columns: list[int], thresholds: Mapping[str, float]
    ) -> None:
        super().__init__()
        self.per_frame = PerFrame(space, logit_columns)
        self.register_buffer("uses_fallback", torch.tensor([k in thresholds for k in space.labels]))
        self.register_buffer(
            "thresholds", torch.tensor([thresholds.get(k, 0.5) for k in space.labels])
        )

    def forward(self, probabilities: Tensor, embeddings: Tensor) -> Tensor:
        """Both tensors have one row for each sample."""
        alone = self.per_frame.softmax(self.per_frame(embeddings)[0])
        yes, no = alone * (1 - self.thresholds), (1 - alone) * self.thresholds
        return torch.where(self.uses_fallback, yes / (yes + no), probabilities)
