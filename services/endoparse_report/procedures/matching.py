"""Decides a procedure's patient, from the caller, the recording's headers and later changes."""

from collections.abc import Sequence
from functools import reduce
from typing import Any

import sqlalchemy as sa

from endoparse import dates
from endoparse.context import Context, Patient, check_new_dates, merge_contexts
from endoparse.errors import RefusedError
from endoparse.report import Report
from endoparse.timeline.timeline import Reason
from endoparse_api.errors import ApiError, ErrorReason
from endoparse_api.resources.procedures import Match
from endoparse_report.access import audit
from endoparse_report.delivery.outbox import Outbox
from endoparse_report.procedures.duplicates import copy_under_another_patient
from endoparse_report.procedures.etags import require_current_etag
from endoparse_report.procedures.store import (
    ProcedureStore,
    fetch_procedure,
    field_columns,
    hash_lines,
    is_same_context,
    is_same_patient,
    parse_context,
    parse_fields,
    update,
)
from endoparse_report.review.addenda import leave_addenda_with_patient
from endoparse_report.review.revisions import correct_signed, refresh_facts, withdraw_signature
from endoparse_report.tables import ProcedureRow
from endoparse_runtime.persistence.rows import fetch_all

_CONFLICT_COLUMNS = ("match", "recorded_contexts", "conflicts_with")


class Matching:
    def __init__(self, store: ProcedureStore, outbox: Outbox) -> None:
        self._store, self._outbox = store, outbox

    def change_context(
        self,
        procedure_id: str,
        given: Context,
        paths: Sequence[str] | None,
        etag: str | None,
        actor: str,
    ) -> None:
        """Copy the fields at `paths` from `given`. If `paths` is None, replace the whole context.

        A change that states the patient's id settles a conflict, even if the id is the same.
        """
        with self._store.lock(procedure_id) as (connection, row):
            old = parse_context(row)
            new = given if paths is None else _merged(old, given, paths)
            states_patient = paths is None or bool({"patient", "patient.id"}.intersection(paths))
            is_conflict, is_changed = row.match == Match.CONFLICT, not is_same_context(new, old)
            if not is_changed and not (is_conflict and states_patient):
                return
            require_current_etag(row, etag, or_context_etag=True)
            check_new_dates(new, old)
            columns = _context_columns(row, new)
            if is_conflict and not states_patient:
                columns |= {name: getattr(row, name) for name in _CONFLICT_COLUMNS}
            update(connection, row.id, context_number=row.context_number + 1, **columns)
            is_moved = not is_same_patient(new, old)
            if is_moved:
                leave_addenda_with_patient(connection, row.id, old)
                refresh_facts(connection, row.id)
                withdraw_signature(connection, row.id, actor)
            elif is_changed:
                correct_signed(connection, row.id, actor)
            # While the headers conflicted, a copy under another patient could not be shown.
            if is_moved or (is_conflict and not row.conflicts_with):
                flag_patient_conflict(connection, row.id)
            if is_moved:
                _clear_copy_conflicts(connection, row, new)
            self._outbox.reconcile(connection, row.id)
            audit.record(connection, actor, audit.Action.CHANGE_CONTEXT, row.id)

    def add_recorded(self, procedure_id: str, header: Context, actor: str) -> None:
        """Check the header of a recording that was sent again. New information is a conflict."""
        with self._store.lock(procedure_id) as (connection, row):
            seen = row.header_digests or []
            if _digest(header) in seen:
                return
            update(connection, row.id, header_digests=[*seen, _digest(header)])
            if _adds_nothing(header, parse_context(row)):
                return
            update(
                connection,
                row.id,
                match=Match.CONFLICT,
                recorded_contexts=[*row.recorded_contexts, _as_json(header)],
                context_number=row.context_number + 1,
            )
            self._outbox.reconcile(connection, row.id)
            audit.record(connection, actor, audit.Action.ADD_RECORDED_CONTEXT, row.id)


def merge_recorded_contexts(
    connection: sa.Connection, row: ProcedureRow, recorded: Sequence[Context]
) -> None:
    """Merge the recording's headers into the context. Any disagreement is a conflict."""
    digests = [*(row.header_digests or []), *map(_digest, recorded)]
    update(connection, row.id, context_number=row.context_number + 1, header_digests=digests)
    headers = [*map(Context.model_validate, row.recorded_contexts), *recorded]
    try:
        update(
            connection,
            row.id,
            **_context_columns(row, reduce(merge_contexts, headers, parse_context(row))),
        )
    except RefusedError:
        contexts = [_as_json(each) for each in headers]
        update(connection, row.id, match=Match.CONFLICT, recorded_contexts=contexts)


def date_if_undated(connection: sa.Connection, procedure_id: str) -> None:
    """Date an undated procedure with the present time. This is right only for live input."""
    row = fetch_procedure(connection, procedure_id)
    if (context := parse_context(row)).performed_at is None:
        columns = _context_columns(row, context.model_copy(update={"performed_at": dates.now()}))
        update(connection, row.id, context_number=row.context_number + 1, **columns)


def flag_patient_conflict(connection: sa.Connection, procedure_id: str) -> None:
    """Mark a conflict if the same video is filed under another patient. A person must settle it."""
    is_matched = fetch_procedure(connection, procedure_id).match == Match.MATCHED
    if is_matched and (other_id := copy_under_another_patient(connection, procedure_id)):
        update(connection, procedure_id, match=Match.CONFLICT, conflicts_with=other_id)


def require_fileable(row: ProcedureRow, report: Report) -> None:
    """Refuse an HL7 or FHIR export if the patient is in doubt, since programs file those unread."""
    if row.conflicts_with:
        raise ApiError(ErrorReason.WRONG_STATE, "the same video is filed under another patient")
    if row.match == Match.CONFLICT:
        raise ApiError(ErrorReason.WRONG_STATE, "the recording's header conflicts with the context")
    if row.is_split or report.problem is Reason.MULTIPLE_PROCEDURES:
        raise ApiError(ErrorReason.WRONG_STATE, "the recording holds more than one exam")


def _clear_copy_conflicts(connection: sa.Connection, moved: ProcedureRow, context: Context) -> None:
    """Clear the conflict of each copy of this recording that now names the same patient."""
    conflicting = sa.select(ProcedureRow).filter_by(
        recording_sha256=moved.recording_sha256, conflicts_with=moved.id
    )
    for row in fetch_all(connection, conflicting):
        if is_same_patient(parse_context(row), context) and not row.recorded_contexts:
            update(connection, row.id, match=Match.MATCHED, conflicts_with=None)
            flag_patient_conflict(connection, row.id)


def _merged(old: Context, given: Context, paths: Sequence[str]) -> Context:
    fields, given_patient = dict(old), given.patient or Patient()
    for path in paths:
        name, _, inner = path.partition(".")
        if name == "patient" and inner in Patient.model_fields:
            patient = fields[name] or Patient()
            patient = patient.model_copy(update={inner: getattr(given_patient, inner)})
            fields[name] = None if patient == Patient() else patient
        elif path in Context.model_fields:
            fields[path] = getattr(given, path)
        else:
            message = "update_mask: a path is not a field of the context"
            raise ApiError(ErrorReason.INVALID_ARGUMENT, message)
    return Context(**fields)


def _adds_nothing(header: Context, context: Context) -> bool:
    """Whether the context agrees with the header, and already has its patient and order details."""
    try:
        both = merge_contexts(context, header)
    except RefusedError:
        return False
    is_same = (both.patient or Patient()) == (context.patient or Patient())
    return is_same and both.order_id == context.order_id


def _context_columns(row: ProcedureRow, context: Context) -> dict[str, object]:
    return field_columns(parse_fields(row).model_copy(update=dict(context)))


def _as_json(header: Context) -> dict[str, Any]:
    return header.model_dump(mode="json", exclude_none=True)


def _digest(header: Context) -> str:
    return hash_lines(header.model_dump_json(exclude_none=True))
