"""Answers from single frames, in the form of a temporal network, as a bundle must hold them."""

import math
from collections.abc import Mapping

import torch
from torch import Tensor, nn

from endoparse_training.networks.encoder import LOGIT_LIMIT, LOGIT_SCALE
from endoparse_training.networks.temporal import SteppingNetwork
from endoparse_training.targets import LabelSpace


class PerFrame(SteppingNetwork):
    """The papers' baseline: the encoder's own logits, from an embedding's `logit_columns`."""

    window_samples = 1

    def __init__(self, space: LabelSpace, logit_columns: list[int]) -> None:
        super().__init__(0, space, causal=True)
        self._logit_columns = logit_columns

    def forward(self, embeddings: Tensor) -> list[Tensor]:
        return [LOGIT_SCALE * embeddings[..., self._logit_columns]]

    @property
    def state_size(self) -> int:
        # ONNX has no way to say "no state".
        return 1

    def step(self, embedding: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        return self(embedding)[0], -state


def within_reach(threshold: float) -> float:
    """The nearest threshold that an embedding's clamped logits can fall on either side of."""
    lowest = math.ceil(1e4 / (1 + math.exp(LOGIT_LIMIT))) / 1e4
    return min(max(threshold, lowest), 1 - lowest)


class FillIn(nn.Module):
    """Answers from single frames for the labels that a temporal network had no video of.

    Their probabilities are shifted to cross one half at the encoder's threshold, so a report
    decides just as the encoder did when it was scored. `thresholds` must be `within_reach`.
    """

    is_filled: Tensor
    thresholds: Tensor

    def __init__(
        self, space: LabelSpace, logit_columns: list[int], thresholds: Mapping[str, float]
    ) -> None:
        super().__init__()
        self.per_frame = PerFrame(space, logit_columns)
        self.register_buffer("is_filled", torch.tensor([k in thresholds for k in space.labels]))
        self.register_buffer(
            "thresholds", torch.tensor([thresholds.get(k, 0.5) for k in space.labels])
        )

    def forward(self, probabilities: Tensor, embeddings: Tensor) -> Tensor:
        """Both are samples x columns."""
        alone = self.per_frame.softmax(self.per_frame(embeddings)[0])
        yes, no = alone * (1 - self.thresholds), (1 - alone) * self.thresholds
        return torch.where(self.is_filled, yes / (yes + no), probabilities)
