"""What the analysis and its reviewers do to a report: conclude, edit, sign and discard a draft."""

import logging
from collections.abc import Collection

import sqlalchemy as sa

from endoparse.analysis import Request
from endoparse.report import Report, Status, build_report
from endoparse.timeline.labels import Procedure
from endoparse.timeline.timeline import Reason, Statements
from endoparse_api.errors import ApiError, ErrorReason
from endoparse_api.resources import KEPT_STATEMENTS, Edit, NewStatements, Origin, Revision, State
from endoparse_api.v1.internal_pb2 import GetTracksRequest
from endoparse_api.v1.internal_pb2_grpc import TemporalServiceStub
from endoparse_api.v1.pipeline_pb2 import End, Run
from endoparse_report.access import audit
from endoparse_report.analysis.manifests import read_bundle_info
from endoparse_report.analysis.runs import is_awaited, trim_if_asked
from endoparse_report.delivery.outbox import Outbox
from endoparse_report.procedures.etags import require_seen
from endoparse_report.procedures.matching import hold_if_second_patient
from endoparse_report.procedures.store import (
    Procedures,
    digest_of,
    fields_of,
    require_included,
    require_unsplit,
    row_of,
    update,
)
from endoparse_report.review.revisions import (
    StoredRevision,
    add_revision,
    discard_drafts,
    has_draft,
    is_signed,
    revision_made_by,
    revision_of,
)
from endoparse_report.tables import ProcedureRow
from endoparse_runtime.messaging.serialization import unpack_tracks
from endoparse_runtime.monitoring import metrics
from endoparse_runtime.monitoring.logs import procedure_extra

_log = logging.getLogger(__name__)


class Authoring:
    """A repeat of an edit or a signature under its `request_id` gives the revision that it made."""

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
            statements = Statements(**fields_of(seen).model_dump(include=set(KEPT_STATEMENTS)))
            if seen.latest_revision:
                with self._database.reading() as connection:
                    latest = revision_of(connection, seen, seen.latest_revision).report
                statements = latest.statements_for_another_model()
            report = self._build(seen, run.number, run.model, statements, accepted=statements)
            sha256 = seen.recording_sha256 or end.recording_sha256 or None
            with self._procedures.changing(seen.id, sha256) as (connection, row):
                # Someone may have saved an edit meanwhile, which the draft has to keep.
                if not is_awaited(row, run) or row.latest_revision != seen.latest_revision:
                    continue
                origin = Origin.REANALYSIS if row.latest_revision else Origin.ANALYSIS
                add_revision(connection, row.id, report, run.number, origin, row.run_author)
                update(connection, row.id, recording_sha256=sha256, **_completed(report))
                trim_if_asked(connection, row)
                self._deliver(connection, row)
            metrics.OUTCOMES.labels("OK").inc()
            _log.info("completed", extra=procedure_extra(row.id))

    def preview(self, procedure_id: str, edit: Edit, cleared: Collection[str]) -> Report:
        with self._database.reading() as connection:
            seen = row_of(connection, procedure_id)
            base = _editable(connection, seen, edit.etag)
        return self._edited(seen, base, edit.statements, cleared)

    def edit(
        self, procedure_id: str, edit: Edit, cleared: Collection[str], request_id: str, actor: str
    ) -> Revision:
        asked = (edit.model_dump_json(), *sorted(cleared))
        key = digest_of(actor, request_id, *asked) if request_id else None
        with self._database.reading() as connection:
            seen = row_of(connection, procedure_id)
            if made := revision_made_by(connection, seen, key):
                return made
            base = _editable(connection, seen, edit.etag)
        report = self._edited(seen, base, edit.statements, cleared)
        with self._procedures.changing(procedure_id) as (connection, row):
            if made := revision_made_by(connection, row, key):
                return made
            _editable(connection, row, edit.etag)
            audit.record(connection, actor, audit.Action.EDIT, row.id)
            add_revision(
                connection, row.id, report, base.run_number, Origin.EDIT, actor, request_key=key
            )
            self._deliver(connection, row)
            return _latest(connection, row.id)

    def sign(self, procedure_id: str, etag: str, request_id: str, actor: str) -> Revision:
        key = digest_of(actor, request_id, etag) if request_id else None
        with self._procedures.changing(procedure_id) as (connection, row):
            if made := revision_made_by(connection, row, key):
                return made
            base = _editable(connection, row, etag)
            if base.report.problem:
                message = f"a report with {base.report.problem} cannot be signed"
                raise ApiError(ErrorReason.WRONG_STATE, message)
            if base.revision.status is not Status.PRELIMINARY:
                raise ApiError(ErrorReason.WRONG_STATE, "the latest revision is signed already")
            status = Status.CORRECTED if is_signed(row) else Status.FINAL
            audit.record(connection, actor, audit.Action.SIGN, row.id)
            add_revision(
                connection,
                row.id,
                base.report.model_copy(update={"status": status}),
                base.run_number,
                Origin.SIGNATURE,
                actor,
                signed_by=actor,
                request_key=key,
            )
            self._deliver(connection, row)
            return _latest(connection, row.id)

    def discard_draft(self, procedure_id: str, etag: str, actor: str) -> None:
        with self._procedures.changing(procedure_id) as (connection, row):
            require_seen(row, etag)
            if not has_draft(row):
                raise ApiError(ErrorReason.WRONG_STATE, "no draft waits behind a signed report")
            discard_drafts(connection, row)
            audit.record(connection, actor, audit.Action.DISCARD_DRAFT, row.id)

    def _deliver(self, connection: sa.Connection, before: ProcedureRow) -> None:
        """After a new revision. `before` is the procedure's row as it was."""
        # Only a report of one exam can be compared with other procedures of its recording.
        if before.problem or not before.report_revision:
            hold_if_second_patient(connection, before.id)
        self._outbox.reconcile(connection, before.id)

    def _edited(
        self, row: ProcedureRow, base: StoredRevision, new: NewStatements, cleared: Collection[str]
    ) -> Report:
        report = base.report
        statements = _replacing(report.statements, new, cleared)
        _check(statements, report)
        model = base.revision.model
        return self._build(row, base.run_number, model, statements, accepted=report.statements)

    def _build(
        self,
        row: ProcedureRow,
        run_number: int,
        model: str,
        statements: Statements,
        *,
        accepted: Statements,
    ) -> Report:
        request = GetTracksRequest(procedure_id=row.id, run_number=run_number)
        tracks = unpack_tracks(self._temporal.GetTracks(request))
        bundle, procedure = read_bundle_info(self._database, model), Procedure(row.procedure)
        return build_report(
            tracks, bundle, procedure, statements, self._max_outside_seconds, accepted
        )


def _replacing(old: Statements, new: NewStatements, cleared: Collection[str]) -> Statements:
    if not set(cleared) <= set(KEPT_STATEMENTS):
        message = f"cleared: choose from {' and '.join(KEPT_STATEMENTS)}"
        raise ApiError(ErrorReason.INVALID_ARGUMENT, message)
    kept = old.model_dump(include=set(KEPT_STATEMENTS) - set(cleared))
    return Statements(**kept | new.model_dump(exclude_defaults=True))


def _check(statements: Statements, report: Report) -> None:
    try:
        Request(report.procedure, statements=statements)
    except ValueError as error:
        raise ApiError(ErrorReason.BAD_TIME, str(error)) from error
    # An earlier bundle may have had a label that this one lacks.
    if statements.labels - {*report.model.kinds, *report.statements.labels}:
        message = "statements: a label is not one of those in the report's model.kinds"
        raise ApiError(ErrorReason.INVALID_ARGUMENT, message)


def _editable(connection: sa.Connection, row: ProcedureRow, etag: str) -> StoredRevision:
    latest = revision_of(connection, row, row.latest_revision)
    require_seen(row, etag)
    require_unsplit(row)
    require_included(row)
    # The statement `same_exam` resolves this one problem.
    if (problem := latest.report.problem) not in (None, Reason.MULTIPLE_PROCEDURES):
        raise ApiError(ErrorReason.WRONG_STATE, f"a report with {problem} has nothing to review")
    return latest


def _latest(connection: sa.Connection, procedure_id: str) -> Revision:
    row = row_of(connection, procedure_id)
    return revision_of(connection, row, row.latest_revision).revision


def _completed(report: Report) -> dict[str, object]:
    seconds = report.duration_seconds
    return {
        "state": State.COMPLETED,
        "progress": {"done_seconds": seconds, "total_seconds": seconds},
        "start_seconds": report.start_seconds,
        "end_seconds": report.start_seconds + seconds,
    }
