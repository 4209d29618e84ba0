"""Starts the live withdrawal timer at the time that the room has stated.

The temporal service knows nothing of statements. They are applied to its findings on the way to
each watcher, so that a press shows at once, and survives a restart of any service.
"""

from endoparse.live import Findings
from endoparse.quality.measure import Measure
from endoparse_api.convert import to_message, to_record
from endoparse_api.v1 import report_pb2
from endoparse_report.room.presses import StoredPresses, stated_times_seconds


def exam_cecum_seconds(findings: Findings, presses: StoredPresses) -> float | None:
    """The stated time in the findings' exam. The next patient does not inherit an earlier one."""
    since_seconds = findings.entry_seconds or findings.exam_start_seconds or 0.0
    return next((at for at in stated_times_seconds(presses) if at >= since_seconds), None)


def with_stated_cecum(
    message: report_pb2.Findings, presses: StoredPresses, *, is_latest: bool
) -> report_pb2.Findings:
    """A press may be ahead of the analysis. Only the latest findings show such a press."""
    if not presses:
        return message
    findings = to_record(message, Findings)
    at_seconds = exam_cecum_seconds(findings, presses)
    if at_seconds is None or (at_seconds > findings.at_seconds and not is_latest):
        return message
    # Findings that an earlier release stored do not say where the timer ends.
    timer = findings.timer_end_seconds or Measure(value=findings.at_seconds)
    if timer.value is not None:
        timer = Measure(value=round(max(0.0, timer.value - at_seconds), 3))
    stated = {"cecum_seconds": at_seconds, "is_cecum_stated": True, "withdrawal_seconds": timer}
    return to_message(findings.model_copy(update=stated), report_pb2.Findings)
