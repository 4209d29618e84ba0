"""Making examples in worker processes, with results that do not depend on how many there are."""

import os
from collections.abc import Callable, Iterator
from typing import Any, Generic, TypeVar

import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch.utils.data import DataLoader, Dataset

T = TypeVar("T")


class _Seeded(Dataset[T], Generic[T]):
    def __init__(self, make: Callable[[int, Generator], T], count: int, seed: int) -> None:
        self._make, self._count, self._seed = make, count, seed

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, index: int) -> T:
        return self._make(index, np.random.default_rng([self._seed, index]))


def in_parallel(make: Callable[[int, Generator], Any], count: int, seed: int) -> Iterator[Any]:
    """`make(index, rng)` for each index in order, its arrays turned into tensors."""
    # A forked worker would inherit OpenCV's thread pool without its threads.
    cv2.setNumThreads(0)
    workers = max(1, (os.cpu_count() or 1) - 1)
    return iter(DataLoader(_Seeded(make, count, seed), batch_size=None, num_workers=workers))


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def seed_torch(seed: int) -> None:
    torch.manual_seed(seed)
    torch.backends.cudnn.deterministic = True
