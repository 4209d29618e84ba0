"""`DeliveryService`: listing the outbox, and replaying or discarding a delivery."""

import re
from typing import Any

import sqlalchemy as sa
from grpc import ServicerContext

from endoparse_api.convert import to_message, to_record
from endoparse_api.errors import ApiError, ErrorReason
from endoparse_api.resources.common import PageQuery
from endoparse_api.resources.deliveries import Delivery, DeliveryPage, DeliveryQuery, DeliveryState
from endoparse_api.v1 import deliveries_pb2 as api
from endoparse_api.v1.deliveries_pb2_grpc import DeliveryServiceServicer
from endoparse_report.access import audit
from endoparse_report.components import Components
from endoparse_report.delivery.outbox import UNSETTLED, WITHOUT_PAYLOAD, delete_if_orphaned
from endoparse_report.paging import fetch_page
from endoparse_report.tables import DeliveryRow
from endoparse_runtime.persistence.rows import fetch_first
from endoparse_runtime.rpc.server import calling_actor


class DeliveryServicer(DeliveryServiceServicer):
    def __init__(self, components: Components) -> None:
        self._database = components.database

    def ListDeliveries(
        self, request: api.ListDeliveriesRequest, context: ServicerContext
    ) -> api.ListDeliveriesResponse:
        wanted = to_record(request, DeliveryQuery)
        filters = wanted.model_dump(
            mode="json", exclude={*PageQuery.model_fields}, exclude_none=True
        )
        with self._database.reading() as connection:
            query = WITHOUT_PAYLOAD.filter_by(**filters)
            rows, token = fetch_page(connection, query, DeliveryRow.sequence, wanted)
        page = DeliveryPage(deliveries=tuple(map(_resource, rows)), next_page_token=token)
        return to_message(page, api.ListDeliveriesResponse)

    def ReplayDelivery(
        self, request: api.ReplayDeliveryRequest, context: ServicerContext
    ) -> api.Delivery:
        values = {
            "state": DeliveryState.PENDING,
            "due_epoch_seconds": 0,
            "failing_since_epoch_seconds": None,
        }
        return self._change_unsettled(request.delivery_id, audit.Action.REPLAY, values, context)

    def DiscardDelivery(
        self, request: api.DiscardDeliveryRequest, context: ServicerContext
    ) -> api.Delivery:
        values = {"state": DeliveryState.DISCARDED, "payload": None}
        return self._change_unsettled(request.delivery_id, audit.Action.DISCARD, values, context)

    def _change_unsettled(
        self,
        delivery_id: str,
        action: audit.Action,
        values: dict[str, Any],
        context: ServicerContext,
    ) -> api.Delivery:
        sequence = int(delivery_id) if re.fullmatch("[0-9]{1,18}", delivery_id) else 0
        # Only an unsettled delivery may change. Replaying a settled one could overwrite a later
        # revision at the receiver, or undo a withdrawal.
        unsettled = sa.update(DeliveryRow).filter_by(sequence=sequence)
        unsettled = unsettled.where(DeliveryRow.state.in_(UNSETTLED))
        with self._database.writing() as connection:
            was_unsettled = connection.execute(unsettled, values).rowcount
            row = fetch_first(connection, WITHOUT_PAYLOAD.filter_by(sequence=sequence))
            if row is None:
                raise ApiError(ErrorReason.NOT_FOUND, "there is no such delivery")
            if not was_unsettled:
                raise ApiError(ErrorReason.WRONG_STATE, f"the delivery has been {row.state}")
            audit.record(connection, calling_actor(context), action, row.procedure_id)
            is_deleted = delete_if_orphaned(connection, row)
        if is_deleted:
            self._database.scrub()
        return to_message(_resource(row), api.Delivery)


def _resource(row: DeliveryRow) -> Delivery:
    return Delivery(id=str(row.sequence), created_at=row.created_epoch_seconds, **row.as_dict())
