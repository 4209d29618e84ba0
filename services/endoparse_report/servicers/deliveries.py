"""`DeliveryService`: listing the outbox, and what an admin can do with a delivery."""

import re
from collections.abc import Collection
from typing import Any

import sqlalchemy as sa
from grpc import ServicerContext

from endoparse_api.convert import to_message, to_record
from endoparse_api.errors import ApiError, ErrorReason
from endoparse_api.resources.common import PageQuery
from endoparse_api.resources.deliveries import (
    Delivery,
    DeliveryPage,
    DeliveryQuery,
    DeliveryState,
    Removal,
)
from endoparse_api.v1 import deliveries_pb2 as api
from endoparse_api.v1.deliveries_pb2_grpc import DeliveryServiceServicer
from endoparse_report.access import audit
from endoparse_report.components import Components
from endoparse_report.delivery.holdings import parse_changes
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
        # Replaying a settled delivery could overwrite a later revision at the receiver, or undo a
        # withdrawal.
        return self._change(request.delivery_id, UNSETTLED, audit.Action.REPLAY, values, context)

    def DiscardDelivery(
        self, request: api.DiscardDeliveryRequest, context: ServicerContext
    ) -> api.Delivery:
        values = {"state": DeliveryState.DISCARDED, "payload": None}
        return self._change(request.delivery_id, UNSETTLED, audit.Action.DISCARD, values, context)

    def ConfirmRemoval(
        self, request: api.ConfirmRemovalRequest, context: ServicerContext
    ) -> api.Delivery:
        values = {"state": DeliveryState.DELIVERED, "last_error": None}
        states, action = [DeliveryState.TO_REMOVE], audit.Action.CONFIRM_REMOVAL
        return self._change(request.delivery_id, states, action, values, context)

    def _change(
        self,
        delivery_id: str,
        allowed_states: Collection[DeliveryState],
        action: audit.Action,
        values: dict[str, Any],
        context: ServicerContext,
    ) -> api.Delivery:
        sequence = int(delivery_id) if re.fullmatch("[0-9]{1,18}", delivery_id) else 0
        this = sa.update(DeliveryRow).filter_by(sequence=sequence)
        this = this.where(DeliveryRow.state.in_(allowed_states))
        with self._database.writing() as connection:
            is_changed = connection.execute(this, values).rowcount
            row = fetch_first(connection, WITHOUT_PAYLOAD.filter_by(sequence=sequence))
            if row is None:
                raise ApiError(ErrorReason.NOT_FOUND, "there is no such delivery")
            if not is_changed:
                raise ApiError(ErrorReason.WRONG_STATE, f"the delivery's state is {row.state}")
            audit.record(connection, calling_actor(context), action, row.procedure_id)
            is_deleted = delete_if_orphaned(connection, row)
        if is_deleted:
            self._database.scrub()
        return to_message(_resource(row), api.Delivery)


def _resource(row: DeliveryRow) -> Delivery:
    replaced = parse_changes(row).replaced if row.state == DeliveryState.TO_REMOVE else ()
    removals = tuple(
        Removal(
            title=each.title,
            accession_number=each.study.accession_number,
            study_instance_uid=each.study.uid,
            series_instance_uid=each.series_uid,
            sop_instance_uid=each.instance_uid,
        )
        for each in replaced
    )
    return Delivery(
        id=str(row.sequence),
        created_at=row.created_epoch_seconds,
        removals=removals,
        **row.as_dict(),
    )
