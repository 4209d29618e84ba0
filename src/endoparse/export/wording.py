"""A report in a clinician's words, for the page and the terminal alike."""

from endoparse.quality.measure import Measure
from endoparse.report import Report, Status
from endoparse.timecode import format_seconds
from endoparse.timeline.labels import CECUM, Procedure, label_title
from endoparse.timeline.timeline import NoViewKind, Period, Reason, WhyNotReached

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

HEADLINES = {
    Procedure.COLONOSCOPY: (
        "withdrawal_seconds",
        "cecum_reached",
        "rectal_retroflexion_seen",
        "tool_episodes",
        "procedure_seconds",
    ),
    Procedure.EGD: (
        "procedure_seconds",
        "site_coverage",
        "duodenum_reached",
        "gastric_retroflexion_seen",
        "tool_episodes",
    ),
}

# Each measure's title, and its definition where the title is not enough.
_MEASURES = {
    "procedure_seconds": ("Procedure time", "First entry to last exit"),
    "insertion_seconds": ("Insertion time", "First entry to first cecum"),
    "withdrawal_seconds": ("Withdrawal time", "First cecum to last exit"),
    "withdrawal_from_last_cecum_seconds": ("Withdrawal from last cecum", "Last cecum view to exit"),
    "net_withdrawal_seconds": ("Net withdrawal", "Less tool episodes and time outside"),
    "effective_withdrawal_seconds": ("Effective withdrawal", "Net, less uninformative frames"),
    "cecum_reached": ("Cecum reached", ""),
    "ileum_reached": ("Terminal ileum reached", ""),
    "rectal_retroflexion_seen": ("Rectal retroflexion", ""),
    "ileum_seconds": ("Time in the ileum", ""),
    "tool_episodes": ("Tool episodes", ""),
    "tool_seconds": ("Time in tool episodes", ""),
    "reinsertions": ("Re-insertions", ""),
    "informative_fraction": ("Informative frames", "Of the frames inside the body"),
    "site_coverage": ("Sites seen", "Of all 25, on informative frames"),
    "assessed_coverage": ("Assessed sites seen", "Of those that this model reports"),
    "duodenum_reached": ("Duodenum reached", ""),
    "gastric_retroflexion_seen": ("Gastric retroflexion", ""),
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


def headlines(report: Report) -> list[str]:
    """The measures to read first. A model that cannot see all 25 sites offers the ones it can."""
    coverage = report.measures.get("site_coverage")
    is_coarse = coverage is not None and coverage.reason is Reason.NOT_ASSESSED_BY_MODEL
    swaps = {"site_coverage": "assessed_coverage"} if is_coarse else {}
    return [swaps.get(name, name) for name in HEADLINES[report.procedure]]


def measure_title(name: str) -> str:
    if name in _MEASURES:
        return _MEASURES[name][0]
    if not name.endswith("_seconds"):
        return label_title(name)
    return f"Time at {label_title(name.removesuffix('_seconds')).lower()}"


def measure_definition(name: str) -> str:
    return _MEASURES.get(name, ("", ""))[1]


def measure_text(name: str, measure: Measure) -> str:
    value = measure.value
    if value is None:
        return "Not measurable"
    if isinstance(value, bool):
        return "Yes" if value else "No"
    if measure.denominator is not None:
        return f"{measure.numerator} of {measure.denominator}"
    if name.endswith("_seconds"):
        return format_seconds(value)
    return f"{value:.0%}" if name.endswith("_fraction") else str(value)


def stated_lines(report: Report) -> list[str]:
    """What rests on a person's word, where neither a measure nor a segment shows that it does."""
    stated, lines = report.statements, []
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


def period_text(period: Period) -> str:
    return "–".join(map(format_seconds, period.span))


def cecum_advice(report: Report, *, names_flags: bool = True) -> str | None:
    """What to do when the cecum is waiting for a person's word."""
    reached = report.measures.get("cecum_reached")
    if reached is None or reached.reason is not Reason.NEEDS_CONFIRMATION:
        return None
    times = [format_seconds(c.start_seconds) for c in report.candidates if c.label == CECUM]
    found = (
        f"Possible cecum at {', '.join(times)}."
        if times
        else "No cecum was suggested, which does not mean that it was not reached."
    )
    if not names_flags:
        return f"{found} A reviewer can confirm it by stating the time of first arrival."
    return f"{found} To confirm it, analyse again with --cecum-at and the time of first arrival."
