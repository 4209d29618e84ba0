"""Training the frame encoder, and running it in PyTorch."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from numpy.random import Generator
from rich.progress import track

from endoparse.arrays import Floats, Image
from endoparse.models.encoder import Encoded
from endoparse_training.loading import best_device, in_parallel, seed_torch
from endoparse_training.networks.encoder import FrameEncoder
from endoparse_training.targets import LabelSpace, Truth


@dataclass(frozen=True)
class EncoderRecipe:
    backbone: str
    side_px: int
    steps: int
    batch_size: int
    learning_rate: float
    # Parts of the backbone, by name, that keep their pretrained weights. The early ones see the
    # most pixels, so leaving them alone halves the cost of a step on a CPU.
    frozen: tuple[str, ...] = ()
    weight_decay: float = 0.05
    label_smoothing: float = 0.002
    pretrained: bool = True


def fit_encoder(
    recipe: EncoderRecipe,
    space: LabelSpace,
    draw_example: Callable[[Generator], tuple[Image, Truth]],
    graph_targets: Floats,
    seed: int,
) -> FrameEncoder:
    """Fine-tune the network on drawn examples, in mixed precision where there is a GPU."""

    def draw_batch(_: int, rng: Generator) -> tuple[Image, Floats]:
        pictures, truths = zip(*(draw_example(rng) for _ in range(recipe.batch_size)), strict=True)
        return np.stack(pictures), np.stack([space.targets(truth) for truth in truths])

    seed_torch(seed)
    device = best_device()
    encoder = FrameEncoder(recipe.backbone, space, graph_targets, pretrained=recipe.pretrained)
    encoder.to(device, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    for name in recipe.frozen:
        encoder.backbone.get_submodule(name).requires_grad_(False).eval()
    optimizer = torch.optim.AdamW(
        encoder.parameters(), weight_decay=recipe.weight_decay, fused=True
    )
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimizer, recipe.learning_rate, recipe.steps, pct_start=0.1, cycle_momentum=False
    )
    batches = in_parallel(draw_batch, recipe.steps, seed)
    for pictures, targets in track(batches, "Training the encoder", total=recipe.steps):
        with torch.autocast(device.type, torch.bfloat16, enabled=device.type == "cuda"):
            logits = encoder.logits(pictures.to(device))
        optimizer.zero_grad()
        loss = encoder.softmax.loss(logits, targets.to(device), recipe.label_smoothing)
        loss.backward()
        torch.nn.utils.clip_grad_norm_(encoder.parameters(), 5.0)
        optimizer.step()
        schedule.step()
    return encoder.eval()


@torch.no_grad()
def encode(encoder: FrameEncoder, pictures: Image) -> Encoded:
    batches = torch.as_tensor(pictures).split(64)
    outputs = [encoder(batch.to(encoder.mean.device)) for batch in batches]
    return Encoded(*(torch.cat(column).cpu().numpy() for column in zip(*outputs, strict=True)))
