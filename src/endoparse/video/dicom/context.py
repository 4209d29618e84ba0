"""What a DICOM header says of the patient and the order."""

from collections.abc import Mapping
from contextlib import suppress
from datetime import date, datetime
from typing import Any, TypeVar

from pydantic import ValidationError

from endoparse.context import Context, Patient
from endoparse.record import Record
from endoparse.video.dicom.header import Header, read_header
from endoparse.video.source import Source

_Model = TypeVar("_Model", bound=Record)

_SEXES = {"F": "female", "M": "male", "O": "other"}


def read_context(source: Source) -> Context | None:
    """None if this is not DICOM. An attribute that is empty or malformed is left out."""
    header = read_header(source)
    if header is None:
        return None
    fields: dict[str, Any] = {
        "patient": _patient(header),
        "order_id": header.text("AccessionNumber"),
        "study_instance_uid": header.text("StudyInstanceUID"),
    }
    day, time, zone = map(header.text, ("StudyDate", "StudyTime", "TimezoneOffsetFromUTC"))
    if day and time and zone:
        with suppress(ValueError):
            fields["performed_at"] = datetime.fromisoformat(f"{day}T{time}{zone}")
    return _of_valid(Context, fields)


def _patient(header: Header) -> Patient | None:
    # A name may be given in letters, ideographs and syllables. Ideographs are the name itself.
    alphabetic, ideographic, phonetic, *_ = [
        group.rstrip("^ ") for group in f"{header.text('PatientName')}==".split("=")
    ]
    family, given, middle, *_ = f"{ideographic or alphabetic or phonetic}^^".split("^")
    fields: dict[str, Any] = {
        "id": header.text("PatientID"),
        "authority": header.text("IssuerOfPatientID"),
        "family_name": family,
        "given_name": f"{given} {middle}",
        "sex": _SEXES.get(header.text("PatientSex")),
    }
    with suppress(ValueError):
        fields["birth_date"] = date.fromisoformat(header.text("PatientBirthDate"))
    patient = _of_valid(Patient, fields)
    return None if patient == Patient() else patient


def _of_valid(model: type[_Model], fields: Mapping[str, Any]) -> _Model:
    # Text that its character set cannot decode is no id to file a result under.
    whole = {k: v for k, v in fields.items() if "\N{REPLACEMENT CHARACTER}" not in str(v)}
    try:
        return model.model_validate(whole)
    except ValidationError as error:
        invalid = {each["loc"][0] for each in error.errors()}
        return model.model_validate({k: v for k, v in whole.items() if k not in invalid})
