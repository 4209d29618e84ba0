"""Stores and fetches addenda. Each belongs to the patient under whom it was entered."""

from collections.abc import Sequence

import sqlalchemy as sa

from endoparse.context import Context, Patient
from endoparse.histology import Addendum
from endoparse_report.procedures.patient_history import identity, is_present_patient
from endoparse_report.procedures.store import is_same_patient, parse_context
from endoparse_report.tables import AddendumRow, ProcedureRow
from endoparse_runtime.persistence.rows import fetch_all


def fetch_addendum_rows(connection: sa.Connection, procedure_id: str) -> Sequence[AddendumRow]:
    query = sa.select(AddendumRow).filter_by(procedure_id=procedure_id)
    return fetch_all(connection, query.order_by(AddendumRow.number))


def fetch_addenda(
    connection: sa.Connection, procedure: ProcedureRow, context: Context | None = None
) -> tuple[Addendum, ...]:
    """The addenda of the patient whom `context` names, by default the present one. Oldest first."""
    return tuple(
        Addendum.model_validate_json(row.addendum)
        for row in fetch_addendum_rows(connection, procedure.id)
        if belongs_to(row, procedure, context or parse_context(procedure))
    )


def belongs_to(row: AddendumRow, procedure: ProcedureRow, context: Context) -> bool:
    owner = Context(patient=row.patient) if row.patient else parse_context(procedure)
    are_present = is_present_patient(procedure, owner) and is_present_patient(procedure, context)
    return are_present or is_same_patient(owner, context)


def leave_addenda_with_patient(connection: sa.Connection, procedure_id: str, old: Context) -> None:
    """Call this when a procedure moves away from the patient in `old`.

    A pathology report names a patient, not a video, so it must not follow the video to another.
    """
    if old.patient and old.patient.id:
        present = sa.update(AddendumRow).filter_by(procedure_id=procedure_id)
        present = present.where(AddendumRow.patient.is_(None))
        connection.execute(
            present, {"patient": old.patient.model_dump(include={"id", "authority"})}
        )


def follow_merge(
    connection: sa.Connection, procedure_id: str, former: Patient, remaining: Patient
) -> bool:
    """Give `remaining` the addenda that a move left with `former`. Return whether any were."""
    rows = fetch_addendum_rows(connection, procedure_id)
    numbers = [
        row.number for row in rows if row.patient and Patient(**row.patient) == identity(former)
    ]
    if numbers:
        left = sa.update(AddendumRow).filter_by(procedure_id=procedure_id)
        owner = remaining.model_dump(include={"id", "authority"})
        connection.execute(left.where(AddendumRow.number.in_(numbers)), {"patient": owner})
    return bool(numbers)
