"""What the reader of a report must know before trusting anything else in it.

`names_flags` is for a reader who made the report on the command line.
"""

from endoparse.export import wording
from endoparse.report import Report
from endoparse.timecode import format_seconds
from endoparse.timeline.spans import Span
from endoparse.timeline.timeline import Reason
from endoparse.timeline.unseen import Unseen
from endoparse.video.files.recording import MISSING_PART_SECONDS

_MAX_NAMED_STRETCHES = 5


def warnings(report: Report, *, names_flags: bool = True) -> list[str]:
    return [
        *_problem_warnings(report, names_flags),
        *unseen_warnings(report),
        *_same_exam_advice(report, names_flags),
    ]


def unseen_warnings(report: Report) -> list[str]:
    """Unseen time that withholds nothing is on the timeline, and needs no warning."""
    lines = []
    for gap in report.gaps:
        if numbers := ", ".join(map(str, gap.missing_parts)):
            parts = f"Part {numbers} is" if len(gap.missing_parts) == 1 else f"Parts {numbers} are"
            lines.append(
                f"{parts} missing from the recording at {format_seconds(gap.start_seconds)}, and "
                "nothing is measured across that point. The timeline allows "
                f"{format_seconds(MISSING_PART_SECONDS)} for it, since its true length is unknown."
            )
    reasons = {each.reason for each in (*report.events.values(), *report.measures.values())}
    unseen = Unseen(report.gaps, report.no_view, report.photos)
    gaps = [
        gap.span
        for gap in report.gaps
        if not gap.missing_parts and any(map(gap.span.overlaps, unseen.long))
    ]
    if gaps and (report.problem or Reason.RECORDING_INCOMPLETE in reasons):
        lines.append(_withheld("The recording is missing or damaged", gaps))
    if Reason.NO_LIVE_VIEW in reasons:
        # A photo that is not long in itself can still hide an exit.
        lost = unseen.hiding_findings or unseen.spans
        seen_as_gaps = [gap.span for gap in report.gaps]
        lines.append(_withheld("There is no live view", [s for s in lost if s not in seen_as_gaps]))
    return lines


def _withheld(what: str, spans: list[Span]) -> str:
    named = ", ".join("–".join(map(format_seconds, span)) for span in spans[:_MAX_NAMED_STRETCHES])
    others = len(spans) - _MAX_NAMED_STRETCHES
    more = f" and {others} more" if others > 0 else ""
    return f"{what} at {named}{more}. Measures that depend on it are withheld."


def _problem_warnings(report: Report, names_flags: bool) -> list[str]:
    found = report.procedures_found
    if report.problem is Reason.NOT_ENDOSCOPY:
        return ["No endoscopy was found in this video, so nothing was measured."]
    if report.problem is Reason.SIDE_BY_SIDE:
        return [
            "The screen shows two pictures side by side, and either could be the endoscope's, so "
            "nothing was measured. Record the endoscope's picture alone, or crop the video to it."
        ]
    if report.problem is Reason.WRONG_PROCEDURE:
        other = found[0].procedure
        title = wording.PROCEDURE_TITLES[other]
        how = f"with --procedure {other}" if names_flags else f"as: {title}"
        return [
            f"This video looks like the other procedure, so nothing was measured. Analyse it {how}."
        ]
    if report.problem is not Reason.MULTIPLE_PROCEDURES:
        return []
    holds = "may hold" if report.measures_if_same_exam else "holds"
    return [
        f"This recording {holds} {len(found)} exams, perhaps of different patients, so nothing was "
        "measured. Analyse each on its own:",
        *(
            f"--procedure {each.procedure} --from {format_seconds(each.start_seconds)} "
            f"--to {format_seconds(each.end_seconds)}"
            if names_flags
            else f"{wording.PROCEDURE_TITLES[each.procedure]}, {wording.period_text(each)}"
            for each in found
        ),
    ]


def _same_exam_advice(report: Report, names_flags: bool) -> list[str]:
    measures = report.measures_if_same_exam
    if not measures:
        return []
    doubt = "" if report.problem else "The patient may have changed while nothing was seen. "
    how = "analyse again with --same-exam" if names_flags else 'a reviewer can state "same exam"'
    known = [
        f"{wording.measure_title(name)} {wording.measure_text(name, measures[name])}".lower()
        for name in wording.headlines(report.model_copy(update={"measures": measures}))
        if measures[name].value not in (None, report.measures[name].value)
    ]
    gives = f" That gives: {'; '.join(known)}." if known else ""
    return [f"{doubt}If it is one exam of one patient, {how}.{gives}"]
