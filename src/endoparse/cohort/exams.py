"""The exams of a cohort: one at a time, and as columns for calculation."""

from collections.abc import Iterable
from datetime import date
from typing import NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from endoparse.cohort.facts import Facts
from endoparse.context import Context, Extent, IndicationCategory
from endoparse.quality.definitions import site_time_name
from endoparse.timeline.labels import SITES, Procedure

# A number for each exam. Yes is 1, no is 0, and NaN means unknown.
Column: TypeAlias = NDArray[np.float64]
# The positions of some of a cohort's exams.
Positions: TypeAlias = NDArray[np.intp]

INDICATIONS = list(IndicationCategory)
_MAX_AGE_YEARS = 130
# The names in `Facts.values` that indicators read.
_VALUE_NAMES = {
    Procedure.COLONOSCOPY: (
        *("cecum_reached", "ileum_reached", "rectal_retroflexion_seen"),
        *("withdrawal_seconds", "net_withdrawal_seconds"),
        *("preparation_adequate", "cecum_photographed"),
        *("polyps", "adenoma_found", "serrated_lesion_found"),
    ),
    Procedure.EGD: (
        *("procedure_seconds", "site_coverage", "informative_fraction"),
        *SITES,
        *map(site_time_name, SITES),
    ),
}


class CohortExam(NamedTuple):
    procedure: Procedure
    # Empty for an exam that has no report.
    facts: Facts
    intended_extent: Extent | None = None
    birth_date: date | None = None
    performed_on: date | None = None
    stated_age_years: int | None = None
    indication_category: IndicationCategory | None = None
    endoscopist: str | None = None
    unit: str | None = None
    # What a page calls the exam, and the address of its report.
    title: str = ""
    link: str | None = None

    @classmethod
    def from_context(
        cls,
        procedure: Procedure,
        context: Context,
        facts: Facts,
        title: str = "",
        link: str | None = None,
    ) -> Self:
        return cls(
            procedure,
            facts,
            context.intended_extent,
            context.birth_date,
            context.performed_at.date() if context.performed_at else None,
            context.age_years,
            context.indication_category,
            context.endoscopist,
            context.unit,
            title,
            link,
        )

    @property
    def age_years(self) -> int | None:
        if self.birth_date and self.performed_on:
            return _age_years(self.birth_date, self.performed_on)
        return self.stated_age_years


class Cohort:
    """Exams of one procedure type, as columns by name.

    It reads the exams once and keeps none, so a server can parse 100,000 of them one by one.
    """

    def __init__(self, procedure: Procedure, exams: Iterable[CohortExam]) -> None:
        self.procedure = procedure
        value_names, today = _VALUE_NAMES[procedure], date.today()
        names = (*_Details._fields, *value_names)
        rows = ((*_details(e, today), *map(e.facts.values.get, value_names)) for e in exams)
        table = np.fromiter(rows, np.dtype((np.float64, len(names))))
        self._columns: dict[str, Column] = dict(
            zip(names, np.ascontiguousarray(table.T), strict=True)
        )
        self.positions: Positions = np.arange(len(table))

    def __getitem__(self, name: str) -> Column:
        return self._columns[name]


class _Details(NamedTuple):
    is_signed: bool
    had_intervention: bool | None
    is_sigmoidoscopy: bool
    age_years: int | None
    # Without the exam's date, only this is known: the patient was no older than today.
    max_age_years: int | None
    # A position in `INDICATIONS`.
    indication: int | None
    # Months since January of the year 0, and days since 1 January of the year 1.
    month: int | None
    day: int | None


def _details(exam: CohortExam, today: date) -> _Details:
    age_years, day, category = exam.age_years, exam.performed_on, exam.indication_category
    return _Details(
        exam.facts.is_signed,
        exam.facts.had_intervention,
        exam.intended_extent == Extent.SIGMOID,
        age_years,
        _age_years(exam.birth_date, today) if exam.birth_date and not day else None,
        INDICATIONS.index(category) if category else None,
        12 * day.year + day.month - 1 if day else None,
        day.toordinal() if day else None,
    )


def _age_years(born: date, day: date) -> int | None:
    years = day.year - born.year - ((day.month, day.day) < (born.month, born.day))
    # An impossible stored date means that the age is unknown.
    return years if 0 <= years <= _MAX_AGE_YEARS else None
