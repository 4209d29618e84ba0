"""What is to be sent. Each function runs in the transaction that calls for it, under its lock."""

import time
from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from endoparse.context import Context
from endoparse.export.document import Document
from endoparse.timeline.timeline import Reason
from endoparse_api.resources import DeliveryState, Match
from endoparse_report.delivery.base import BaseDestination
from endoparse_report.procedures import context_of, row_of
from endoparse_report.revisions import is_signed, revision_of
from endoparse_report.tables import deliveries

UNSETTLED = (DeliveryState.PENDING, DeliveryState.PARKED)


class Outbox:
    def __init__(self, destinations: Sequence[BaseDestination]) -> None:
        self._destinations = destinations

    def offer(self, connection: sa.Connection, procedure_id: str) -> None:
        """Queue the procedure's report for each destination that takes it and has not got it."""
        row = row_of(connection, procedure_id)
        if not (self._destinations and row.report_revision and row.match == Match.MATCHED):
            return
        document = revision_of(connection, row, None).document(
            row.id, context_of(row), row.context_number
        )
        if row.is_split or document.report.problem is Reason.MULTIPLE_PROCEDURES:
            return
        same = {"procedure_id": row.id, "control_id": document.control_id}
        queued = set(connection.scalars(sa.select(deliveries.c.destination).filter_by(**same)))
        for each in self._destinations:
            if each.name not in queued and (each.when == "completed" or is_signed(row)):
                _queue(connection, each.name, document)


def drop_unsent(connection: sa.Connection, procedure_id: str) -> None:
    """What has not gone must not go with a context that is now known to be wrong."""
    unsent = deliveries.update().filter_by(procedure_id=procedure_id, is_withdrawal=False)
    unsent = unsent.where(deliveries.c.state.in_(UNSETTLED))
    connection.execute(unsent.values(state=DeliveryState.DISCARDED, payload=None))


def withdraw(connection: sa.Connection, procedure: sa.Row[Any]) -> None:
    """Queue the withdrawal of the last revision that each destination may hold."""
    query = deliveries.select().filter_by(procedure_id=procedure.id).order_by(deliveries.c.sequence)
    told = query.where(deliveries.c.may_have_arrived | deliveries.c.is_withdrawal)
    for last in {each.destination: each for each in connection.execute(told)}.values():
        if not last.is_withdrawal:
            document = document_of(connection, last).model_copy(update={"is_withdrawn": True})
            _queue(connection, last.destination, document)


def document_of(connection: sa.Connection, delivery: sa.Row[Any]) -> Document:
    stored = revision_of(connection, row_of(connection, delivery.procedure_id), delivery.revision)
    context = Context.model_validate_json(delivery.context)
    return stored.document(
        delivery.procedure_id, context, delivery.context_number, is_withdrawn=delivery.is_withdrawal
    )


def _queue(connection: sa.Connection, destination: str, document: Document) -> None:
    connection.execute(
        deliveries.insert().values(
            procedure_id=document.procedure_id,
            destination=destination,
            revision=document.revision,
            is_withdrawal=document.is_withdrawn,
            context=document.context.model_dump_json(exclude_none=True),
            context_number=document.context_number,
            control_id=document.control_id,
            state=DeliveryState.PENDING,
            attempts=0,
            may_have_arrived=False,
            created_epoch_seconds=time.time(),
            due_epoch_seconds=0,
        )
    )
