"""Selects the procedures that a quality query covers, and computes their indicators."""

from collections import defaultdict
from datetime import date, datetime
from itertools import starmap

import sqlalchemy as sa

from endoparse.cohort.facts import Facts
from endoparse.cohort.guidelines import Guideline
from endoparse.cohort.indicators import CohortExam
from endoparse.cohort.table import compute_rows
from endoparse.context import Extent
from endoparse_api.resources.quality import Quality, QualityQuery
from endoparse_report.procedures.duplicates import DUPLICATE_OF, IS_EXAM, IS_EXCLUDED
from endoparse_report.procedures.store import performed_within
from endoparse_report.tables import ProcedureRow
from endoparse_runtime.persistence.database import Database


def compute_quality(database: Database, wanted: QualityQuery) -> Quality:
    """An exam that failed, or is still being analysed, counts as eligible but not measured."""
    exact = wanted.model_dump(include={"procedure", "unit", "endoscopist"}, exclude_none=True)
    is_wanted = [getattr(ProcedureRow, name) == value for name, value in exact.items()]
    is_in_range = performed_within(wanted.performed_from, wanted.performed_before)
    query = sa.select(
        getattr(ProcedureRow, wanted.group_by) if wanted.group_by else sa.null(),
        ProcedureRow.facts,
        ProcedureRow.fields["intended_extent"].as_string(),
        ProcedureRow.fields["patient", "birth_date"].as_string(),
        ProcedureRow.fields["performed_at"].as_string(),
        DUPLICATE_OF,
    ).where(IS_EXAM, is_in_range, *is_wanted)
    count = sa.select(sa.func.count()).select_from(ProcedureRow).where(*is_wanted)
    groups: dict[str | None, list[list[str | None]]] = defaultdict(list)
    groups |= {} if wanted.group_by else {None: []}
    duplicates = undated = 0
    with database.reading() as connection:
        for group, *stored, duplicate_of in connection.execute(query):
            if duplicate_of:
                duplicates += 1
            else:
                groups[group].append(stored)
        excluded = connection.scalar(count.where(IS_EXCLUDED, is_in_range)) or 0
        if wanted.performed_from or wanted.performed_before:
            is_undated = ProcedureRow.performed_epoch_seconds.is_(None)
            undated = connection.scalar(count.where(IS_EXAM, is_undated)) or 0
    guideline = wanted.guideline or Guideline.ESGE
    # Parse lazily, one group at a time. Parsing a large cohort at once slows the garbage collector.
    exams = {group: starmap(_exam, stored) for group, stored in groups.items()}
    rows = compute_rows(wanted.procedure, exams, guideline)
    return Quality(
        guideline=guideline, rows=rows, undated=undated, duplicates=duplicates, excluded=excluded
    )


def _exam(
    facts: str | None, extent: str | None, born: str | None, performed: str | None
) -> CohortExam:
    return CohortExam(
        Facts.model_validate_json(facts or "{}"),
        Extent(extent) if extent else None,
        date.fromisoformat(born) if born else None,
        datetime.fromisoformat(performed).date() if performed else None,
    )
