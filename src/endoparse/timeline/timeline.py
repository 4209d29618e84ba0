"""The timeline: what was seen when. Every measure is a function of it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Annotated, Self

from pydantic import BeforeValidator, Field, ValidationInfo, field_validator, model_validator

from endoparse.record import Record
from endoparse.timeline.clinical import (
    LANDMARKS_BY_PROCEDURE,
    Lesion,
    Paragraphs,
    Photograph,
    Preparation,
)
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

# People give times to the second, and the model is about as exact. A stated time may therefore
# reach this far into a span where it would be impossible.
STATED_TIME_SLACK_SECONDS = 2.0


class Basis(StrEnum):
    """Where a segment comes from: a reported label, a suggested label or a person."""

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
    def _ends_after_start(self) -> Self:
        if not 0 <= self.start_seconds < self.end_seconds:
            raise ValueError("a period must start at or after zero and end after it starts")
        return self


class Segment(Period):
    label: str
    confidence: float
    basis: Basis


class Gap(Period):
    """A span that is missing from the recording or could not be decoded."""

    # The counters of the parts that are missing here. If any is, the gap's true length is unknown.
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
    """A span in which the screen does not show where the endoscope is."""

    kind: NoViewKind


class Photo(Period):
    """A short freeze inside the body, during which the endoscopist took a photograph."""


class FoundProcedure(Period):
    """The range of one exam, to analyse on its own. It includes some time outside the body."""

    procedure: Procedure


class Mark(Period):
    """A label over a span of time, which a person has added or removed."""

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
    """What a person has stated about the procedure. Statements override the model."""

    # The first arrival at the cecum, and the end of the last view of cecum or ileum.
    cecum_at_seconds: float | None = None
    cecum_until_seconds: float | None = None
    # Protobuf gives null when this is unset.
    altered_anatomy: Annotated[bool, BeforeValidator(lambda value: value or False)] = False
    cecum_not_reached: WhyNotReached | None = None
    # A person looked, and cannot tell whether the cecum was reached. The model's view is not used.
    cecum_uncertain: bool = False
    # These times supply what the recording missed, so they may lie before or after the recording.
    entry_seconds: float | None = None
    exit_seconds: float | None = None
    lesions: tuple[Lesion, ...] = ()
    # Whether a biopsy or a polyp was taken. Only a person can say no: the model may miss a tool.
    # This field comes after `lesions`, because they settle it.
    had_intervention: bool | None = Field(default=None, validate_default=True)
    # Marks hold times and not segment ids, so that they also apply to another model's segments.
    removed: tuple[Mark, ...] = ()
    added: tuple[Mark, ...] = ()
    # Labels that the person has checked throughout. Once a label is checked, having no segment
    # means that it did not occur.
    checked: tuple[str, ...] = ()
    # The video shows one patient throughout, although the endoscope came out or the view was lost.
    same_exam: bool = False
    preparation: Preparation | None = None
    photographs: tuple[Photograph, ...] = ()
    notes: Paragraphs | None = None

    @field_validator("had_intervention")
    @classmethod
    def _settle_intervention(cls, stated: bool | None, info: ValidationInfo) -> bool | None:
        if not any(each.is_taken for each in info.data.get("lesions", ())):
            return stated
        if stated is False:
            raise ValueError("this cannot be no while a biopsy or a removed polyp is listed")
        return True

    @model_validator(mode="after")
    def _check_repeats(self) -> Self:
        if len({each.id for each in self.lesions}) < len(self.lesions):
            raise ValueError("each lesion needs an id of its own")
        if len({each.landmark for each in self.photographs}) < len(self.photographs):
            raise ValueError("choose at most one photograph of each landmark")
        return self

    def check_findings_suit(self, procedure: Procedure) -> None:
        """Raise `ValueError` for a finding that this type of procedure cannot have."""
        if self.preparation and procedure is not Procedure.COLONOSCOPY:
            raise ValueError("only a colonoscopy has Boston preparation scores")
        for each in self.photographs:
            if each.landmark not in LANDMARKS_BY_PROCEDURE[procedure]:
                raise ValueError(f"{each.landmark} is not a landmark of this type of procedure")

    @property
    def finding_times_seconds(self) -> set[float]:
        """The times of the lesions and the photographs."""
        findings: tuple[Lesion | Photograph, ...] = (*self.lesions, *self.photographs)
        times = (each.at_seconds for each in findings)
        return {each for each in times if each is not None}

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
    # How far the model is trusted on each label. A label that is not listed is absent.
    kinds: Mapping[str, Kind]
    segments: tuple[Segment, ...] = ()
    gaps: tuple[Gap, ...] = ()
    statements: Statements = field(default_factory=Statements)
    # Set when the range is not exactly one exam of `procedure`.
    problem: Reason | None = None
    # This much time outside the body ends an exam.
    max_outside_seconds: float = math.inf
    no_view: tuple[NoView, ...] = ()
    photos: tuple[Photo, ...] = ()
    # The types that the bundle gives to its custom labels.
    custom_types: Mapping[str, LabelType] = field(default_factory=dict)
    # The end given to the segment of a stated cecum time, if nothing shows when that view ended.
    assumed_cecum_end_seconds: float | None = None

    def label(self, name: str) -> Label:
        return get_label(name, self.custom_types)

    def spans(self, *labels: str) -> list[Span]:
        """When any of these labels applied, by the model or a person. Suggestions do not count."""
        return union(
            segment.span
            for segment in self.segments
            if segment.label in labels and segment.basis is not Basis.SUGGESTED
        )

    def episodes(self, label: str) -> list[Span]:
        """The label's spans, joined across short pauses."""
        return union(self.spans(label), EPISODE_PAUSE_SECONDS)
