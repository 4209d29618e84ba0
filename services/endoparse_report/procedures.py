"""Creating, finding and erasing procedures."""

import hashlib
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from endoparse.context import Context
from endoparse_api.errors import ApiError, ErrorReason
from endoparse_api.resources import (
    Match,
    NewProcedure,
    Procedure,
    ProcedurePage,
    ProcedureSearch,
    State,
)
from endoparse_report import audit, chores
from endoparse_report.paging import page_of
from endoparse_report.tables import procedures, tombstones
from endoparse_runtime.database import Database
from endoparse_runtime.errors import no_such_procedure
from endoparse_runtime.ids import checked_id
from endoparse_runtime.tombstones import is_erased


def _duplicate_of() -> sa.Label[str]:
    """Worked out at each read, so that when an original is erased its duplicate counts again."""
    this, other = procedures.c, procedures.alias("other").c
    middle_seconds = (this.start_seconds + this.end_seconds) / 2
    original = sa.select(other.id).where(
        other.recording_sha256 == this.recording_sha256,
        other.sequence < this.sequence,
        middle_seconds.between(other.start_seconds, other.end_seconds),
    )
    return original.order_by(other.sequence).limit(1).scalar_subquery().label("duplicate_of")


DUPLICATE_OF = _duplicate_of()


class Procedures:
    def __init__(self, database: Database) -> None:
        self.database = database

    def row(self, procedure_id: str) -> sa.Row[Any]:
        with self.database.reading() as connection:
            return row_of(connection, procedure_id)

    @contextmanager
    def changing(self, procedure_id: str) -> Iterator[tuple[sa.Connection, sa.Row[Any]]]:
        """A transaction under the procedure's lock, and the procedure's row."""
        with self.database.writing(checked_id(procedure_id)) as connection:
            yield connection, row_of(connection, procedure_id)

    def create(self, new: NewProcedure, idempotency_key: str | None, actor: str) -> Procedure:
        procedure_id = str(new.id or uuid.uuid4())
        # One caller's key must not fetch another's procedure.
        key = _sha256(f"{actor}\n{idempotency_key}") if idempotency_key else None
        digest = _sha256(new.model_dump_json(exclude_defaults=True))
        with self.database.writing(key or procedure_id) as connection:
            if key and (earlier_id := _made_earlier(connection, key, digest)):
                return _resource(row_of(connection, earlier_id))
            taken = ApiError(ErrorReason.ALREADY_EXISTS, "a procedure has, or once had, this id")
            try:
                insert(connection, procedure_id, new, request_key=key, request_digest=digest)
            except sa.exc.IntegrityError as error:
                raise taken from error
            if is_erased(connection, tombstones, procedure_id):
                raise taken
            audit.record(connection, actor, audit.Action.CREATE, procedure_id)
            return _resource(row_of(connection, procedure_id))

    def get(self, procedure_id: str, actor: str) -> Procedure:
        query = sa.select(procedures, DUPLICATE_OF).where(
            procedures.c.id == checked_id(procedure_id)
        )
        with self.database.reading() as connection:
            row = connection.execute(query).first()
        if row is None:
            raise no_such_procedure()
        audit.record_access(self.database, actor, audit.Action.READ, row.id)
        return _resource(row, row.duplicate_of)

    def search(self, wanted: ProcedureSearch, actor: str) -> ProcedurePage:
        query = sa.select(procedures, DUPLICATE_OF).where(*_conditions(wanted))
        with self.database.reading() as connection:
            rows, token = page_of(connection, query, procedures.c.sequence, wanted)
        audit.record_access(self.database, actor, audit.Action.LIST, *(row.id for row in rows))
        found = tuple(_resource(row, row.duplicate_of) for row in rows)
        return ProcedurePage(procedures=found, next_page_token=token)

    def erase(self, procedure_id: str, actor: str) -> None:
        """Erasing it again is no error. The other owners are told through chores."""
        procedure_id = checked_id(procedure_id)
        with self.database.writing(procedure_id) as connection:
            if is_erased(connection, tombstones, procedure_id):
                return
            row = row_of(connection, procedure_id)
            connection.execute(procedures.delete().where(procedures.c.id == row.id))
            connection.execute(
                tombstones.insert(), {"procedure_id": row.id, "request_key": row.request_key}
            )
            chores.add_erasure(connection, row.id)
            audit.record(connection, actor, audit.Action.ERASE, row.id)
        self.database.scrub()


def row_of(connection: sa.Connection, procedure_id: str) -> sa.Row[Any]:
    query = procedures.select().where(procedures.c.id == checked_id(procedure_id))
    if (row := connection.execute(query).first()) is None:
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
    connection.execute(procedures.insert(), row | unstarted | searchable(new) | more)


def update(connection: sa.Connection, procedure_id: str, **values: object) -> None:
    connection.execute(procedures.update().where(procedures.c.id == procedure_id), values)


def require_unsplit(row: sa.Row[Any]) -> None:
    if row.is_split:
        raise ApiError(ErrorReason.WRONG_STATE, "the procedure has been split; turn to its exams")


def fields_of(row: sa.Row[Any]) -> NewProcedure:
    return NewProcedure.model_validate(row.fields)


def context_of(row: sa.Row[Any]) -> Context:
    return Context.model_validate(
        {k: v for k, v in row.fields.items() if k in Context.model_fields}
    )


def context_etag(row: sa.Row[Any]) -> str:
    return f"c{row.context_number}"


def searchable(fields: NewProcedure) -> dict[str, object]:
    """The columns that hold the fields."""
    family_name = fields.patient and fields.patient.family_name
    return {
        "fields": fields.model_dump(mode="json", exclude={"id"}, exclude_defaults=True),
        "patient_id": fields.patient_id,
        "folded_family_name": family_name and family_name.casefold(),
        "match": Match.MATCHED if fields.patient_id else Match.NO_PATIENT_ID,
        "recorded_contexts": [],
        "performed_epoch_seconds": fields.performed_at and fields.performed_at.timestamp(),
        **fields.model_dump(include={"procedure", "order_id", "unit", "endoscopist"}),
    }


def performed_within(start: datetime | None, end: datetime | None) -> sa.ColumnElement[bool]:
    performed = procedures.c.performed_epoch_seconds
    return sa.and_(
        performed >= start.timestamp() if start else sa.true(),
        performed < end.timestamp() if end else sa.true(),
    )


def _conditions(wanted: ProcedureSearch) -> Iterator[sa.ColumnElement[bool]]:
    column = procedures.c
    exact = wanted.model_dump(include=set(column.keys()), exclude_none=True)
    yield from (column[name] == value for name, value in exact.items())
    yield performed_within(wanted.performed_from, wanted.performed_before)
    if wanted.is_matched is not None:
        is_waiting = column["match"].in_([Match.NO_PATIENT_ID, Match.CONFLICT]) & ~column.is_split
        yield column["match"] == Match.MATCHED if wanted.is_matched else is_waiting
    if text := wanted.text:
        by_name = column.folded_family_name.startswith(text.casefold(), autoescape=True)
        yield (column.patient_id == text) | (column.order_id == text) | by_name


def _made_earlier(connection: sa.Connection, key: str, digest: str) -> str | None:
    row = connection.execute(procedures.select().where(procedures.c.request_key == key)).first()
    if row and row.request_digest != digest:
        message = "this idempotency key was used for a different request"
        raise ApiError(ErrorReason.ALREADY_EXISTS, message)
    if connection.execute(tombstones.select().where(tombstones.c.request_key == key)).first():
        message = "the procedure that this idempotency key made has been erased"
        raise ApiError(ErrorReason.ALREADY_EXISTS, message)
    return row.id if row else None


def _resource(row: sa.Row[Any], duplicate_of: str | None = None) -> Procedure:
    known = {
        "created_at": row.created_epoch_seconds,
        "duplicate_of": duplicate_of,
        "context_etag": context_etag(row),
    }
    return Procedure.model_validate(row._asdict() | row.fields | known)


def _sha256(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
