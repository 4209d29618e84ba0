"""Stores a procedure's new context, with what follows for its signature, histology and copies.

Every function runs in the caller's transaction, under the procedure's lock. The caller reconciles
the outbox afterwards.
"""

from typing import NamedTuple

import sqlalchemy as sa

from endoparse.context import Context
from endoparse_api.resources.procedures import Match
from endoparse_report.access import audit
from endoparse_report.access.accounts import fetch_author_name
from endoparse_report.procedures.duplicates import copy_under_another_patient
from endoparse_report.procedures.patient_history import history_after_merge, history_after_move
from endoparse_report.procedures.store import (
    context_columns,
    fetch_procedure,
    is_same_context,
    is_same_patient,
    parse_context,
    update,
)
from endoparse_report.review.addenda import leave_addenda_with_patient
from endoparse_report.review.revisions import correct_signed, refresh_facts, withdraw_signature
from endoparse_report.tables import ProcedureRow
from endoparse_runtime.persistence.rows import fetch_all

_CONFLICT_COLUMNS = ("match", "recorded_contexts", "conflicts_with")


class Author(NamedTuple):
    """Who made a change, and on the word of which hospital system."""

    actor: str
    source: str | None = None

    def fetch_name(self, connection: sa.Connection) -> str:
        """What readers are shown as a revision's author."""
        name = fetch_author_name(connection, self.actor)
        return f"{self.source} (via {name})" if self.source else name

    def record(self, connection: sa.Connection, action: audit.Action, *targets: str) -> None:
        if targets:
            audit.record(connection, self.actor, action, *targets, source=self.source)


def store_context(
    connection: sa.Connection,
    row: ProcedureRow,
    new: Context,
    author: Author,
    *,
    is_same_person: bool = False,
    ends_conflict: bool = False,
) -> None:
    """Another patient id is a move, which withdraws the signature, unless `is_same_person`."""
    old, columns = parse_context(row), context_columns(row, new)
    has_other_id = not is_same_patient(new, old)
    is_moved, is_conflict = has_other_id and not is_same_person, row.match == Match.CONFLICT
    if is_conflict and not ends_conflict:
        columns |= {name: getattr(row, name) for name in _CONFLICT_COLUMNS}
    if has_other_id:
        history = history_after_move(row) if is_moved else history_after_merge(row, new)
        columns["patient_history"] = history
    update(connection, row.id, context_number=row.context_number + 1, **columns)
    if is_moved:
        leave_addenda_with_patient(connection, row.id, old)
    if not row.report_revision:
        return
    if is_moved:
        refresh_facts(connection, row.id)
        withdraw_signature(connection, row.id, author.fetch_name(connection))
    elif not is_same_context(new, old):
        correct_signed(connection, row.id, author.fetch_name(connection))
    # During a conflict of another cause, a copy under another patient could not be shown.
    if is_moved or (is_conflict and not row.conflicts_with):
        flag_patient_conflict(connection, row.id)


def flag_patient_conflict(connection: sa.Connection, procedure_id: str) -> None:
    """Mark a conflict if the same video is filed under another patient. A person must settle it."""
    is_matched = fetch_procedure(connection, procedure_id).match == Match.MATCHED
    if is_matched and (other_id := copy_under_another_patient(connection, procedure_id)):
        update(connection, procedure_id, match=Match.CONFLICT, conflicts_with=other_id)


def clear_copy_conflicts(connection: sa.Connection, procedure_id: str) -> list[str]:
    """Clear the conflict of each copy that now names this procedure's patient. Return their ids."""
    changed = fetch_procedure(connection, procedure_id)
    conflicting = sa.select(ProcedureRow).filter_by(
        recording_sha256=changed.recording_sha256, conflicts_with=changed.id
    )
    cleared = [
        row.id
        for row in fetch_all(connection, conflicting)
        if is_same_patient(parse_context(row), parse_context(changed)) and not row.recorded_contexts
    ]
    for each in cleared:
        update(connection, each, match=Match.MATCHED, conflicts_with=None)
        flag_patient_conflict(connection, each)
    return cleared
