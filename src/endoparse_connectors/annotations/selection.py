"""Decides whether a signed procedure can be exported, and collects the spans that it marks."""

import math
from enum import StrEnum
from typing import NamedTuple
from uuid import UUID

from endoparse.timeline import labels
from endoparse.timeline.spans import Span, union
from endoparse.timeline.timeline import Basis, Period
from endoparse_api import ApiError, Client
from endoparse_api.resources.procedures import Match, ProcedureResource
from endoparse_runtime.errors import is_not_found


class SkipReason(StrEnum):
    """Why a signed procedure is left out. The command prints these values."""

    DUPLICATE = "a duplicate of another recording"
    SPLIT = "split into exams of their own"
    CONFLICT = "its patient is in doubt"
    JOINED_DRAFT = "a draft of its joined clips has not been signed"
    GAPS = "its recording has gaps"
    UNCHECKED = "no label was checked throughout, and no arrival was stated"
    UNSEEN = "no video shows any label that was checked"
    EXPIRED = "its video has passed the retention period"
    ERASED = "erased during the export"


class AnnotatedVideo(NamedTuple):
    procedure_id: UUID
    procedure: labels.Procedure
    # The spans of each label that a reviewer checked throughout, timed from the video's start.
    # A stated arrival at the cecum is a span whose end is infinite.
    spans: dict[str, list[Span]]
    # Stretches with no live view, which training must ignore.
    unlabelled: tuple[Span, ...] = ()

    @property
    def seen(self) -> frozenset[str]:
        return frozenset(label for label, spans in self.spans.items() if spans)


def find_annotation(client: Client, signed: ProcedureResource) -> AnnotatedVideo | SkipReason:
    if signed.duplicate_of:
        return SkipReason.DUPLICATE
    if signed.has_joined_draft:
        return SkipReason.JOINED_DRAFT
    if signed.is_split:
        return SkipReason.SPLIT
    if signed.match is Match.CONFLICT:
        return SkipReason.CONFLICT
    try:
        return _read_checked_spans(client, signed)
    except ApiError as error:
        if is_not_found(error):
            return SkipReason.ERASED
        raise


def _read_checked_spans(client: Client, signed: ProcedureResource) -> AnnotatedVideo | SkipReason:
    report = client.report(signed.id, signed.report_revision)
    if report.gaps:
        return SkipReason.GAPS

    def to_video_time(period: Period) -> Span:
        return Span(*(at_seconds - report.start_seconds for at_seconds in period.span))

    spans = {
        label: union(
            to_video_time(each)
            for each in report.segments
            if each.label == label and each.basis is not Basis.SUGGESTED
        )
        for label in (*report.statements.checked, *report.statements.ruled_out)
    }
    arrival_seconds = report.statements.cecum_at_seconds
    if arrival_seconds is not None and labels.CECUM not in spans:
        spans[labels.CECUM] = [Span(arrival_seconds - report.start_seconds, math.inf)]
    unlabelled = tuple(map(to_video_time, report.no_view))
    return (
        AnnotatedVideo(signed.id, report.procedure, spans, unlabelled)
        if spans
        else SkipReason.UNCHECKED
    )
