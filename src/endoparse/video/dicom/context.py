"""What a DICOM header says of the patient and the order."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from datetime import datetime
from typing import Any, TypeVar

from pydantic import ValidationError

from endoparse.context import Context, Patient, check_new_dates
from endoparse.dates import is_date_only, parse_day, parse_moment
from endoparse.record import Record
from endoparse.video.dicom.header import Header, read_header
from endoparse.video.files.source import Source

_Model = TypeVar("_Model", bound=Record)

_SEXES = {"F": "female", "M": "male", "O": "other"}
# Each of these has a Date and a Time attribute. The first that is set dates the exam.
_DATED = ("Study", "Series", "Acquisition", "Content")


def read_context(source: Source) -> Context | None:
    """The context, without any empty or invalid attribute. None if the file is not DICOM."""
    header = read_header(source)
    if header is None:
        return None
    performed_at = _performed_at(header)
    fields: dict[str, Any] = {
        "patient": read_patient(header.text, performed_at),
        "performed_at": performed_at,
        "order_id": header.text("AccessionNumber"),
        "study_instance_uid": header.text("StudyInstanceUID"),
        "room": header.text("StationName"),
    }
    return _build_from_valid(Context, fields)


def _performed_at(header: Header) -> datetime | None:
    """The first date that the header gives, at the first time that it gives for that date."""
    moments = list(_moments(header))
    on_first_day = [each for each in moments if each.date() == moments[0].date()]
    return min(on_first_day, key=is_date_only, default=None)


def _moments(header: Header) -> Iterator[datetime]:
    offset = header.text("TimezoneOffsetFromUTC")
    offset = offset if re.fullmatch(r"[+-][01][0-9][0-5][0-9]", offset) else ""
    for name in _DATED:
        # Older equipment writes a date as 2026.03.04, and a time may be only an hour.
        day, time = header.text(f"{name}Date").replace(".", ""), header.text(f"{name}Time")
        for written in (f"{day}T{time:0<4}{offset}", day + offset):
            with suppress(ValueError):
                check_new_dates(Context(performed_at=(moment := parse_moment(written))))
                yield moment


def read_patient(
    text: Callable[[str], str], performed_at: datetime | None = None
) -> Patient | None:
    """`text` gives the value of the attribute with a keyword, or "" if there is none."""
    # A name may be written in letters, ideographs and syllables. Ideographs are preferred.
    alphabetic, ideographic, phonetic, *_ = [
        group.rstrip("^ ") for group in f"{text('PatientName')}==".split("=")
    ]
    family, given, middle, *_ = f"{ideographic or alphabetic or phonetic}^^".split("^")
    fields: dict[str, Any] = {
        "id": text("PatientID"),
        "authority": text("IssuerOfPatientID"),
        "family_name": family,
        "given_name": f"{given} {middle}",
        "sex": _SEXES.get(text("PatientSex")),
    }
    with suppress(ValueError):
        born = parse_day(text("PatientBirthDate").replace(".", ""))
        check_new_dates(Context(patient=Patient(birth_date=born), performed_at=performed_at))
        fields["birth_date"] = born
    patient = _build_from_valid(Patient, fields)
    return None if patient == Patient() else patient


def _build_from_valid(model: type[_Model], fields: Mapping[str, Any]) -> _Model:
    """Build the model from those of the fields that are valid."""
    # Text that could not be decoded is dropped, so that no result is filed under a garbled id.
    decoded = {k: v for k, v in fields.items() if "\N{REPLACEMENT CHARACTER}" not in str(v)}
    try:
        return model.model_validate(decoded)
    except ValidationError as error:
        invalid = {each["loc"][0] for each in error.errors()}
        return model.model_validate({k: v for k, v in decoded.items() if k not in invalid})
