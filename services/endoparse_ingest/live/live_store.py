"""A live recording's life in the database: begun, held by one writer at a time, and closed."""

import logging
import time
from typing import Any, NamedTuple

import sqlalchemy as sa

from endoparse_api.errors import ApiError, ErrorReason
from endoparse_api.v1.internal_pb2 import ClaimRunRequest
from endoparse_api.v1.pipeline_pb2 import Run
from endoparse_ingest.jobs.job_queue import enqueue
from endoparse_ingest.recordings import recording_store as shelving
from endoparse_ingest.recordings.recording_store import RecordingStore, Writer
from endoparse_ingest.tables import RecordingKind, RecordingState, parts, recordings
from endoparse_runtime.messaging.bus import Lane
from endoparse_runtime.monitoring.logs import procedure_extra
from endoparse_runtime.settings import ServiceSettings

# How often a writer stores what it holds, and so the most that a crash can lose.
COMMIT_SECONDS = 2.0
_log = logging.getLogger(__name__)


class Hold(NamedTuple):
    writer: Writer
    row: sa.Row[Any]
    # Of the parts before this one.
    earlier_bytes: int


class Ledger:
    def __init__(self, shelf: RecordingStore, settings: ServiceSettings) -> None:
        self._shelf, self._settings = shelf, settings
        self._looked_seconds = self._watching_since_seconds = time.monotonic()

    def begin(self, run: Run, kind: RecordingKind, source: str | None = None) -> Run:
        """Does nothing if it has begun already. Gives the run that the recording is pinned to."""
        if run.from_seconds or run.HasField("to_seconds"):
            raise ApiError(
                ErrorReason.WRONG_STATE, "a procedure with a time range takes no live input"
            )
        with self._shelf.changing(run.procedure_id) as (connection, row):
            if row and (row.kind, row.source, row.state) == (
                kind,
                source,
                RecordingState.RECEIVING,
            ):
                return Run.FromString(row.run)
            if row:
                raise ApiError(ErrorReason.WRONG_STATE, "the procedure has a recording already")
            new = recordings.insert().values(
                procedure_id=run.procedure_id,
                kind=kind,
                state=RecordingState.RECEIVING,
                run=run.SerializeToString(),
                source=source,
                busy_source=source,
                heard_epoch_seconds=time.time(),
                held_until_epoch_seconds=0,
            )
            try:
                connection.execute(new)
            except sa.exc.IntegrityError as error:
                # One of the two would get the other's patient.
                message = "another procedure is recording from this source; finish it first"
                raise ApiError(ErrorReason.SOURCE_BUSY, message) from error
            enqueue(connection, ClaimRunRequest(run=run, is_live=True), Lane.LIVE, is_sent=True)
        return run

    def hold(self, procedure_id: str, *, only_if_free: bool = False) -> Hold | None:
        """Become the writer, of a new part. Whoever was before can add no more."""
        with self._shelf.changing(procedure_id) as (connection, row):
            if row is None or row.state != RecordingState.RECEIVING:
                return None
            if only_if_free and row.held_until_epoch_seconds > time.time():
                return None
            _seal_parts(connection, procedure_id)
            sizes = [p.stored_bytes for p in shelving.parts_of(connection, procedure_id)]
            writer, _ = shelving.open_part(connection, procedure_id, len(sizes) + 1)
            until_seconds = time.time() + self._settings.lease_seconds
            shelving.update(connection, procedure_id, held_until_epoch_seconds=until_seconds)
        return Hold(writer, row, sum(sizes))

    def commit(self, writer: Writer, content: bytes, *, is_last: bool, **values: object) -> bool:
        """Store a chunk with what is known at its end. False once the writer should stop."""
        now = time.time()
        values["held_until_epoch_seconds"] = 0 if is_last else now + self._settings.lease_seconds
        if content:
            values["heard_epoch_seconds"] = now
        with self._shelf.appending(writer, content) as (connection, row):
            shelving.update(connection, writer.procedure_id, **values)
        return bool(row.state == RecordingState.RECEIVING)

    def finish(self, procedure_id: str) -> None:
        with self._shelf.changing(procedure_id) as (connection, row):
            if row is None or row.kind == RecordingKind.UPLOAD:
                raise ApiError(ErrorReason.WRONG_STATE, "the procedure has no live input")
            if row.state == RecordingState.RECEIVING:
                # Only a caller knows whether it sent everything. A camera should still be sending.
                is_down = time.time() - row.heard_epoch_seconds > 2.5 * COMMIT_SECONDS
                is_cut = (
                    row.kind == RecordingKind.CAPTURE and is_down and row.origin_seconds is not None
                )
                until_seconds = round(time.time() - row.origin_seconds, 3) if is_cut else None
                _stop(connection, procedure_id, until_seconds)
        self._close(procedure_id, may_be_silent=False)

    def review(self) -> list[str]:
        """Close what has finished or gone silent. Gives the captures that need a writer."""
        open_states = recordings.c.state.in_([RecordingState.RECEIVING, RecordingState.FINISHING])
        with self._shelf.database.reading() as connection:
            query = recordings.select().where(
                open_states, recordings.c.kind != RecordingKind.UPLOAD
            )
            rows = connection.execute(query).all()
        # After our own outage, a sender needs time to come back before its silence means anything.
        now = time.monotonic()
        if now - self._looked_seconds > 2 * COMMIT_SECONDS:
            self._watching_since_seconds = now
        self._looked_seconds = now
        may_be_silent = now - self._watching_since_seconds >= self._settings.silence_seconds

        unheld = []
        for row in rows:
            if row.state == RecordingState.FINISHING or (may_be_silent and self._is_silent(row)):
                self._close(row.procedure_id, may_be_silent)
            elif row.kind == RecordingKind.CAPTURE and row.held_until_epoch_seconds <= time.time():
                unheld.append(row.procedure_id)
        return unheld

    def _close(self, procedure_id: str, may_be_silent: bool) -> None:
        with self._shelf.changing(procedure_id) as (connection, row):
            if row is None or row.state in (RecordingState.ACCEPTED, RecordingState.EXPIRED):
                return
            if row.state == RecordingState.RECEIVING:
                if not (may_be_silent and self._is_silent(row)):
                    return
                _log.warning("live input has gone silent", extra=procedure_extra(procedure_id))
                until_seconds = shelving.recorded_seconds(row) + self._settings.silence_seconds
                _stop(connection, procedure_id, round(until_seconds, 3))
            # A writer learns of the end at its next commit, stores the rest and lets go.
            if row.held_until_epoch_seconds <= time.time():
                _seal_parts(connection, procedure_id)
                shelving.update(connection, procedure_id, state=RecordingState.ACCEPTED)
                claim = ClaimRunRequest(run=Run.FromString(row.run), is_live=True)
                enqueue(connection, claim, Lane.LIVE)

    def _is_silent(self, row: sa.Row[Any]) -> bool:
        return bool(time.time() - row.heard_epoch_seconds > self._settings.silence_seconds)


def _stop(connection: sa.Connection, procedure_id: str, gap_until_seconds: float | None) -> None:
    values = {
        "state": RecordingState.FINISHING,
        "busy_source": None,
        "gap_until_seconds": gap_until_seconds,
    }
    shelving.update(connection, procedure_id, **values)


def _seal_parts(connection: sa.Connection, procedure_id: str) -> None:
    of_procedure = parts.c.procedure_id == procedure_id
    connection.execute(parts.delete().where(of_procedure, parts.c.stored_bytes == 0))
    connection.execute(parts.update().where(of_procedure).values(writer="", is_complete=True))
