"""A U-Net that is small enough to run on every frame of a video, on one CPU core."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from endoparse_training.overlay_detector.examples import UNSEEN

# The side of the square of pixels that one output describes.
CELL_PX = 8
# The loss gives extra weight to this share of the hardest cells, as most cells are easy tissue.
_HARDEST_SHARE = 0.04


def _layer(inputs: int, outputs: int, stride: int = 1, side: int = 3) -> nn.Module:
    convolution = nn.Conv2d(inputs, outputs, side, stride, (side - 1) // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class OverlayNetwork(nn.Module):
    """From RGB levels, batch x 3 x height x width, to each cell's logits of text and of inset."""

    def __init__(self) -> None:
        super().__init__()
        self.down_to_8 = nn.Sequential(
            _layer(3, 16, 2, side=4), _layer(16, 24, 2), _layer(24, 40, 2), _layer(40, 40)
        )
        self.down_to_16 = nn.Sequential(_layer(40, 56, 2), _layer(56, 56))
        self.down_to_32 = nn.Sequential(
            _layer(56, 64, 2), _layer(64, 64), _layer(64, 64), _layer(64, 56)
        )
        self.up_to_16 = _layer(56, 40)
        self.up_to_8 = nn.Sequential(_layer(40, 32), nn.Conv2d(32, 2, 1))

    def forward(self, pictures: Tensor) -> Tensor:
        at_8 = self.down_to_8(pictures / 64 - 2)
        at_16 = self.down_to_16(at_8)
        at_16 = self.up_to_16(at_16 + functional.interpolate(self.down_to_32(at_16), None, 2))
        logits: Tensor = self.up_to_8(at_8 + functional.interpolate(at_16, None, 2))
        return logits

    def loss(self, pictures: Tensor, truths: Tensor) -> Tensor:
        """Both tensors are stacked results of `draw_example`."""
        shares = functional.avg_pool2d(truths.permute(0, 3, 1, 2).float(), CELL_PX)
        covered = (shares[:, :UNSEEN] > 0.25).float()
        # Ignore cells next to an overlay. On an overlay, also ignore the other class (text or
        # inset).
        touched = shares[:, :UNSEEN].amax(1, keepdim=True) > 0
        beside = functional.max_pool2d(touched.float(), 3, 1, 1)
        weights = torch.maximum(covered, 1 - beside) * (shares[:, UNSEEN:] == 0)
        logits = self(pictures.permute(0, 3, 1, 2).float())
        losses = weights * functional.binary_cross_entropy_with_logits(
            logits, covered, reduction="none"
        )
        hardest = losses.flatten().topk(round(_HARDEST_SHARE * losses.numel())).values
        return 5 * losses.mean() + 0.5 * hardest.mean()
