"""A live recording's life in the database: begun, held by one writer at a time, and closed."""

import logging
import time
from typing import NamedTuple

import sqlalchemy as sa

from endoparse_api.errors import ApiError, ErrorReason
from endoparse_api.v1.internal_pb2 import ClaimRunRequest
from endoparse_api.v1.pipeline_pb2 import Run
from endoparse_ingest.jobs.job_queue import enqueue
from endoparse_ingest.recordings import recording_store as shelving
from endoparse_ingest.recordings.recording_store import RecordingStore, Writer
from endoparse_ingest.tables import PartRow, RecordingKind, RecordingRow, RecordingState
from endoparse_runtime.messaging.bus import Lane
from endoparse_runtime.monitoring.logs import procedure_extra
from endoparse_runtime.persistence.leases import Lease
from endoparse_runtime.persistence.rows import fetch_all
from endoparse_runtime.settings import ServiceSettings

# How often a writer stores what it holds, and so the most that a crash can lose.
COMMIT_SECONDS = 2.0
_log = logging.getLogger(__name__)


class Hold(NamedTuple):
    lease: Lease
    writer: Writer
    row: RecordingRow
    run: Run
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
                return _live_run(row)
            if row:
                raise ApiError(ErrorReason.WRONG_STATE, "the procedure has a recording already")
            new = sa.insert(RecordingRow).values(
                procedure_id=run.procedure_id,
                kind=kind,
                state=RecordingState.RECEIVING,
                run=run.SerializeToString(),
                source=source,
                busy_source=source,
                heard_epoch_seconds=time.time(),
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
            key, seconds = {"procedure_id": procedure_id}, self._settings.lease_seconds
            lease = Lease.acquire(connection, RecordingRow, key, seconds, force=not only_if_free)
            if lease is None:
                return None
            _seal_parts(connection, procedure_id)
            sizes = [p.stored_bytes for p in shelving.parts_of(connection, procedure_id)]
            writer, _ = shelving.open_part(connection, procedure_id, len(sizes) + 1)
        return Hold(lease, writer, row, _live_run(row), sum(sizes))

    def commit(self, hold: Hold, content: bytes, *, is_last: bool, **values: object) -> bool:
        """Store a chunk with what is known at its end. False once the writer should stop."""
        if content:
            values["heard_epoch_seconds"] = time.time()
        with self._shelf.appending(hold.writer, content) as (connection, row):
            (hold.lease.release if is_last else hold.lease.renew)(connection, **values)
        return row.state == RecordingState.RECEIVING

    def finish(self, procedure_id: str) -> None:
        with self._shelf.changing(procedure_id) as (connection, row):
            if row is None or row.kind == RecordingKind.UPLOAD:
                raise ApiError(ErrorReason.WRONG_STATE, "the procedure has no live input")
            if row.state == RecordingState.RECEIVING:
                # Only a caller knows whether it sent everything. A camera should still be sending.
                is_down = _silent_seconds(row) > 2.5 * COMMIT_SECONDS
                until_seconds = None
                if row.kind == RecordingKind.CAPTURE and is_down and row.origin_seconds is not None:
                    until_seconds = round(time.time() - row.origin_seconds, 3)
                _stop(connection, procedure_id, until_seconds)
        self._close(procedure_id, may_be_silent=False)

    def review(self) -> list[str]:
        """Close what has finished or gone silent. Gives the captures that need a writer."""
        open_states = RecordingRow.state.in_([RecordingState.RECEIVING, RecordingState.FINISHING])
        with self._shelf.database.reading() as connection:
            query = sa.select(RecordingRow).where(
                open_states, RecordingRow.kind != RecordingKind.UPLOAD
            )
            rows = fetch_all(connection, query)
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
            elif row.kind == RecordingKind.CAPTURE and not row.is_leased:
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
                until_seconds = row.recorded_seconds + self._settings.silence_seconds
                _stop(connection, procedure_id, round(until_seconds, 3))
            # A writer learns of the end at its next commit, stores the rest and lets go.
            if not row.is_leased:
                _seal_parts(connection, procedure_id)
                shelving.update(connection, procedure_id, state=RecordingState.ACCEPTED)
                claim = ClaimRunRequest(run=_live_run(row), is_live=True)
                enqueue(connection, claim, Lane.LIVE)

    def _is_silent(self, row: RecordingRow) -> bool:
        return _silent_seconds(row) > self._settings.silence_seconds


def _live_run(row: RecordingRow) -> Run:
    assert row.run is not None, "a live recording is stored with its run"
    return Run.FromString(row.run)


def _silent_seconds(row: RecordingRow) -> float:
    return time.time() - (row.heard_epoch_seconds or 0)


def _stop(connection: sa.Connection, procedure_id: str, gap_until_seconds: float | None) -> None:
    values = {
        "state": RecordingState.FINISHING,
        "busy_source": None,
        "gap_until_seconds": gap_until_seconds,
    }
    shelving.update(connection, procedure_id, **values)


def _seal_parts(connection: sa.Connection, procedure_id: str) -> None:
    of_procedure = PartRow.procedure_id == procedure_id
    connection.execute(sa.delete(PartRow).where(of_procedure, PartRow.stored_bytes == 0))
    connection.execute(sa.update(PartRow).where(of_procedure).values(writer="", is_complete=True))
