"""Decides which messages to queue for each destination.

Every function runs in the caller's transaction, under the procedure's lock.
"""

import time
from collections.abc import Sequence

import sqlalchemy as sa
from sqlalchemy.orm import defer

from endoparse.context import Context
from endoparse.export.dicom.records import ObjectChanges
from endoparse.export.document import Document, WhyWithdrawn
from endoparse.report import Status
from endoparse_api.resources.deliveries import DeliveryState
from endoparse_api.resources.procedures import Match
from endoparse_report.delivery.base import BaseDestination
from endoparse_report.delivery.holdings import find_holdings, find_wrong_studies, parse_changes
from endoparse_report.procedures.duplicates import is_duplicate_for_its_patient
from endoparse_report.procedures.patient_history import filed_under
from endoparse_report.procedures.store import (
    fetch_procedure,
    is_same_context,
    parse_context,
    update,
)
from endoparse_report.review.addenda import fetch_addenda
from endoparse_report.review.revisions import fetch_revision, is_signed, why_withdrawn
from endoparse_report.tables import DeliveryRow, ProcedureRow
from endoparse_runtime.persistence.rows import fetch_all

UNSETTLED = (DeliveryState.PENDING, DeliveryState.PARKED)
# A delivery in the last of these states has been sent, and blocks no other.
UNFINISHED = (*UNSETTLED, DeliveryState.TO_REMOVE)
WITHOUT_PAYLOAD = sa.select(DeliveryRow).options(defer(DeliveryRow.payload, raiseload=True))


class Outbox:
    def __init__(self, destinations: Sequence[BaseDestination]) -> None:
        self._destinations = {each.name: each for each in destinations}

    def reconcile(self, connection: sa.Connection, procedure_id: str) -> None:
        """Compare what each destination should hold with what it was sent, and queue the rest.

        Call this after any change to a procedure. It may queue a report, a withdrawal or nothing.
        """
        row = fetch_procedure(connection, procedure_id)
        self._reconcile(connection, row)
        self.reconcile_copies(connection, row)

    def reconcile_copies(self, connection: sa.Connection, changed: ProcedureRow) -> None:
        """Reconcile the other procedures with this recording. Which is the duplicate may change."""
        if not changed.recording_sha256:
            return
        copies = sa.select(ProcedureRow).filter_by(
            recording_sha256=changed.recording_sha256,
            match=Match.MATCHED,
            report_status=Status.PRELIMINARY,
        )
        for row in fetch_all(connection, copies.where(ProcedureRow.id != changed.id)):
            self._reconcile(connection, row)

    def keep_only_withdrawals(self, connection: sa.Connection, procedure_id: str) -> None:
        """Before an erasure, delete the procedure's deliveries except its unfinished withdrawals.

        Without its withdrawal, a wrong result would stay in the receiver's records for ever.
        A list of what a person must remove from a PACS is kept for the same reason.
        """
        own, kept = DeliveryRow.procedure_id == procedure_id, []
        waiting = sa.select(DeliveryRow).where(own, DeliveryRow.state.in_(UNSETTLED))
        for each in fetch_all(connection, waiting.filter_by(is_withdrawal=True)):
            if destination := self._destinations.get(each.destination):
                payload = each.payload or destination.payload(build_document(connection, each))
                this = sa.update(DeliveryRow).filter_by(sequence=each.sequence)
                connection.execute(this.values(payload=payload, context="{}"))
                kept.append(each.sequence)
        to_remove = WITHOUT_PAYLOAD.where(own, DeliveryRow.state == DeliveryState.TO_REMOVE)
        for each in fetch_all(connection, to_remove):
            changes = ObjectChanges(replaced=parse_changes(each).replaced).model_dump(mode="json")
            this = sa.update(DeliveryRow).filter_by(sequence=each.sequence)
            connection.execute(this.values(object_changes=changes, context="{}"))
            kept.append(each.sequence)
        connection.execute(sa.delete(DeliveryRow).where(own, DeliveryRow.sequence.not_in(kept)))

    def _reconcile(self, connection: sa.Connection, row: ProcedureRow) -> None:
        if not row.report_revision:
            return
        is_sendable = (
            row.match == Match.MATCHED
            and not row.is_held
            and not _why_invalid(connection, row, parse_context(row))
        )
        has_dropped = _drop_unsent(connection, row, is_sendable=is_sendable)
        if _withdraw_invalid(connection, row) or has_dropped:
            update(connection, row.id, reissue_number=row.reissue_number + 1)
        if is_sendable:
            self._queue_report(connection, fetch_procedure(connection, row.id))

    def _queue_report(self, connection: sa.Connection, row: ProcedureRow) -> None:
        """Queue the report for each destination that wants it and does not have it."""
        recipients = [
            name
            for name, each in self._destinations.items()
            if each.when == "completed" or is_signed(row)
        ]
        if not recipients:
            return
        document = fetch_revision(connection, row, None).as_issued(row)
        last = {each.destination: each for each in _fetch_history(connection, row)}
        for name in recipients:
            if name not in last or not _covers(last[name], document):
                _queue(connection, name, document)


def build_document(connection: sa.Connection, delivery: DeliveryRow) -> Document:
    procedure = fetch_procedure(connection, delivery.procedure_id)
    earlier = [
        each
        for each in _fetch_history(connection, procedure)
        if each.destination == delivery.destination and each.sequence < delivery.sequence
    ]
    sent_before = tuple(
        _as_queued(connection, procedure, each)
        for each in earlier
        if each.may_have_arrived
        and filed_under(procedure, _queued_context(each))
        == filed_under(procedure, _queued_context(delivery))
    )
    wrong_studies = find_wrong_studies(procedure, _queued_context(delivery))
    history = {"sent_before": sent_before, "holdings": find_holdings(earlier, wrong_studies)}
    return _as_queued(connection, procedure, delivery).model_copy(update=history)


def _as_queued(
    connection: sa.Connection, procedure: ProcedureRow, delivery: DeliveryRow
) -> Document:
    context = _queued_context(delivery)
    stored = fetch_revision(connection, procedure, delivery.revision)
    # An unsigned revision has the present context, which may name another patient by now.
    stored = stored._replace(context=context, addenda=fetch_addenda(connection, procedure, context))
    document = stored.as_issued(procedure)
    addenda = document.addenda[: delivery.addendum_number]
    as_queued = {"context_number": delivery.context_number, "addenda": addenda}
    document = document.model_copy(update=as_queued)
    why = WhyWithdrawn(delivery.why_withdrawn or WhyWithdrawn.WRONG_PATIENT)
    return document.withdrawn(why) if delivery.is_withdrawal else document


def delete_if_orphaned(connection: sa.Connection, delivery: DeliveryRow) -> bool:
    """Delete a finished withdrawal whose procedure has been erased. Return whether it was one."""
    has_procedure = sa.exists().where(ProcedureRow.id == delivery.procedure_id)
    this = sa.delete(DeliveryRow).filter_by(sequence=delivery.sequence)
    orphan = this.where(DeliveryRow.state.not_in(UNFINISHED), ~has_procedure)
    return bool(connection.execute(orphan).rowcount)


def _why_invalid(
    connection: sa.Connection, row: ProcedureRow, context: Context
) -> WhyWithdrawn | None:
    """Return why no destination should hold the report under this context, or None if they may."""
    if why := why_withdrawn(row, context):
        return why
    if row.problem:
        return WhyWithdrawn.NO_RESULT
    # A signed report is never withdrawn as a duplicate. Only a person may withdraw it.
    is_duplicate = not is_signed(row) and is_duplicate_for_its_patient(connection, row.id)
    return WhyWithdrawn.DUPLICATE if is_duplicate else None


def _drop_unsent(connection: sa.Connection, row: ProcedureRow, *, is_sendable: bool) -> bool:
    """Discard the unsent results that are no longer correct. Return whether there were any."""
    wrong = [
        each.sequence
        for each in _fetch_history(connection, row)
        if each.state in UNSETTLED
        and not each.is_withdrawal
        and not (is_sendable and is_same_context(_queued_context(each), parse_context(row)))
    ]
    if wrong:
        unsent = sa.update(DeliveryRow).where(
            DeliveryRow.sequence.in_(wrong), DeliveryRow.state.in_(UNSETTLED)
        )
        connection.execute(unsent.values(state=DeliveryState.DISCARDED, payload=None))
    return bool(wrong)


def _withdraw_invalid(connection: sa.Connection, row: ProcedureRow) -> bool:
    """Queue a withdrawal for each wrong result that may have arrived. Return whether any was."""
    sent = [e for e in _fetch_history(connection, row) if e.may_have_arrived or e.is_withdrawal]
    has_withdrawn = False
    for last in {each.destination: each for each in sent}.values():
        if not last.is_withdrawal and (why := _why_invalid(connection, row, _queued_context(last))):
            _queue(connection, last.destination, build_document(connection, last).withdrawn(why))
            has_withdrawn = True
    return has_withdrawn


def _covers(delivery: DeliveryRow, document: Document) -> bool:
    """Whether the document needs no new delivery, given the destination's last one."""
    if delivery.state == DeliveryState.DISCARDED or delivery.is_withdrawal:
        # Do not queue again what an admin discarded. A document that the outbox itself dropped or
        # withdrew has a new control id, and is queued.
        return delivery.control_id == document.control_id
    return (
        delivery.revision == document.revision
        and delivery.addendum_number == len(document.addenda)
        and is_same_context(_queued_context(delivery), document.context)
    )


def _fetch_history(connection: sa.Connection, row: ProcedureRow) -> Sequence[DeliveryRow]:
    query = WITHOUT_PAYLOAD.filter_by(procedure_id=row.id).order_by(DeliveryRow.sequence)
    return fetch_all(connection, query)


def _queued_context(delivery: DeliveryRow) -> Context:
    return Context.model_validate_json(delivery.context)


def _queue(connection: sa.Connection, destination: str, document: Document) -> None:
    connection.execute(
        sa.insert(DeliveryRow).values(
            procedure_id=document.procedure_id,
            destination=destination,
            revision=document.revision,
            is_withdrawal=document.is_withdrawn,
            why_withdrawn=document.why_withdrawn if document.is_withdrawn else None,
            context=document.context.model_dump_json(exclude_none=True),
            context_number=document.context_number,
            addendum_number=len(document.addenda),
            control_id=document.control_id,
            state=DeliveryState.PENDING,
            attempts=0,
            may_have_arrived=False,
            created_epoch_seconds=time.time(),
            due_epoch_seconds=0,
        )
    )
