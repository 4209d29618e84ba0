"""Selects the exams that a quality query covers."""

from collections.abc import Iterator
from datetime import date
from typing import NamedTuple

import sqlalchemy as sa

from endoparse.cohort.exams import Cohort, CohortExam
from endoparse.cohort.facts import Facts
from endoparse.cohort.guidelines import DEFAULT_GUIDELINE
from endoparse.cohort.summary import GroupBy, QualityFilters
from endoparse.cohort.table import Group, Review, group_exams
from endoparse.context import Extent, IndicationCategory
from endoparse.report import Status
from endoparse_api.resources.quality import CohortQuery
from endoparse_report.endoscopists.roster import (
    fetch_endoscopists,
    find_endoscopist,
    names_endoscopist,
)
from endoparse_report.procedures.duplicates import DUPLICATE_OF, IS_EXAM, IS_EXCLUDED
from endoparse_report.procedures.store import performed_within
from endoparse_report.tables import ProcedureRow
from endoparse_runtime.persistence.database import Database

_INDICATION = ProcedureRow.fields["indication_category"].as_string()
_IS_SIGNED = sa.func.coalesce(ProcedureRow.report_status, Status.PRELIMINARY) != Status.PRELIMINARY


class StoredExam(NamedTuple):
    id: str
    order_id: str | None
    spelling_id: str | None
    unit: str | None
    facts: str | None
    intended_extent: str | None
    birth_date: str | None
    performed_at: str | None
    age_years: int | None
    indication_category: str | None


_EXAMS = sa.select(
    ProcedureRow.id,
    ProcedureRow.order_id,
    ProcedureRow.endoscopist_spelling_id,
    ProcedureRow.unit,
    ProcedureRow.facts,
    ProcedureRow.fields["intended_extent"].as_string(),
    ProcedureRow.fields["patient", "birth_date"].as_string(),
    ProcedureRow.fields["performed_at"].as_string(),
    ProcedureRow.fields["age_years"].as_integer(),
    _INDICATION,
    DUPLICATE_OF,
).order_by(ProcedureRow.sequence)


class Selection:
    """The exams, oldest first. One that failed, or is still being analysed, has empty facts."""

    def __init__(self, database: Database, wanted: CohortQuery) -> None:
        is_in_range = performed_within(wanted.performed_from, wanted.performed_before)
        with database.reading() as connection:
            self.people = fetch_endoscopists(connection)
            is_wanted = sa.and_(*_conditions(connection, wanted))
            rows = connection.execute(_EXAMS.where(IS_EXAM, is_in_range, is_wanted)).all()
            count = sa.select(sa.func.count()).select_from(ProcedureRow).where(is_wanted)
            excluded, undated = connection.scalar(count.where(IS_EXCLUDED, is_in_range)), None
            if wanted.performed_from or wanted.performed_before:
                is_undated = ProcedureRow.performed_epoch_seconds.is_(None)
                undated = connection.scalar(count.where(IS_EXAM, is_undated))
        self.stored = [StoredExam._make(row[:-1]) for row in rows if not row[-1]]
        self.left_out = {
            "undated": undated or 0,
            "duplicates": len(rows) - len(self.stored),
            "excluded": excluded or 0,
        }
        person = find_endoscopist(self.people, wanted.endoscopist) if wanted.endoscopist else None
        resolved = {
            "guideline": wanted.guideline or DEFAULT_GUIDELINE,
            "endoscopist": person.name if person else wanted.endoscopist,
        }
        self.filters = QualityFilters.model_validate(dict(wanted) | resolved)
        # Each exam is parsed and dropped in turn. Keeping them would slow the garbage collector.
        self.cohort = Cohort(wanted.procedure, map(self.parse, self.stored))

    def parse(self, stored: StoredExam) -> CohortExam:
        extent, category = stored.intended_extent, stored.indication_category
        return CohortExam(
            self.filters.procedure,
            Facts.model_validate_json(stored.facts or "{}"),
            Extent(extent) if extent else None,
            date.fromisoformat(stored.birth_date) if stored.birth_date else None,
            date.fromisoformat(stored.performed_at[:10]) if stored.performed_at else None,
            stored.age_years,
            IndicationCategory(category) if category else None,
            stored.spelling_id and self.people[stored.spelling_id].name,
            stored.unit,
        )

    def groups(self, group_by: GroupBy) -> list[Group]:
        if group_by == "unit":
            return group_exams((each.unit for each in self.stored), {})
        ids = (each.spelling_id and self.people[each.spelling_id].id for each in self.stored)
        return group_exams(ids, {each.id: each.name for each in self.people.values()})


def _conditions(connection: sa.Connection, wanted: CohortQuery) -> Iterator[sa.ColumnElement[bool]]:
    yield ProcedureRow.procedure == wanted.procedure
    if wanted.unit:
        yield ProcedureRow.unit == wanted.unit
    if wanted.endoscopist:
        yield names_endoscopist(connection, wanted.endoscopist)
    if wanted.without:
        yield getattr(ProcedureRow, wanted.without).is_(None)
    if wanted.indication_category:
        yield sa.func.coalesce(_INDICATION, "unknown") == wanted.indication_category
    if wanted.review in (Review.SIGNED, Review.UNREVIEWED):
        yield _IS_SIGNED if wanted.review is Review.SIGNED else ~_IS_SIGNED
