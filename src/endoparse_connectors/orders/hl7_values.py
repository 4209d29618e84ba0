"""Reads the HL7 data types that orders and patients share: identifiers, names and times."""

import logging
import re
from collections.abc import Sequence
from typing import Any

from endoparse.context import Context, Patient, Provider, check_new_dates
from endoparse.dates import parse_day, parse_moment
from endoparse_connectors.orders.hl7_message import Fault, MessageError, Segment, Value

_SEXES = {"F": "female", "M": "male", "O": "other", "A": "other", "U": "unknown", "N": "unknown"}
# From HL7 table 0203: a medical record number, and then the hospital's internal identifier.
_PREFERRED_ID_TYPES = ("MR", "PI")
# A social security number, a driving licence, a passport, an account and a visit.
_OTHER_ID_TYPES = ("SS", "DL", "PPN", "AN", "VN")
_log = logging.getLogger(__name__)


def read_authority(designator: Value) -> str | None:
    """An HD's local name, or else its universal id."""
    return designator[1].text or designator[2].text


def choose_identifier(
    identifiers: Sequence[Value], authority: str | None, field_name: str
) -> Patient | None:
    """The patient's id among a field's repetitions. None if it has none from `authority`."""
    usable = [each for each in identifiers if each[1].text and each[5].text not in _OTHER_ID_TYPES]
    is_only_local = len(usable) == 1 and not usable[0][4]
    if authority and not is_only_local:
        usable = [each for each in usable if authority in (each[4][1].text, each[4][2].text)]
    by_type = ([each for each in usable if each[5].text == kind] for kind in _PREFERRED_ID_TYPES)
    found = {
        Patient(id=each[1].text, authority=authority or read_authority(each[4]))
        for each in next(filter(None, by_type), usable)
    }
    # The first is not taken, because senders list them in any order, and a merge would then miss.
    if len(found) > 1:
        advice = "" if authority else ": set patient_authority in the site file"
        raise MessageError(Fault.DATA_TYPE, f"{field_name} has several patient ids{advice}")
    return next(iter(found), None)


def read_patient(pid: Segment, authority: str | None) -> Patient | None:
    if not (identified := choose_identifier(pid.repetitions(3), authority, "PID-3")):
        return None
    name = _legal_name(pid)
    details: dict[str, Any] = {
        "family_name": name[1].text,
        "given_name": " ".join(filter(None, (name[2].text, name[3].text))) or None,
        "sex": _SEXES.get((pid[8].text or "").upper()),
    }
    if written := pid[7].text:
        try:
            born = parse_day(written[:8] if written[:8].isdigit() else written)
            check_new_dates(Context(patient=Patient(birth_date=born)))
            details["birth_date"] = born
        except ValueError:
            _log.warning("left out PID-7, which is not a whole and possible date of birth")
    return Patient(id=identified.id, authority=identified.authority, **details)


def find_cleared_details(pid: Segment) -> list[str]:
    """The names of the patient's details that the message sets to null."""
    name = _legal_name(pid)
    nulls = {
        "family_name": name[1].is_null,
        "given_name": name.is_null or (name[2].is_null and not name[3]),
        "birth_date": pid[7].is_null,
        "sex": pid[8].is_null,
    }
    return [detail for detail, is_null in nulls.items() if is_null]


def _legal_name(pid: Segment) -> Value:
    return next((each for each in pid.repetitions(5) if each[7].text == "L"), pid[5])


def read_provider(person: Value) -> Provider | None:
    """Reads an XCN, or an NDL such as OBR-32, which has the same parts one level further down."""
    parts = person[1] if person[1][2] else person
    provider = Provider(
        id=parts[1].text,
        authority=read_authority(parts[9]),
        family_name=parts[2].text,
        given_name=parts[3].text,
    )
    return provider if provider.id or provider.full_name else None


def read_time(timestamp: Value, description: str) -> str | None:
    """The time as it is written, so that the server applies its own zone if there is no offset."""
    if not timestamp.text:
        return None
    # HL7 allows an hour with no minutes.
    written = re.sub(r"^(\d{10})(?!\d)", r"\g<1>00", timestamp.text)
    try:
        check_new_dates(Context(performed_at=parse_moment(written)))
    except ValueError:
        _log.warning("left out %s, which is not a possible date and time", description)
        return None
    return written
