"""Making a procedure of each exam in a recording that holds several."""

import uuid
from collections.abc import Sequence
from itertools import pairwise

from endoparse.timeline.timeline import FoundProcedure
from endoparse_api.errors import ApiError, ErrorReason
from endoparse_api.resources import NewProcedure, State
from endoparse_report import audit
from endoparse_report.delivery.outbox import drop_unsent, withdraw
from endoparse_report.procedures import (
    Procedures,
    fields_of,
    insert,
    require_unsplit,
    row_of,
    update,
)
from endoparse_report.revisions import revision_of
from endoparse_report.runs import Runs
from endoparse_runtime.errors import recording_expired


def split(
    procedures: Procedures,
    runs: Runs,
    procedure_id: str,
    exams: Sequence[FoundProcedure],
    actor: str,
) -> list[str]:
    """The new procedures name no patient: nothing says which exam was whose."""
    with procedures.changing(procedure_id) as (connection, row):
        require_unsplit(row)
        if row.is_recording_expired:
            raise recording_expired()
        report = revision_of(connection, row, row.latest_revision).report
        if row.state == State.PROCESSING:
            raise ApiError(ErrorReason.WRONG_STATE, "the procedure is being analysed")
        exams = sorted(exams or report.procedures_found, key=lambda each: each.span)
        if not exams or (len(exams) == 1 and not report.problem):
            raise ApiError(
                ErrorReason.WRONG_STATE, "the report found no second exam; give each range"
            )
        is_apart = not any(one.span.overlaps(other.span) for one, other in pairwise(exams))
        if not is_apart or exams[-1].start_seconds >= row.end_seconds:
            raise ApiError(ErrorReason.BAD_TIME, "the exams must lie apart, within the recording")

        made, fields = [str(uuid.uuid4()) for _ in exams], fields_of(row)
        for new_id, exam in zip(made, exams, strict=True):
            new = NewProcedure(
                procedure=exam.procedure,
                from_seconds=exam.start_seconds,
                to_seconds=exam.end_seconds,
                model=fields.model,
                unit=fields.unit,
            )
            insert(connection, new_id, new, split_from=row.id)
            runs.start_stored(connection, row_of(connection, new_id), None, actor)
        drop_unsent(connection, row.id)
        withdraw(connection, row)
        update(connection, row.id, is_split=True, recording_sha256=None)
        audit.record(connection, actor, audit.Action.SPLIT, row.id)
        audit.record(connection, actor, audit.Action.CREATE, *made)
    return made
