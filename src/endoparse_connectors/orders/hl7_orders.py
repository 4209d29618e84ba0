"""Reads the orders from an ORM^O01 or OMG^O19 message."""

import logging
from collections.abc import Iterator
from typing import Any

from pydantic import TypeAdapter, ValidationError

from endoparse.context import Patient, Uid, Visit
from endoparse_connectors.orders.changes import Change, Numbers, OrderLine, combine_lines
from endoparse_connectors.orders.hl7_message import Fault, MessageError, Segments, Value
from endoparse_connectors.orders.hl7_values import (
    read_authority,
    read_patient,
    read_provider,
    read_time,
)
from endoparse_connectors.orders.site import Site

# Order control codes, from HL7 table 0119.
_NEW_OR_CHANGED = ("NW", "SN", "NA", "CH", "RO", "XO", "XX", "XR", "SC", "RL", "OE", "OR")
_CANCELLED = ("CA", "OC", "CR", "DC", "OD", "DR", "RP", "RU", "RQ")
# A parent, a hold, an earlier result, a link, or a question or answer about an order.
_NO_CHANGE = ("PA", "HD", "OH", "HR", "PR", "RE", "CN", "LI", "UN", "SS", "SR", "OK", "UC", "UX")
# Order statuses, from HL7 table 0038.
_CANCELLED_STATUSES = ("CA", "DC", "RP")
# The sections of HL7 table 0074 that do no digestive endoscopy.
_OTHER_SECTIONS = """AU BG BLB CH CP CT CTH CUS EC EN HM ICU IMM LAB MB MCB MYC NMR NMS OT OUS PF
    PHR PT RAD RC RT RUS RX SP SR TX VR VUS XRC""".split()  # noqa: SIM905
_UID: TypeAdapter[str] = TypeAdapter(Uid)
_log = logging.getLogger(__name__)


def read_orders(message: Segments, site: Site) -> list[Change]:
    lines = (_read_line(each, site) for each in _split_lines(message))
    return combine_lines(filter(None, lines))


def _split_lines(message: Segments) -> Iterator[Segments]:
    """For each requested service: its own segments, then its ORC's, then the patient's."""
    shared, *orders = message.split_before("ORC")
    if not orders:
        raise MessageError(Fault.SEGMENT, "an order needs an ORC segment")
    if len({each[3].written for each in message.named("PID")}) > 1:
        raise MessageError(Fault.SEGMENT, "the orders of a message must be for one patient")
    for order in orders:
        common, *requests = order.split_before("OBR")
        # In an OMG, a further OBR starts an earlier result.
        if message.field("MSH-9.1").text == "OMG":
            del requests[1:]
        for request in requests or [Segments()]:
            yield Segments([*request, *common, *shared])


def _read_line(line: Segments, site: Site) -> OrderLine | None:
    """None if the line changes no endoscopy order."""
    control, codes = line.field("ORC-1").text, _read_codes(line.field("OBR-4"))
    service = site.find_service(codes)
    if control in _NO_CHANGE or (not service and _is_for_other_department(line, site)):
        return None
    if control not in _NEW_OR_CHANGED + _CANCELLED:
        raise MessageError(Fault.TABLE_VALUE, "the order control code in ORC-1 is not supported")
    if control in _CANCELLED or line.field("ORC-5").text in _CANCELLED_STATUSES:
        return OrderLine(_read_numbers(line, site), is_cancelled=True)
    if not line.field("OBR-4"):
        if control == "NW" and any(line.named("OBR")):
            raise MessageError(Fault.MISSING, "a new order needs the procedure in OBR-4")
        # This is an order for a drug or a diet, or a change that may be any department's.
        return None
    values = {
        "scheduled_at": line.first(*site.hl7.scheduled_at),
        "ordering_provider": line.first("OBR-16", "ORC-12"),
        "performing_provider": line.first(*site.hl7.endoscopist),
        "room": line.first(*site.hl7.room),
        "indication": line.first("OBR-31", "DG1-3", "DG1-4", "OBR-13"),
    }
    reasons = list(_find_reasons(line))
    details: dict[str, Any] = {
        "patient": _require_patient(line, site),
        "visit": _read_visit(line),
        "scheduled_at": read_time(values["scheduled_at"], "the scheduled time"),
        "ordering_provider": read_provider(values["ordering_provider"]),
        "performing_provider": read_provider(values["performing_provider"]),
        "room": values["room"].text,
        "indication": _describe_reasons(reasons) or values["indication"].text,
        "indication_category": site.find_category(
            [*codes, *(code for each in reasons for code in _read_codes(each))]
        ),
        "study_instance_uid": _read_study_uid(line),
    }
    cleared = {name for name, value in values.items() if value.is_null}
    if "indication" in cleared:
        cleared.add("indication_category")
    return OrderLine(_read_numbers(line, site), False, service, details, cleared)


def _is_for_other_department(line: Segments, site: Site) -> bool:
    """For a line whose code is not known."""
    is_unlisted = bool(site.procedures and line.field("OBR-4"))
    return is_unlisted or line.field("OBR-24").text in _OTHER_SECTIONS


def _read_codes(coded: Value) -> list[str]:
    """A coded element's code and its alternative code."""
    return list(filter(None, (coded[1].text, coded[4].text)))


def _read_numbers(line: Segments, site: Site) -> Numbers:
    placer, accession = line.first("OBR-2", "ORC-2"), line.first(*site.hl7.accession_number)
    if not (placer.text or accession.text):
        raise MessageError(Fault.MISSING, "an order needs ORC-2, OBR-2 or an accession number")
    # A sender may give the authority in only one of the two fields.
    same = [each for each in map(line.field, ("OBR-2", "ORC-2")) if each.text == placer.text]
    authority = next(filter(None, (each[2].text or each[3].text for each in same)), None)
    return Numbers(placer.text, authority if placer.text else None, accession.text)


def _require_patient(line: Segments, site: Site) -> Patient:
    pid = next(line.named("PID"), None)
    if patient := pid and read_patient(pid, site.patient_authority):
        return patient
    issuer = " from the site's patient_authority" if site.patient_authority else ""
    raise MessageError(Fault.MISSING, f"PID-3 has no patient id{issuer}")


def _read_visit(line: Segments) -> Visit | None:
    number, place = line.field("PV1-19"), line.field("PV1-3")
    visit = Visit(
        id=number.text,
        authority=read_authority(number[4]),
        patient_class=line.field("PV1-2").text,
        location="^".join(place[part].text or "" for part in (1, 2, 3)).rstrip("^") or None,
    )
    return None if visit == Visit() else visit


def _find_reasons(line: Segments) -> Iterator[Value]:
    for obr in line.named("OBR"):
        yield from obr.repetitions(31)
    for diagnosis in line.named("DG1"):
        yield diagnosis[3]


def _describe_reasons(reasons: list[Value]) -> str:
    return "; ".join(dict.fromkeys(filter(None, (each[2].text or each.text for each in reasons))))


def _read_study_uid(line: Segments) -> str | None:
    written = line.first("ZDS-1", "IPC-3").text
    try:
        return written and _UID.validate_python(written)
    except ValidationError:
        _log.warning("left out the study UID, which is not numbers joined by dots")
        return None
