"""Which procedures a person has annotated, and what they marked."""

from enum import StrEnum
from typing import NamedTuple
from uuid import UUID

from endoparse.timeline import labels
from endoparse.timeline.spans import Span, union
from endoparse.timeline.timeline import Basis, Period
from endoparse_api import ApiError, Client
from endoparse_api.resources import Match, ProcedureResource
from endoparse_runtime.errors import is_not_found


class Skip(StrEnum):
    """Why a signed procedure is left out."""

    DUPLICATE = "a duplicate of another recording"
    SPLIT = "split into exams of their own"
    CONFLICT = "its patient is in doubt"
    GAPS = "its recording has gaps"
    UNCHECKED = "no label was checked throughout"
    UNSEEN = "no video shows any label that was checked"
    EXPIRED = "its video has been removed for its age"
    ERASED = "erased meanwhile"


class Annotated(NamedTuple):
    procedure_id: UUID
    procedure: labels.Procedure
    # Every label that was checked throughout, in the time of the downloaded video.
    spans: dict[str, list[Span]]
    # Stretches with no live view, which must teach a model nothing.
    unlabelled: tuple[Span, ...] = ()

    @property
    def seen(self) -> frozenset[str]:
        return frozenset(label for label, spans in self.spans.items() if spans)


def find_annotation(client: Client, signed: ProcedureResource) -> Annotated | Skip:
    if signed.duplicate_of:
        return Skip.DUPLICATE
    if signed.is_split:
        return Skip.SPLIT
    if signed.match is Match.CONFLICT:
        return Skip.CONFLICT
    try:
        return _checked(client, signed)
    except ApiError as error:
        if is_not_found(error):
            return Skip.ERASED
        raise


def _checked(client: Client, signed: ProcedureResource) -> Annotated | Skip:
    report = client.report(signed.id, signed.report_revision)
    if report.gaps:
        return Skip.GAPS

    def in_video(period: Period) -> Span:
        return Span(*(at_seconds - report.start_seconds for at_seconds in period.span))

    spans = {
        label: union(
            in_video(each)
            for each in report.segments
            if each.label == label and each.basis is not Basis.SUGGESTED
        )
        for label in (*report.statements.checked, *report.statements.ruled_out)
    }
    unlabelled = tuple(map(in_video, report.no_view))
    return Annotated(signed.id, report.procedure, spans, unlabelled) if spans else Skip.UNCHECKED
