"""Computes the indicators of the selected exams, as rows or as a summary."""

import sqlalchemy as sa

from endoparse.cohort.summary import GroupBy, QualitySummary, summarize
from endoparse.cohort.table import Group, Review, compute_rows
from endoparse_api.resources.quality import Quality
from endoparse_report.quality.selection import Selection
from endoparse_report.tables import ProcedureRow
from endoparse_runtime.persistence.database import Database


def compute_quality(selection: Selection, group_by: GroupBy | None) -> Quality:
    cohort, filters = selection.cohort, selection.filters
    groups = selection.groups(group_by) if group_by else [Group(None, None, cohort.positions)]
    rows = compute_rows(cohort, groups, filters.guideline)
    if filters.review in (Review.SIGNED, Review.UNREVIEWED):
        rows = tuple(row for row in rows if row.review is filters.review)
    return Quality(guideline=filters.guideline, rows=rows, **selection.left_out)


def compute_summary(selection: Selection, group_by: GroupBy | None) -> QualitySummary:
    groups = selection.groups(group_by) if group_by else []
    summary = summarize(selection.cohort, selection.filters, group_by, groups)
    return summary.model_copy(update=selection.left_out)


def list_units(database: Database) -> tuple[str, ...]:
    with database.reading() as connection:
        units = connection.scalars(sa.select(ProcedureRow.unit).distinct())
        return tuple(sorted(filter(None, units), key=str.casefold))
