"""What the hospital knows of a procedure, and the video cannot tell."""

from datetime import date
from enum import StrEnum
from typing import Annotated, Literal

from pydantic import AwareDatetime, ConfigDict, StringConstraints

from endoparse.record import Record

# One line: a control character would end a field in HL7, and PostgreSQL cannot store a NUL.
Text = Annotated[
    str,
    StringConstraints(
        strip_whitespace=True, min_length=1, max_length=250, pattern=r"^[^\x00-\x1f\x7f]*$"
    ),
]


class Extent(StrEnum):
    """How far the endoscopist meant to go."""

    CECUM = "cecum"
    ILEUM = "ileum"
    # A sigmoidoscopy, which is not a failed colonoscopy.
    SIGMOID = "sigmoid"
    DUODENUM = "duodenum"
    STOMACH = "stomach"


class Patient(Record):
    model_config = ConfigDict(extra="forbid")

    id: Text | None = None
    # Who issued the id.
    authority: Text | None = None
    family_name: Text | None = None
    given_name: Text | None = None
    birth_date: date | None = None
    sex: Literal["female", "male", "other", "unknown"] | None = None


class Context(Record):
    # A misspelt field would otherwise be lost without a word.
    model_config = ConfigDict(extra="forbid")

    patient: Patient | None = None
    order_id: Text | None = None
    endoscopist: Text | None = None
    unit: Text | None = None
    performed_at: AwareDatetime | None = None
    indication: Text | None = None
    intended_extent: Extent | None = None
