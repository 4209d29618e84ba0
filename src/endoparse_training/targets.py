"""Training targets: for each label 1, 0, or NaN where nobody said."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Self, TypeAlias

import numpy as np

from endoparse.arrays import Floats
from endoparse.timeline.labels import COLON_LANDMARKS

# What is known of one picture. A label that is left out is unlabelled, not negative.
Truth: TypeAlias = Mapping[str, bool]


@dataclass(frozen=True)
class LabelSpace:
    """A network's outputs in order, grouped so that the labels of a group exclude each other."""

    groups: tuple[tuple[str, ...], ...]

    @classmethod
    def of(cls, labels: Iterable[str]) -> Self:
        """Colon landmarks share a group; any other label can hold alongside the rest."""
        groups: dict[str, list[str]] = {}
        for label in labels:
            groups.setdefault("colon" if label in COLON_LANDMARKS else label, []).append(label)
        return cls(tuple(map(tuple, groups.values())))

    @cached_property
    def labels(self) -> tuple[str, ...]:
        return tuple(label for group in self.groups for label in group)

    def only(self, labels: Iterable[str]) -> Self:
        wanted = set(labels)
        return self.of(label for label in self.labels if label in wanted)

    def targets(self, truth: Truth) -> Floats:
        return np.array([truth.get(label, np.nan) for label in self.labels], np.float32)
