"""The colonoscopy paper's multi-label MS-TCN (its section 2.4), with a causal variant."""

from collections.abc import Iterator

import torch
from torch import Tensor, nn

from endoparse_training.networks.temporal import SteppingNetwork
from endoparse_training.targets import LabelSpace

_DROPOUT = 0.2


class _DilatedLayer(nn.Module):
    def __init__(self, channels: int, dilation: int, *, causal: bool) -> None:
        super().__init__()
        self.reach = 2 * dilation
        self._padding = (self.reach, 0) if causal else (dilation, dilation)
        self.residual = nn.Sequential(
            nn.Conv1d(channels, channels, 3, dilation=dilation),
            nn.ReLU(),
            nn.Conv1d(channels, channels, 1),
            nn.Dropout(_DROPOUT),
        )

    def forward(self, hidden: Tensor) -> Tensor:
        change: Tensor = self.residual(nn.functional.pad(hidden, self._padding))
        return hidden + change


class _Stage(nn.Module):
    def __init__(self, inputs: int, outputs: int, channels: int, layers: list[_DilatedLayer]):
        super().__init__()
        self.first = nn.Linear(inputs, channels)
        self.layers = nn.Sequential(*layers)
        self.last = nn.Linear(channels, outputs)
        self.dilated = layers

    def forward(self, inputs: Tensor) -> Tensor:
        logits: Tensor = self.last(self.layers(self.first(inputs).transpose(1, 2)).transpose(1, 2))
        return logits

    def step(self, inputs: Tensor, buffers: Iterator[Tensor]) -> tuple[Tensor, list[Tensor]]:
        """Process one sample. `buffers` holds each layer's recent inputs."""
        hidden = self.first(inputs).view(1, -1, 1)
        next_buffers = []
        for layer in self.dilated:
            window = torch.cat([next(buffers).view(1, -1, layer.reach), hidden], dim=2)
            next_buffers.append(window[..., 1:].flatten())
            hidden = hidden + layer.residual(window)
        return self.last(hidden.view(1, -1)), next_buffers


class MultiLabelTcn(SteppingNetwork):
    """Each later stage reads the probabilities of all groups, so one label can inform another."""

    def __init__(
        self,
        input_size: int,
        space: LabelSpace,
        *,
        causal: bool,
        stages: int,
        layers: int,
        channels: int,
    ) -> None:
        super().__init__(input_size, space, causal=causal)
        outputs = len(space.labels)
        self._stages = [
            _Stage(
                outputs if stage else input_size,
                outputs,
                channels,
                [_DilatedLayer(channels, 2**n, causal=causal) for n in range(layers)],
            )
            for stage in range(stages)
        ]
        self.stages = nn.ModuleList(self._stages)
        self._buffer_sizes = [channels * 2 * 2**n for n in range(layers)] * stages

    def forward(self, embeddings: Tensor) -> list[Tensor]:
        logits: list[Tensor] = []
        for stage in self._stages:
            logits.append(stage(self.softmax(logits[-1]) if logits else self.inputs(embeddings)))
        return logits

    @property
    def state_size(self) -> int:
        return sum(self._buffer_sizes)

    def step(self, embedding: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        buffers = iter(torch.split(state, self._buffer_sizes))
        inputs, next_buffers = self.inputs(embedding)[None], []
        for stage in self._stages:
            logits, stage_buffers = stage.step(inputs, buffers)
            inputs = self.softmax(logits)
            next_buffers += stage_buffers
        return logits[0], torch.cat(next_buffers)
