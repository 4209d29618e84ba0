"""Takes the presses of a room's "Cecum reached" button, and undoes them."""

import math
from collections.abc import Sequence

import sqlalchemy as sa

from endoparse.live import Findings
from endoparse.timecode import format_seconds
from endoparse.timeline.labels import Procedure
from endoparse_api.convert import to_record
from endoparse_api.errors import ApiError, ErrorReason
from endoparse_api.resources.revisions import Edit, NewStatements
from endoparse_api.resources.rooms import NewCecum
from endoparse_api.v1 import report_pb2
from endoparse_api.v1.recordings_pb2 import GetRecordingRequest
from endoparse_api.v1.recordings_pb2_grpc import RecordingServiceStub
from endoparse_report.access import audit
from endoparse_report.procedures.etags import current_etag
from endoparse_report.procedures.store import ProcedureStore, hash_lines, update
from endoparse_report.review.authoring import Authoring
from endoparse_report.review.revisions import fetch_revision
from endoparse_report.room.presses import (
    Press,
    parse_presses,
    stated_times_seconds,
    statements_with_cecum,
)
from endoparse_report.room.timer import exam_cecum_seconds
from endoparse_report.tables import ProcedureRow

# A pedal that is stuck down must not grow the procedure's row without limit.
_MAX_REMEMBERED_PRESSES = 100
# The findings lag this far behind a working room.
_LAG_SECONDS = 1.0


class CecumButton:
    def __init__(
        self, store: ProcedureStore, authoring: Authoring, recordings: RecordingServiceStub
    ) -> None:
        self._store, self._authoring, self._recordings = store, authoring, recordings

    def press(self, procedure_id: str, new: NewCecum, request_id: str, actor: str) -> float | None:
        """Return the exam's stated time, which is an earlier press's if it has one."""
        seen = self._store.row(procedure_id)
        _require_live_colonoscopy(seen)
        at_seconds = self._pressed_seconds(seen, new)
        key = hash_lines(actor, request_id) if request_id else None
        with self._store.lock(procedure_id) as (connection, row):
            presses = parse_presses(row.cecum_presses)
            is_retry = key is not None and any(each.request_key == key for each in presses)
            stated_seconds = _stated_seconds(row, at_seconds)
            if is_retry:
                return stated_seconds
            if not row.latest_revision:
                if stated_seconds is None:
                    _require_inside(_latest_findings(row), at_seconds)
                    audit.record(connection, actor, audit.Action.STATE_CECUM, row.id)
                press = Press(at_seconds=at_seconds, counts=stated_seconds is None, request_key=key)
                _store_presses(connection, row, [*presses, press])
                return at_seconds if press.counts else stated_seconds
        return self._add_to_report(row, at_seconds, actor)

    def undo(self, procedure_id: str, at_seconds: float, actor: str) -> None:
        with self._store.lock(procedure_id) as (connection, row):
            is_stated = at_seconds in stated_times_seconds(row.cecum_presses)
            if row.latest_revision:
                stated = fetch_revision(connection, row, row.latest_revision).report.statements
                if is_stated or stated.cecum_at_seconds == at_seconds:
                    message = "the report has been made; a reviewer can change its cecum time"
                    raise ApiError(ErrorReason.WRONG_STATE, message)
            if is_stated:
                presses = [
                    each.model_copy(update={"counts": False})
                    if each.at_seconds == at_seconds
                    else each
                    for each in parse_presses(row.cecum_presses)
                ]
                _store_presses(connection, row, presses)
                audit.record(connection, actor, audit.Action.UNDO_CECUM, row.id)

    def _pressed_seconds(self, row: ProcedureRow, new: NewCecum) -> float:
        if new.at_seconds is not None and not new.is_estimate:
            return round(new.at_seconds, 3)
        # The analysis is usually the newer of the two, but it may be behind or have stopped.
        recording = self._recordings.GetRecording(GetRecordingRequest(procedure_id=row.id))
        # The recording's clock runs on during a dropout. The last frame's time would be too early,
        # and would overstate the withdrawal.
        clock_seconds = recording.recorded_seconds + recording.silent_seconds
        now_seconds = max(clock_seconds, (row.findings_at_ms or 0) / 1000)
        return round(min(now_seconds, math.inf if new.at_seconds is None else new.at_seconds), 3)

    def _add_to_report(self, row: ProcedureRow, at_seconds: float, actor: str) -> float:
        """Edit the report for a press that it overtook, unless a reviewer has worked on it."""
        with self._store.database.reading() as connection:
            report = fetch_revision(connection, row, row.latest_revision).report
        if report.statements.cecum_at_seconds is not None:
            return report.statements.cecum_at_seconds
        if row.latest_revision != 1 or report.problem:
            message = "the report has been made; a reviewer can state its cecum time"
            raise ApiError(ErrorReason.WRONG_STATE, message)
        stated = statements_with_cecum(report, at_seconds)
        edit = Edit(etag=current_etag(row), statements=NewStatements(**dict(stated)))
        self._authoring.edit(row.id, edit, (), "", actor)
        return stated.cecum_at_seconds or 0.0


def _require_live_colonoscopy(row: ProcedureRow) -> None:
    if row.procedure != Procedure.COLONOSCOPY:
        raise ApiError(ErrorReason.WRONG_STATE, "only a colonoscopy has a cecum time")
    if not row.is_live:
        raise ApiError(ErrorReason.WRONG_STATE, "no live video has come for this procedure")


def _latest_findings(row: ProcedureRow) -> Findings | None:
    if not row.findings:
        return None
    return to_record(report_pb2.Findings.FromString(row.findings), Findings)


def _stated_seconds(row: ProcedureRow, pressed_seconds: float) -> float | None:
    """The time that is stated already for the exam in which this press was made."""
    findings = _latest_findings(row)
    if findings is None or pressed_seconds < (findings.exam_start_seconds or 0):
        return next(iter(stated_times_seconds(row.cecum_presses)), None)
    return exam_cecum_seconds(findings, row.cecum_presses)


def _require_inside(findings: Findings | None, at_seconds: float) -> None:
    """Refuse a press that is known to be outside the body, so that the room is told at once."""
    if findings is None or at_seconds > findings.at_seconds + _LAG_SECONDS:
        return
    start_seconds, end = findings.exam_start_seconds or 0, findings.timer_end_seconds
    is_early = start_seconds <= at_seconds < (findings.entry_seconds or 0)
    has_left = end is None or end.value is None or end.value <= at_seconds
    if is_early or (findings.in_body is False and has_left):
        message = f"the cecum time {format_seconds(at_seconds)} is outside the body"
        raise ApiError(ErrorReason.BAD_TIME, message)


def _store_presses(connection: sa.Connection, row: ProcedureRow, presses: Sequence[Press]) -> None:
    older, newer = presses[:-_MAX_REMEMBERED_PRESSES], presses[-_MAX_REMEMBERED_PRESSES:]
    kept = [*(each for each in older if each.counts), *newer]
    update(connection, row.id, cecum_presses=[each.model_dump() for each in kept])
