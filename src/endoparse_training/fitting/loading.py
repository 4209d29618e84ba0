"""Generates examples in worker processes. The results do not depend on the number of workers."""

import sys
from collections.abc import Callable, Iterator
from typing import Any, Generic, TypeVar

import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch.utils.data import DataLoader, Dataset

from endoparse.cores import usable_cores

T = TypeVar("T")

_MAX_WORKERS = 16


class _SeededDataset(Dataset[T], Generic[T]):
    def __init__(self, make: Callable[[int, Generator], T], seed: int) -> None:
        self._make, self._seed = make, seed

    def __getitem__(self, index: int) -> T:
        return self._make(index, np.random.default_rng([self._seed, index]))


def generate_seeded(
    make: Callable[[int, Generator], Any], indices: range, seed: int, *, parallel: bool = True
) -> Iterator[Any]:
    """Yields `make(index, rng)` for each index in order, with arrays converted to tensors."""
    # A forked worker would inherit OpenCV's thread pool without its threads.
    cv2.setNumThreads(0)
    # `make` may be a closure, which cannot be pickled, so workers need fork.
    forks = parallel and sys.platform == "linux"
    workers = min(usable_cores() - 1, _MAX_WORKERS) if forks else 0
    return iter(
        DataLoader(
            _SeededDataset(make, seed),
            batch_size=None,
            sampler=indices,
            num_workers=workers,
            multiprocessing_context="fork" if workers else None,
        )
    )


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def seed_torch(seed: int) -> None:
    torch.manual_seed(seed)
    torch.backends.cudnn.deterministic = True
