"""Erases orders, and what is remembered of patients: on request, with a procedure, or by age."""

import time

import sqlalchemy as sa

from endoparse_api.resources.procedures import Match
from endoparse_report.access import audit
from endoparse_report.procedures.store import MATCHING_LOCK
from endoparse_report.tables import MessageRow, OrderRow, PatientRow, ProcedureRow
from endoparse_runtime.persistence.database import Database

_BATCH_ORDERS = 500
_IS_MET = sa.exists().where(ProcedureRow.met_order == OrderRow.id, ~ProcedureRow.is_split)
_NUMBERS = (OrderRow.folded_order_id, OrderRow.folded_accession_number)
# The person who settles a conflict has to see the order.
_IS_DISPUTED = sa.exists().where(
    ProcedureRow.match == Match.CONFLICT,
    ~ProcedureRow.is_split,
    ProcedureRow.exclusion.is_(None),
    ProcedureRow.folded_order_id.in_(_NUMBERS) | ProcedureRow.folded_accession_number.in_(_NUMBERS),
)
_IS_PATIENT_UNUSED = sa.and_(
    ~sa.exists().where(ProcedureRow.folded_patient_id == PatientRow.folded_patient_id),
    ~sa.exists().where(OrderRow.folded_patient_id == PatientRow.folded_patient_id),
)


def erase_order(database: Database, id: str, actor: str) -> None:
    """Erasing an order twice is not an error."""
    with database.erasing(MATCHING_LOCK) as connection:
        _erase_orders(connection, OrderRow.id == id, actor)


def erase_with_procedure(connection: sa.Connection, erased: ProcedureRow, actor: str) -> None:
    """Call this once the row is deleted. What another procedure still needs is kept."""
    is_own = (OrderRow.id == erased.met_order) & ~_IS_MET
    # The order of a split recording is waiting for one of the parts.
    if not erased.is_split:
        _erase_orders(connection, is_own, actor)
    _forget_patients(connection, PatientRow.folded_patient_id == erased.folded_patient_id)


def expire_orders(database: Database, retention_days: float) -> bool:
    """Erase some of the orders that got no recording in time. Return whether any were due."""
    cutoff_seconds = time.time() - retention_days * 24 * 3600
    due = sa.select(OrderRow.id).where(
        OrderRow.due_epoch_seconds < cutoff_seconds,
        OrderRow.updated_epoch_seconds < cutoff_seconds,
        ~_IS_MET,
        ~_IS_DISPUTED,
    )
    is_old_patient = PatientRow.updated_epoch_seconds < cutoff_seconds
    is_old_message = MessageRow.received_epoch_seconds < cutoff_seconds
    old_patients = sa.select(PatientRow.id).where(is_old_patient, _IS_PATIENT_UNUSED)
    old_messages = sa.select(MessageRow.digest).where(is_old_message)
    with database.reading() as connection:
        ids = list(connection.scalars(due.limit(_BATCH_ORDERS)))
        if not (ids or any(connection.scalar(q.limit(1)) for q in (old_patients, old_messages))):
            return False
    with database.erasing(MATCHING_LOCK) as connection:
        still_due = list(connection.scalars(due.where(OrderRow.id.in_(ids))))
        connection.execute(sa.delete(OrderRow).where(OrderRow.id.in_(still_due)))
        if still_due:
            audit.record(connection, "retention", audit.Action.EXPIRE_ORDER, *still_due)
        _forget_patients(connection, is_old_patient)
        connection.execute(sa.delete(MessageRow).where(is_old_message))
    return bool(ids)


def _erase_orders(connection: sa.Connection, condition: sa.ColumnElement[bool], actor: str) -> None:
    erased = sa.delete(OrderRow).where(condition).returning(OrderRow.id, OrderRow.folded_patient_id)
    for id, patient_id in connection.execute(erased).all():
        _forget_patients(connection, PatientRow.folded_patient_id == patient_id)
        audit.record(connection, actor, audit.Action.ERASE_ORDER, id)


def _forget_patients(connection: sa.Connection, condition: sa.ColumnElement[bool]) -> None:
    connection.execute(sa.delete(PatientRow).where(condition, _IS_PATIENT_UNUSED))
