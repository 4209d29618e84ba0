"""Emptying the outbox toward one destination: one message at a time, and each in its turn."""

import logging
import time
from typing import Any

import sqlalchemy as sa

from endoparse_api.resources import DeliveryState
from endoparse_report.access import audit
from endoparse_report.delivery.base import BaseDestination
from endoparse_report.delivery.errors import DeliveryError
from endoparse_report.delivery.outbox import UNSETTLED, document_of, forget_if_erased
from endoparse_report.review.media import Media
from endoparse_report.tables import deliveries, senders
from endoparse_runtime.errors import to_api_error
from endoparse_runtime.monitoring import metrics
from endoparse_runtime.monitoring.logs import procedure_extra
from endoparse_runtime.persistence.database import Database

_MAX_PAUSE_SECONDS = 300
_log = logging.getLogger(__name__)


class Sender:
    def __init__(
        self,
        database: Database,
        media: Media,
        destination: BaseDestination,
        patience_seconds: float,
    ) -> None:
        self._database, self._media, self._destination = database, media, destination
        self._name, self._patience_seconds = destination.name, patience_seconds

    def step(self) -> bool:
        """One attempt. A crash at any point leads only to the same bytes being sent again."""
        with self._database.reading() as connection:
            delivery = connection.execute(self._next()).first()
        if delivery is None:
            return False
        try:
            # 1. Make the bytes, unless an earlier attempt has.
            payload = delivery.payload or self._render(delivery)
        except Exception as error:
            failure = to_api_error(error)
            self._settle(delivery, DeliveryError(failure.message, failure.is_outage))
            return True
        # 2. Take the destination, and store the bytes and the fact that they may now arrive.
        if not self._begin(delivery, payload):
            return False
        # 3. Send, and 4. record what came of it.
        try:
            self._destination.send(payload)
        except DeliveryError as error:
            self._settle(delivery, error, was_sent=True)
        else:
            self._settle(delivery, None, was_sent=True)
        return True

    def _next(self) -> sa.Select[Any]:
        """The oldest that is due, and that no earlier one of its procedure is waiting before."""
        this, earlier = deliveries.c, deliveries.alias("earlier").c
        is_behind = sa.exists().where(
            earlier.procedure_id == this.procedure_id,
            earlier.destination == this.destination,
            earlier.sequence < this.sequence,
            earlier.state.in_(UNSETTLED),
        )
        pending = deliveries.select().filter_by(destination=self._name, state=DeliveryState.PENDING)
        due = pending.where(this.due_epoch_seconds <= time.time(), ~is_behind)
        return due.order_by(this.sequence).limit(1)

    def _render(self, delivery: sa.Row[Any]) -> bytes:
        with self._database.reading() as connection:
            document = document_of(connection, delivery)
        is_pictured = self._destination.needs_pictures and not delivery.is_withdrawal
        pictures = (
            self._media.pictures(delivery.procedure_id, document.report) if is_pictured else {}
        )
        return self._destination.payload(document, pictures)

    def _begin(self, delivery: sa.Row[Any], payload: bytes) -> bool:
        now, ours = time.time(), senders.c.destination == self._name
        with self._database.writing(f"destination {self._name}") as connection:
            held_until = connection.scalar(
                sa.select(senders.c.held_until_epoch_seconds).where(ours)
            )
            if (held_until or 0) > now:
                return False
            # Another replica, or a change of patient, may have got to it since it was read.
            unchanged = _this(delivery).filter_by(
                state=DeliveryState.PENDING, attempts=delivery.attempts
            )
            attempt = {
                "payload": payload,
                "attempts": delivery.attempts + 1,
                "may_have_arrived": True,
            }
            if not connection.execute(unchanged, attempt).rowcount:
                return False
            # Long enough to connect, to write and to wait for the answer.
            until_seconds = now + 3 * self._destination.timeout_seconds
            connection.execute(senders.delete().where(ours))
            connection.execute(senders.insert().values((self._name, until_seconds)))
        return True

    def _settle(
        self, delivery: sa.Row[Any], error: DeliveryError | None, *, was_sent: bool = False
    ) -> None:
        with self._database.writing(f"destination {self._name}") as connection:
            if was_sent:
                connection.execute(senders.delete().filter_by(destination=self._name))
            if error is None:
                done = {"state": DeliveryState.DELIVERED, "payload": None, "last_error": None}
                connection.execute(_this(delivery), done)
                actor = f"destination:{self._name}"
                audit.record(connection, actor, audit.Action.DELIVER, delivery.procedure_id)
            else:
                pending = _this(delivery).filter_by(state=DeliveryState.PENDING)
                connection.execute(pending, self._after_failure(delivery, error))
            is_forgotten = forget_if_erased(connection, delivery)
        if is_forgotten:
            self._database.scrub()
        metrics.DELIVERIES.labels(self._name, "failed" if error else "delivered").inc()
        if error:
            _log.warning(
                "not delivered to %s: %s",
                self._name,
                error,
                extra=procedure_extra(delivery.procedure_id),
            )

    def _after_failure(self, before: sa.Row[Any], error: DeliveryError) -> dict[str, object]:
        now = time.time()
        since_seconds = before.failing_since_epoch_seconds or now
        goes_on = error.is_retryable and now - since_seconds < self._patience_seconds
        values: dict[str, object] = {
            "state": DeliveryState.PENDING if goes_on else DeliveryState.PARKED,
            "last_error": error.message,
            "failing_since_epoch_seconds": since_seconds,
            # Waiting as long again as it has been failing doubles each pause.
            "due_epoch_seconds": now + min(max(now - since_seconds, 1), _MAX_PAUSE_SECONDS),
        }
        if error.is_turned_down:
            # What a receiver has turned down needs no withdrawal.
            values["may_have_arrived"] = before.may_have_arrived
        return values


def _this(delivery: sa.Row[Any]) -> sa.Update:
    return deliveries.update().filter_by(sequence=delivery.sequence)
