"""The words that a clinician reads for the values in a report."""

from datetime import datetime

from endoparse.report import Report, Status
from endoparse.timecode import format_seconds
from endoparse.timeline.labels import Procedure
from endoparse.timeline.timeline import Gap, NoViewKind, Period, Reason, WhyNotReached
from endoparse.video.files.recording import BETWEEN_CLIPS

NOT_MEASURABLE = "Not measurable"
PROCEDURE_TITLES = {Procedure.COLONOSCOPY: "Colonoscopy", Procedure.EGD: "Upper-GI endoscopy"}

STATUSES = {
    Status.PRELIMINARY: "Preliminary: not reviewed by a clinician",
    Status.FINAL: "Final: signed by a reviewer",
    Status.CORRECTED: "Corrected: replaces an earlier signed report",
}

WHY_NOT_REACHED = {
    WhyNotReached.POOR_PREPARATION: "poor bowel preparation",
    WhyNotReached.OBSTRUCTION: "a stricture or obstruction",
    WhyNotReached.LOOPING: "looping",
    WhyNotReached.DISCOMFORT: "the patient's discomfort",
    WhyNotReached.COMPLICATION: "a complication",
    WhyNotReached.EQUIPMENT: "equipment failure",
    WhyNotReached.OTHER: "another reason",
}

REASONS = {
    Reason.NOT_ASSESSED_BY_MODEL: "this model cannot assess it",
    Reason.NEEDS_CONFIRMATION: "needs a person's confirmation",
    Reason.CECUM_NOT_SEEN: "the cecum was not seen",
    Reason.ENTRY_NOT_RECORDED: "the entry was not recorded",
    Reason.EXIT_NOT_RECORDED: "the exit was not recorded",
    Reason.RECORDING_INCOMPLETE: "part of the recording is missing",
    Reason.NO_LIVE_VIEW: "there was no live view for part of the exam",
    Reason.NOT_APPLICABLE: "it does not apply to this anatomy",
    Reason.MULTIPLE_PROCEDURES: "the recording holds more than one exam",
    Reason.WRONG_PROCEDURE: "the video shows the other procedure",
    Reason.NOT_ENDOSCOPY: "no endoscopy was found in the video",
    Reason.SIDE_BY_SIDE: "the screen shows two pictures side by side",
}

NO_VIEW = {
    NoViewKind.BLACK: "Black screen",
    NoViewKind.WHITE: "White-out",
    NoViewKind.CARD: "No signal",
    NoViewKind.FROZEN: "Frozen picture",
    NoViewKind.SIDE_BY_SIDE: "Two pictures side by side",
}


def report_title(report: Report) -> str:
    return f"{PROCEDURE_TITLES[report.procedure]} quality report"


def software_title(report: Report) -> str:
    model = report.model
    return f"endoparse {report.software_version}, model {model.name} {model.digest[:12]}"


def reason_text(reason: Reason) -> str:
    return f"{NOT_MEASURABLE}: {REASONS[reason]}"


def stated_lines(report: Report) -> list[str]:
    """A sentence for each statement that no measure or segment shows to be a person's."""
    stated, lines = report.statements, []
    arrival = report.events.get("cecum_arrival")
    if stated.cecum_at_seconds is not None and arrival and arrival.reason and not report.problem:
        at = format_seconds(stated.cecum_at_seconds)
        lines.append(
            f"A person stated that the cecum was reached at {at}. "
            "This model puts a stated cecum time outside the body, so the time is not used."
        )
    if stated.cecum_uncertain:
        lines.append("A person could not tell from the video whether the cecum was reached.")
    if stated.cecum_not_reached:
        lines.append(
            f"The cecum was not reached, because of {WHY_NOT_REACHED[stated.cecum_not_reached]}."
        )
    times = {"entry": stated.entry_seconds, "exit": stated.exit_seconds}
    lines += [
        f"The time of {event} was stated by a person, and is not taken from the video."
        for event, at_seconds in times.items()
        if at_seconds is not None
    ]
    if stated.same_exam:
        lines.append("A person stated that the recording shows one exam of one patient.")
    if stated.altered_anatomy:
        lines.append("A person stated that the anatomy is altered, so there may be no cecum.")
    if stated.had_intervention is not None:
        what = "a biopsy or polypectomy" if stated.had_intervention else "no biopsy or polypectomy"
        lines.append(f"A person stated that {what} was done.")
    return lines


def moment_text(moment: datetime) -> str:
    return f"{moment:%Y-%m-%d %H:%M %z}"


def period_text(period: Period) -> str:
    return "–".join(map(format_seconds, period.span))


def missing_parts_text(gap: Gap) -> str:
    if gap.missing_parts == (BETWEEN_CLIPS,):
        return "The time between two clips is missing"
    numbers = ", ".join(map(str, gap.missing_parts))
    parts = f"Part {numbers} is" if len(gap.missing_parts) == 1 else f"Parts {numbers} are"
    return f"{parts} missing"
