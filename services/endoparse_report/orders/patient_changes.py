"""Passes an update or a merge of a patient on to every order and procedure that names them."""

from collections.abc import Sequence

import sqlalchemy as sa

from endoparse.context import Context, Patient, check_new_dates
from endoparse_api.errors import ApiError, ErrorReason
from endoparse_api.resources.orders import Effect, PatientMerge, PatientUpdate, Receipt
from endoparse_report.access.audit import Action
from endoparse_report.delivery.outbox import Outbox
from endoparse_report.orders.meeting import meet_order
from endoparse_report.orders.messages import is_outdated, is_repeat, stamp_columns
from endoparse_report.orders.patients import (
    find_patient_row,
    is_merged_away,
    is_same_record,
    merged_into,
    overlaid,
    parse_patient,
)
from endoparse_report.orders.store import fetch_order_rows, parse_details, store_order
from endoparse_report.procedures.context_changes import Author, clear_copy_conflicts, store_context
from endoparse_report.procedures.patient_history import identity
from endoparse_report.procedures.search_text import folded_id
from endoparse_report.procedures.store import ProcedureStore, parse_context
from endoparse_report.review.addenda import follow_merge
from endoparse_report.review.revisions import refresh_facts
from endoparse_report.tables import OrderRow, PatientRow, ProcedureRow
from endoparse_runtime.persistence.rows import fetch_all


class PatientChanges:
    def __init__(self, store: ProcedureStore, outbox: Outbox) -> None:
        self._store, self._outbox = store, outbox

    def update(self, message: PatientUpdate, actor: str) -> Receipt:
        patient = message.patient
        check_new_dates(Context(patient=patient))
        with self._store.lock_all(_concerns(patient)) as (connection, procedures):
            latest = find_patient_row(connection, patient)
            if latest and is_merged_away(latest):
                return Receipt(effect=Effect.OUTDATED)
            if not _is_known(connection, procedures, patient):
                return Receipt(effect=Effect.UNKNOWN_PATIENT)
            if is_repeat(connection, message):
                return Receipt(effect=Effect.REPEAT)
            if latest and is_outdated(message, latest.sent_epoch_seconds):
                return Receipt(effect=Effect.OUTDATED)
            _remember(connection, message, patient, _with_stored(latest, message), latest)
            return self._apply(connection, procedures, _Change(message, patient, None), actor)

    def merge(self, message: PatientMerge, actor: str) -> Receipt:
        former = _former_patient(message)
        check_new_dates(Context(patient=message.patient))
        with self._store.lock_all(_concerns(former, message.patient)) as (connection, procedures):
            if is_repeat(connection, message):
                return Receipt(effect=Effect.REPEAT)
            earlier = find_patient_row(connection, former)
            latest = find_patient_row(connection, message.patient)
            if _is_overtaken(message, former, earlier, latest):
                return Receipt(effect=Effect.OUTDATED)
            is_passed_on = latest and is_merged_away(latest) and not _leads_to(latest, former)
            if latest and is_passed_on:
                # The remaining record has itself been merged since.
                remaining = parse_patient(latest)
            elif latest and is_outdated(message, latest.sent_epoch_seconds):
                remaining = overlaid(message.patient, parse_patient(latest))
            else:
                remaining = _with_stored(latest, message)
            if not _is_known(connection, procedures, former, remaining):
                remaining = identity(remaining)
            if not (is_passed_on or (latest and is_outdated(message, latest.sent_epoch_seconds))):
                _remember(connection, message, message.patient, remaining, latest)
            _remember(connection, message, former, remaining, earlier)
            return self._apply(connection, procedures, _Change(message, remaining, former), actor)

    def _apply(
        self,
        connection: sa.Connection,
        procedures: Sequence[ProcedureRow],
        change: "_Change",
        actor: str,
    ) -> Receipt:
        author, changed = Author(actor, change.message.source), []
        change.apply_to_merges(connection)
        order_ids, newer_ids = change.apply_to_orders(connection)
        for row in procedures:
            old = parse_context(row)
            patient = change.applied(old.patient, has_newer_details=row.met_order in newer_ids)
            if patient != old.patient:
                new = old.model_copy(update={"patient": patient})
                store_context(connection, row, new, author, is_same_person=True)
                changed.append(row.id)
        author.record(connection, change.action, *order_ids, *changed)
        # Only now has every copy of a recording, and every order, the new id.
        reported = [row for row in procedures if row.report_revision]
        for row in procedures:
            has_moved = change.former and follow_merge(
                connection, row.id, change.former, change.patient
            )
            if has_moved and row.report_revision:
                refresh_facts(connection, row.id)
        for row in reported:
            changed += clear_copy_conflicts(connection, row.id)
        changed += [row.id for row in procedures if meet_order(connection, row.id, actor)]
        for row in reported:
            self._outbox.reconcile(connection, row.id)
        return Receipt(effect=Effect.STORED, procedure_ids=tuple(dict.fromkeys(changed)))


class _Change:
    """New details for `patient`, who in a merge also takes over from `former`."""

    def __init__(self, message: PatientUpdate, patient: Patient, former: Patient | None) -> None:
        self.message, self.patient, self.former = message, patient, former
        self.action = Action.MERGE_PATIENTS if former else Action.UPDATE_PATIENT

    def applied(self, stored: Patient | None, *, has_newer_details: bool = False) -> Patient | None:
        if stored and self.former and is_same_record(stored, self.former):
            return merged_into(_cleared(stored, self.message), self.patient)
        if stored and is_same_record(stored, self.patient) and not has_newer_details:
            updated = overlaid(_cleared(stored, self.message), self.patient)
            return updated.model_copy(update={"authority": stored.authority})
        return stored

    def apply_to_orders(self, connection: sa.Connection) -> tuple[list[str], list[str]]:
        """Return the ids of the changed orders, and of the orders newer than the message."""
        changed, newer = [], []
        for row in _fetch_orders(connection, self.patient, self.former):
            details = parse_details(row)
            if is_newer := is_outdated(self.message, row.sent_epoch_seconds):
                newer.append(row.id)
            patient = self.applied(details.patient, has_newer_details=is_newer)
            if patient != details.patient:
                new = details.model_copy(update={"patient": patient})
                changed.append(store_order(connection, row, new))
        return changed, newer

    def apply_to_merges(self, connection: sa.Connection) -> None:
        """Every earlier merge names the remaining patient directly, so none has to be followed."""
        named = PatientRow.folded_patient_id.in_(_folded_ids(self.patient, self.former))
        for row in fetch_all(connection, sa.select(PatientRow).where(named)):
            if is_merged_away(row) and (patient := self.applied(parse_patient(row))):
                this = sa.update(PatientRow).filter_by(id=row.id, authority=row.authority)
                connection.execute(this, _patient_columns(patient))


def _is_known(
    connection: sa.Connection, procedures: Sequence[ProcedureRow], *patients: Patient
) -> bool:
    """A hospital sends every patient's changes, and most patients never have an endoscopy."""
    named = [parse_context(row).patient for row in procedures]
    named += [parse_details(row).patient for row in _fetch_orders(connection, *patients)]
    return any(each and is_same_record(each, patient) for each in named for patient in patients)


def _former_patient(message: PatientMerge) -> Patient:
    """HL7's MRG segment has no birth date, and often no authority. Both are the remaining one's."""
    shared = Patient(authority=message.patient.authority, birth_date=message.patient.birth_date)
    former = overlaid(shared, message.former_patient)
    if identity(former) == identity(message.patient):
        raise ApiError(ErrorReason.INVALID_ARGUMENT, "former_patient: give another id")
    return former


def _is_overtaken(
    message: PatientMerge, former: Patient, earlier: PatientRow | None, latest: PatientRow | None
) -> bool:
    """Whether a newer message has merged the former id elsewhere, or the two the other way."""
    merges = [
        earlier if earlier and is_merged_away(earlier) else None,
        latest if latest and _leads_to(latest, former) else None,
    ]
    return any(each and is_outdated(message, each.sent_epoch_seconds) for each in merges)


def _leads_to(row: PatientRow, patient: Patient) -> bool:
    return identity(parse_patient(row)) == identity(patient)


def _with_stored(latest: PatientRow | None, message: PatientUpdate) -> Patient:
    return merged_into(
        _cleared(parse_patient(latest) if latest else Patient(), message), message.patient
    )


def _cleared(patient: Patient, message: PatientUpdate) -> Patient:
    return patient.model_copy(update=dict.fromkeys(message.cleared_fields))


def _remember(
    connection: sa.Connection,
    message: PatientUpdate,
    key: Patient,
    patient: Patient,
    old: PatientRow | None,
) -> None:
    row = {"id": key.id, "authority": key.authority or ""}
    connection.execute(sa.delete(PatientRow).filter_by(**row))
    stamp = stamp_columns(message, old.sent_epoch_seconds if old else None)
    connection.execute(sa.insert(PatientRow), row | _patient_columns(patient) | stamp)


def _patient_columns(patient: Patient) -> dict[str, object]:
    stored = patient.model_dump(mode="json", exclude_none=True)
    return {"patient": stored, "folded_patient_id": folded_id(stored["id"])}


def _folded_ids(*patients: Patient | None) -> list[str]:
    return [folded_id(each.id) for each in patients if each and each.id]


def _fetch_orders(connection: sa.Connection, *patients: Patient | None) -> Sequence[OrderRow]:
    return fetch_order_rows(connection, OrderRow.folded_patient_id.in_(_folded_ids(*patients)))


def _concerns(*patients: Patient) -> sa.ColumnElement[bool]:
    """Whether a procedure names one of these ids, or an id into which one has been merged."""
    ids = [each.id for each in patients]
    remaining = sa.select(PatientRow.folded_patient_id).where(PatientRow.id.in_(ids))
    own = (sa.select(sa.literal(each, sa.Text)) for each in _folded_ids(*patients))
    return ProcedureRow.folded_patient_id.in_(sa.union(remaining, *own))
