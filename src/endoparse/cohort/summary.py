"""A cohort's summary: a line for everyone and for each group, with trends by month."""

from collections.abc import Sequence
from datetime import date, datetime
from typing import Literal, TypeAlias

import numpy as np

from endoparse.cohort.exams import Cohort, Column, Positions
from endoparse.cohort.guidelines import Guideline
from endoparse.cohort.indicators import ExamValues, Section, compute_exam_values
from endoparse.cohort.statistics import Indicator
from endoparse.cohort.table import Group, Review
from endoparse.context import IndicationCategory
from endoparse.record import Record
from endoparse.timeline.labels import Procedure

GroupBy: TypeAlias = Literal["unit", "endoscopist"]
IndicationFilter: TypeAlias = IndicationCategory | Literal["unknown"]

_MAX_MONTHS = 36


class QualityFilters(Record):
    """Which exams a set of figures covers, and the guideline that judges them."""

    procedure: Procedure
    guideline: Guideline
    unit: str | None = None
    # The name, even if the request gave an id.
    endoscopist: str | None = None
    indication_category: IndicationFilter | None = None
    review: Review | None = None
    performed_from: datetime | None = None
    performed_before: datetime | None = None
    # Only the exams that name no unit, or no endoscopist.
    without: GroupBy | None = None


class MonthValue(Record):
    # Such as "2026-03".
    month: str
    value: float
    measured: int


class Trend(Record):
    indicator: str
    # Only the months with a measured exam.
    months: tuple[MonthValue, ...]


class QualityLine(Record):
    # An endoscopist's id, or a unit's name. None for everyone, and for the exams that name none.
    id: str | None
    name: str | None
    exams: int
    signed: int
    indicators: tuple[Indicator, ...]
    trends: tuple[Trend, ...]


class QualitySummary(Record):
    filters: QualityFilters
    group_by: GroupBy | None
    everyone: QualityLine
    lines: tuple[QualityLine, ...]
    # None if no exam has a date.
    first_day: date | None
    last_day: date | None
    # The last 36 months in which there was an exam.
    months: tuple[str, ...]
    # The numbers of exams that were left out.
    undated: int = 0
    duplicates: int = 0
    excluded: int = 0
    # Every unit that a procedure names, whatever the filters.
    units: tuple[str, ...] = ()


def summarize(
    cohort: Cohort, filters: QualityFilters, group_by: GroupBy | None, groups: Sequence[Group]
) -> QualitySummary:
    exam_values, exam_months = compute_exam_values(cohort, filters.guideline), cohort["month"]
    months = np.unique(exam_months[~np.isnan(exam_months)])[-_MAX_MONTHS:]
    days = cohort["day"][~np.isnan(exam_months)]

    def line(group: Group) -> QualityLine:
        dated = group.positions[np.isin(exam_months[group.positions], months)]
        return QualityLine(
            id=group.id,
            name=group.name,
            exams=len(group.positions),
            signed=int(cohort["is_signed"][group.positions].sum()),
            indicators=tuple(each.indicator(group.positions) for each in exam_values),
            trends=tuple(
                _trend(each, dated, exam_months)
                for each in exam_values
                if each.definition.section is Section.MAIN
            ),
        )

    return QualitySummary(
        filters=filters,
        group_by=group_by,
        everyone=line(Group(None, None, cohort.positions)),
        lines=tuple(map(line, groups)),
        first_day=date.fromordinal(int(days.min())) if len(days) else None,
        last_day=date.fromordinal(int(days.max())) if len(days) else None,
        months=tuple(map(_month_text, months)),
    )


def _trend(exam_values: ExamValues, positions: Positions, exam_months: Column) -> Trend:
    measured = positions[exam_values.is_measured[positions]]
    months, index, counts = np.unique(
        exam_months[measured], return_inverse=True, return_counts=True
    )
    totals = np.bincount(index, exam_values.values[measured])
    return Trend(
        indicator=exam_values.definition.name,
        months=tuple(
            MonthValue(month=_month_text(month), value=total / count, measured=count)
            for month, total, count in zip(months, totals.tolist(), counts.tolist(), strict=True)
        ),
    )


def _month_text(month: float) -> str:
    year, months_into_year = divmod(int(month), 12)
    return f"{year:04}-{months_into_year + 1:02}"
