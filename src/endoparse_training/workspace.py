"""A folder that caches each finished stage of training, so that training can resume."""

import hashlib
from collections.abc import Callable
from pathlib import Path

import torch
from torch import Tensor, nn

Tensors = dict[str, Tensor]
# The file that holds the state of a network whose training has not finished.
CHECKPOINT = "checkpoint.pt"


class Workspace:
    def __init__(self, folder: Path) -> None:
        # Only the owner may read the folder, because it holds frames of patients' videos.
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.folder = folder

    def subfolder(self, name: str, *inputs: object) -> "Workspace":
        """A subfolder named by a checksum of `inputs`, so that new inputs never reuse old work."""
        return Workspace(self.folder / f"{name}-{checksum(*inputs)[:16]}")

    def cached_file(self, name: str, write: Callable[[Path], object]) -> Path:
        """The file's path. `write` is called only if the file does not exist yet."""
        if not (self.folder / name).exists():
            self.write_atomically(name, write)
        return self.folder / name

    def write_atomically(self, name: str, write: Callable[[Path], object]) -> None:
        unfinished = self.folder / f"unfinished-{name}"
        write(unfinished)
        unfinished.replace(self.folder / name)

    def cached_tensors(self, name: str, compute: Callable[[], Tensors]) -> Tensors:
        """Load the tensors from disk, after computing and saving them if necessary."""
        path = self.cached_file(f"{name}.pt", lambda path: torch.save(compute(), path))
        tensors: Tensors = torch.load(path, map_location="cpu", weights_only=True)
        return tensors

    def load_or_train(self, network: nn.Module, train: Callable[[], object]) -> None:
        """Load the network's trained weights, after calling `train` if they are not cached."""

        def weights() -> Tensors:
            train()
            # Round matrices to half precision, as a bundle stores them, so that thresholds are
            # chosen on the same weights that are exported.
            state = network.state_dict().items()
            return {name: value.half() if value.ndim > 1 else value for name, value in state}

        network.load_state_dict(self.cached_tensors("weights", weights))
        network.eval()
        # Delete the checkpoint only now: until the weights were saved, it was the only copy.
        (self.folder / CHECKPOINT).unlink(missing_ok=True)


def checksum(*inputs: object) -> str:
    return hashlib.sha256(repr(inputs).encode()).hexdigest()


def weights_checksum(network: nn.Module) -> str:
    digest = hashlib.sha256()
    for value in network.state_dict().values():
        digest.update(value.cpu().numpy().tobytes())
    return digest.hexdigest()
