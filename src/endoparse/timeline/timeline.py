"""The timeline: what was seen when. Every measure is a function of it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Annotated, Self

from pydantic import BeforeValidator, model_validator

from endoparse.record import Record
from endoparse.timeline.labels import (
    CECUM,
    EPISODE_PAUSE_SECONDS,
    ILEUM,
    Kind,
    Label,
    LabelType,
    Procedure,
    get_label,
)
from endoparse.timeline.spans import Span, union

# People and reports give times to the second, and the model's own are about as exact. A stated time
# may therefore reach this far into a stretch where it cannot lie.
STATED_TIME_SLACK_SECONDS = 2.0


class Basis(StrEnum):
    """Whose word a segment rests on."""

    MODEL = "model"
    SUGGESTED = "suggested"
    PERSON = "person"


class Reason(StrEnum):
    """Why something cannot be measured."""

    NOT_ASSESSED_BY_MODEL = "not_assessed_by_model"
    NEEDS_CONFIRMATION = "needs_confirmation"
    CECUM_NOT_SEEN = "cecum_not_seen"
    ENTRY_NOT_RECORDED = "entry_not_recorded"
    EXIT_NOT_RECORDED = "exit_not_recorded"
    RECORDING_INCOMPLETE = "recording_incomplete"
    NO_LIVE_VIEW = "no_live_view"
    NOT_APPLICABLE = "not_applicable"
    MULTIPLE_PROCEDURES = "multiple_procedures"
    WRONG_PROCEDURE = "wrong_procedure"
    NOT_ENDOSCOPY = "not_endoscopy"
    SIDE_BY_SIDE = "side_by_side"


class Period(Record):
    """Times are seconds from the recording's first frame."""

    start_seconds: float
    end_seconds: float

    @property
    def span(self) -> Span:
        return Span(self.start_seconds, self.end_seconds)

    @model_validator(mode="after")
    def _runs_forwards(self) -> Self:
        if not 0 <= self.start_seconds < self.end_seconds:
            raise ValueError("a period must start at or after zero and end after it starts")
        return self


class Segment(Period):
    label: str
    confidence: float
    basis: Basis


class Gap(Period):
    """A stretch that is missing from the recording or could not be decoded."""

    # The numbers of the files that are missing here. With any, the gap's true length is unknown.
    missing_parts: tuple[int, ...] = ()


class NoViewKind(StrEnum):
    BLACK = "black"
    WHITE = "white"
    # A "no signal" card, colour bars or any other screen of flat colours.
    CARD = "card"
    # A frozen picture, or a saved still that is shown again.
    FROZEN = "frozen"
    SIDE_BY_SIDE = "side_by_side"


class NoView(Period):
    """A stretch in which the screen says nothing about where the endoscope is."""

    kind: NoViewKind


class Photo(Period):
    """A short freeze inside the body, during which the endoscopist took a photograph."""


class FoundProcedure(Period):
    """A range to analyse on its own. It includes some time outside the body, if there was any."""

    procedure: Procedure


class Mark(Period):
    """A label over a stretch of time, in a person's word."""

    label: str


class WhyNotReached(StrEnum):
    POOR_PREPARATION = "poor_preparation"
    OBSTRUCTION = "obstruction"
    LOOPING = "looping"
    DISCOMFORT = "discomfort"
    COMPLICATION = "complication"
    EQUIPMENT = "equipment"
    OTHER = "other"


class Statements(Record):
    """What a person has said of the procedure. It outranks the model."""

    # The first arrival at the cecum, and the end of the last view of cecum or ileum.
    cecum_at_seconds: float | None = None
    cecum_until_seconds: float | None = None
    # Protobuf gives null when this is unset.
    altered_anatomy: Annotated[bool, BeforeValidator(lambda value: value or False)] = False
    cecum_not_reached: WhyNotReached | None = None
    # For what the recording missed, so they may lie before its start or after its end.
    entry_seconds: float | None = None
    exit_seconds: float | None = None
    # Whether a biopsy or a polyp was taken. A tool that the model did not see is not "no tool".
    had_intervention: bool | None = None
    # These name times and not segments, so that they hold for another model's segments too.
    removed: tuple[Mark, ...] = ()
    added: tuple[Mark, ...] = ()
    # Labels that the person has checked throughout, so that no segment means no.
    checked: tuple[str, ...] = ()
    # It is one patient throughout, although the endoscope came out or the view was lost.
    same_exam: bool = False

    @property
    def labels(self) -> set[str]:
        return {*self.checked, *(mark.label for mark in (*self.removed, *self.added))}

    @property
    def ruled_out(self) -> tuple[str, ...]:
        return (CECUM, ILEUM) if self.cecum_not_reached else ()


@dataclass(frozen=True)
class Timeline:
    procedure: Procedure
    analysed: Span
    # How far the model is trusted on each label. One that is not here is absent.
    kinds: Mapping[str, Kind]
    segments: tuple[Segment, ...] = ()
    gaps: tuple[Gap, ...] = ()
    statements: Statements = field(default_factory=Statements)
    # Set when this is not one exam of the stated kind.
    problem: Reason | None = None
    # A stay outside the body this long ends an exam.
    max_outside_seconds: float = math.inf
    no_view: tuple[NoView, ...] = ()
    photos: tuple[Photo, ...] = ()
    # The types that the bundle gives to its custom labels.
    custom_types: Mapping[str, LabelType] = field(default_factory=dict)

    def label(self, name: str) -> Label:
        return get_label(name, self.custom_types.get(name))

    def spans(self, *labels: str) -> list[Span]:
        """When any of these labels held, by the word of the model or a person."""
        return union(
            segment.span
            for segment in self.segments
            if segment.label in labels and segment.basis is not Basis.SUGGESTED
        )

    def episodes(self, label: str) -> list[Span]:
        """The label's spans, joined across short pauses."""
        return union(self.spans(label), EPISODE_PAUSE_SECONDS)
