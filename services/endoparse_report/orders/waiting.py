"""Procedures that were created for an order, and wait for a recording that comes by another way.

A DICOM sender's recording is stored under a procedure of its own. That procedure replaces the
waiting one, whose id leads to it from then on. The waiting row is kept, so that it can still take
an upload, or return if the recording proves to be another patient's.

A change to a procedure with no recording holds the matching lock, which every caller here holds.
"""

from collections.abc import Collection

import sqlalchemy as sa

from endoparse.timeline.timeline import Statements
from endoparse_api.resources.orders import Order, OrderDetails, OrderState
from endoparse_report.orders.store import has_number
from endoparse_report.procedures.store import parse_fields, update
from endoparse_report.review.early_statements import (
    EarlyStatements,
    fetch_current_statements,
    fetch_early,
    store_early,
)
from endoparse_report.tables import AddendumRow, ExternalFindingRow, ProcedureRow
from endoparse_runtime.persistence.rows import fetch_all

WAITING_SOURCE = "A procedure that waits for its recording"

_IS_WAITING = sa.and_(
    ProcedureRow.run_number == 0,
    ProcedureRow.replaced_by.is_(None),
    ProcedureRow.exclusion.is_(None),
    ~sa.exists().where(AddendumRow.procedure_id == ProcedureRow.id),
    ~sa.exists().where(ExternalFindingRow.procedure_id == ProcedureRow.id),
)


def fetch_waiting(
    connection: sa.Connection, recorded: ProcedureRow, folded_numbers: Collection[str]
) -> list[ProcedureRow]:
    """The procedures that `recorded` could replace with nothing lost, oldest first."""
    has_replaced = sa.exists().where(ProcedureRow.replaced_by == recorded.id)
    if not recorded.header_digests or connection.scalar(sa.select(has_replaced)):
        return []
    query = sa.select(ProcedureRow).filter_by(procedure=recorded.procedure)
    query = query.where(_IS_WAITING, has_number(ProcedureRow, folded_numbers))
    rows = fetch_all(connection, query.order_by(ProcedureRow.sequence))
    return [row for row in rows if _can_replace(connection, recorded, row)]


def replace_waiting(
    connection: sa.Connection, recorded: ProcedureRow, waiting: ProcedureRow, actor: str
) -> None:
    if (statements := _statements(connection, waiting)) != Statements():
        early = fetch_early(connection, waiting.id) or EarlyStatements(statements, actor)
        store_early(connection, recorded.id, early)
    update(connection, waiting.id, replaced_by=recorded.id)


def release_waiting(connection: sa.Connection, recorded_id: str) -> list[str]:
    """Let the procedure that this one replaced wait again. Return its id, if there is one."""
    replaced = sa.update(ProcedureRow).filter_by(replaced_by=recorded_id)
    return list(connection.scalars(replaced.values(replaced_by=None).returning(ProcedureRow.id)))


def as_order(waiting: ProcedureRow) -> Order:
    fields = parse_fields(waiting)
    details = {name: value for name, value in fields if name in OrderDetails.model_fields}
    return Order(
        id=waiting.id,
        state=OrderState.OPEN,
        source=WAITING_SOURCE,
        updated_at=waiting.created_epoch_seconds,
        procedure_ids=(waiting.id,),
        **details | {"patient": fields.patient if fields.patient_id else None},
    )


def _can_replace(connection: sa.Connection, recorded: ProcedureRow, waiting: ProcedureRow) -> bool:
    fields = parse_fields(waiting)
    # A range belongs to the one file that its caller means to send.
    if fields.from_seconds or fields.to_seconds:
        return False
    if _statements(connection, waiting) == Statements():
        return True
    return not recorded.latest_revision and _statements(connection, recorded) == Statements()


def _statements(connection: sa.Connection, row: ProcedureRow) -> Statements:
    return fetch_current_statements(connection, row).statements
