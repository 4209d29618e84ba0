"""The base classes of temporal networks, which training and export rely on."""

from abc import ABC, abstractmethod

from torch import Tensor, nn

from endoparse_training.networks.groups import GroupSoftmax
from endoparse_training.targets import LabelSpace


class TemporalNetwork(nn.Module, ABC):
    # If set, each output depends only on this many samples, ending with the current one.
    window_samples: int | None = None

    def __init__(self, input_size: int, space: LabelSpace, *, causal: bool) -> None:
        super().__init__()
        self.causal, self._input_size = causal, input_size
        self.softmax = GroupSoftmax(space)

    def inputs(self, embeddings: Tensor) -> Tensor:
        """The embeddings' backbone features, as in the papers, or else their logits."""
        return embeddings[..., : self._input_size]

    @abstractmethod
    def forward(self, embeddings: Tensor) -> list[Tensor]:
        """Each stage's logits, batch x time x label, from batch x time x embedding."""


class SteppingNetwork(TemporalNetwork):
    """A network that can also process one sample at a time, if it is built as causal."""

    @property
    @abstractmethod
    def state_size(self) -> int:
        """Length of the flat state that `step` carries. It starts as zeros."""

    @abstractmethod
    def step(self, embedding: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        """The last stage's logits for one more sample, and the next state."""
