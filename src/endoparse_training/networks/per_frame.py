"""No temporal model at all: the papers' single-frame baselines, in a form that a bundle holds."""

from torch import Tensor

from endoparse_training.networks.encoder import LOGIT_SCALE
from endoparse_training.networks.temporal import SteppingNetwork
from endoparse_training.targets import LabelSpace


class PerFrame(SteppingNetwork):
    """Gives back the encoder's own logits, which `logit_columns` finds in an embedding."""

    window_samples = 1

    def __init__(self, space: LabelSpace, logit_columns: list[int]) -> None:
        super().__init__(space, causal=True)
        self._logit_columns = logit_columns

    def forward(self, embeddings: Tensor) -> list[Tensor]:
        return [LOGIT_SCALE * embeddings[..., self._logit_columns]]

    @property
    def state_size(self) -> int:
        # ONNX has no way to say "no state".
        return 1

    def step(self, embedding: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        return self(embedding)[0], -state
