"""What ingest and temporal must be told, however long they are down.

A chore is written in the transaction that calls for it. Doing one twice does no harm.
"""

import time

import sqlalchemy as sa

from endoparse_api.errors import ApiError
from endoparse_api.v1.internal_pb2 import EraseRecordingRequest, EraseRunsRequest, StartJobRequest
from endoparse_api.v1.internal_pb2_grpc import IngestServiceStub, TemporalServiceStub
from endoparse_api.v1.pipeline_pb2 import Run
from endoparse_report.tables import chores, procedures
from endoparse_runtime.database import Database
from endoparse_runtime.ids import is_gone

_START_JOB, _ERASE = "start_job", "erase"
# A replica that was writing an object during the erasure, and then died, leaves that object behind.
_SECOND_ERASURE_SECONDS = 900


def add_job(connection: sa.Connection, procedure_id: str) -> None:
    _add(connection, procedure_id, _START_JOB)


def add_erasure(connection: sa.Connection, procedure_id: str) -> None:
    _add(connection, procedure_id, _ERASE)
    _add(connection, procedure_id, _ERASE, _SECOND_ERASURE_SECONDS)


class Chores:
    def __init__(
        self, database: Database, ingest: IngestServiceStub, temporal: TemporalServiceStub
    ) -> None:
        self._database, self._ingest, self._temporal = database, ingest, temporal

    def do(self, only_procedure_id: str | None = None) -> None:
        """Do those that are due. One that fails holds up no other, and its error is raised."""
        query = sa.select(chores, procedures.c.run).where(chores.c.due_epoch_seconds <= time.time())
        query = query.outerjoin(procedures, procedures.c.id == chores.c.procedure_id)
        if only_procedure_id:
            query = query.where(chores.c.procedure_id == only_procedure_id)
        with self._database.reading() as connection:
            due = connection.execute(query.order_by(chores.c.id)).all()
        failure = None
        for chore in due:
            try:
                if chore.kind == _ERASE:
                    self._ingest.EraseRecording(
                        EraseRecordingRequest(procedure_id=chore.procedure_id)
                    )
                    self._temporal.EraseRuns(EraseRunsRequest(procedure_id=chore.procedure_id))
                elif chore.run:
                    self._ingest.StartJob(StartJobRequest(run=Run.FromString(chore.run)))
            except ApiError as error:
                if not is_gone(error):
                    failure = error
                    continue
            with self._database.writing() as connection:
                connection.execute(chores.delete().where(chores.c.id == chore.id))
        if failure:
            raise failure


def _add(connection: sa.Connection, procedure_id: str, kind: str, in_seconds: float = 0) -> None:
    due_seconds = time.time() + in_seconds if in_seconds else 0
    row = {"procedure_id": procedure_id, "kind": kind, "due_epoch_seconds": due_seconds}
    connection.execute(chores.insert(), row)
