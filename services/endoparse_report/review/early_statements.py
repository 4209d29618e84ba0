"""Keeps the statements that are made before a procedure's first report."""

from typing import NamedTuple

import sqlalchemy as sa

from endoparse.timeline.clinical import LANDMARKS_BY_PROCEDURE
from endoparse.timeline.timeline import FoundProcedure, Statements
from endoparse_api.resources.revisions import PROCEDURE_STATEMENTS
from endoparse_api.resources.statements import CurrentStatements
from endoparse_report.procedures.store import parse_fields
from endoparse_report.review.revisions import fetch_revision
from endoparse_report.tables import EarlyStatementsRow, ProcedureRow
from endoparse_runtime.persistence.rows import fetch_first


class EarlyStatements(NamedTuple):
    statements: Statements
    author: str
    # Why the first report left some of them out.
    refusal: str | None = None


def fetch_early(connection: sa.Connection, procedure_id: str) -> EarlyStatements | None:
    query = sa.select(EarlyStatementsRow).filter_by(procedure_id=procedure_id)
    if (row := fetch_first(connection, query)) is None:
        return None
    return EarlyStatements(Statements.model_validate_json(row.statements), row.author, row.refusal)


def store_early(connection: sa.Connection, procedure_id: str, early: EarlyStatements) -> None:
    delete_early(connection, procedure_id)
    row = {"procedure_id": procedure_id, "statements": early.statements.model_dump_json()}
    connection.execute(sa.insert(EarlyStatementsRow), early._asdict() | row)


def delete_early(connection: sa.Connection, procedure_id: str) -> None:
    connection.execute(sa.delete(EarlyStatementsRow).filter_by(procedure_id=procedure_id))


def statements_at_creation(row: ProcedureRow) -> Statements:
    return Statements(**parse_fields(row).model_dump(include=set(PROCEDURE_STATEMENTS)))


def fetch_current_statements(connection: sa.Connection, row: ProcedureRow) -> CurrentStatements:
    early = fetch_early(connection, row.id)
    if row.latest_revision:
        statements = fetch_revision(connection, row, row.latest_revision).report.statements
    else:
        statements = early.statements if early else statements_at_creation(row)
    return CurrentStatements(
        statements=statements, revision=row.latest_revision, refusal=early and early.refusal
    )


def carry_into_part(
    connection: sa.Connection, stated: Statements, part_id: str, exam: FoundProcedure, actor: str
) -> None:
    """Give a part of a split the lesions and photographs in its range.

    A finding without a time stays behind, because it is not known which exam it describes.
    """
    start_seconds, end_seconds = exam.span

    def is_within(at_seconds: float | None) -> bool:
        return at_seconds is not None and start_seconds <= at_seconds < end_seconds

    landmarks = LANDMARKS_BY_PROCEDURE[exam.procedure]
    carried = Statements(
        lesions=[each for each in stated.lesions if is_within(each.at_seconds)],
        photographs=[
            each
            for each in stated.photographs
            if is_within(each.at_seconds) and each.landmark in landmarks
        ],
    )
    if carried != Statements():
        store_early(connection, part_id, EarlyStatements(carried, actor))
