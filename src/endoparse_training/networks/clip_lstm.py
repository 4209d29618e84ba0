"""GL-Net's temporal network: a three-layer LSTM that reads the last few samples for each output."""

import torch
from torch import Tensor, nn

from endoparse_training.networks.per_frame import PerFrame
from endoparse_training.networks.temporal import SteppingNetwork
from endoparse_training.targets import LabelSpace


class ClipLstm(SteppingNetwork):
    """Adds a correction to each frame's own logits, so before training it equals ResNet-GCN.

    It never reads a longer sequence than it was trained on. In both `forward` and `step`, each
    output comes from an empty state and at most the last `clip_samples` samples.
    """

    def __init__(
        self,
        input_size: int,
        space: LabelSpace,
        logit_columns: list[int],
        *,
        hidden_size: int,
        clip_samples: int,
    ) -> None:
        super().__init__(input_size, space, causal=True)
        self.window_samples = self._clip_samples = clip_samples
        self.per_frame = PerFrame(space, logit_columns)
        self.lstm = nn.LSTM(input_size, hidden_size, 3, batch_first=True, dropout=0.5)
        for name, parameter in self.lstm.named_parameters():
            (nn.init.xavier_normal_ if "weight" in name else nn.init.zeros_)(parameter)
        last = nn.Linear(hidden_size, len(space.labels))
        for parameter in last.parameters():
            nn.init.zeros_(parameter)
        self.correction = nn.Sequential(nn.LeakyReLU(0.2), last)

    def clip_logits(self, clips: Tensor) -> Tensor:
        """Logits at every position of each clip, clip x time x label. Training uses them all."""
        outputs, _ = self.lstm(self.inputs(clips))
        logits: Tensor = self.per_frame(clips)[0] + self.correction(outputs)
        return logits

    def forward(self, embeddings: Tensor) -> list[Tensor]:
        samples = embeddings.shape[1]
        ends = torch.arange(samples, device=embeddings.device)
        starts = (ends - self._clip_samples + 1).clamp(min=0)
        rows = starts[:, None] + torch.arange(self._clip_samples, device=embeddings.device)
        # Rows after a clip's end cannot affect its output, so they just repeat the last row.
        clips = embeddings[:, torch.minimum(rows, ends[:, None])]
        logits = self.clip_logits(clips.flatten(0, 1))
        by_place = logits.reshape(embeddings.shape[0], samples * self._clip_samples, -1)
        return [by_place[:, ends * self._clip_samples + ends - starts]]

    @property
    def state_size(self) -> int:
        return 2 * self.lstm.num_layers * self._clip_samples * self.lstm.hidden_size

    def step(self, embedding: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        """The state holds an LSTM state for each unfinished clip, oldest first."""
        hidden, cell = state.view(2, self.lstm.num_layers, self._clip_samples, -1)
        inputs = self.inputs(embedding).view(1, 1, -1).repeat(self._clip_samples, 1, 1)
        outputs, next_state = self.lstm(inputs, (hidden, cell))
        logits = self.per_frame(embedding)[0] + self.correction(outputs[0, 0])
        # Drop the oldest clip, which has given its output, and start a new one.
        return logits, nn.functional.pad(torch.cat(next_state)[:, 1:], (0, 0, 0, 1)).flatten()
