"""Starts and tracks backfills: runs that decode a stored recording only to make its features.

A backfill never writes to the procedure's row, so its state, etag and revisions stay as they are.
An analysis that starts meanwhile takes its place, and so does an expiry or an erasure.
"""

from contextlib import suppress

import sqlalchemy as sa

from endoparse.models.bundle import BundleInfo
from endoparse_api.errors import ApiError
from endoparse_api.resources.features import Backfill, BackfillState
from endoparse_api.resources.procedures import State
from endoparse_api.v1.internal_pb2 import GetPositionRequest
from endoparse_api.v1.internal_pb2_grpc import TemporalServiceStub
from endoparse_api.v1.pipeline_pb2 import Run
from endoparse_api.v1.procedures_pb2 import Failure
from endoparse_report import pending_tasks
from endoparse_report.access import audit
from endoparse_report.analysis.runs import failure_column, fetch_backfill, next_run
from endoparse_report.models.registry import ModelRegistry
from endoparse_report.procedures.store import ProcedureStore, fetch_procedure, parse_fields
from endoparse_report.tables import BackfillRow, ProcedureRow


class Backfills:
    def __init__(
        self, store: ProcedureStore, models: ModelRegistry, temporal: TemporalServiceStub
    ) -> None:
        self._store, self._models, self._temporal = store, models, temporal

    def describe(self, procedure_id: str, model: str | None) -> Backfill:
        with self._store.database.reading() as connection:
            row = fetch_procedure(connection, procedure_id)
            latest = fetch_backfill(connection, row.id)
        run = next_run(row, latest, self._choose_bundle(row, model))
        state = _find_obstacle(row, latest) or BackfillState.MISSING
        # Ask temporal last. A run that had ended when the rows were read has stored its features.
        position = self._temporal.GetPosition(GetPositionRequest(run=run))
        if position.HasField("stored_end") and state is not BackfillState.EXPIRED:
            return Backfill(state=BackfillState.STORED, model=run.model)
        has_failed = latest and latest.error and Run.FromString(latest.run).model == run.model
        if latest and has_failed and state is BackfillState.MISSING:
            return Backfill(state=BackfillState.FAILED, model=run.model, error=latest.error)
        return Backfill(state=state, model=run.model)

    def start(self, procedure_id: str, model: str | None, actor: str) -> Backfill:
        """Do nothing if the features are stored, are being made or cannot be made."""
        found = self.describe(procedure_id, model)
        if found.state not in (BackfillState.MISSING, BackfillState.FAILED):
            return found
        with self._store.lock(procedure_id) as (connection, row):
            latest = fetch_backfill(connection, row.id)
            if obstacle := _find_obstacle(row, latest):
                return Backfill(state=obstacle, model=found.model)
            run = next_run(row, latest, self._choose_bundle(row, found.model))
            run.is_backfill = True
            new = {"run_number": run.number, "run": run.SerializeToString(), "has_ended": False}
            connection.execute(sa.delete(BackfillRow).filter_by(procedure_id=row.id))
            connection.execute(sa.insert(BackfillRow).values(procedure_id=row.id, **new))
            pending_tasks.add_backfill(connection, row.id)
            audit.record(connection, actor, audit.Action.BACKFILL, row.id)
        return Backfill(state=BackfillState.RUNNING, model=run.model)

    def is_needed(self, run: Run) -> bool:
        with self._store.database.reading() as connection:
            row = fetch_procedure(connection, run.procedure_id)
            latest = fetch_backfill(connection, row.id)
        return latest is not None and latest.run_number == run.number and _is_running(row, latest)

    def end(self, run: Run, failure: Failure | None = None) -> None:
        query = sa.update(BackfillRow).filter_by(
            procedure_id=run.procedure_id, run_number=run.number, has_ended=False
        )
        error = failure_column(failure) if failure else None
        with self._store.database.writing(run.procedure_id) as connection:
            connection.execute(query.values(has_ended=True, error=error))

    def _choose_bundle(self, row: ProcedureRow, model: str | None) -> BundleInfo:
        fields = parse_fields(row)
        if not model:
            # The bundle that the procedure names may have been removed since.
            with suppress(ApiError):
                named = self._models.choose(fields.model, fields.procedure)
                if named.manifest.encoder.feature_size:
                    return named
        return self._models.choose(model, fields.procedure)


def _is_running(row: ProcedureRow, backfill: BackfillRow) -> bool:
    is_replaced = row.run_number > backfill.run_number
    return not (backfill.has_ended or is_replaced or row.is_recording_expired)


def _find_obstacle(row: ProcedureRow, latest: BackfillRow | None) -> BackfillState | None:
    """Return the state that prevents a new backfill, if there is one."""
    if row.is_recording_expired:
        return BackfillState.EXPIRED
    if row.is_split:
        return BackfillState.SPLIT
    if row.state == State.PROCESSING or (latest and _is_running(row, latest)):
        return BackfillState.RUNNING
    return None if row.latest_revision else BackfillState.NOT_ANALYSED
