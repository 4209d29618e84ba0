"""ASFormer (Yi et al., 2021), made multi-label as in the colonoscopy paper's section 2.4."""

import math

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from endoparse_training.networks.temporal import TemporalNetwork
from endoparse_training.targets import LabelSpace


def windowed_attention(queries: Tensor, keys: Tensor, values: Tensor, block: int) -> Tensor:
    """Each block of samples attends to itself, and to half a block on either side.

    All tensors are batch x time x channel. Cost and memory are linear in the number of samples.
    """
    batch, samples, channels = queries.shape
    blocks, margin = (samples + block - 1) // block, block // 2

    def in_blocks(sequence: Tensor, lead: int, count: int) -> Tensor:
        padded = pad(sequence, (0, 0, lead, 2 * block))[:, : count * block]
        return padded.reshape(batch, count, block, -1)

    def in_windows(sequence: Tensor) -> Tensor:
        shifted = in_blocks(sequence, margin, blocks + 1)
        return torch.cat([shifted[:, :-1], shifted[:, 1:]], dim=2)[:, :, : block + 2 * margin]

    scores = in_blocks(queries, 0, blocks) @ in_windows(keys).transpose(2, 3) / channels**0.5
    is_padding = in_windows(torch.ones_like(keys[..., :1])).transpose(2, 3) == 0
    attended: Tensor = scores.masked_fill(is_padding, -math.inf).softmax(-1) @ in_windows(values)
    return attended.reshape(batch, blocks * block, -1)[:, :samples]


class _Block(nn.Module):
    def __init__(self, channels: int, dilation: int, attention_weight: float) -> None:
        super().__init__()
        self._block, self._attention_weight = dilation, attention_weight
        self.dilated = nn.Conv1d(channels, channels, 3, padding=dilation, dilation=dilation)
        self.query, self.key, self.value = (nn.Linear(channels, channels // 2) for _ in range(3))
        self.attended = nn.Sequential(nn.ReLU(), nn.Linear(channels // 2, channels))
        self.last = nn.Sequential(nn.Linear(channels, channels), nn.Dropout(0.5))

    def forward(self, hidden: Tensor, encoded: Tensor | None) -> Tensor:
        local = self.dilated(hidden.transpose(1, 2)).transpose(1, 2).relu()
        # Instance normalisation, spelled out because PyTorch's refuses a single sample.
        centred = local - local.mean(1, keepdim=True)
        normal = centred / (centred.square().mean(1, keepdim=True) + 1e-5).sqrt()
        values = self.value(normal if encoded is None else encoded)
        attended = windowed_attention(self.query(normal), self.key(normal), values, self._block)
        change: Tensor = self.last(local + self._attention_weight * self.attended(attended))
        return hidden + change


class _Stage(nn.Module):
    def __init__(self, inputs: int, outputs: int, channels: int, layers: int, weight: float):
        super().__init__()
        self.first = nn.Linear(inputs, channels)
        self.blocks = nn.ModuleList(_Block(channels, 2**n, weight) for n in range(layers))
        self.last = nn.Linear(channels, outputs)

    def forward(self, inputs: Tensor, encoded: Tensor | None) -> tuple[Tensor, Tensor]:
        hidden = self.first(inputs)
        for block in self.blocks:
            hidden = block(hidden, encoded)
        return self.last(hidden), hidden


class MultiLabelAsformer(TemporalNetwork):
    """An encoder, then decoders that each refine the probabilities of all groups at once."""

    def __init__(
        self,
        input_size: int,
        space: LabelSpace,
        *,
        stages: int,
        layers: int,
        channels: int,
    ) -> None:
        super().__init__(input_size, space, causal=False)
        outputs = len(space.labels)
        self.channel_masking = nn.Dropout1d(0.3)
        self.encoder = _Stage(input_size, outputs, channels, layers, 1.0)
        self.decoders = nn.ModuleList(
            _Stage(outputs, outputs, channels, layers, math.exp(-3 * n)) for n in range(stages - 1)
        )

    def forward(self, embeddings: Tensor) -> list[Tensor]:
        masked = self.channel_masking(self.inputs(embeddings).transpose(1, 2)).transpose(1, 2)
        logits, hidden = self.encoder(masked, None)
        stages = [logits]
        for decoder in self.decoders:
            logits, hidden = decoder(self.softmax(logits), hidden)
            stages.append(logits)
        return stages
