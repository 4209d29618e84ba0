"""Decides whether two procedures are clips of one exam, or whether a person must say."""

from itertools import pairwise
from typing import NamedTuple

from endoparse.timeline.spans import Span
from endoparse.timeline.unseen import MAX_HIDDEN_SECONDS, Unseen
from endoparse_api.resources.clips import ClipSource, WhyAsked
from endoparse_report.clips.arranging import (
    MAX_GAP_SECONDS,
    Arrival,
    put_in_order,
    stated_gap_seconds,
)
from endoparse_report.clips.relatives import Analysed
from endoparse_report.procedures.store import is_same_patient, parse_context
from endoparse_report.review.revisions import is_signed
from endoparse_report.tables import ProcedureRow

# A clip starts or ends inside the body if the video shows the inside for this long there.
_EDGE_SECONDS = 1.0


class Verdict(NamedTuple):
    """For two procedures that may show one exam."""

    # None if the server may join them by itself.
    why_asked: WhyAsked | None


def judge(remaining: Analysed, added: Analysed) -> Verdict | None:
    """None if nothing suggests that they are one exam, or if they cannot be joined."""
    ordered, is_order_known = put_in_order((*remaining.arrivals, *added.arrivals))
    seams = find_seams(ordered, added)
    if not seams or is_signed(added.row):
        return None
    if ordered[0].source == ClipSource.STUDY:
        why = _doubt_about_study(remaining, added, seams, is_order_known=is_order_known)
    else:
        edges = [_edges_inside(remaining, added, *seam) for seam in seams]
        # Files with the same number, or a finished exam and then a new one, raise no question.
        if not is_order_known or not any(map(any, edges)):
            return None
        why = _doubt_about_files(remaining, added, seams, is_inside=all(map(all, edges)))
    return Verdict(why or (WhyAsked.SIGNED if is_signed(remaining.row) else None))


def find_seams(ordered: list[Arrival], added: Analysed) -> list[tuple[Arrival, Arrival]]:
    """The neighbouring clips of which one belongs to each procedure."""
    return [(a, b) for a, b in pairwise(ordered) if (a.id in added.ids) != (b.id in added.ids)]


def holds_back(source: str, why: str) -> bool:
    """Whether the two are so likely one exam that only one of them may count meanwhile."""
    if source == ClipSource.STUDY:
        return why != WhyAsked.OTHER_PROCEDURE
    return why in (WhyAsked.SIGNED, WhyAsked.UNDONE)


def name_different_patients(one: ProcedureRow, other: ProcedureRow) -> bool:
    both_named = bool(one.patient_id and other.patient_id)
    return both_named and not is_same_patient(parse_context(one), parse_context(other))


def _doubt_about_study(
    one: Analysed, other: Analysed, seams: list[tuple[Arrival, Arrival]], *, is_order_known: bool
) -> WhyAsked | None:
    gaps_seconds = [gap for seam in seams if (gap := stated_gap_seconds(*seam)) is not None]
    if _shows_other_procedure(one) or _shows_other_procedure(other):
        return WhyAsked.OTHER_PROCEDURE
    if not (one.row.patient_id and other.row.patient_id) or _details_differ(one, other):
        return WhyAsked.DETAILS_DIFFER
    if not is_order_known:
        return WhyAsked.ORDER_UNKNOWN
    if any(gap < 0 for gap in gaps_seconds):
        return WhyAsked.OVERLAP
    return WhyAsked.FAR_APART if any(gap > MAX_GAP_SECONDS for gap in gaps_seconds) else None


def _doubt_about_files(
    one: Analysed, other: Analysed, seams: list[tuple[Arrival, Arrival]], *, is_inside: bool
) -> WhyAsked | None:
    gaps_seconds = [stated_gap_seconds(*seam) for seam in seams]
    if _shows_other_procedure(one) or _shows_other_procedure(other):
        return WhyAsked.OTHER_PROCEDURE
    if _details_differ(one, other):
        return WhyAsked.DETAILS_DIFFER
    # A file that was cut between keyframes loses its first frames, so a short hole is allowed.
    if not all(gap is not None and 0 <= gap <= MAX_HIDDEN_SECONDS for gap in gaps_seconds):
        return WhyAsked.TIMESTAMPS_BREAK
    if not is_inside:
        return WhyAsked.OUTSIDE
    return WhyAsked.SEVERAL_EXAMS if one.report.problem or other.report.problem else None


def _shows_other_procedure(analysed: Analysed) -> bool:
    report = analysed.report
    return any(each.procedure is not report.procedure for each in report.procedures_found)


def _details_differ(one: Analysed, other: Analysed) -> bool:
    has_conflict = any(
        each.row.recorded_contexts or each.row.conflicts_with for each in (one, other)
    )
    return has_conflict or name_different_patients(one.row, other.row)


def _edges_inside(
    one: Analysed, other: Analysed, earlier: Arrival, later: Arrival
) -> tuple[bool, bool]:
    """Whether the earlier clip ends inside the body, and whether the later one starts there."""
    first, second = (one, other) if earlier.id in one.ids else (other, one)
    end = next(each.end_seconds for each in first.clips if each.id == earlier.id)
    start = next(each.start_seconds for each in second.clips if each.id == later.id)
    return (
        _is_inside(first, Span(end - _EDGE_SECONDS, end)),
        _is_inside(second, Span(start, start + _EDGE_SECONDS)),
    )


def _is_inside(analysed: Analysed, span: Span) -> bool:
    report = analysed.report
    elsewhere = [*report.outside, *Unseen(report.gaps, report.no_view).long]
    is_in_exam = any(each.span.overlaps(span) for each in report.procedures_found)
    return is_in_exam and not any(map(span.overlaps, elsewhere))
