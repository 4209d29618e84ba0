"""A procedure's state: which analysis it is waiting for, and how that ended."""

import logging
import time
from collections.abc import Sequence

import sqlalchemy as sa

from endoparse.context import Context
from endoparse.models.bundle import Bundle
from endoparse_api.errors import ApiError, ErrorReason
from endoparse_api.resources import Reanalysis, State
from endoparse_api.v1.pipeline_pb2 import Run
from endoparse_api.v1.procedures_pb2 import Failure
from endoparse_report import pending_tasks
from endoparse_report.access import audit
from endoparse_report.procedures.etags import require_seen
from endoparse_report.procedures.matching import adopt_recorded, date_if_undated
from endoparse_report.procedures.store import Procedures, fields_of, require_unsplit, update
from endoparse_report.tables import FindingsRow, ProcedureRow
from endoparse_runtime.errors import recording_expired
from endoparse_runtime.model_catalog import ModelCatalog
from endoparse_runtime.monitoring import metrics
from endoparse_runtime.monitoring.logs import procedure_extra

_log = logging.getLogger(__name__)


def is_awaited(row: ProcedureRow, run: Run) -> bool:
    return row.run_number == run.number and row.state == State.PROCESSING


def trim_if_asked(connection: sa.Connection, row: ProcedureRow) -> None:
    """When a run ends. The first run needs the whole upload, to recognise its duplicates."""
    if row.run_number == 1 and fields_of(row).keeps_only_range:
        pending_tasks.add_trim(connection, row.id)


class Runs:
    def __init__(self, procedures: Procedures, catalog: ModelCatalog) -> None:
        self._procedures, self._catalog = procedures, catalog

    def plan(self, procedure_id: str) -> Run:
        """The run that a recording would start. It is pinned only when ingest claims it."""
        row = self._procedures.row(procedure_id)
        if row.run:
            return Run.FromString(row.run)
        return _run(row, self._choose(row, None))

    def claim(self, run: Run, recorded_contexts: Sequence[Context], *, is_live: bool) -> bool:
        row = self._procedures.row(run.procedure_id)
        if row.run_number >= run.number:
            return is_awaited(row, run)
        with self._procedures.changing(run.procedure_id) as (connection, row):
            if row.run_number >= run.number:
                return is_awaited(row, run)
            _start(connection, run, None)
            if recorded_contexts:
                adopt_recorded(connection, row, recorded_contexts)
            if is_live:
                update(connection, row.id, is_live=True)
                date_if_undated(connection, row.id)
            return True

    def reanalyze(self, procedure_id: str, asked: Reanalysis, actor: str) -> None:
        with self._procedures.changing(procedure_id) as (connection, row):
            require_seen(row, asked.etag)
            if not row.run_number or row.state == State.PROCESSING:
                what = "is being analysed" if row.run_number else "has no recording"
                raise ApiError(ErrorReason.WRONG_STATE, f"the procedure {what}")
            require_unsplit(row)
            self.start_stored(connection, row, asked.model, actor)
            audit.record(connection, actor, audit.Action.REANALYZE, row.id)

    def start_stored(
        self, connection: sa.Connection, row: ProcedureRow, model: str | None, author: str
    ) -> None:
        """Start a run over a recording that ingest has already."""
        if row.is_recording_expired:
            raise recording_expired()
        _start(connection, _run(row, self._choose(row, model)), author)
        pending_tasks.add_job(connection, row.id)

    def refuse_recording(self, procedure_id: str, failure: Failure) -> None:
        with self._procedures.changing(procedure_id) as (connection, row):
            if not row.run_number:
                _fail(connection, row, failure)

    def fail(self, run: Run, failure: Failure) -> None:
        with self._procedures.changing(run.procedure_id) as (connection, row):
            if is_awaited(row, run):
                _fail(connection, row, failure)
                trim_if_asked(connection, row)

    def _choose(self, row: ProcedureRow, model: str | None) -> Bundle:
        fields = fields_of(row)
        return self._catalog.choose(model or fields.model, fields.procedure)


def _run(row: ProcedureRow, bundle: Bundle) -> Run:
    fields = fields_of(row)
    return Run(
        procedure_id=row.id,
        number=row.run_number + 1,
        procedure=fields.procedure,
        model=bundle.served_name,
        sample_rate_hz=bundle.manifest.sample_rate_hz,
        side_px=bundle.manifest.encoder.preprocessing.side_px,
        from_seconds=fields.from_seconds or 0,
        to_seconds=fields.to_seconds,
    )


def _start(connection: sa.Connection, run: Run, author: str | None) -> None:
    if run.number == 1:
        update(connection, run.procedure_id, kept_since_epoch_seconds=time.time())
    connection.execute(sa.delete(FindingsRow).where(FindingsRow.procedure_id == run.procedure_id))
    update(
        connection,
        run.procedure_id,
        state=State.PROCESSING,
        run_number=run.number,
        run=run.SerializeToString(),
        run_author=author,
        progress={},
        progressed_epoch_seconds=time.time(),
        error=None,
        findings=None,
        findings_at_ms=None,
    )


def _fail(connection: sa.Connection, row: ProcedureRow, failure: Failure) -> None:
    reason = ErrorReason.of(failure.reason)
    # A re-analysis that fails takes nothing from the report that there is.
    state = State.COMPLETED if row.latest_revision else State.FAILED
    update(connection, row.id, state=state, error={"reason": reason, "message": failure.message})
    metrics.OUTCOMES.labels(reason).inc()
    _log.warning("failed: %s: %s", reason, failure.message, extra=procedure_extra(row.id))
