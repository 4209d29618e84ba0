"""Whose procedure it is: from the caller, from the recording's headers, and from later changes."""

from collections.abc import Sequence
from functools import reduce
from typing import Any

import sqlalchemy as sa

from endoparse.context import Context, Patient, combine
from endoparse.errors import RefusedError
from endoparse.report import Report
from endoparse.timeline.timeline import Reason
from endoparse_api.errors import ApiError, ErrorReason
from endoparse_api.resources import Match
from endoparse_report import audit
from endoparse_report.delivery.outbox import Outbox, drop_unsent, withdraw
from endoparse_report.procedures import (
    Procedures,
    context_etag,
    context_of,
    fields_of,
    searchable,
    update,
)


def adopt_recorded(
    connection: sa.Connection, row: sa.Row[Any], recorded: Sequence[Context]
) -> None:
    """Add what the headers say. Where they disagree with anyone, a person has to choose."""
    update(connection, row.id, context_number=row.context_number + 1)
    try:
        update(connection, row.id, **_columns(row, reduce(combine, recorded, context_of(row))))
    except RefusedError:
        contexts = [each.model_dump(mode="json", exclude_none=True) for each in recorded]
        update(connection, row.id, match=Match.CONFLICT, recorded_contexts=contexts)


def change_context(
    procedures: Procedures, outbox: Outbox, procedure_id: str, new: Context, etag: str, actor: str
) -> None:
    """It also settles a conflict, even if it says the same as before."""
    with procedures.changing(procedure_id) as (connection, row):
        old = context_of(row)
        if new.model_dump_json() == old.model_dump_json() and row.match != Match.CONFLICT:
            return
        if etag and etag.strip('"') != context_etag(row):
            message = "someone has changed the context meanwhile; look at it and try again"
            raise ApiError(ErrorReason.STALE_REVISION, message)
        drop_unsent(connection, row.id)
        if _record_of(new) != _record_of(old):
            withdraw(connection, row)
        update(connection, row.id, context_number=row.context_number + 1, **_columns(row, new))
        outbox.offer(connection, row.id)
        audit.record(connection, actor, audit.Action.CHANGE_CONTEXT, row.id)


def require_fileable(row: sa.Row[Any], report: Report) -> None:
    """For the formats that a program files under a patient, with no person looking."""
    if row.match == Match.CONFLICT:
        raise ApiError(ErrorReason.WRONG_STATE, "the recording's header conflicts with the context")
    if row.is_split or report.problem is Reason.MULTIPLE_PROCEDURES:
        raise ApiError(ErrorReason.WRONG_STATE, "the recording holds more than one exam")


def _columns(row: sa.Row[Any], context: Context) -> dict[str, object]:
    return searchable(fields_of(row).model_copy(update=dict(context)))


def _record_of(context: Context) -> tuple[str | None, str | None]:
    patient = context.patient or Patient()
    return patient.authority, patient.id
