"""A folder that keeps each finished stage of training, so that a run can be taken up again."""

import hashlib
from collections.abc import Callable
from pathlib import Path

import torch
from torch import Tensor, nn

Tensors = dict[str, Tensor]
# The state of a training that has not finished.
CHECKPOINT = "checkpoint.pt"


class Workspace:
    def __init__(self, folder: Path) -> None:
        # It holds frames of patients' videos.
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.folder = folder

    def within(self, name: str, *inputs: object) -> "Workspace":
        """A folder for work on just these inputs, so that nothing stale is ever picked up."""
        return Workspace(self.folder / f"{name}-{checksum(*inputs)[:16]}")

    def file(self, name: str, write: Callable[[Path], object]) -> Path:
        """The file, written now unless it was finished before."""
        if not (self.folder / name).exists():
            self.replace(name, write)
        return self.folder / name

    def replace(self, name: str, write: Callable[[Path], object]) -> None:
        unfinished = self.folder / f"unfinished-{name}"
        write(unfinished)
        unfinished.replace(self.folder / name)

    def stage(self, name: str, compute: Callable[[], Tensors]) -> Tensors:
        """The stage's result: from disk if it finished before, or else computed and kept."""
        path = self.file(f"{name}.pt", lambda path: torch.save(compute(), path))
        tensors: Tensors = torch.load(path, map_location="cpu", weights_only=True)
        return tensors

    def train(self, network: nn.Module, train: Callable[[], object]) -> None:
        """Give the network its trained weights, by calling `train` unless that finished before."""

        def weights() -> Tensors:
            train()
            # At the half precision that a bundle stores matrices in, so that what is calibrated
            # is what ships.
            state = network.state_dict().items()
            return {name: value.half() if value.ndim > 1 else value for name, value in state}

        network.load_state_dict(self.stage("weights", weights))
        network.eval()
        # Until the weights were saved, it was all there was of the training.
        (self.folder / CHECKPOINT).unlink(missing_ok=True)


def checksum(*inputs: object) -> str:
    return hashlib.sha256(repr(inputs).encode()).hexdigest()


def checksum_of_weights(network: nn.Module) -> str:
    digest = hashlib.sha256()
    for value in network.state_dict().values():
        digest.update(value.cpu().numpy().tobytes())
    return digest.hexdigest()
