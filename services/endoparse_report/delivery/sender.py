"""Sends the outbox's messages to one destination, one at a time and in order."""

import logging
import time

import sqlalchemy as sa
from sqlalchemy.orm import aliased

from endoparse_api.resources.deliveries import DeliveryState
from endoparse_report.access import audit
from endoparse_report.delivery.base import BaseDestination
from endoparse_report.delivery.errors import DeliveryError
from endoparse_report.delivery.outbox import UNSETTLED, build_document, delete_if_orphaned
from endoparse_report.review.media import Media
from endoparse_report.tables import DeliveryRow, SenderRow
from endoparse_runtime.errors import to_api_error
from endoparse_runtime.monitoring import metrics
from endoparse_runtime.monitoring.logs import procedure_extra
from endoparse_runtime.persistence.database import Database
from endoparse_runtime.persistence.leases import Lease
from endoparse_runtime.persistence.rows import fetch_first

_MAX_PAUSE_SECONDS = 300
_EARLIER = aliased(DeliveryRow, name="earlier")
_log = logging.getLogger(__name__)


class Sender:
    def __init__(
        self,
        database: Database,
        media: Media,
        destination: BaseDestination,
        retry_for_seconds: float,
    ) -> None:
        self._database, self._media, self._destination = database, media, destination
        self._name, self._retry_for_seconds = destination.name, retry_for_seconds

    def step(self) -> bool:
        """Make one attempt. After a crash at any point, the same bytes are sent again."""
        with self._database.reading() as connection:
            delivery = fetch_first(connection, self._next_delivery())
        if delivery is None:
            return False
        try:
            # 1. Render the bytes, unless an earlier attempt has stored them.
            payload = delivery.payload or self._render(delivery)
        except Exception as error:
            failure = to_api_error(error)
            self._record_result(delivery, DeliveryError(failure.message, failure.is_outage))
            return True
        # 2. Lease the destination. Store the bytes, and the fact that they may now arrive.
        if (lease := self._begin_attempt(delivery, payload)) is None:
            return False
        # 3. Send the bytes and record the result.
        try:
            self._destination.send(payload)
        except DeliveryError as error:
            self._record_result(delivery, error, lease)
        else:
            self._record_result(delivery, payload, lease)
        return True

    def _next_delivery(self) -> sa.Select[DeliveryRow]:
        """Select the oldest due delivery that has no unsettled one of its procedure before it."""
        this, earlier = DeliveryRow, _EARLIER
        is_behind = sa.exists().where(
            earlier.procedure_id == this.procedure_id,
            earlier.destination == this.destination,
            earlier.sequence < this.sequence,
            earlier.state.in_(UNSETTLED),
        )
        pending = sa.select(DeliveryRow).filter_by(
            destination=self._name, state=DeliveryState.PENDING
        )
        due = pending.where(this.due_epoch_seconds <= time.time(), ~is_behind)
        return due.order_by(this.sequence).limit(1)

    def _render(self, delivery: DeliveryRow) -> bytes:
        with self._database.reading() as connection:
            document = build_document(connection, delivery)
        is_pictured = self._destination.needs_pictures and not delivery.is_withdrawal
        pictures = (
            self._media.pictures(delivery.procedure_id, document.report) if is_pictured else {}
        )
        return self._destination.payload(document, pictures)

    def _begin_attempt(self, delivery: DeliveryRow, payload: bytes) -> Lease | None:
        key = {"destination": self._name}
        lease_seconds = self._destination.max_attempt_seconds
        changes = self._destination.object_changes(payload)
        with self._database.writing(f"destination {self._name}") as connection:
            if fetch_first(connection, sa.select(SenderRow).filter_by(**key)) is None:
                connection.execute(sa.insert(SenderRow), key)
            if (lease := Lease.acquire(connection, SenderRow, key, lease_seconds)) is None:
                return None
            # Another replica may have tried the delivery, or a change of patient discarded it.
            unchanged = _update_delivery(delivery).filter_by(
                state=DeliveryState.PENDING, attempts=delivery.attempts
            )
            attempt = {
                "payload": payload,
                "object_changes": changes and changes.model_dump(mode="json"),
                "attempts": delivery.attempts + 1,
                "may_have_arrived": True,
            }
            if not connection.execute(unchanged, attempt).rowcount:
                lease.release(connection)
                return None
        return lease

    def _record_result(
        self, delivery: DeliveryRow, result: bytes | DeliveryError, lease: Lease | None = None
    ) -> None:
        """`result` is the payload that the destination has accepted, or the failure."""
        error = result if isinstance(result, DeliveryError) else None
        with self._database.writing(f"destination {self._name}") as connection:
            if lease:
                lease.release(connection)
            if isinstance(result, bytes):
                connection.execute(_update_delivery(delivery), self._after_success(result))
                actor = f"destination:{self._name}"
                audit.record(connection, actor, audit.Action.DELIVER, delivery.procedure_id)
            else:
                pending = _update_delivery(delivery).filter_by(state=DeliveryState.PENDING)
                connection.execute(pending, self._after_failure(delivery, result))
            is_deleted = delete_if_orphaned(connection, delivery)
        if is_deleted:
            self._database.scrub()
        metrics.DELIVERIES.labels(self._name, "failed" if error else "delivered").inc()
        if error:
            _log.warning(
                "not delivered to %s: %s",
                self._name,
                error,
                extra=procedure_extra(delivery.procedure_id),
            )

    def _after_success(self, payload: bytes) -> dict[str, object]:
        changes = self._destination.object_changes(payload)
        if changes and changes.replaced and not self._destination.removes_replaced_objects:
            task = "what it replaces must be removed from the PACS by hand"
            return {"state": DeliveryState.TO_REMOVE, "payload": None, "last_error": task}
        return {"state": DeliveryState.DELIVERED, "payload": None, "last_error": None}

    def _after_failure(self, before: DeliveryRow, error: DeliveryError) -> dict[str, object]:
        now = time.time()
        since_seconds = before.failing_since_epoch_seconds or now
        should_retry = error.is_retryable and now - since_seconds < self._retry_for_seconds
        values: dict[str, object] = {
            "state": DeliveryState.PENDING if should_retry else DeliveryState.PARKED,
            "last_error": error.message,
            "failing_since_epoch_seconds": since_seconds,
            # Wait for as long as the delivery has been failing, which doubles each pause.
            "due_epoch_seconds": now + min(max(now - since_seconds, 1), _MAX_PAUSE_SECONDS),
        }
        if error.is_rejected:
            # The receiver filed nothing, so this attempt needs no withdrawal.
            values["may_have_arrived"] = before.may_have_arrived
        return values


def _update_delivery(delivery: DeliveryRow) -> sa.Update:
    return sa.update(DeliveryRow).filter_by(sequence=delivery.sequence)
