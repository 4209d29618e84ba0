"""What the reader of a report must know before trusting anything else in it."""

from collections.abc import Iterator

from endoparse.export.view import wording
from endoparse.export.view.advice import Advice
from endoparse.export.view.measures import MeasureView, build_headlines
from endoparse.record import Record
from endoparse.report import Report
from endoparse.timecode import format_seconds
from endoparse.timeline.spans import Span
from endoparse.timeline.timeline import FoundProcedure, Reason
from endoparse.timeline.unseen import Unseen
from endoparse.video.files.recording import MISSING_PART_SECONDS

_MAX_NAMED_STRETCHES = 5


class Line(Record):
    text: str
    # Whether the text is to be copied into a command.
    is_command: bool = False


class SameExamQuestion(Record):
    """The recording may show two patients, and a person can state that it shows one."""

    why: str
    # The headline measures that the statement would give. It is empty if they are not known.
    headlines: list[MeasureView]


def problem_lines(report: Report, advice: Advice) -> list[Line]:
    """Why nothing was measured, if the recording is not one exam of the stated procedure."""
    found = report.procedures_found
    match report.problem:
        case Reason.NOT_ENDOSCOPY:
            return [Line(text="No endoscopy was found in this video, so nothing was measured.")]
        case Reason.SIDE_BY_SIDE:
            text = (
                "The screen shows two pictures side by side, and either could be the endoscope's, "
                "so nothing was measured. Record the endoscope's picture alone, or crop the video "
                "to it."
            )
            return [Line(text=text)]
        case Reason.WRONG_PROCEDURE:
            other = found[0].procedure
            how = advice.other_procedure.format(
                procedure=other, title=wording.PROCEDURE_TITLES[other]
            )
            text = f"This video looks like the other procedure, so nothing was measured. {how}"
            return [Line(text=text)]
        case Reason.MULTIPLE_PROCEDURES:
            holds = "may hold" if report.measures_if_same_exam else "holds"
            text = (
                f"This recording {holds} {len(found)} exams, perhaps of different patients, so "
                "nothing was measured. Analyse each on its own:"
            )
            return [Line(text=text), *(_exam_line(exam, advice) for exam in found)]
    return []


def unseen_lines(report: Report) -> Iterator[Line]:
    """Unseen time that withholds no measure is shown on the timeline, and needs no warning."""
    for gap in report.gaps:
        if gap.missing_parts:
            yield Line(
                text=f"{wording.missing_parts_text(gap)} from the recording at "
                f"{format_seconds(gap.start_seconds)}, and nothing is measured across that point. "
                f"The timeline allows {format_seconds(MISSING_PART_SECONDS)} for it, since its "
                "true length is unknown."
            )
    reasons = {each.reason for each in (*report.events.values(), *report.measures.values())}
    unseen = Unseen(report.gaps, report.no_view, report.photos)
    long_gaps = [
        gap.span
        for gap in report.gaps
        if not gap.missing_parts and any(map(gap.span.overlaps, unseen.long))
    ]
    if long_gaps and (report.problem or Reason.RECORDING_INCOMPLETE in reasons):
        yield _withheld_line("The recording is missing or damaged", long_gaps)
    if Reason.NO_LIVE_VIEW in reasons:
        # If no stretch is long, the cause is a brief one at the entry or the exit.
        causes = unseen.hiding_findings or unseen.spans
        gaps = [gap.span for gap in report.gaps]
        yield _withheld_line("There is no live view", [s for s in causes if s not in gaps])


def same_exam_question(report: Report) -> SameExamQuestion | None:
    measures, found = report.measures_if_same_exam, report.procedures_found
    is_one_procedure = all(exam.procedure is report.procedure for exam in found)
    if not measures and not (report.problem is Reason.MULTIPLE_PROCEDURES and is_one_procedure):
        return None
    why = (
        "The endoscope leaves the body and comes back, so nothing was measured. "
        f"Found: {'; '.join(map(_exam_text, found))}."
        if report.problem
        else "The patient may have changed while nothing was seen."
    )
    return SameExamQuestion(
        why=why, headlines=build_headlines(report, measures) if measures else []
    )


def same_exam_lines(
    report: Report, question: SameExamQuestion | None, advice: Advice
) -> list[Line]:
    """The question as a sentence, for a report that has no button to answer it with."""
    if not (question and question.headlines):
        return []
    gains = [
        f"{each.title} {each.value}".lower()
        for each in question.headlines
        if each.is_measured
        and report.measures_if_same_exam[each.name].value != report.measures[each.name].value
    ]
    # If the report has a problem, the lines before this one have already said why.
    sentences = [advice.same_exam] if report.problem else [question.why, advice.same_exam]
    if gains:
        sentences.append(f"That gives: {'; '.join(gains)}.")
    return [Line(text=" ".join(sentences))]


def _exam_line(exam: FoundProcedure, advice: Advice) -> Line:
    if not advice.exam_command:
        return Line(text=_exam_text(exam))
    start, end = map(format_seconds, exam.span)
    command = advice.exam_command.format(procedure=exam.procedure, start=start, end=end)
    return Line(text=command, is_command=True)


def _exam_text(exam: FoundProcedure) -> str:
    return f"{wording.PROCEDURE_TITLES[exam.procedure]}, {wording.period_text(exam)}"


def _withheld_line(what: str, spans: list[Span]) -> Line:
    named = ", ".join("–".join(map(format_seconds, span)) for span in spans[:_MAX_NAMED_STRETCHES])
    others = len(spans) - _MAX_NAMED_STRETCHES
    more = f" and {others} more" if others > 0 else ""
    return Line(text=f"{what} at {named}{more}. Measures that depend on it are withheld.")
