"""Creates, reads and locks the rows of procedures."""

import hashlib
import time
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import aliased

from endoparse.cohort.names import spelling_id
from endoparse.context import Context, Patient, check_new_dates
from endoparse_api.errors import ApiError, ErrorReason
from endoparse_api.resources.procedures import Match, NewProcedure, State
from endoparse_report.access import audit
from endoparse_report.procedures.search_text import folded_columns
from endoparse_report.tables import ProcedureRow, TombstoneRow
from endoparse_runtime.errors import no_such_procedure
from endoparse_runtime.persistence.database import Database
from endoparse_runtime.persistence.rows import fetch_all, fetch_first
from endoparse_runtime.procedure_ids import parse_procedure_id

# Orders, patients and procedures find each other by numbers and ids, which no row's lock covers.
# Every transaction that changes or compares those therefore holds this one lock.
MATCHING_LOCK = "matching"
_REPLACED = aliased(ProcedureRow, name="replaced")


class ProcedureStore:
    def __init__(self, database: Database) -> None:
        self.database = database

    def row(self, procedure_id: str, *, as_created: bool = False) -> ProcedureRow:
        with self.database.reading() as connection:
            return fetch_procedure(connection, procedure_id, as_created=as_created)

    @contextmanager
    def lock(
        self,
        procedure_id: str,
        recording_sha256: str | None = None,
        *,
        is_erasure: bool = False,
        is_matching: bool = False,
        as_created: bool = False,
    ) -> Iterator[tuple[sa.Connection, ProcedureRow]]:
        """Open a transaction under the procedure's lock, and yield it with the procedure's row.

        The recording's hash is locked too, because a change to one copy of a recording decides what
        is delivered for the other copies. Pass `recording_sha256` if the transaction will store it.
        A procedure with no recording always takes the matching lock, because another procedure may
        be about to replace it.
        """
        transaction = self.database.erasing if is_erasure else self.database.writing
        while True:
            seen = self.row(procedure_id, as_created=as_created)
            shared = MATCHING_LOCK if is_matching or not seen.run_number else None
            locks = filter(None, (seen.id, seen.recording_sha256 or recording_sha256, shared))
            with transaction(*locks) as connection:
                row = fetch_procedure(connection, procedure_id, as_created=as_created)
                if (row.id, row.recording_sha256) == (seen.id, seen.recording_sha256):
                    yield connection, row
                    return

    @contextmanager
    def lock_all(
        self, condition: sa.ColumnElement[bool], *more_locks: str
    ) -> Iterator[tuple[sa.Connection, Sequence[ProcedureRow]]]:
        """Like `lock` with the matching lock, for every procedure that meets the condition."""
        query = sa.select(ProcedureRow).where(condition).order_by(ProcedureRow.sequence)
        locks: set[str] = set()
        while True:
            with self.database.writing(MATCHING_LOCK, *more_locks, *locks) as connection:
                rows = fetch_all(connection, query)
                needed = {name for row in rows for name in (row.id, row.recording_sha256) if name}
                if needed <= locks:
                    yield connection, rows
                    return
            # All of a transaction's locks are taken at its start, which prevents deadlocks.
            locks |= needed

    def create(self, new: NewProcedure, idempotency_key: str | None, actor: str) -> str:
        """Return the id of the new procedure, or of the one that this idempotency key created."""
        check_new_dates(new)
        procedure_id = str(new.id or uuid.uuid4())
        # The hash includes the actor, so that one caller's key cannot fetch another's procedure.
        key = hash_lines(actor, idempotency_key) if idempotency_key else None
        digest = hash_lines(new.model_dump_json(exclude_defaults=True))
        with self.database.writing(key or procedure_id) as connection:
            if key and (earlier_id := _find_by_request_key(connection, key, digest)):
                return earlier_id
            taken = ApiError(ErrorReason.ALREADY_EXISTS, "a procedure has, or once had, this id")
            try:
                insert(connection, procedure_id, new, request_key=key, request_digest=digest)
            except sa.exc.IntegrityError as error:
                raise taken from error
            if TombstoneRow.exists(connection, procedure_id):
                raise taken
            audit.record(connection, actor, audit.Action.CREATE, procedure_id)
        return procedure_id


def has_id(procedure_id: str, *, as_created: bool = False) -> sa.ColumnElement[bool]:
    """The id of a replaced procedure leads to its replacement, unless `as_created` is set."""
    own_id = parse_procedure_id(procedure_id)
    replacement = sa.select(_REPLACED.replaced_by).where(_REPLACED.id == own_id).scalar_subquery()
    return ProcedureRow.id == (own_id if as_created else sa.func.coalesce(replacement, own_id))


def fetch_procedure(
    connection: sa.Connection, procedure_id: str, *, as_created: bool = False
) -> ProcedureRow:
    query = sa.select(ProcedureRow).where(has_id(procedure_id, as_created=as_created))
    if (row := fetch_first(connection, query)) is None:
        raise no_such_procedure()
    return row


def insert(connection: sa.Connection, procedure_id: str, new: NewProcedure, **more: object) -> None:
    unstarted = {"state": State.CREATED, "run_number": 0, "progress": {}, "context_number": 0}
    row = {
        "id": procedure_id,
        "created_epoch_seconds": time.time(),
        "is_split": False,
        "is_recording_expired": False,
    }
    connection.execute(sa.insert(ProcedureRow), row | unstarted | field_columns(new) | more)


def update(connection: sa.Connection, procedure_id: str, **values: object) -> None:
    connection.execute(sa.update(ProcedureRow).where(ProcedureRow.id == procedure_id), values)


def require_unsplit(row: ProcedureRow) -> None:
    if row.is_split:
        raise ApiError(
            ErrorReason.WRONG_STATE,
            "the procedure has been split; use the procedures that were made from it",
        )


def require_included(row: ProcedureRow) -> None:
    if row.exclusion:
        message = "the procedure has been excluded; include it again first"
        raise ApiError(ErrorReason.WRONG_STATE, message)


def parse_fields(row: ProcedureRow) -> NewProcedure:
    return NewProcedure.model_validate(row.fields)


def parse_context(row: ProcedureRow) -> Context:
    return context_from_fields(row.fields)


def context_from_fields(fields: Mapping[str, Any]) -> Context:
    return Context.model_validate({k: v for k, v in fields.items() if k in Context.model_fields})


def is_same_patient(one: Context, other: Context) -> bool:
    """Whether a receiver would file the two in the same patient's record."""
    first, second = one.patient or Patient(), other.patient or Patient()
    return (first.authority, first.id) == (second.authority, second.id)


def is_same_context(one: Context, other: Context) -> bool:
    """Unlike `==`, this treats one moment in two time zones as different, as a report does."""
    return one.model_dump_json() == other.model_dump_json()


def stored_fields(fields: NewProcedure) -> dict[str, Any]:
    return fields.model_dump(mode="json", exclude={"id"}, exclude_defaults=True)


def field_columns(fields: NewProcedure) -> dict[str, object]:
    """Return the columns that store these fields. They also clear any conflict."""
    stored = stored_fields(fields)
    return {
        "fields": stored,
        "patient_id": fields.patient_id,
        "match": Match.MATCHED if fields.patient_id else Match.NO_PATIENT_ID,
        "recorded_contexts": [],
        "conflicts_with": None,
        "performed_epoch_seconds": fields.performed_at and fields.performed_at.timestamp(),
        "endoscopist_spelling_id": fields.endoscopist and spelling_id(fields.endoscopist),
        **folded_columns(stored),
        **fields.model_dump(include={"procedure", "order_id", "unit", "endoscopist"}),
    }


def context_columns(row: ProcedureRow, context: Context) -> dict[str, object]:
    return field_columns(parse_fields(row).model_copy(update=dict(context)))


def performed_within(start: datetime | None, end: datetime | None) -> sa.ColumnElement[bool]:
    performed = ProcedureRow.performed_epoch_seconds
    return sa.and_(
        performed >= start.timestamp() if start else sa.true(),
        performed < end.timestamp() if end else sa.true(),
    )


def hash_lines(*lines: str) -> str:
    return hashlib.sha256("\n".join(lines).encode()).hexdigest()


def _find_by_request_key(connection: sa.Connection, key: str, digest: str) -> str | None:
    row = fetch_first(connection, sa.select(ProcedureRow).where(ProcedureRow.request_key == key))
    if row and row.request_digest != digest:
        message = "this idempotency key was used for a different request"
        raise ApiError(ErrorReason.ALREADY_EXISTS, message)
    if fetch_first(connection, sa.select(TombstoneRow).where(TombstoneRow.request_key == key)):
        message = "the procedure that this idempotency key made has been erased"
        raise ApiError(ErrorReason.ALREADY_EXISTS, message)
    return row.id if row else None
