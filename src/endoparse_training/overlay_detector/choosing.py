"""Random choices that NumPy's own would turn into arrays."""

from collections.abc import Sequence
from typing import TypeVar

from numpy.random import Generator

T = TypeVar("T")


def choose(options: Sequence[T], rng: Generator) -> T:
    return options[int(rng.integers(len(options)))]
