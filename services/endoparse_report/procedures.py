"""Creating, finding and erasing procedures."""

import hashlib
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import sqlalchemy as sa

from endoparse_api.errors import ApiError, ErrorReason
from endoparse_api.resources import (
    NewProcedure,
    PageQuery,
    Procedure,
    ProcedurePage,
    ProcedureSearch,
    State,
)
from endoparse_report import audit, chores
from endoparse_report.paging import page_of
from endoparse_report.tables import procedures, tombstones
from endoparse_runtime.database import Database
from endoparse_runtime.ids import checked_id, no_such_procedure


def _with_duplicates() -> sa.Select[Any]:
    """Worked out at each read, so that when an original is erased its duplicate counts again."""
    this, other = procedures.c, procedures.alias("other").c
    middle_seconds = (this.start_seconds + this.end_seconds) / 2
    original = sa.select(other.id).where(
        other.recording_sha256 == this.recording_sha256,
        other.sequence < this.sequence,
        middle_seconds.between(other.start_seconds, other.end_seconds),
    )
    first = original.order_by(other.sequence).limit(1).scalar_subquery()
    return sa.select(procedures, first.label("duplicate_of"))


WITH_DUPLICATES = _with_duplicates()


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
            erased = tombstones.select().where(tombstones.c.procedure_id == procedure_id)
            row = searchable(new) | {
                "id": procedure_id,
                "created_epoch_seconds": time.time(),
                "request_key": key,
                "request_digest": digest,
                "state": State.CREATED,
                "run_number": 0,
                "progress": {},
            }
            taken = ApiError(ErrorReason.ALREADY_EXISTS, "a procedure has, or once had, this id")
            try:
                connection.execute(procedures.insert(), row)
            except sa.exc.IntegrityError as error:
                raise taken from error
            if connection.execute(erased).first():
                raise taken
            audit.record(connection, actor, audit.Action.CREATE, procedure_id)
            return _resource(row_of(connection, procedure_id))

    def get(self, procedure_id: str, actor: str) -> Procedure:
        query = WITH_DUPLICATES.where(procedures.c.id == checked_id(procedure_id))
        with self.database.reading() as connection:
            row = connection.execute(query).first()
        if row is None:
            raise no_such_procedure()
        audit.record_access(self.database, actor, audit.Action.READ, row.id)
        return _resource(row, row.duplicate_of)

    def search(self, wanted: ProcedureSearch, actor: str) -> ProcedurePage:
        others = {*PageQuery.model_fields, "performed_from", "performed_before"}
        filters = wanted.model_dump(exclude=others, exclude_none=True)
        query = WITH_DUPLICATES.where(*(procedures.c[name] == v for name, v in filters.items()))
        performed = procedures.c.performed_epoch_seconds
        if wanted.performed_from:
            query = query.where(performed >= wanted.performed_from.timestamp())
        if wanted.performed_before:
            query = query.where(performed < wanted.performed_before.timestamp())
        with self.database.reading() as connection:
            rows, token = page_of(connection, query, procedures.c.sequence, wanted)
        audit.record_access(self.database, actor, audit.Action.LIST, *(row.id for row in rows))
        found = tuple(_resource(row, row.duplicate_of) for row in rows)
        return ProcedurePage(procedures=found, next_page_token=token)

    def erase(self, procedure_id: str, actor: str) -> None:
        """Erasing it again is no error. The other owners are told through chores."""
        procedure_id = checked_id(procedure_id)
        with self.database.writing(procedure_id) as connection:
            erased = tombstones.select().where(tombstones.c.procedure_id == procedure_id)
            if connection.execute(erased).first():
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


def update(connection: sa.Connection, procedure_id: str, **values: object) -> None:
    connection.execute(procedures.update().where(procedures.c.id == procedure_id), values)


def fields_of(row: sa.Row[Any]) -> NewProcedure:
    return NewProcedure.model_validate(row.fields)


def searchable(fields: NewProcedure) -> dict[str, object]:
    """The columns that hold the fields."""
    return {
        "fields": fields.model_dump(mode="json", exclude={"id"}, exclude_defaults=True),
        "patient_id": fields.patient and fields.patient.id,
        "performed_epoch_seconds": fields.performed_at and fields.performed_at.timestamp(),
        **fields.model_dump(include={"procedure", "order_id", "unit", "endoscopist"}),
    }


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
    known = {"created_at": row.created_epoch_seconds, "duplicate_of": duplicate_of}
    return Procedure.model_validate(row._asdict() | row.fields | known)


def _sha256(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
