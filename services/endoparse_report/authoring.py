"""The three ways that a revision comes about: an analysis, an edit and a signature."""

import logging
from typing import Any

import sqlalchemy as sa

from endoparse.analysis import Request
from endoparse.report import Report, Status, build_report
from endoparse.timeline.labels import Procedure
from endoparse.timeline.timeline import Statements
from endoparse_api.errors import ApiError, ErrorReason
from endoparse_api.resources import Origin, Revision, State
from endoparse_api.v1.internal_pb2 import GetTracksRequest
from endoparse_api.v1.internal_pb2_grpc import TemporalServiceStub
from endoparse_api.v1.pipeline_pb2 import End, Run
from endoparse_report import audit
from endoparse_report.delivery.outbox import Outbox
from endoparse_report.manifests import bundle_without_files
from endoparse_report.procedures import Procedures, fields_of, require_unsplit, row_of, update
from endoparse_report.revisions import StoredRevision, add_revision, is_signed, revision_of
from endoparse_report.runs import is_awaited
from endoparse_runtime import metrics
from endoparse_runtime.logs import about
from endoparse_runtime.wire import tracks_from

_log = logging.getLogger(__name__)


class Authoring:
    def __init__(
        self,
        procedures: Procedures,
        outbox: Outbox,
        temporal: TemporalServiceStub,
        max_outside_seconds: float,
    ) -> None:
        self._procedures, self._database, self._outbox = procedures, procedures.database, outbox
        self._temporal, self._max_outside_seconds = temporal, max_outside_seconds

    def conclude(self, run: Run, end: End) -> None:
        """Make the run's one revision. A repeat finds that the run is no longer awaited."""
        while is_awaited(seen := self._procedures.row(run.procedure_id), run):
            given = fields_of(seen).model_dump(include={"altered_anatomy", "had_intervention"})
            statements = Statements(**given)
            if seen.latest_revision:
                with self._database.reading() as connection:
                    latest = revision_of(connection, seen, seen.latest_revision).report
                statements = latest.statements_for_another_model()
            report = self._build(seen, run.number, run.model, statements)
            with self._procedures.changing(seen.id) as (connection, row):
                # Someone may have saved an edit meanwhile, which the draft has to keep.
                if not is_awaited(row, run) or row.latest_revision != seen.latest_revision:
                    continue
                origin = Origin.REANALYSIS if row.latest_revision else Origin.ANALYSIS
                add_revision(connection, row, report, run.number, origin, row.run_author)
                update(connection, row.id, state=State.COMPLETED, **_extent(report, end))
                self._outbox.offer(connection, row.id)
            metrics.OUTCOMES.labels("OK").inc()
            _log.info("completed", extra=about(row.id))

    def preview(self, procedure_id: str, etag: str, statements: Statements) -> Report:
        with self._database.reading() as connection:
            seen = row_of(connection, procedure_id)
            base = _reviewable(connection, seen, etag)
        _check(statements, base.report)
        return self._build(seen, base.run_number, base.revision.model, statements)

    def edit(self, procedure_id: str, etag: str, statements: Statements, actor: str) -> Revision:
        report = self.preview(procedure_id, etag, statements)
        with self._procedures.changing(procedure_id) as (connection, row):
            base = _reviewable(connection, row, etag)
            audit.record(connection, actor, audit.Action.EDIT, row.id)
            made = add_revision(connection, row, report, base.run_number, Origin.EDIT, actor)
            self._outbox.offer(connection, row.id)
            return made

    def sign(self, procedure_id: str, etag: str, actor: str) -> Revision:
        with self._procedures.changing(procedure_id) as (connection, row):
            base = _reviewable(connection, row, etag)
            if base.revision.status is not Status.PRELIMINARY:
                raise ApiError(ErrorReason.WRONG_STATE, "the latest revision is signed already")
            status = Status.CORRECTED if is_signed(row) else Status.FINAL
            report = base.report.model_copy(update={"status": status})
            audit.record(connection, actor, audit.Action.SIGN, row.id)
            made = add_revision(connection, row, report, base.run_number, Origin.SIGNATURE, actor)
            self._outbox.offer(connection, row.id)
            return made

    def _build(
        self, row: sa.Row[Any], run_number: int, model: str, statements: Statements
    ) -> Report:
        request = GetTracksRequest(procedure_id=row.id, run_number=run_number)
        tracks = tracks_from(self._temporal.GetTracks(request))
        bundle, procedure = bundle_without_files(self._database, model), Procedure(row.procedure)
        return build_report(tracks, bundle, procedure, statements, self._max_outside_seconds)


def _check(statements: Statements, report: Report) -> None:
    try:
        Request(report.procedure, statements=statements)
    except ValueError as error:
        raise ApiError(ErrorReason.BAD_TIME, str(error)) from error
    # An earlier bundle may have had a label that this one lacks.
    if statements.labels - {*report.model.kinds, *report.statements.labels}:
        message = "statements: a label is not one of those in the report's model.kinds"
        raise ApiError(ErrorReason.INVALID_ARGUMENT, message)


def _reviewable(connection: sa.Connection, row: sa.Row[Any], etag: str) -> StoredRevision:
    latest = revision_of(connection, row, row.latest_revision)
    if latest.revision.etag != etag.strip('"'):
        message = f"revision {latest.revision.number} is the latest; look at it and try again"
        raise ApiError(ErrorReason.STALE_REVISION, message)
    require_unsplit(row)
    if problem := latest.report.problem:
        raise ApiError(ErrorReason.WRONG_STATE, f"a report with {problem} has nothing to review")
    return latest


def _extent(report: Report, end: End) -> dict[str, object]:
    seconds = report.duration_seconds
    return {
        "progress": {"done_seconds": seconds, "total_seconds": seconds},
        # A recording of two exams is sent again as two ranges, which are no duplicates of it.
        "recording_sha256": None if report.problem else end.recording_sha256 or None,
        "start_seconds": report.start_seconds,
        "end_seconds": report.start_seconds + seconds,
    }
