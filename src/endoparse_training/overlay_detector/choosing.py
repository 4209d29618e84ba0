"""A random choice that, unlike `Generator.choice`, does not convert the options to an array."""

from collections.abc import Sequence
from typing import TypeVar

from numpy.random import Generator

T = TypeVar("T")


def choose(options: Sequence[T], rng: Generator) -> T:
    return options[int(rng.integers(len(options)))]
