"""Puts the time that a room has stated into the procedure's first report."""

import logging
from collections.abc import Callable
from contextlib import suppress

from endoparse.errors import RefusedError
from endoparse.report import Report
from endoparse.timeline.labels import Procedure
from endoparse.timeline.timeline import STATED_TIME_SLACK_SECONDS, Statements
from endoparse_report.room.presses import stated_times_seconds
from endoparse_report.tables import ProcedureRow
from endoparse_runtime.monitoring.logs import procedure_extra

_log = logging.getLogger(__name__)
# A cecum time must come before the end of the recording.
_BEFORE_END_SECONDS = 0.1


def with_room_cecum(
    row: ProcedureRow, report: Report, build: Callable[[Statements], Report]
) -> Report:
    """Rebuild the report with the earliest stated time that the video allows, if there is one."""
    if row.latest_revision or report.procedure is not Procedure.COLONOSCOPY:
        return report
    for at_seconds in stated_times_seconds(row.cecum_presses):
        statements = statements_with_cecum(report, at_seconds)
        with suppress(RefusedError):
            if report.problem:
                # A report with a problem checks no time. An impossible time would later keep a
                # reviewer from stating "same exam".
                build(statements.model_copy(update={"same_exam": True}))
            return build(statements)
        _log.info("left out an impossible cecum time", extra=procedure_extra(row.id))
    return report


def statements_with_cecum(report: Report, at_seconds: float) -> Statements:
    """A press just after the last frame counts as a press at that frame."""
    last_seconds = round(report.start_seconds + report.duration_seconds - _BEFORE_END_SECONDS, 3)
    if last_seconds < at_seconds <= last_seconds + STATED_TIME_SLACK_SECONDS:
        at_seconds = last_seconds
    return report.statements.model_copy(update={"cecum_at_seconds": at_seconds})
