"""A cohort's indicators for each group of exams: all of them, the signed and the unreviewed."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from endoparse.cohort.exams import Cohort, Positions
from endoparse.cohort.guidelines import Guideline
from endoparse.cohort.indicators import compute_exam_values
from endoparse.cohort.statistics import Indicator
from endoparse.record import Record


class Review(StrEnum):
    ALL = "all"
    SIGNED = "signed"
    UNREVIEWED = "unreviewed"


class Group(NamedTuple):
    # An endoscopist's id, or a unit's name. Both fields are None for the exams that name none.
    id: str | None
    name: str | None
    positions: Positions


class Row(Record):
    # None for the exams that name no unit, or no endoscopist.
    group: str | None
    review: Review
    exams: int
    indicators: tuple[Indicator, ...]


def group_exams(ids: Iterable[str | None], names: Mapping[str, str]) -> list[Group]:
    """Group exams by their group's id, in order of name. An id is its own name by default."""
    found = defaultdict(list)
    for position, each in enumerate(ids):
        found[each].append(position)
    groups = [Group(key, key and names.get(key, key), np.array(at)) for key, at in found.items()]
    return sorted(groups, key=lambda group: (group.name is None, (group.name or "").casefold()))


def compute_rows(cohort: Cohort, groups: Iterable[Group], guideline: Guideline) -> tuple[Row, ...]:
    exam_values, rows = compute_exam_values(cohort, guideline), []
    for group in groups:
        is_signed = cohort["is_signed"][group.positions] == 1
        for review, positions in (
            (Review.ALL, group.positions),
            (Review.SIGNED, group.positions[is_signed]),
            (Review.UNREVIEWED, group.positions[~is_signed]),
        ):
            indicators = tuple(each.indicator(positions) for each in exam_values)
            rows.append(
                Row(group=group.name, review=review, exams=len(positions), indicators=indicators)
            )
    return tuple(rows)
