"""Stores new, changed and cancelled orders, and passes each change on to the procedures."""

from collections.abc import Collection, Sequence
from itertools import combinations
from typing import Any

import sqlalchemy as sa

from endoparse.context import Context, Patient, check_new_dates
from endoparse_api.errors import ApiError, ErrorReason
from endoparse_api.resources.orders import (
    Effect,
    OrderCancellation,
    OrderChange,
    OrderDetails,
    OrderNumbers,
    Receipt,
)
from endoparse_report.access.audit import Action
from endoparse_report.delivery.outbox import Outbox
from endoparse_report.endoscopists.changes import ROSTER_LOCK, name_provider
from endoparse_report.orders.comparing import folded_numbers, names_other_patient
from endoparse_report.orders.meeting import meet_order
from endoparse_report.orders.messages import is_outdated, is_repeat, stamp_columns
from endoparse_report.orders.patients import (
    find_patient_row,
    overlaid,
    parse_patient,
    with_present_id,
)
from endoparse_report.orders.store import fetch_order_rows, has_number, parse_details, store_order
from endoparse_report.procedures.context_changes import Author
from endoparse_report.procedures.search_text import folded_id
from endoparse_report.procedures.store import ProcedureStore, parse_context
from endoparse_report.tables import OrderRow, ProcedureRow


class OrderChanges:
    def __init__(self, store: ProcedureStore, outbox: Outbox) -> None:
        self._store, self._outbox = store, outbox

    def put(self, message: OrderChange, actor: str) -> Receipt:
        check_new_dates(Context(patient=message.patient))
        with self._store.lock_all(_concerns(message), ROSTER_LOCK) as (connection, procedures):
            if is_repeat(connection, message):
                return Receipt(effect=Effect.REPEAT)
            found = _fetch_named(connection, message)
            if not (found or message.patient):
                raise ApiError(ErrorReason.INVALID_ARGUMENT, "patient: a new order needs one")
            given = _given_fields(connection, message)
            rows: Sequence[OrderRow | None] = found or [None]
            ids = [_put(connection, row, message, given) for row in rows]
            Author(actor, message.source).record(connection, Action.PUT_ORDER, *ids)
            return self._pass_on(connection, procedures, message, found, actor)

    def cancel(self, message: OrderCancellation, actor: str) -> Receipt:
        """An unknown order is stored as cancelled, in case its first message is still to come."""
        with self._store.lock_all(_concerns(message)) as (connection, procedures):
            if is_repeat(connection, message):
                return Receipt(effect=Effect.REPEAT)
            found = _fetch_named(connection, message)
            rows: Sequence[OrderRow | None] = found or [None]
            ids = [
                store_order(
                    connection,
                    row,
                    OrderDetails.model_validate(row.fields if row else dict(message)),
                    is_cancelled=True,
                    **stamp_columns(message, row.sent_epoch_seconds if row else None),
                )
                for row in rows
                if not (row and is_outdated(message, row.sent_epoch_seconds))
            ]
            Author(actor, message.source).record(connection, Action.CANCEL_ORDER, *ids)
            return self._pass_on(connection, procedures, message, found, actor)

    def offer_waiting(self, procedure_id: str, actor: str) -> None:
        """Call this for a new procedure, whose recording a DICOM sender may have sent already."""
        row = self._store.row(procedure_id, as_created=True)
        if numbers := folded_numbers(parse_context(row)):
            has_header = ProcedureRow.header_digests.is_not(None)
            recorded = has_number(ProcedureRow, numbers) & has_header
            with self._store.lock_all(recorded) as (connection, procedures):
                self._meet_all(connection, procedures, actor)

    def _pass_on(
        self,
        connection: sa.Connection,
        procedures: Sequence[ProcedureRow],
        message: OrderChange | OrderCancellation,
        found: Sequence[OrderRow],
        actor: str,
    ) -> Receipt:
        is_late = found and all(is_outdated(message, row.sent_epoch_seconds) for row in found)
        changed = self._meet_all(connection, procedures, actor)
        return Receipt(effect=Effect.OUTDATED if is_late else Effect.STORED, procedure_ids=changed)

    def _meet_all(
        self, connection: sa.Connection, procedures: Sequence[ProcedureRow], actor: str
    ) -> list[str]:
        changed = [row.id for row in procedures if meet_order(connection, row.id, actor)]
        for procedure_id in changed:
            self._outbox.reconcile(connection, procedure_id)
        return changed


def _concerns(message: OrderNumbers) -> sa.ColumnElement[bool]:
    """Whether a procedure has a number of the message, or the other number of a stored order."""
    numbers = folded_numbers(message)
    stored: sa.CompoundSelect[Any] = sa.union(
        sa.select(OrderRow.folded_order_id).where(has_number(OrderRow, numbers)),
        sa.select(OrderRow.folded_accession_number).where(has_number(OrderRow, numbers)),
        *(sa.select(sa.literal(each, sa.Text)) for each in numbers),
    )
    return has_number(ProcedureRow, stored)


def _fetch_named(connection: sa.Connection, message: OrderNumbers) -> list[OrderRow]:
    """The orders that share a number with the message, and that differ in none.

    There are several if one order id has several accession numbers, and the message gives none.
    """

    def is_named(stored: OrderNumbers) -> bool:
        pairs = {name: (getattr(stored, name), value) for name, value in given.items()}
        known = {name: pair for name, pair in pairs.items() if all(pair)}
        is_alike = all(folded_id(one) == folded_id(other) for one, other in known.values())
        return is_alike and bool(known.keys() - {"order_authority"})

    given = {name: getattr(message, name) for name in OrderNumbers.model_fields}
    rows = fetch_order_rows(connection, has_number(OrderRow, folded_numbers(message)))
    found = [row for row in rows if is_named(parse_details(row))]
    if len({row.fields.get("order_authority") for row in found} - {None}) > 1:
        why = "several authorities have issued this number; give the order_authority"
        raise ApiError(ErrorReason.WRONG_STATE, why)
    patients = [Context(patient=parse_details(row).patient) for row in found]
    if any(names_other_patient(*pair) for pair in combinations(patients, 2)):
        why = "several patients have an order with this number; give order_id and accession_number"
        raise ApiError(ErrorReason.WRONG_STATE, why)
    return found


def _given_fields(connection: sa.Connection, message: OrderChange) -> dict[str, Any]:
    """The message's details, with the patient and the endoscopist as the server knows them."""
    fields = {name: getattr(message, name) for name in OrderDetails.model_fields}
    patient = with_present_id(connection, Context(patient=message.patient))[0].patient
    latest = find_patient_row(connection, patient)
    if patient and latest and is_outdated(message, latest.sent_epoch_seconds):
        patient = overlaid(patient, parse_patient(latest))
    if provider := message.performing_provider:
        fields["endoscopist"] = name_provider(connection, provider, message.endoscopist)
    return {name: value for name, value in (fields | {"patient": patient}).items() if value}


def _put(
    connection: sa.Connection, row: OrderRow | None, message: OrderChange, given: dict[str, Any]
) -> str:
    if row is None:
        stamp = stamp_columns(message, None)
        return store_order(connection, None, OrderDetails(**given), is_cancelled=False, **stamp)
    stored = {name: value for name, value in parse_details(row) if value}
    if is_outdated(message, row.sent_epoch_seconds):
        # If a cancellation overtook the order's first message, the order has no details yet.
        is_bare = "patient" not in stored
        return store_order(connection, row, _combined(given, stored)) if is_bare else row.id
    cleared: set[str] = set(message.cleared_fields)
    if "performing_provider" in cleared:
        cleared.add("endoscopist")
    stored = {name: value for name, value in stored.items() if name not in cleared}
    # A worklist may go on listing an order that the ordering system has cancelled.
    if row.is_cancelled and not message.sent_at and message.source != row.source:
        return store_order(connection, row, _combined(stored, given))
    stamp = stamp_columns(message, row.sent_epoch_seconds)
    return store_order(connection, row, _combined(stored, given), is_cancelled=False, **stamp)


def _combined(older: dict[str, Any], newer: dict[str, Any]) -> OrderDetails:
    patients: Collection[Patient | None] = older.get("patient"), newer.get("patient")
    old, new = (Context(patient=each) for each in patients)
    if names_other_patient(old, new):
        older = older | {"visit": None}
    elif old.patient and new.patient:
        newer = newer | {"patient": overlaid(old.patient, new.patient)}
    if newer.get("endoscopist") not in (None, older.get("endoscopist")):
        older = older | {"performing_provider": None}
    return OrderDetails(**older | newer)
