"""Splits a recording that holds several exams into one procedure for each exam."""

import uuid
from collections.abc import Sequence
from datetime import datetime, timedelta
from itertools import pairwise

from endoparse.dates import is_date_only
from endoparse.timecode import format_seconds
from endoparse.timeline.timeline import FoundProcedure
from endoparse_api.errors import ApiError, ErrorReason
from endoparse_api.resources.procedures import NewProcedure, Split, State
from endoparse_report.access import audit
from endoparse_report.analysis.runs import RunTracker
from endoparse_report.clips.store import copied_recordings
from endoparse_report.delivery.outbox import Outbox
from endoparse_report.procedures.etags import require_current_etag
from endoparse_report.procedures.store import (
    ProcedureStore,
    fetch_procedure,
    insert,
    parse_fields,
    require_included,
    require_unsplit,
    update,
)
from endoparse_report.review.early_statements import carry_into_part
from endoparse_report.review.external_findings import copy_external_findings
from endoparse_report.review.revisions import fetch_revision, withdraw_signature
from endoparse_report.tables import ProcedureRow
from endoparse_runtime.errors import recording_expired

# People give times in whole seconds, so a range may overshoot the recording by this much.
_ROUNDING_SECONDS = 1.0


class Splitting:
    def __init__(self, store: ProcedureStore, runs: RunTracker, outbox: Outbox) -> None:
        self._store, self._runs, self._outbox = store, runs, outbox

    def split(self, procedure_id: str, request: Split, actor: str) -> list[str]:
        """Return the ids of the new procedures."""
        with self._store.lock(procedure_id) as (connection, row):
            require_unsplit(row)
            require_current_etag(row, request.etag)
            require_included(row)
            if row.is_recording_expired:
                raise recording_expired()
            report = fetch_revision(connection, row, row.latest_revision).report
            if row.state == State.PROCESSING:
                raise ApiError(ErrorReason.WRONG_STATE, "the procedure is being analysed")
            exams = sorted(request.exams or report.procedures_found, key=lambda each: each.span)
            if not exams or (len(exams) == 1 and not report.problem):
                message = "the report found no second exam; give the time range of each exam"
                raise ApiError(ErrorReason.WRONG_STATE, message)

            parts = {str(uuid.uuid4()): exam for exam in _within_range(row, exams)}
            all_fields = _new_parts(row, list(parts.values()))
            for (part_id, exam), new in zip(parts.items(), all_fields, strict=True):
                # A part keeps the recording's hash, so that an upload of its range is a duplicate.
                # Of the room's cecum times, its report takes the one within its range.
                kept = {
                    "recording_sha256": row.recording_sha256,
                    "copied_recordings": copied_recordings(row),
                    "cecum_presses": row.cecum_presses,
                }
                insert(connection, part_id, new, split_from=row.id, **kept)
                carry_into_part(connection, report.statements, part_id, exam, actor)
                copy_external_findings(connection, row.id, part_id, exam.span)
                self._runs.start_stored(
                    connection, fetch_procedure(connection, part_id), None, actor
                )
            update(connection, row.id, is_split=True)
            withdraw_signature(connection, row.id, actor)
            self._outbox.reconcile(connection, row.id)
            audit.record(connection, actor, audit.Action.SPLIT, row.id)
            audit.record(connection, actor, audit.Action.CREATE, *parts)
        return list(parts)


def _within_range(row: ProcedureRow, exams: Sequence[FoundProcedure]) -> list[FoundProcedure]:
    """Clip the exams to the procedure's range. Video outside it may be another patient's."""
    if any(one.span.overlaps(other.span) for one, other in pairwise(exams)):
        raise ApiError(ErrorReason.BAD_TIME, "the exams must not overlap")
    start_seconds, end_seconds = row.start_seconds or 0.0, row.end_seconds or 0.0
    first, last = exams[0], exams[-1]
    # If the range runs to the end of the recording, any later time means that end.
    is_cut_off = parse_fields(row).to_seconds is not None
    if (
        first.start_seconds < start_seconds - _ROUNDING_SECONDS
        or first.end_seconds <= start_seconds
        or last.start_seconds >= end_seconds
        or (is_cut_off and last.end_seconds > end_seconds + _ROUNDING_SECONDS)
    ):
        limits = f"{format_seconds(start_seconds)} to {format_seconds(end_seconds)}"
        message = f"the exams must lie within this procedure's recording, from {limits}"
        raise ApiError(ErrorReason.BAD_TIME, message)
    return [
        FoundProcedure(
            procedure=each.procedure,
            start_seconds=max(each.start_seconds, start_seconds),
            end_seconds=min(each.end_seconds, end_seconds),
        )
        for each in exams
    ]


def _new_parts(row: ProcedureRow, exams: Sequence[FoundProcedure]) -> list[NewProcedure]:
    """The parts name no patient and no order, because it is not known which exam was whose."""
    fields = parse_fields(row)
    return [
        NewProcedure(
            procedure=exam.procedure,
            from_seconds=exam.start_seconds,
            to_seconds=exam.end_seconds,
            model=fields.model,
            unit=fields.unit,
            endoscopist=fields.endoscopist,
            performing_provider=fields.performing_provider,
            room=fields.room,
            performed_at=_later(fields.performed_at, exam.start_seconds - exams[0].start_seconds),
        )
        for exam in exams
    ]


def _later(performed_at: datetime | None, seconds: float) -> datetime | None:
    if performed_at is None or is_date_only(performed_at):
        return performed_at
    return performed_at + timedelta(seconds=round(seconds))
