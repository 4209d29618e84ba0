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
from endoparse_report.orders.comparing import folded_numbers, names_other_patient
from endoparse_report.orders.meeting import leave_order, meet_order, parse_link
from endoparse_report.orders.patients import forget_merge, with_present_id
from endoparse_report.procedures.context_changes import Author, clear_copy_conflicts, store_context
from endoparse_report.procedures.context_masks import edited_context, replaced_fields
from endoparse_report.procedures.etags import require_current_etag
from endoparse_report.procedures.store import (
    ProcedureStore,
    context_columns,
    fetch_procedure,
    hash_lines,
    is_same_context,
    is_same_patient,
    parse_context,
    update,
)
from endoparse_report.tables import ProcedureRow

# The audit record names this actor for what the server does when a recording arrives.
_ACTOR = "matching"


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
        """Copy the fields at `paths` from `given`. If `paths` is None, see `replaced_fields`.

        A change that states the patient's id settles a conflict, even if the id is the same.
        """
        paths = replaced_fields(given) if paths is None else paths
        with self._store.lock(procedure_id, is_matching=True) as (connection, row):
            old = parse_context(row)
            edited = edited_context(old, given, paths)
            new, merge_source = with_present_id(connection, edited)
            # Whoever has seen the merged id and puts the former one back says that the merge was
            # wrong. A caller with no etag may only be out of date.
            if (
                etag
                and merge_source
                and is_same_patient(new, old)
                and not is_same_patient(edited, old)
            ):
                forget_merge(connection, edited.patient)
                new = edited
            settles = row.match == Match.CONFLICT and bool({"patient", "patient.id"} & set(paths))
            if is_same_context(new, old) and not settles:
                return
            require_current_etag(row, etag, or_context_etag=True)
            check_new_dates(new, old)
            is_moved = not is_same_patient(new, old)
            if is_moved:
                new = _without_former_order(row, new)
            if is_moved or not folded_numbers(new) & folded_numbers(old):
                leave_order(connection, row)
            store_context(connection, row, new, Author(actor), ends_conflict=settles)
            meet_order(connection, row.id, actor, parse_link(row).dispute if settles else None)
            for copy_id in clear_copy_conflicts(connection, row.id) if is_moved else ():
                meet_order(connection, copy_id, actor)
            self._outbox.reconcile(connection, row.id)
            audit.record(connection, actor, audit.Action.CHANGE_CONTEXT, row.id)

    def add_recorded(self, procedure_id: str, header: Context, actor: str) -> None:
        """Check the header of a recording that was sent again. New information is a conflict."""
        with self._store.lock(procedure_id) as (connection, row):
            seen = row.header_digests or []
            if _digest(header) in seen:
                return
            update(connection, row.id, header_digests=[*seen, _digest(header)])
            header, _ = with_present_id(connection, header)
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


def match_new_recording(
    connection: sa.Connection, procedure_id: str, recorded: Sequence[Context]
) -> None:
    """Add what the recording itself says to the context, and then what its order says."""
    row = fetch_procedure(connection, procedure_id)
    context, source = with_present_id(connection, parse_context(row))
    # A sender's room never conflicts. It only stands in for a room that the caller did not give.
    known: dict[str, object] = {
        "room": next(filter(None, (each.room for each in (context, *recorded))), None)
    }
    # Only live input may be dated with the present time.
    if row.is_live and not context.performed_at:
        known["performed_at"] = dates.now()
    if (context := context.model_copy(update=known)) != parse_context(row):
        store_context(connection, row, context, Author(_ACTOR, source), is_same_person=True)
    if source:
        Author(_ACTOR, source).record(connection, audit.Action.MERGE_PATIENTS, row.id)
    if headers := [each for each in recorded if _as_json(each)]:
        _merge_headers(connection, fetch_procedure(connection, row.id), headers)
    meet_order(connection, row.id, _ACTOR)


def _merge_headers(
    connection: sa.Connection, row: ProcedureRow, recorded: Sequence[Context]
) -> None:
    """Any disagreement is a conflict."""
    digests = [*(row.header_digests or []), *map(_digest, recorded)]
    update(connection, row.id, context_number=row.context_number + 1, header_digests=digests)
    headers = [*map(Context.model_validate, row.recorded_contexts)]
    for each in recorded:
        header, source = with_present_id(connection, each)
        headers.append(header)
        if source:
            Author(_ACTOR, source).record(connection, audit.Action.MERGE_PATIENTS, row.id)
    try:
        merged = reduce(merge_contexts, headers, parse_context(row))
        update(connection, row.id, **context_columns(row, merged))
    except RefusedError:
        contexts = [_as_json(each) for each in headers]
        update(connection, row.id, match=Match.CONFLICT, recorded_contexts=contexts)


def require_fileable(row: ProcedureRow, report: Report) -> None:
    """Refuse an HL7 or FHIR export if the patient is in doubt, since programs file those unread."""
    if row.conflicts_with:
        raise ApiError(ErrorReason.WRONG_STATE, "the same video is filed under another patient")
    if parse_link(row).dispute:
        raise ApiError(ErrorReason.WRONG_STATE, "the order conflicts with the context")
    if row.match == Match.CONFLICT:
        raise ApiError(ErrorReason.WRONG_STATE, "the recording's header conflicts with the context")
    if row.is_split or report.problem is Reason.MULTIPLE_PROCEDURES:
        raise ApiError(ErrorReason.WRONG_STATE, "the recording holds more than one exam")


def _without_former_order(row: ProcedureRow, new: Context) -> Context:
    """Clear what another patient's order gave. `order_id` stays, so a mistake can be undone."""
    link = parse_link(row)
    if not link.taken or link.dispute or not names_other_patient(new, link.taken.context):
        return new
    names = ("accession_number", "study_instance_uid", "visit", "ordering_provider")
    taken = [name for name in names if getattr(new, name) == getattr(link.taken.context, name)]
    return new.model_copy(update=dict.fromkeys(taken))


def _adds_nothing(header: Context, context: Context) -> bool:
    """Whether the context agrees with the header, and already has its patient and order details."""
    try:
        both = merge_contexts(context, header)
    except RefusedError:
        return False
    is_same = (both.patient or Patient()) == (context.patient or Patient())
    return is_same and both.order_id == context.order_id


def _as_json(header: Context) -> dict[str, Any]:
    return header.model_dump(mode="json", exclude={"room"}, exclude_none=True)


def _digest(header: Context) -> str:
    return hash_lines(header.model_dump_json(exclude={"room"}, exclude_none=True))
