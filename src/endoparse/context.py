"""A procedure's context: the patient, order and other facts that the video cannot show."""

from collections.abc import Iterator
from datetime import date, datetime, timedelta
from enum import StrEnum
from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Field, StringConstraints, ValidationError
from pydantic_core import InitErrorDetails

from endoparse.dates import Day, Moment, is_date_only, now
from endoparse.errors import Cause, RefusedError
from endoparse.record import Record
from endoparse.validation import explain_pattern

# Text is one line: a control character would end a field in HL7, and PostgreSQL cannot store a NUL.
Text = Annotated[
    str,
    StringConstraints(
        strip_whitespace=True, min_length=1, max_length=250, pattern=r"^[^\x00-\x1f\x7f]*$"
    ),
    explain_pattern("this must be one line of text, with no tab or other control character"),
]

Uid = Annotated[
    str,
    StringConstraints(max_length=64, pattern=r"^[0-9]+(\.[0-9]+)+$"),
    explain_pattern("a study UID is numbers joined by dots, such as 1.2.840.1"),
]
Sex = Literal["female", "male", "other", "unknown"]

# Two times this close are the same exam's, since a schedule and a recorder seldom agree exactly.
_MAX_TIME_DIFFERENCE = timedelta(hours=12)
_YEARS = range(1900, 3000)


class Extent(StrEnum):
    """How far the endoscopist meant to go."""

    CECUM = "cecum"
    ILEUM = "ileum"
    # A sigmoidoscopy, which is not a failed colonoscopy.
    SIGMOID = "sigmoid"
    DUODENUM = "duodenum"
    STOMACH = "stomach"


class IndicationCategory(StrEnum):
    """Why the exam was done. Guidelines count only the first three in their detection rates."""

    SCREENING = "screening"
    SURVEILLANCE = "surveillance"
    DIAGNOSTIC = "diagnostic"
    POSITIVE_SCREENING_TEST = "positive_screening_test"
    INFLAMMATORY_BOWEL_DISEASE = "inflammatory_bowel_disease"
    GENETIC_SYNDROME = "genetic_syndrome"
    KNOWN_NEOPLASM = "known_neoplasm"


class Patient(Record):
    model_config = ConfigDict(extra="forbid")

    id: Text | None = None
    # Who issued the id.
    authority: Text | None = None
    family_name: Text | None = None
    given_name: Text | None = None
    birth_date: Day | None = None
    sex: Sex | None = None


class Provider(Record):
    """A clinician, as the hospital's systems name them."""

    model_config = ConfigDict(extra="forbid")

    id: Text | None = None
    # Who issued the id.
    authority: Text | None = None
    family_name: Text | None = None
    given_name: Text | None = None

    @property
    def full_name(self) -> str | None:
        return " ".join(filter(None, (self.given_name, self.family_name))) or None


class Visit(Record):
    """The patient's stay or appointment, under which a hospital files the result."""

    model_config = ConfigDict(extra="forbid")

    id: Text | None = None
    # Who issued the id.
    authority: Text | None = None
    # As in HL7's PV1-2, such as "I" for an inpatient or "O" for an outpatient.
    patient_class: Text | None = None
    # As in HL7's PV1-3: the ward, room and bed, joined by "^".
    location: Text | None = None


class Context(Record):
    # A misspelt field would otherwise be dropped silently.
    model_config = ConfigDict(extra="forbid")

    patient: Patient | None = None
    order_id: Text | None = None
    endoscopist: Text | None = None
    unit: Text | None = None
    performed_at: Moment | None = None
    indication: Text | None = None
    intended_extent: Extent | None = None
    study_instance_uid: Uid | None = None
    indication_category: IndicationCategory | None = None
    # The patient's age at the exam, for when no birth date is known.
    age_years: Annotated[int, Field(ge=0, le=130)] | None = None
    # The imaging department's number for the order. `order_id` is the orderer's, if that is known.
    accession_number: Text | None = None
    visit: Visit | None = None
    ordering_provider: Provider | None = None
    # The id and name parts of `endoscopist`.
    performing_provider: Provider | None = None
    # Where the exam is done. To match offers a recording the orders of its room.
    room: Text | None = None

    @property
    def patient_id(self) -> str | None:
        return self.patient.id if self.patient else None

    @property
    def birth_date(self) -> date | None:
        return self.patient.birth_date if self.patient else None

    @property
    def age_at_exam_years(self) -> int | None:
        """From the birth date and the exam's date if both are known, and else `age_years`."""
        if not (self.birth_date and self.performed_at):
            return self.age_years
        born, day = self.birth_date, self.performed_at
        return day.year - born.year - ((day.month, day.day) < (born.month, born.day))

    def require_patient(self) -> Patient:
        """The patient. It raises `RefusedError` if there is no id to file a result under."""
        if not (self.patient and self.patient.id):
            raise RefusedError(Cause.NO_PATIENT_ID, "a result cannot be filed without a patient id")
        return self.patient


def check_new_dates(new: Context, earlier: Context | None = None) -> None:
    """Raise `ValidationError` for an impossible date, unless `earlier` already had that date.

    This is not a validator of `Context`, because a stored context must load whatever it holds.
    """
    errors = [
        InitErrorDetails(type="value_error", loc=field, input=None, ctx={"error": ValueError(why)})
        for field, why in _impossible_dates(new, earlier or Context())
    ]
    if errors:
        raise ValidationError.from_exception_data(Context.__name__, errors)


def _impossible_dates(new: Context, earlier: Context) -> Iterator[tuple[tuple[str, ...], str]]:
    born, performed_at, birth_field = new.birth_date, new.performed_at, ("patient", "birth_date")
    is_birth_new, is_time_new = born != earlier.birth_date, performed_at != earlier.performed_at
    if performed_at and is_time_new and performed_at.year not in _YEARS:
        yield ("performed_at",), f"the year must be from {_YEARS[0]} to {_YEARS[-1]}"
    elif born and is_birth_new and born > now().date():
        yield birth_field, "the date of birth is in the future"
    elif born and is_birth_new and born.year < _YEARS[0]:
        yield birth_field, f"the date of birth is before {_YEARS[0]}"
    elif born and performed_at and (is_birth_new or is_time_new) and born > performed_at.date():
        yield birth_field, "the date of birth is after the date of the exam"


def merge_contexts(first: Context, second: Context) -> Context:
    """Merge two contexts, preferring the spelling in `first`. A conflict is refused by field name.

    The refusal never holds a value, which could identify the patient.
    """
    conflicts: list[str] = []

    def merged(one: dict[str, Any], other: dict[str, Any], path: str) -> dict[str, Any]:
        both = other | one
        for name in one.keys() & other.keys():
            if isinstance(one[name], dict):
                both[name] = merged(one[name], other[name], f"{name}.")
            elif not _agree(name, one[name], other[name]):
                conflicts.append(path + name)
            elif name == "performed_at" and is_date_only(one[name]):
                both[name] = one[name] if is_date_only(other[name]) else other[name]
        return both

    one, other = (each.model_dump(exclude_none=True) for each in (first, second))
    # A DICOM header gives the accession number as its order id.
    if first.order_id and second.order_id == first.accession_number:
        other.pop("order_id", None)
    elif second.order_id and first.order_id == second.accession_number:
        one.pop("order_id", None)
    # Systems have their own names for one room.
    if first.room:
        other.pop("room", None)
    fields = merged(one, other, "")
    if conflicts:
        message = f"the sources of the context disagree on {', '.join(sorted(conflicts))}"
        raise RefusedError(Cause.CONFLICTING_CONTEXT, message)
    return Context.model_validate(fields)


def _agree(name: str, one: Any, other: Any) -> bool:
    if name == "performed_at":
        return _times_agree(one, other)
    # Recorders write names in capitals.
    return bool(one.casefold() == other.casefold() if name.endswith("_name") else one == other)


def _times_agree(one: datetime, other: datetime) -> bool:
    if is_date_only(one) or is_date_only(other):
        return one.date() == other.date() or one == other
    return abs(one - other) <= _MAX_TIME_DIFFERENCE
