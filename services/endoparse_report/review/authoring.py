"""Makes a report's revisions: from a finished run, from an edit, and from a signature."""

import logging
from collections.abc import Collection, Sequence
from functools import partial

import sqlalchemy as sa

from endoparse.report import Report, Status, build_report
from endoparse.timeline.clips import Clip
from endoparse.timeline.labels import Procedure
from endoparse.timeline.stills import Still
from endoparse.timeline.timeline import Reason, Statements
from endoparse_api.errors import ApiError, ErrorReason
from endoparse_api.resources.procedures import State
from endoparse_api.resources.revisions import (
    Edit,
    NewStatements,
    Origin,
    Revision,
)
from endoparse_api.resources.statements import CurrentStatements
from endoparse_api.v1.internal_pb2 import GetTracksRequest
from endoparse_api.v1.internal_pb2_grpc import TemporalServiceStub
from endoparse_api.v1.pipeline_pb2 import End, Run
from endoparse_report.access import audit
from endoparse_report.analysis.manifests import read_bundle_info
from endoparse_report.analysis.runs import is_awaited, trim_if_asked
from endoparse_report.clips.carrying import build_joined_report, fetch_sources, store_clips
from endoparse_report.clips.store import mark_due, parse_clips, require_decided, update_clip
from endoparse_report.delivery.outbox import Outbox
from endoparse_report.procedures.context_changes import flag_patient_conflict
from endoparse_report.procedures.etags import current_etag, require_current_etag
from endoparse_report.procedures.store import (
    ProcedureStore,
    fetch_procedure,
    hash_lines,
    require_included,
    require_unsplit,
    update,
)
from endoparse_report.review.early_statements import (
    EarlyStatements,
    delete_early,
    fetch_current_statements,
    statements_at_creation,
    store_early,
)
from endoparse_report.review.first_report import (
    add_run_revisions,
    apply_early_input,
    fetch_early_input,
)
from endoparse_report.review.revisions import (
    StoredRevision,
    add_revision,
    discard_drafts,
    fetch_revision,
    find_revision_by_key,
    has_draft,
    is_signed,
)
from endoparse_report.review.statement_changes import (
    check_against_procedure,
    check_against_report,
    merge_statements,
    replaced_by_edit,
)
from endoparse_report.tables import ProcedureRow
from endoparse_runtime.joined_recordings import read_clips
from endoparse_runtime.messaging.serialization import unpack_tracks
from endoparse_runtime.monitoring import metrics
from endoparse_runtime.monitoring.logs import procedure_extra

_log = logging.getLogger(__name__)


class Authoring:
    """A repeated edit or signature with the same `request_id` returns the first one's revision."""

    def __init__(
        self,
        store: ProcedureStore,
        outbox: Outbox,
        temporal: TemporalServiceStub,
        max_outside_seconds: float,
    ) -> None:
        self._store, self._database, self._outbox = store, store.database, outbox
        self._temporal, self._max_outside_seconds = temporal, max_outside_seconds

    def conclude(self, run: Run, end: End) -> None:
        """Make the finished run's revision. A repeated end message does nothing."""
        while is_awaited(seen := self._store.row(run.procedure_id), run):
            clips = read_clips(run)
            with self._database.reading() as connection:
                early = fetch_early_input(connection, seen)
                statements, stills = _inputs_for_run(connection, seen)
                sources = (
                    fetch_sources(connection, seen, clips) if clips != parse_clips(seen) else {}
                )
            build_any = partial(self._build_report, seen, run.number, run.model, clips=clips)
            build = partial(build_any, stills=stills, accepted=statements)
            if sources:
                report = build_joined_report(seen, sources, clips, build_any)
            else:
                report = build(statements)
            reports = apply_early_input(report, early, build)
            sha256 = seen.recording_sha256 or end.recording_sha256 or None
            with self._store.lock(seen.id, sha256) as (connection, row):
                # If anything was stated meanwhile, build the report again to include it.
                is_as_seen = (
                    row.latest_revision == seen.latest_revision
                    and fetch_early_input(connection, row) == early
                )
                if not is_awaited(row, run) or not is_as_seen:
                    continue
                add_run_revisions(connection, row, early, reports)
                update(connection, row.id, recording_sha256=sha256, **_completed_columns(report))
                if sources:
                    store_clips(connection, row.id, sources, report)
                trim_if_asked(connection, row)
                self._deliver(connection, row)
            metrics.OUTCOMES.labels("OK").inc()
            _log.info("completed", extra=procedure_extra(row.id))

    def read_statements(self, procedure_id: str, actor: str) -> CurrentStatements:
        with self._database.reading() as connection:
            row = fetch_procedure(connection, procedure_id)
            current = fetch_current_statements(connection, row)
        audit.record_access(self._database, actor, audit.Action.READ_REPORT, row.id)
        return current

    def update_statements(
        self,
        procedure_id: str,
        new: Statements,
        names: Collection[str],
        etag: str | None,
        actor: str,
    ) -> CurrentStatements:
        """Change only the named statements. If they are as stored, no revision is made."""
        while not self._try_update(procedure_id, new, names, etag, actor):
            pass
        return self.read_statements(procedure_id, actor)

    def _try_update(
        self,
        procedure_id: str,
        new: Statements,
        names: Collection[str],
        etag: str | None,
        actor: str,
    ) -> bool:
        """Return False if somebody else made a revision meanwhile."""
        with self._store.lock(procedure_id) as (connection, row):
            old = fetch_current_statements(connection, row).statements
            if (merged := merge_statements(old, new, names)) == old:
                return True
            require_current_etag(row, etag)
            if not row.latest_revision:
                require_included(row)
                check_against_procedure(merged, Procedure(row.procedure))
                store_early(connection, row.id, EarlyStatements(merged, actor))
                audit.record(connection, actor, audit.Action.EDIT, row.id)
                return True
            base = _fetch_editable(connection, row, current_etag(row))
        report = self._rebuild(row, base, merged)
        with self._store.lock(procedure_id) as (connection, now):
            if current_etag(now) != current_etag(row):
                return False
            self._add_edit(connection, now, base, report, actor)
            return True

    def preview(self, procedure_id: str, edit: Edit, cleared: Collection[str]) -> Report:
        with self._database.reading() as connection:
            seen = fetch_procedure(connection, procedure_id)
            base = _fetch_editable(connection, seen, edit.etag)
        return self._apply_edit(seen, base, edit.statements, cleared)

    def edit(
        self, procedure_id: str, edit: Edit, cleared: Collection[str], request_id: str, actor: str
    ) -> Revision:
        asked = (edit.model_dump_json(), *sorted(cleared))
        key = hash_lines(actor, request_id, *asked) if request_id else None
        with self._database.reading() as connection:
            seen = fetch_procedure(connection, procedure_id)
            if made := find_revision_by_key(connection, seen, key):
                return made
            base = _fetch_editable(connection, seen, edit.etag)
        report = self._apply_edit(seen, base, edit.statements, cleared)
        with self._store.lock(procedure_id) as (connection, row):
            if made := find_revision_by_key(connection, row, key):
                return made
            require_current_etag(row, edit.etag)
            self._add_edit(connection, row, base, report, actor, key)
            return _fetch_latest(connection, row.id)

    def add_stills(self, procedure_id: str, stills: Sequence[Still], etag: str, actor: str) -> None:
        """Make a revision with these stills added. If the report is signed, that is a draft."""
        with self._database.reading() as connection:
            seen = fetch_procedure(connection, procedure_id)
            require_current_etag(seen, etag)
            base = fetch_revision(connection, seen, seen.latest_revision)
        old = base.report
        together = tuple({each.id: each for each in (*old.stills, *stills)}.values())
        report = self._build_report(
            seen, base.run_number, base.revision.model, old.statements, together, clips=old.clips
        )
        with self._store.lock(seen.id) as (connection, row):
            require_current_etag(row, etag)
            add_revision(connection, row.id, report, base.run_number, Origin.REANALYSIS, actor)
            update_clip(connection, row.id, waiting_stills=None)
            mark_due(connection, row.id)
            audit.record(connection, actor, audit.Action.ADD_STILLS, row.id)
            self._deliver(connection, row)

    def sign(self, procedure_id: str, etag: str, request_id: str, actor: str) -> Revision:
        key = hash_lines(actor, request_id, etag) if request_id else None
        with self._store.lock(procedure_id) as (connection, row):
            if made := find_revision_by_key(connection, row, key):
                return made
            base = _fetch_editable(connection, row, etag)
            require_decided(row)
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
            return _fetch_latest(connection, row.id)

    def discard_draft(self, procedure_id: str, etag: str, actor: str) -> None:
        with self._store.lock(procedure_id) as (connection, row):
            require_current_etag(row, etag)
            if not has_draft(row):
                raise ApiError(
                    ErrorReason.WRONG_STATE, "there is no draft of a signed report to discard"
                )
            draft, signed = (
                fetch_revision(connection, row, number).report
                for number in (row.latest_revision, row.report_revision)
            )
            if row.state == State.PROCESSING and row.joined_recordings:
                raise ApiError(ErrorReason.WRONG_STATE, "the procedure is being analysed")
            discard_drafts(connection, row)
            if draft.clips != signed.clips:
                store_clips(connection, row.id, {row.id: draft}, signed)
            mark_due(connection, row.id)
            audit.record(connection, actor, audit.Action.DISCARD_DRAFT, row.id)

    def _deliver(self, connection: sa.Connection, before: ProcedureRow) -> None:
        """Update the outbox after a new revision. `before` is the procedure's row before it."""
        # Copies are compared once they have a report of a single exam, which may be just now.
        if before.problem or not before.report_revision:
            flag_patient_conflict(connection, before.id)
        self._outbox.reconcile(connection, before.id)

    def _apply_edit(
        self, row: ProcedureRow, base: StoredRevision, new: NewStatements, cleared: Collection[str]
    ) -> Report:
        names = replaced_by_edit(new, cleared)
        return self._rebuild(row, base, merge_statements(base.report.statements, new, names))

    def _rebuild(self, row: ProcedureRow, base: StoredRevision, statements: Statements) -> Report:
        report, model = base.report, base.revision.model
        check_against_report(statements, report)
        return self._build_report(
            row,
            base.run_number,
            model,
            statements,
            report.stills,
            clips=report.clips,
            accepted=report.statements,
        )

    def _add_edit(
        self,
        connection: sa.Connection,
        row: ProcedureRow,
        base: StoredRevision,
        report: Report,
        actor: str,
        key: str | None = None,
    ) -> None:
        require_unsplit(row)
        require_included(row)
        audit.record(connection, actor, audit.Action.EDIT, row.id)
        add_revision(
            connection, row.id, report, base.run_number, Origin.EDIT, actor, request_key=key
        )
        delete_early(connection, row.id)
        self._deliver(connection, row)

    def _build_report(
        self,
        row: ProcedureRow,
        run_number: int,
        model: str,
        statements: Statements,
        stills: Sequence[Still],
        *,
        clips: Sequence[Clip],
        accepted: Statements | None = None,
    ) -> Report:
        """If `accepted` is not given, all of the statements have been accepted earlier."""
        request = GetTracksRequest(procedure_id=row.id, run_number=run_number)
        tracks = unpack_tracks(self._temporal.GetTracks(request))
        bundle, procedure = read_bundle_info(self._database, model), Procedure(row.procedure)
        return build_report(
            tracks,
            bundle,
            procedure,
            statements,
            self._max_outside_seconds,
            accepted or statements,
            clips=clips,
            stills=stills,
        )


def _inputs_for_run(
    connection: sa.Connection, row: ProcedureRow
) -> tuple[Statements, Sequence[Still]]:
    if not row.latest_revision:
        return statements_at_creation(row), ()
    latest = fetch_revision(connection, row, row.latest_revision).report
    return latest.statements_for_another_model(), latest.stills


def _fetch_editable(connection: sa.Connection, row: ProcedureRow, etag: str) -> StoredRevision:
    latest = fetch_revision(connection, row, row.latest_revision)
    require_current_etag(row, etag)
    require_unsplit(row)
    require_included(row)
    # MULTIPLE_PROCEDURES is the one problem that an edit can resolve, by stating `same_exam`.
    if (problem := latest.report.problem) not in (None, Reason.MULTIPLE_PROCEDURES):
        raise ApiError(ErrorReason.WRONG_STATE, f"a report with {problem} has nothing to review")
    return latest


def _fetch_latest(connection: sa.Connection, procedure_id: str) -> Revision:
    row = fetch_procedure(connection, procedure_id)
    return fetch_revision(connection, row, row.latest_revision).revision


def _completed_columns(report: Report) -> dict[str, object]:
    seconds = report.duration_seconds
    return {
        "state": State.COMPLETED,
        "progress": {"done_seconds": seconds, "total_seconds": seconds},
        "start_seconds": report.start_seconds,
        "end_seconds": report.start_seconds + seconds,
    }
