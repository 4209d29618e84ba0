"""The exams behind a figure: a page of them, or all of them as CSV."""

from collections.abc import Sequence

import numpy as np
import sqlalchemy as sa

from endoparse.cohort.csv_files import exam_columns, exam_row, filter_cells, write_csv
from endoparse.cohort.facts import Facts
from endoparse.cohort.indicators import INDICATORS, ExamValues
from endoparse.cohort.outcomes import Outcomes
from endoparse_api.resources.quality import ExamPageQuery, ExamsQuery, QualityExam, QualityExamPage
from endoparse_report.access import audit
from endoparse_report.quality.selection import Selection
from endoparse_report.tables import ProcedureRow
from endoparse_runtime.persistence.database import Database

_DEFAULT_PAGE_SIZE = 50
_AUDIT_BATCH = 1000


class _Listing:
    """The positions of the exams to list, in order, and how each stands on the indicator."""

    def __init__(self, database: Database, wanted: ExamsQuery) -> None:
        self.selection = Selection(database, wanted)
        cohort, self.indicator, self._outcomes = self.selection.cohort, None, None
        order = np.lexsort([-cohort.positions, -cohort["day"]])
        if wanted.indicator:
            definition = INDICATORS[wanted.procedure][wanted.indicator]
            exam_values = ExamValues(definition, cohort, self.selection.filters.guideline)
            self.indicator = exam_values.indicator(cohort.positions)
            self._outcomes = Outcomes(cohort, exam_values)
            order = self._outcomes.worst_first(cohort.positions)
        self.positions: list[int] = order.tolist()

    def ids(self, positions: Sequence[int]) -> list[str]:
        return [self.selection.stored[each].id for each in positions]

    def outcome(self, position: int, facts: Facts) -> dict[str, str | None]:
        outcomes = self._outcomes
        return {
            "outcome": outcomes.outcome(position) if outcomes else None,
            "why": outcomes.why(position, facts) if outcomes else None,
        }


def list_exams(database: Database, wanted: ExamPageQuery, actor: str) -> QualityExamPage:
    """The page token is an offset, since the order comes from a calculation and not a column."""
    listing, start = _Listing(database, wanted), int(wanted.page_token or 0)
    end = start + (wanted.page_size or _DEFAULT_PAGE_SIZE)
    positions = listing.positions[start:end]
    query = sa.select(ProcedureRow.id, ProcedureRow.fields)
    with database.reading() as connection:
        found = connection.execute(query.where(ProcedureRow.id.in_(listing.ids(positions))))
        patients = {procedure_id: fields.get("patient") for procedure_id, fields in found}
    audit.record_access(database, actor, audit.Action.LIST, *patients)

    def resource(position: int) -> QualityExam:
        stored = listing.selection.stored[position]
        exam = listing.selection.parse(stored)
        return QualityExam(
            procedure_id=stored.id,
            patient=patients.get(stored.id),
            order_id=stored.order_id,
            performed_on=exam.performed_on,
            endoscopist=exam.endoscopist,
            unit=exam.unit,
            age_years=exam.age_years,
            indication_category=exam.indication_category,
            is_signed=exam.facts.is_signed,
            values=exam.facts.values,
            **listing.outcome(position, exam.facts),
        )

    return QualityExamPage(
        filters=listing.selection.filters,
        indicator=listing.indicator,
        total=len(listing.positions),
        exams=tuple(map(resource, positions)),
        next_page_token=str(end) if end < len(listing.positions) else None,
    )


def exams_csv(database: Database, wanted: ExamsQuery, actor: str) -> str:
    """The file holds order ids, so each of its procedures enters the audit record."""
    listing = _Listing(database, wanted)
    selection, ids = listing.selection, listing.ids(listing.positions)
    for start in range(0, len(ids), _AUDIT_BATCH):
        audit.record_access(database, actor, audit.Action.LIST, *ids[start : start + _AUDIT_BATCH])
    stated = filter_cells(selection.filters) | {"indicator": wanted.indicator}

    def row(position: int) -> dict[str, object]:
        stored = selection.stored[position]
        exam = selection.parse(stored)
        own = {"procedure_id": stored.id, "order_id": stored.order_id}
        return {**own, **listing.outcome(position, exam.facts), **exam_row(exam), **stated}

    columns = ("procedure_id", "order_id", "outcome", "why", *exam_columns(wanted.procedure))
    return write_csv(map(row, listing.positions), (*columns, *stated))
