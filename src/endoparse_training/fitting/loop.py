"""The one training loop: seeded step by step, so that a stopped run resumes exactly."""

import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from numpy.random import Generator
from numpy.typing import NDArray
from torch import Tensor, nn

from endoparse_training.errors import UnusableError
from endoparse_training.fitting.loading import best_device, seed_torch, seeded
from endoparse_training.methods import Schedule
from endoparse_training.progress import tracked
from endoparse_training.workspace import CHECKPOINT, Workspace

CHECKPOINT_EVERY_SECONDS = 60.0
_OPTIMIZERS: dict[str, Callable[..., torch.optim.Optimizer]] = {
    "adamw": partial(torch.optim.AdamW, fused=True),
    "adam": partial(torch.optim.Adam, fused=True),
    "sgd": partial(torch.optim.SGD, momentum=0.9),
}


@dataclass(frozen=True)
class Lesson:
    title: str
    schedule: Schedule
    steps: int
    draw_batch: Callable[[Generator], Iterable[NDArray[Any]]]
    # Of a batch's arrays, as tensors on the device.
    loss: Callable[..., Tensor]
    max_gradient_norm: float
    # Pictures are drawn in worker processes, and their loss may use `mixed_precision`.
    has_pictures: bool


def mixed_precision() -> torch.autocast:
    """On a GPU: bfloat16 where it has that, as from Ampere on, and otherwise float16."""
    return torch.autocast(best_device().type, _half_type(), enabled=best_device().type == "cuda")


def _half_type() -> torch.dtype:
    is_old_gpu = torch.cuda.is_available() and torch.cuda.get_device_capability() < (8, 0)
    return torch.float16 if is_old_gpu else torch.bfloat16


def optimise(
    parts: Sequence[tuple[nn.Module, float]], lesson: Lesson, workspace: Workspace, seed: int
) -> None:
    """Train these networks, each at its share of the learning rate, in the modes they are in."""
    device, schedule = best_device(), lesson.schedule
    networks = nn.ModuleList(network for network, _ in parts).to(device)
    optimizer = _OPTIMIZERS[schedule.optimizer](
        [{"params": list(network.parameters())} for network, _ in parts],
        weight_decay=schedule.weight_decay,
    )
    scales = lesson.has_pictures and _half_type() is torch.float16
    scaler = torch.GradScaler(device.type, enabled=scales)
    stateful: dict[str, Any] = {"networks": networks, "optimizer": optimizer, "scaler": scaler}

    first_step, checkpoint = 0, workspace.folder / CHECKPOINT
    if checkpoint.exists():
        saved = torch.load(checkpoint, map_location="cpu", weights_only=True)
        first_step = saved.pop("next_step")
        for name, state in saved.items():
            stateful[name].load_state_dict(state)

    steps, saved_at = range(first_step, lesson.steps), time.monotonic()
    batches = seeded(
        lambda _, rng: list(lesson.draw_batch(rng)), steps, seed, parallel=lesson.has_pictures
    )
    for step, batch in enumerate(
        tracked(batches, lesson.title, lesson.steps, first_step), first_step
    ):
        seed_torch(seed * lesson.steps + step)
        rate = schedule.learning_rate * schedule.rate_factor(step, lesson.steps)
        for group, (_, share) in zip(optimizer.param_groups, parts, strict=True):
            group["lr"] = rate * share
        optimizer.zero_grad()
        loss = lesson.loss(*(each.to(device) for each in batch))
        if not loss.isfinite():
            raise UnusableError(f"training diverged at step {step}; set a lower learning_rate")
        scaler.scale(loss).backward()
        scaler.unscale_(optimizer)
        nn.utils.clip_grad_norm_(networks.parameters(), lesson.max_gradient_norm)
        scaler.step(optimizer)
        scaler.update()
        if time.monotonic() - saved_at >= CHECKPOINT_EVERY_SECONDS:
            states = {name: each.state_dict() for name, each in stateful.items()}
            workspace.replace(CHECKPOINT, partial(torch.save, states | {"next_step": step + 1}))
            saved_at = time.monotonic()
