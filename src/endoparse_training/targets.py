"""Training targets, which for each label are 1, 0, or NaN for unknown."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self, TypeAlias

import numpy as np

from endoparse.arrays import Floats
from endoparse.timeline.labels import COLON_LANDMARKS, OUTSIDE, UPPER_TRACT

# The known labels of one picture. A missing label is unknown, not negative.
Truth: TypeAlias = Mapping[str, bool]
# For each label, an array with one value per picture: a target, or a network's probability.
Columns: TypeAlias = Mapping[str, Floats]


def to_columns(truths: Sequence[Truth]) -> dict[str, Floats]:
    labels = sorted({OUTSIDE, UPPER_TRACT}.union(*truths))
    return {
        label: np.array([truth.get(label, np.nan) for truth in truths], np.float32)
        for label in labels
    }


def column(columns: Columns, label: str) -> Floats:
    """The label's column, or all NaN if there is none."""
    return columns[label] if label in columns else np.full_like(columns[OUTSIDE], np.nan)


def join_columns(parts: Sequence[Columns]) -> dict[str, Floats]:
    labels = dict.fromkeys(label for part in parts for label in part)
    return {label: np.concatenate([column(part, label) for part in parts]) for label in labels}


@dataclass(frozen=True)
class LabelSpace:
    """A network's outputs in order, grouped so that the labels of a group exclude each other."""

    groups: tuple[tuple[str, ...], ...]

    @classmethod
    def from_labels(cls, labels: Iterable[str]) -> Self:
        """Colon landmarks share a group.

        Every other label has its own, and can overlap any label.
        """
        groups: dict[str, list[str]] = {}
        for label in labels:
            groups.setdefault("colon" if label in COLON_LANDMARKS else label, []).append(label)
        return cls(tuple(map(tuple, groups.values())))

    @cached_property
    def labels(self) -> tuple[str, ...]:
        return tuple(label for group in self.groups for label in group)

    def only(self, labels: Iterable[str]) -> Self:
        wanted = set(labels)
        return self.from_labels(label for label in self.labels if label in wanted)

    def targets(self, truth: Truth) -> Floats:
        return np.array([truth.get(label, np.nan) for label in self.labels], np.float32)

    def matrix(self, columns: Columns) -> Floats:
        return np.stack([column(columns, label) for label in self.labels], axis=1)

    def columns(self, matrix: Floats) -> dict[str, Floats]:
        return dict(zip(self.labels, matrix.T, strict=True))
