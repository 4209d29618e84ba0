"""Stores, finds and lists the rows of orders."""

import time
import uuid
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from datetime import date, timedelta
from typing import Any

import sqlalchemy as sa

from endoparse.dates import parse_moment
from endoparse_api.resources.orders import Order, OrderDetails, OrderPage, OrderSearch, OrderState
from endoparse_report.access import audit
from endoparse_report.paging import fetch_page
from endoparse_report.procedures.search_text import folded_columns, folded_name, matches_text
from endoparse_report.tables import OrderRow, ProcedureRow
from endoparse_runtime.persistence.database import Database
from endoparse_runtime.persistence.rows import fetch_all

# A split or an exclusion leaves the order open for another recording.
_FILLS_ORDER = ~ProcedureRow.is_split & ProcedureRow.exclusion.is_(None)
IS_RECORDED = sa.exists().where(ProcedureRow.met_order == OrderRow.id, _FILLS_ORDER)
_IN_STATE = {
    OrderState.OPEN: ~OrderRow.is_cancelled & ~IS_RECORDED,
    OrderState.RECORDED: ~OrderRow.is_cancelled & IS_RECORDED,
    OrderState.CANCELLED: OrderRow.is_cancelled.is_(True),
}


def parse_details(row: OrderRow) -> OrderDetails:
    return OrderDetails.model_validate(row.fields)


def has_number(
    table: type[OrderRow | ProcedureRow], folded_numbers: Collection[str] | sa.CompoundSelect[Any]
) -> sa.ColumnElement[bool]:
    columns = (table.folded_order_id, table.folded_accession_number)
    return sa.or_(*(each.in_(folded_numbers) for each in columns))


def fetch_order_rows(
    connection: sa.Connection, condition: sa.ColumnElement[bool]
) -> Sequence[OrderRow]:
    return fetch_all(connection, sa.select(OrderRow).where(condition).order_by(OrderRow.sequence))


def store_order(
    connection: sa.Connection, old: OrderRow | None, details: OrderDetails, **more: object
) -> str:
    """Change the row `old`, or add a row if that is None. Return the order's id."""
    fields = details.model_dump(mode="json", exclude_none=True)
    columns = {
        "fields": fields,
        "procedure": details.procedure,
        "folded_room": details.room and folded_name(details.room),
        **folded_columns(fields),
        **more,
    }
    if details.scheduled_at:
        columns["due_epoch_seconds"] = details.scheduled_at.timestamp()
    if old:
        connection.execute(sa.update(OrderRow).filter_by(id=old.id), columns)
        return old.id
    new_id = str(uuid.uuid4())
    connection.execute(
        sa.insert(OrderRow), {"id": new_id, "due_epoch_seconds": time.time()} | columns
    )
    return new_id


def build_orders(connection: sa.Connection, rows: Sequence[OrderRow]) -> tuple[Order, ...]:
    query = sa.select(ProcedureRow.met_order, ProcedureRow.id).order_by(ProcedureRow.sequence)
    query = query.where(ProcedureRow.met_order.in_([row.id for row in rows]), _FILLS_ORDER)
    procedure_ids = defaultdict(list)
    for order, procedure_id in connection.execute(query):
        procedure_ids[order].append(procedure_id)

    def build(row: OrderRow) -> Order:
        state = OrderState.RECORDED if procedure_ids[row.id] else OrderState.OPEN
        return Order(
            id=row.id,
            state=OrderState.CANCELLED if row.is_cancelled else state,
            source=row.source,
            updated_at=row.updated_epoch_seconds,
            procedure_ids=procedure_ids[row.id],
            **row.fields,
        )

    return tuple(map(build, rows))


def search_orders(database: Database, wanted: OrderSearch, actor: str) -> OrderPage:
    with database.reading() as connection:
        query = sa.select(OrderRow).where(*_conditions(wanted))
        rows, token = fetch_page(connection, query, OrderRow.sequence, wanted)
        orders = build_orders(connection, rows)
    audit.record_access(database, actor, audit.Action.LIST_ORDERS, *(row.id for row in rows))
    return OrderPage(orders=orders, next_page_token=token)


def _conditions(wanted: OrderSearch) -> Iterator[sa.ColumnElement[bool]]:
    if wanted.state:
        yield _IN_STATE[wanted.state]
    if wanted.procedure:
        yield OrderRow.procedure.is_(None) | (OrderRow.procedure == wanted.procedure)
    if wanted.room:
        yield OrderRow.folded_room.is_(None) | (OrderRow.folded_room == folded_name(wanted.room))
    if wanted.day:
        yield OrderRow.due_epoch_seconds >= _start_epoch_seconds(wanted.day)
        yield OrderRow.due_epoch_seconds < _start_epoch_seconds(wanted.day + timedelta(days=1))
    if wanted.text:
        yield matches_text(OrderRow, wanted.text)


def _start_epoch_seconds(day: date) -> float:
    return parse_moment(day).timestamp()
