"""The database state of live recordings: beginning one, leasing it to a writer, and closing it."""

import logging
import time
from typing import NamedTuple

import sqlalchemy as sa

from endoparse_api.errors import ApiError, ErrorReason
from endoparse_api.v1.internal_pb2 import ClaimRunRequest
from endoparse_api.v1.pipeline_pb2 import Run
from endoparse_ingest.jobs.job_queue import enqueue
from endoparse_ingest.recordings import recording_store
from endoparse_ingest.recordings.recording_store import PartWriter, RecordingStore
from endoparse_ingest.tables import PartRow, RecordingKind, RecordingRow, RecordingState
from endoparse_runtime.messaging.bus import Lane
from endoparse_runtime.monitoring.logs import procedure_extra
from endoparse_runtime.persistence.leases import Lease
from endoparse_runtime.persistence.rows import fetch_all
from endoparse_runtime.settings import ServiceSettings

# How often a session stores its buffered video, which is the most that a crash can lose.
COMMIT_SECONDS = 2.0
_log = logging.getLogger(__name__)


class LiveWriter(NamedTuple):
    """What a session needs to append to a live recording."""

    lease: Lease
    part_writer: PartWriter
    row: RecordingRow
    run: Run
    # The total size of the recording's earlier parts.
    earlier_bytes: int


class LiveStore:
    def __init__(self, store: RecordingStore, settings: ServiceSettings) -> None:
        self._store, self._settings = store, settings
        self._checked_seconds = self._watching_since_seconds = time.monotonic()

    def begin(self, run: Run, kind: RecordingKind, source: str | None = None) -> Run:
        """Create the recording unless it exists. Return the run that it was created with."""
        if run.from_seconds or run.HasField("to_seconds"):
            raise ApiError(
                ErrorReason.WRONG_STATE, "a procedure with a time range takes no live input"
            )
        with self._store.lock(run.procedure_id) as (connection, row):
            is_open = row and row.state == RecordingState.RECEIVING
            if row and is_open and (row.kind, row.source) == (kind, source):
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
                # If two procedures shared a source, one would record the other's patient.
                message = "another procedure is recording from this source; finish it first"
                raise ApiError(ErrorReason.SOURCE_BUSY, message) from error
            enqueue(connection, ClaimRunRequest(run=run, is_live=True), Lane.LIVE, is_sent=True)
        return run

    def acquire_writer(self, procedure_id: str, *, only_if_free: bool = False) -> LiveWriter | None:
        """Lease the recording and open a new part. The previous writer can then append no more."""
        with self._store.lock(procedure_id) as (connection, row):
            if row is None or row.state != RecordingState.RECEIVING:
                return None
            key, seconds = {"procedure_id": procedure_id}, self._settings.lease_seconds
            lease = Lease.acquire(connection, RecordingRow, key, seconds, force=not only_if_free)
            if lease is None:
                return None
            _seal_parts(connection, procedure_id)
            sizes = [p.stored_bytes for p in recording_store.fetch_parts(connection, procedure_id)]
            part_writer, _ = recording_store.open_part(connection, procedure_id, len(sizes) + 1)
        return LiveWriter(lease, part_writer, row, _live_run(row), sum(sizes))

    def commit(
        self, writer: LiveWriter, content: bytes, *, is_last: bool, **values: object
    ) -> bool:
        """Store a chunk, set these columns and renew the lease. Return False if input must stop."""
        if content:
            values["heard_epoch_seconds"] = time.time()
        with self._store.appending(writer.part_writer, content) as (connection, row):
            (writer.lease.release if is_last else writer.lease.renew)(connection, **values)
        return row.state == RecordingState.RECEIVING

    def finish(self, procedure_id: str) -> None:
        with self._store.lock(procedure_id) as (connection, row):
            if row is None or row.kind == RecordingKind.UPLOAD:
                raise ApiError(ErrorReason.WRONG_STATE, "the procedure has no live input")
            if row.state == RecordingState.RECEIVING:
                # A camera that has stopped sending is down, so its silence is a gap. A caller of
                # StreamFrames may simply have sent everything.
                is_down = _silent_seconds(row) > 2.5 * COMMIT_SECONDS
                until_seconds = None
                if row.kind == RecordingKind.CAPTURE and is_down and row.origin_seconds is not None:
                    until_seconds = round(time.time() - row.origin_seconds, 3)
                _mark_finishing(connection, procedure_id, until_seconds)
        self._close(procedure_id, may_be_silent=False)

    def close_ended(self) -> list[str]:
        """Close the recordings that have finished or gone silent.

        Return the ids of the RTSP captures that have no writer.
        """
        open_states = RecordingRow.state.in_([RecordingState.RECEIVING, RecordingState.FINISHING])
        with self._store.database.reading() as connection:
            query = sa.select(RecordingRow).where(
                open_states, RecordingRow.kind != RecordingKind.UPLOAD
            )
            rows = fetch_all(connection, query)
        # After this service has been down, give senders time to reconnect.
        now = time.monotonic()
        if now - self._checked_seconds > 2 * COMMIT_SECONDS:
            self._watching_since_seconds = now
        self._checked_seconds = now
        may_be_silent = now - self._watching_since_seconds >= self._settings.silence_seconds

        unleased = []
        for row in rows:
            if row.state == RecordingState.FINISHING or (may_be_silent and self._is_silent(row)):
                self._close(row.procedure_id, may_be_silent)
            elif row.kind == RecordingKind.CAPTURE and not row.is_leased:
                unleased.append(row.procedure_id)
        return unleased

    def _close(self, procedure_id: str, may_be_silent: bool) -> None:
        with self._store.lock(procedure_id) as (connection, row):
            if row is None or row.state in (RecordingState.ACCEPTED, RecordingState.EXPIRED):
                return
            if row.state == RecordingState.RECEIVING:
                if not (may_be_silent and self._is_silent(row)):
                    return
                _log.warning("live input has gone silent", extra=procedure_extra(procedure_id))
                until_seconds = row.recorded_seconds + self._settings.silence_seconds
                _mark_finishing(connection, procedure_id, round(until_seconds, 3))
            # Wait for any writer. It sees the new state at its next commit, stores its remaining
            # frames and releases the lease.
            if not row.is_leased:
                _seal_parts(connection, procedure_id)
                recording_store.update(connection, procedure_id, state=RecordingState.ACCEPTED)
                claim = ClaimRunRequest(run=_live_run(row), is_live=True)
                enqueue(connection, claim, Lane.LIVE)

    def _is_silent(self, row: RecordingRow) -> bool:
        return _silent_seconds(row) > self._settings.silence_seconds


def _live_run(row: RecordingRow) -> Run:
    assert row.run is not None, "a live recording is stored with its run"
    return Run.FromString(row.run)


def _silent_seconds(row: RecordingRow) -> float:
    return time.time() - (row.heard_epoch_seconds or 0)


def _mark_finishing(
    connection: sa.Connection, procedure_id: str, gap_until_seconds: float | None
) -> None:
    values = {
        "state": RecordingState.FINISHING,
        "busy_source": None,
        "gap_until_seconds": gap_until_seconds,
    }
    recording_store.update(connection, procedure_id, **values)


def _seal_parts(connection: sa.Connection, procedure_id: str) -> None:
    """Mark every part complete, so that no earlier writer can append, and drop empty parts."""
    is_own = PartRow.procedure_id == procedure_id
    connection.execute(sa.delete(PartRow).where(is_own, PartRow.stored_bytes == 0))
    connection.execute(sa.update(PartRow).where(is_own).values(writer="", is_complete=True))
