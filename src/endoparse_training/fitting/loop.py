"""The training loop. Each step has its own seed, so interrupted training resumes exactly."""

import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from numpy.random import Generator
from numpy.typing import NDArray
from torch import Tensor, nn

from endoparse_training.errors import TrainingError
from endoparse_training.fitting.loading import best_device, generate_seeded, seed_torch
from endoparse_training.progress import with_progress
from endoparse_training.recipes import Schedule
from endoparse_training.workspace import CHECKPOINT, Workspace

CHECKPOINT_EVERY_SECONDS = 60.0
_OPTIMIZERS: dict[str, Callable[..., torch.optim.Optimizer]] = {
    "adamw": partial(torch.optim.AdamW, fused=True),
    "adam": partial(torch.optim.Adam, fused=True),
    "sgd": partial(torch.optim.SGD, momentum=0.9),
}


@dataclass(frozen=True)
class TrainingTask:
    """What `optimise` needs to train a network: its batches, its loss and its schedule."""

    title: str
    schedule: Schedule
    steps: int
    draw_batch: Callable[[Generator], Iterable[NDArray[Any]]]
    # Takes the arrays from `draw_batch`, as tensors on the device.
    loss: Callable[..., Tensor]
    max_gradient_norm: float
    # If true, worker processes draw the batches, and `loss` may use `mixed_precision`.
    has_pictures: bool


def mixed_precision() -> torch.autocast:
    """Uses bfloat16 on Ampere and newer GPUs, float16 on older ones, and does nothing on a CPU."""
    return torch.autocast(best_device().type, _half_type(), enabled=best_device().type == "cuda")


def _half_type() -> torch.dtype:
    is_old_gpu = torch.cuda.is_available() and torch.cuda.get_device_capability() < (8, 0)
    return torch.float16 if is_old_gpu else torch.bfloat16


def optimise(
    parts: Sequence[tuple[nn.Module, float]], task: TrainingTask, workspace: Workspace, seed: int
) -> None:
    """Train each network at its share of the learning rate. The caller sets train or eval mode."""
    device, schedule = best_device(), task.schedule
    networks = nn.ModuleList(network for network, _ in parts).to(device)
    optimizer = _OPTIMIZERS[schedule.optimizer](
        [{"params": list(network.parameters())} for network, _ in parts],
        weight_decay=schedule.weight_decay,
    )
    scales = task.has_pictures and _half_type() is torch.float16
    scaler = torch.GradScaler(device.type, enabled=scales)
    stateful: dict[str, Any] = {"networks": networks, "optimizer": optimizer, "scaler": scaler}

    first_step, checkpoint = 0, workspace.folder / CHECKPOINT
    if checkpoint.exists():
        saved = torch.load(checkpoint, map_location="cpu", weights_only=True)
        first_step = saved.pop("next_step")
        for name, state in saved.items():
            stateful[name].load_state_dict(state)

    steps, saved_at = range(first_step, task.steps), time.monotonic()
    batches = generate_seeded(
        lambda _, rng: list(task.draw_batch(rng)), steps, seed, parallel=task.has_pictures
    )
    for step, batch in enumerate(
        with_progress(batches, task.title, task.steps, first_step), first_step
    ):
        seed_torch(seed * task.steps + step)
        rate = schedule.learning_rate * schedule.rate_factor(step, task.steps)
        for group, (_, share) in zip(optimizer.param_groups, parts, strict=True):
            group["lr"] = rate * share
        optimizer.zero_grad()
        loss = task.loss(*(each.to(device) for each in batch))
        if not loss.isfinite():
            raise TrainingError(f"training diverged at step {step}; set a lower learning_rate")
        scaler.scale(loss).backward()
        scaler.unscale_(optimizer)
        nn.utils.clip_grad_norm_(networks.parameters(), task.max_gradient_norm)
        scaler.step(optimizer)
        scaler.update()
        if time.monotonic() - saved_at >= CHECKPOINT_EVERY_SECONDS:
            states = {name: each.state_dict() for name, each in stateful.items()}
            workspace.write_atomically(
                CHECKPOINT, partial(torch.save, states | {"next_step": step + 1})
            )
            saved_at = time.monotonic()
