"""A three-layer LSTM over the whole procedure. The final pass runs it in both directions."""

import torch
from torch import Tensor, nn

from endoparse_training.networks.temporal import SteppingNetwork
from endoparse_training.targets import LabelSpace

_LAYERS = 3
_DROPOUT = 0.1


class SiteLstm(SteppingNetwork):
    def __init__(
        self, input_size: int, space: LabelSpace, *, causal: bool, hidden_size: int
    ) -> None:
        super().__init__(input_size, space, causal=causal)
        self.lstm = nn.LSTM(
            input_size,
            hidden_size,
            _LAYERS,
            batch_first=True,
            dropout=_DROPOUT,
            bidirectional=not causal,
        )
        # The last layer also reads the frame's embedding, so the LSTM only has to learn
        # corrections.
        output_size = hidden_size if causal else 2 * hidden_size
        self.last = nn.Linear(output_size + input_size, len(space.labels))

    def forward(self, embeddings: Tensor) -> list[Tensor]:
        inputs = self.inputs(embeddings)
        outputs, _ = self.lstm(inputs)
        return [self.last(torch.cat([outputs, inputs], dim=-1))]

    @property
    def state_size(self) -> int:
        return 2 * self.lstm.num_layers * self.lstm.hidden_size

    def step(self, embedding: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        hidden, cell = state.view(2, self.lstm.num_layers, 1, self.lstm.hidden_size)
        inputs = self.inputs(embedding)
        outputs, next_state = self.lstm(inputs.view(1, 1, -1), (hidden, cell))
        logits = self.last(torch.cat([outputs.flatten(), inputs]))
        return logits, torch.cat(next_state).flatten()
