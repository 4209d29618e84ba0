"""What the hospital knows of a procedure, and the video cannot tell."""

from datetime import date, timedelta
from enum import StrEnum
from typing import Annotated, Any, Literal

from pydantic import AwareDatetime, ConfigDict, StringConstraints

from endoparse.errors import Cause, RefusedError
from endoparse.record import Record

# One line: a control character would end a field in HL7, and PostgreSQL cannot store a NUL.
Text = Annotated[
    str,
    StringConstraints(
        strip_whitespace=True, min_length=1, max_length=250, pattern=r"^[^\x00-\x1f\x7f]*$"
    ),
]

Uid = Annotated[str, StringConstraints(max_length=64, pattern=r"^[0-9]+(\.[0-9]+)+$")]
Sex = Literal["female", "male", "other", "unknown"]

# A schedule and a recorder seldom agree on the minute.
_SAME_VISIT = timedelta(hours=12)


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
    sex: Sex | None = None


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
    study_instance_uid: Uid | None = None

    @property
    def patient_id(self) -> str | None:
        return self.patient.id if self.patient else None

    def require_patient(self) -> Patient:
        """The patient, if there is an id to file a result under."""
        if not (self.patient and self.patient.id):
            raise RefusedError(Cause.NO_PATIENT_ID, "a result cannot be filed without a patient id")
        return self.patient


def combine(first: Context, second: Context) -> Context:
    """All that either says, as `first` spells it. A refusal names fields, never their values."""
    conflicts: list[str] = []

    def merged(one: dict[str, Any], other: dict[str, Any], path: str) -> dict[str, Any]:
        both = other | one
        for name in one.keys() & other.keys():
            if isinstance(one[name], dict):
                both[name] = merged(one[name], other[name], f"{name}.")
            elif not _agree(name, one[name], other[name]):
                conflicts.append(path + name)
        return both

    fields = merged(first.model_dump(exclude_none=True), second.model_dump(exclude_none=True), "")
    if conflicts:
        message = f"the sources of the context disagree on {', '.join(sorted(conflicts))}"
        raise RefusedError(Cause.CONFLICTING_CONTEXT, message)
    return Context.model_validate(fields)


def _agree(name: str, one: Any, other: Any) -> bool:
    if name == "performed_at":
        return bool(abs(one - other) <= _SAME_VISIT)
    # Recorders write names in capitals.
    return bool(one.casefold() == other.casefold() if name.endswith("_name") else one == other)
