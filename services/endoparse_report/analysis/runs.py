"""Starts a procedure's runs, and records their failures."""

import logging
import time
from collections.abc import Sequence

import sqlalchemy as sa

from endoparse.context import Context
from endoparse.models.bundle import BundleInfo
from endoparse.timeline.clips import Clip
from endoparse_api.convert import to_message
from endoparse_api.errors import ApiError, ErrorReason
from endoparse_api.resources.procedures import Reanalysis, State
from endoparse_api.v1 import report_pb2
from endoparse_api.v1.pipeline_pb2 import Run
from endoparse_api.v1.procedures_pb2 import Failure
from endoparse_report import pending_tasks
from endoparse_report.access import audit
from endoparse_report.clips.store import mark_due, parse_clips, require_unjoined
from endoparse_report.models.registry import ModelRegistry
from endoparse_report.procedures.etags import require_current_etag
from endoparse_report.procedures.matching import match_new_recording
from endoparse_report.procedures.store import ProcedureStore, parse_fields, require_unsplit, update
from endoparse_report.tables import BackfillRow, FindingsRow, ProcedureRow
from endoparse_runtime.errors import recording_expired
from endoparse_runtime.monitoring import metrics
from endoparse_runtime.monitoring.logs import procedure_extra
from endoparse_runtime.persistence.rows import fetch_first

_log = logging.getLogger(__name__)


def is_awaited(row: ProcedureRow, run: Run) -> bool:
    """Whether the procedure is still waiting for this run's outcome."""
    return row.run_number == run.number and row.state == State.PROCESSING


def trim_if_asked(connection: sa.Connection, row: ProcedureRow) -> None:
    """Call this when a run ends. The first run needs the whole upload, to detect duplicates."""
    if row.run_number == 1 and parse_fields(row).keeps_only_range:
        pending_tasks.add_trim(connection, row.id)


class RunTracker:
    def __init__(self, store: ProcedureStore, models: ModelRegistry) -> None:
        self._store, self._models = store, models

    def plan(self, procedure_id: str) -> Run:
        """Return the latest run, or else the run that a recording would start.

        A planned run is stored only when ingest claims it.
        """
        row = self._store.row(procedure_id, as_created=True)
        if row.run:
            return Run.FromString(row.run)
        return next_run(row, None, self._choose_bundle(row, None), from_video=True)

    def claim(self, run: Run, recorded_contexts: Sequence[Context], *, is_live: bool) -> bool:
        """Start the run if it is new. Return whether the procedure still needs it."""
        row = self._store.row(run.procedure_id, as_created=True)
        if row.run_number >= run.number:
            return is_awaited(row, run)
        with self._store.lock(run.procedure_id, as_created=True) as (connection, row):
            if row.run_number >= run.number:
                return is_awaited(row, run)
            _start(connection, run, None)
            update(connection, row.id, is_live=is_live, replaced_by=None)
            match_new_recording(connection, row.id, recorded_contexts)
            return True

    def reanalyze(self, procedure_id: str, request: Reanalysis, actor: str) -> None:
        with self._store.lock(procedure_id) as (connection, row):
            require_current_etag(row, request.etag)
            if not row.run_number or row.state == State.PROCESSING:
                what = "is being analysed" if row.run_number else "has no recording"
                raise ApiError(ErrorReason.WRONG_STATE, f"the procedure {what}")
            require_unsplit(row)
            self.start_stored(connection, row, request.model, actor, from_video=request.from_video)
            audit.record(connection, actor, audit.Action.REANALYZE, row.id)

    def start_stored(
        self,
        connection: sa.Connection,
        row: ProcedureRow,
        model: str | None,
        author: str,
        *,
        from_video: bool = False,
        clips: Sequence[Clip] = (),
    ) -> None:
        """Start a run on a recording that ingest has already stored, or on these clips."""
        require_unjoined(row)
        if row.is_recording_expired:
            raise recording_expired()
        backfill, bundle = fetch_backfill(connection, row.id), self._choose_bundle(row, model)
        run = next_run(row, backfill, bundle, from_video=from_video, clips=clips)
        _start(connection, run, author)
        pending_tasks.add_job(connection, row.id)

    def refuse_recording(self, procedure_id: str, failure: Failure) -> None:
        with self._store.lock(procedure_id, as_created=True) as (connection, row):
            if not row.run_number:
                _fail(connection, row, failure)

    def fail(self, run: Run, failure: Failure) -> None:
        with self._store.lock(run.procedure_id) as (connection, row):
            if is_awaited(row, run):
                _fail(connection, row, failure)
                trim_if_asked(connection, row)

    def _choose_bundle(self, row: ProcedureRow, model: str | None) -> BundleInfo:
        fields = parse_fields(row)
        return self._models.choose(model or fields.model, fields.procedure)


def fetch_backfill(connection: sa.Connection, procedure_id: str) -> BackfillRow | None:
    return fetch_first(connection, sa.select(BackfillRow).filter_by(procedure_id=procedure_id))


def next_run(
    row: ProcedureRow,
    backfill: BackfillRow | None,
    bundle: BundleInfo,
    *,
    from_video: bool = False,
    clips: Sequence[Clip] = (),
) -> Run:
    """The run that follows the procedure's latest analysis and its latest backfill."""
    fields = parse_fields(row)
    return Run(
        procedure_id=row.id,
        number=max(row.run_number, backfill.run_number if backfill else 0) + 1,
        procedure=fields.procedure,
        model=bundle.served_name,
        sample_rate_hz=bundle.manifest.sample_rate_hz,
        side_px=bundle.manifest.encoder.preprocessing.side_px,
        from_seconds=fields.from_seconds or 0,
        to_seconds=fields.to_seconds,
        reusable_encoder_sha256="" if from_video else bundle.manifest.encoder.file.sha256,
        clips=[to_message(each, report_pb2.Clip) for each in clips or parse_clips(row)],
    )


def _start(connection: sa.Connection, run: Run, author: str | None) -> None:
    if run.number == 1:
        update(connection, run.procedure_id, kept_since_epoch_seconds=time.time())
    mark_due(connection, run.procedure_id)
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


def failure_column(failure: Failure) -> dict[str, str]:
    return {"reason": ErrorReason.from_text(failure.reason), "message": failure.message}


def _fail(connection: sa.Connection, row: ProcedureRow, failure: Failure) -> None:
    reason = ErrorReason.from_text(failure.reason)
    # If a re-analysis fails, the procedure keeps its report and stays completed.
    state = State.COMPLETED if row.latest_revision else State.FAILED
    update(connection, row.id, state=state, error=failure_column(failure))
    metrics.OUTCOMES.labels(reason).inc()
    _log.warning("failed: %s: %s", reason, failure.message, extra=procedure_extra(row.id))
