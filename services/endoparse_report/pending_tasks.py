"""Calls to ingest and temporal that are retried until they succeed, however long that takes.

A task is stored in the same transaction as the change that needs it. Every task is safe to repeat.
"""

import time
from typing import NamedTuple

import sqlalchemy as sa

from endoparse_api.errors import ApiError
from endoparse_api.v1.internal_pb2 import (
    EraseRecordingRequest,
    EraseRunsRequest,
    ExpireFeaturesRequest,
    ExpireRecordingRequest,
    StartJobRequest,
    TrimRecordingRequest,
)
from endoparse_api.v1.internal_pb2_grpc import IngestServiceStub, TemporalServiceStub
from endoparse_api.v1.pipeline_pb2 import Run
from endoparse_report.tables import BackfillRow, PendingTaskRow, ProcedureRow
from endoparse_runtime.errors import is_not_found
from endoparse_runtime.persistence.database import Database

_START_JOB, _TRIM, _EXPIRE, _ERASE = "start_job", "trim", "expire", "erase"
_BACKFILL, _EXPIRE_FEATURES = "backfill", "expire_features"
# Each erasure is repeated after this delay. A replica that was writing an object during the first
# erasure, and then died, would otherwise leave that object behind.
_SECOND_ERASURE_SECONDS = 900
_COPY_SECONDS = 3600


class _Task(NamedTuple):
    id: int
    kind: str
    procedure_id: str
    # The rest are None once the procedure has been erased.
    run: bytes | None
    split_from: str | None
    copied_recordings: list[str] | None
    backfill_run: bytes | None

    @property
    def sources(self) -> list[str]:
        """For a part of a split: the recording to copy from, and any clips that it reads."""
        return self.copied_recordings or ([self.split_from] if self.split_from else [])


class VideoRemainsError(ApiError):
    """An erased procedure's video is still stored."""


def add_job(connection: sa.Connection, procedure_id: str) -> None:
    _add(connection, procedure_id, _START_JOB)


def add_backfill(connection: sa.Connection, procedure_id: str) -> None:
    _add(connection, procedure_id, _BACKFILL)


def add_trim(connection: sa.Connection, procedure_id: str) -> None:
    _add(connection, procedure_id, _TRIM)


def add_expiry(connection: sa.Connection, procedure_id: str) -> None:
    _add(connection, procedure_id, _EXPIRE)
    _add(connection, procedure_id, _EXPIRE_FEATURES)


def add_erasure(connection: sa.Connection, procedure_id: str) -> None:
    _add(connection, procedure_id, _ERASE)
    _add(connection, procedure_id, _ERASE, _SECOND_ERASURE_SECONDS)


class PendingTasks:
    def __init__(
        self, database: Database, ingest: IngestServiceStub, temporal: TemporalServiceStub
    ) -> None:
        self._database, self._ingest, self._temporal = database, ingest, temporal

    def perform(self, only_procedure_id: str | None = None) -> None:
        self._perform(PendingTaskRow.kind != _TRIM, only_procedure_id)

    def perform_trims(self) -> None:
        """A trim copies a whole exam, so trims have their own thread and delay no erasure."""
        self._perform(PendingTaskRow.kind == _TRIM, None)

    def _perform(self, is_chosen: sa.ColumnElement[bool], only_procedure_id: str | None) -> None:
        """Perform the tasks that are due. After a failure, do the rest and then raise the error."""
        query = sa.select(
            PendingTaskRow.id,
            PendingTaskRow.kind,
            PendingTaskRow.procedure_id,
            ProcedureRow.run,
            ProcedureRow.split_from,
            ProcedureRow.copied_recordings,
            BackfillRow.run,
        ).where(is_chosen)
        query = query.outerjoin(ProcedureRow, ProcedureRow.id == PendingTaskRow.procedure_id)
        query = query.outerjoin(BackfillRow, BackfillRow.procedure_id == ProcedureRow.id)
        with self._database.reading() as connection:
            query = query.where(PendingTaskRow.due_epoch_seconds <= time.time()).order_by(
                PendingTaskRow.id
            )
            due = [_Task(*row) for row in connection.execute(query)]
        # Keep a recording until the exams that were split from it have their own copies.
        being_copied, failure = {id for task in due for id in task.sources}, None
        # A procedure's clips are erased with it, under ids of their own.
        is_erasure = any((e.kind, e.procedure_id) == (_ERASE, only_procedure_id) for e in due)
        for task in due:
            is_waiting = task.kind in (_EXPIRE, _ERASE) and task.procedure_id in being_copied
            is_own = only_procedure_id in (None, task.procedure_id)
            if is_waiting or not (is_own or (is_erasure and task.kind == _ERASE)):
                continue
            try:
                self._call_service(task)
            except ApiError as error:
                if not is_not_found(error):
                    failure = error
                    continue
            with self._database.writing() as connection:
                connection.execute(sa.delete(PendingTaskRow).where(PendingTaskRow.id == task.id))
        if failure:
            raise failure

    def _call_service(self, task: _Task) -> None:
        if task.kind == _ERASE:
            self._erase_video(task.procedure_id)
            self._temporal.EraseRuns(EraseRunsRequest(procedure_id=task.procedure_id))
        elif task.kind == _EXPIRE:
            self._ingest.ExpireRecording(ExpireRecordingRequest(procedure_id=task.procedure_id))
        elif task.kind == _EXPIRE_FEATURES:
            self._temporal.ExpireFeatures(ExpireFeaturesRequest(procedure_id=task.procedure_id))
        elif task.kind == _BACKFILL and task.backfill_run:
            self._ingest.StartJob(StartJobRequest(run=Run.FromString(task.backfill_run)))
        elif task.kind == _TRIM and task.run:
            trim = TrimRecordingRequest(run=Run.FromString(task.run))
            self._ingest.TrimRecording(trim, timeout=_COPY_SECONDS)
        elif task.run:
            source_id = next(iter(task.sources), None)
            request = StartJobRequest(run=Run.FromString(task.run), copy_of=source_id)
            self._ingest.StartJob(request, timeout=_COPY_SECONDS if task.split_from else None)

    def _erase_video(self, procedure_id: str) -> None:
        try:
            self._ingest.EraseRecording(EraseRecordingRequest(procedure_id=procedure_id))
        except ApiError as error:
            message = "the procedure is erased, but its video is not yet, and will be tried again"
            raise VideoRemainsError(error.reason, f"{message}: {error.message}") from error


def _add(connection: sa.Connection, procedure_id: str, kind: str, in_seconds: float = 0) -> None:
    due_seconds = time.time() + in_seconds if in_seconds else 0
    row = {"procedure_id": procedure_id, "kind": kind, "due_epoch_seconds": due_seconds}
    connection.execute(sa.insert(PendingTaskRow), row)
