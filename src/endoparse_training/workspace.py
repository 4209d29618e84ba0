"""A folder that keeps each finished stage of training, so that a run can be taken up again."""

from collections.abc import Callable
from pathlib import Path

import torch
from torch import Tensor, nn

Tensors = dict[str, Tensor]


class Workspace:
    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._folder = folder

    def stage(self, name: str, compute: Callable[[], Tensors]) -> Tensors:
        """The stage's result: from disk if it finished before, or else computed and kept."""
        path = self._folder / f"{name}.pt"
        if not path.exists():
            unfinished = path.with_suffix(".partial")
            torch.save(compute(), unfinished)
            unfinished.replace(path)
        tensors: Tensors = torch.load(path, map_location="cpu", weights_only=True)
        return tensors


def weights_of(network: nn.Module) -> Tensors:
    """The network's state, its matrices at the half precision that a bundle stores them in."""
    state = network.state_dict()
    return {name: value.half() if value.ndim > 1 else value for name, value in state.items()}
