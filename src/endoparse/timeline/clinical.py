"""The findings that only a person can give: preparation, lesions, photographs and notes."""

from enum import StrEnum
from itertools import product
from typing import Annotated, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
    model_validator,
)

from endoparse.context import Text
from endoparse.record import Record
from endoparse.timeline.labels import Procedure
from endoparse.validation import explain_pattern

Paragraphs = Annotated[
    str,
    StringConstraints(
        strip_whitespace=True, max_length=4000, pattern=r"^[^\x00-\x08\x0b\x0c\x0e-\x1f\x7f]*$"
    ),
    explain_pattern("this must be text, with no control character"),
    AfterValidator(lambda text: "\n".join(text.splitlines())),
]

_SegmentScore = Annotated[int, Field(ge=0, le=3)]
_Seconds = Annotated[float, Field(ge=0, le=10**6)]
_MIN_ADEQUATE_SEGMENT, _MIN_ADEQUATE_TOTAL = 2, 6


class _Stated(Record):
    # A misspelt field would otherwise be dropped silently.
    model_config = ConfigDict(extra="forbid")


class Preparation(_Stated):
    """Boston Bowel Preparation Scale scores: the total, the segments, or both."""

    # Some units record a total between two scores, such as 7.5.
    total: Annotated[float, Field(ge=0, le=9)] | None = None
    right: _SegmentScore | None = None
    transverse: _SegmentScore | None = None
    left: _SegmentScore | None = None

    @property
    def segments(self) -> dict[str, int | None]:
        return {"right": self.right, "transverse": self.transverse, "left": self.left}

    @property
    def known_total(self) -> float | None:
        """The stated total, or else the sum of all three segments."""
        scores = [each for each in self.segments.values() if each is not None]
        return sum(scores) if self.total is None and len(scores) == 3 else self.total

    @property
    def is_adequate(self) -> bool | None:
        """Whether every segment scores 2 or more. None if the scores do not settle it."""
        if self.total is not None and self.total < _MIN_ADEQUATE_TOTAL:
            return False
        verdicts = {min(each) >= _MIN_ADEQUATE_SEGMENT for each in self._possible_scores()}
        return verdicts.pop() if len(verdicts) == 1 else None

    def _possible_scores(self) -> list[tuple[int, ...]]:
        choices = [range(4) if each is None else [each] for each in self.segments.values()]
        return [
            each
            for each in product(*choices)
            if self.total is None or abs(sum(each) - self.total) < 1
        ]

    @model_validator(mode="after")
    def _check_scores(self) -> Self:
        if self.total is None and set(self.segments.values()) == {None}:
            raise ValueError("give the Boston total, or the score of a segment")
        if self.total is not None and self.total % 0.5:
            raise ValueError("a Boston total is a whole number, or ends in .5")
        if not self._possible_scores():
            raise ValueError("the segments' scores do not add up to the Boston total")
        return self


class PhotoLandmark(StrEnum):
    """What a photograph documents."""

    APPENDICEAL_ORIFICE = "appendiceal_orifice"
    ILEOCECAL_VALVE = "ileocecal_valve"
    ILEUM = "ileum"
    ANASTOMOSIS = "anastomosis"
    RECTAL_RETROFLEXION = "rectal_retroflexion"
    ESOPHAGUS = "esophagus"
    Z_LINE = "z_line"
    GASTRIC_RETROFLEXION = "gastric_retroflexion"
    GASTRIC_BODY = "gastric_body"
    ANGULUS = "angulus"
    ANTRUM = "antrum"
    DUODENAL_BULB = "duodenal_bulb"
    DESCENDING_DUODENUM = "descending_duodenum"


CECAL_LANDMARKS = (PhotoLandmark.APPENDICEAL_ORIFICE, PhotoLandmark.ILEOCECAL_VALVE)
_IN_THE_COLON = (
    *CECAL_LANDMARKS,
    PhotoLandmark.ILEUM,
    PhotoLandmark.ANASTOMOSIS,
    PhotoLandmark.RECTAL_RETROFLEXION,
)
LANDMARKS_BY_PROCEDURE = {
    Procedure.COLONOSCOPY: _IN_THE_COLON,
    Procedure.EGD: tuple(each for each in PhotoLandmark if each not in _IN_THE_COLON),
}


class Photograph(_Stated):
    """The moment that a person chose to document a landmark."""

    landmark: PhotoLandmark
    at_seconds: _Seconds


class LesionKind(StrEnum):
    POLYP = "polyp"
    # Tissue taken from anything other than a polyp.
    BIOPSY = "biopsy"


class Removal(StrEnum):
    COLD_FORCEPS = "cold_forceps"
    HOT_FORCEPS = "hot_forceps"
    COLD_SNARE = "cold_snare"
    HOT_SNARE = "hot_snare"
    MUCOSAL_RESECTION = "mucosal_resection"
    SUBMUCOSAL_DISSECTION = "submucosal_dissection"
    OTHER = "other"
    # The polyp was sampled, and the rest of it is still there.
    BIOPSY_ONLY = "biopsy_only"
    LEFT_IN_PLACE = "left_in_place"


class Lesion(_Stated):
    """A polyp or a biopsy."""

    # Unique in the report, and the same in every revision: histology refers to it.
    id: Text
    # Protobuf gives an empty string when this is unset.
    kind: Annotated[LesionKind, BeforeValidator(lambda kind: kind or "polyp")] = LesionKind.POLYP
    at_seconds: _Seconds | None = None
    site: Text | None = None
    size_mm: Annotated[float, Field(gt=0, le=300)] | None = None
    removal: Removal | None = None

    @property
    def is_taken(self) -> bool:
        """Whether tissue was taken. A polyp counts as removed unless a person says otherwise."""
        return self.removal is not Removal.LEFT_IN_PLACE

    @model_validator(mode="after")
    def _check_removal(self) -> Self:
        if self.kind is LesionKind.BIOPSY and not self.is_taken:
            raise ValueError("only a polyp can be left in place")
        return self
