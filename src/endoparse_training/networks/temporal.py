"""What every temporal network offers to training and export."""

from abc import ABC, abstractmethod

from torch import Tensor, nn

from endoparse_training.networks.groups import GroupSoftmax
from endoparse_training.targets import LabelSpace


class TemporalNetwork(nn.Module, ABC):
    # Set where an answer rests on just this many samples, ending with its own.
    window_samples: int | None = None

    def __init__(self, input_size: int, space: LabelSpace, *, causal: bool) -> None:
        super().__init__()
        self.causal, self._input_size = causal, input_size
        self.softmax = GroupSoftmax(space)

    def inputs(self, embeddings: Tensor) -> Tensor:
        """The features of embeddings that have them, as in the papers; otherwise the logits."""
        return embeddings[..., : self._input_size]

    @abstractmethod
    def forward(self, embeddings: Tensor) -> list[Tensor]:
        """Each stage's logits, batch x time x label, from batch x time x embedding."""


class SteppingNetwork(TemporalNetwork):
    """One that, built as causal, can also answer a sample at a time."""

    @property
    @abstractmethod
    def state_size(self) -> int:
        """Length of the flat state that `step` carries. It starts as zeros."""

    @abstractmethod
    def step(self, embedding: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        """A causal network's last logits for one more sample, and its next state."""
