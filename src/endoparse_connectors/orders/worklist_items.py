"""The query for a DICOM Modality Worklist, and the orders in its answers. See PS3.4, annex K."""

import logging
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, timedelta
from functools import partial
from typing import Any

from pydicom import Dataset

from endoparse.context import Provider, Visit
from endoparse.dates import parse_moment
from endoparse.video.dicom.context import read_patient
from endoparse_connectors.orders.changes import Numbers, OrderLine
from endoparse_connectors.orders.site import Site, WorklistSettings

_ITEM_KEYWORDS = (
    *("PatientID", "IssuerOfPatientID", "PatientName", "PatientBirthDate", "PatientSex"),
    *("AccessionNumber", "PlacerOrderNumberImagingServiceRequest", "StudyInstanceUID"),
    *("AdmissionID", "RequestingPhysician", "ReasonForTheRequestedProcedure"),
    *("RequestedProcedureCodeSequence", "ReasonForRequestedProcedureCodeSequence"),
)
_STEP_KEYWORDS = (
    *("ScheduledProcedureStepStartTime", "ScheduledProcedureStepStatus"),
    *("ScheduledProcedureStepLocation", "ScheduledStationName"),
    *("ScheduledPerformingPhysicianName", "ScheduledProtocolCodeSequence"),
)
_CANCELLED_STATUSES = ("CANCELED", "CANCELLED", "DISCONTINUED")
_log = logging.getLogger(__name__)


def build_query(settings: WorklistSettings, today: date) -> Dataset:
    query, step = Dataset(), Dataset()
    # An empty attribute asks for that attribute's value.
    for dataset, keywords in ((query, _ITEM_KEYWORDS), (step, _STEP_KEYWORDS)):
        for keyword in keywords:
            setattr(dataset, keyword, None)
    first, last = today - timedelta(settings.days_back), today + timedelta(settings.days_ahead)
    step.Modality = settings.modality
    step.ScheduledProcedureStepStartDate = f"{first:%Y%m%d}-{last:%Y%m%d}"
    query.ScheduledProcedureStepSequence = [step]
    return query


def read_item(item: Dataset, site: Site) -> Iterator[OrderLine]:
    """Raises `ValueError` if the item lacks a patient id or a number."""
    text = partial(_read_text, item)
    numbers = Numbers(
        text("PlacerOrderNumberImagingServiceRequest") or None,
        None,
        text("AccessionNumber") or None,
    )
    for step in item.get("ScheduledProcedureStepSequence") or [Dataset()]:
        codes = _read_codes(step, "ScheduledProtocolCodeSequence")
        codes += _read_codes(item, "RequestedProcedureCodeSequence")
        service = site.find_service(codes)
        # The modality ES also covers exams such as bronchoscopy.
        if site.procedures and codes and not service:
            continue
        patient = read_patient(text)
        if not (patient and patient.id and any(numbers)):
            raise ValueError
        reasons = item.get("ReasonForRequestedProcedureCodeSequence") or ()
        meanings = "; ".join(filter(None, (_read_text(each, "CodeMeaning") for each in reasons)))
        authority = patient.authority or site.patient_authority
        details: dict[str, Any] = {
            "patient": patient.model_copy(update={"authority": authority}),
            "visit": text("AdmissionID") and Visit(id=text("AdmissionID")),
            "scheduled_at": _read_start(step),
            "ordering_provider": _read_provider(text("RequestingPhysician")),
            "performing_provider": _read_provider(
                _read_text(step, "ScheduledPerformingPhysicianName")
            ),
            "room": _read_text(step, "ScheduledProcedureStepLocation")
            or _read_text(step, "ScheduledStationName"),
            "indication": meanings or text("ReasonForTheRequestedProcedure"),
            "indication_category": site.find_category(
                codes + _read_codes(item, "ReasonForRequestedProcedureCodeSequence")
            ),
            "study_instance_uid": text("StudyInstanceUID"),
        }
        is_cancelled = _read_text(step, "ScheduledProcedureStepStatus") in _CANCELLED_STATUSES
        yield OrderLine(numbers, is_cancelled, service, details)


def _read_text(dataset: Dataset, keyword: str) -> str:
    """The first value, or "" if the attribute is absent or its text could not be decoded."""
    element = dataset.data_element(keyword) if keyword in dataset else None
    if element is None or element.is_empty:
        return ""
    text = str(element.value[0] if element.VM > 1 else element.value).strip()
    if "\N{REPLACEMENT CHARACTER}" in text:
        _log.warning("left out %s, which is not in the worklist's character set", keyword)
        return ""
    return text


def _read_codes(dataset: Dataset, keyword: str) -> list[str]:
    return list(
        filter(None, (_read_text(each, "CodeValue") for each in dataset.get(keyword) or ()))
    )


def _read_provider(name: str) -> Provider | None:
    family, given, *_ = (each.strip() or None for each in f"{name.partition('=')[0]}^".split("^"))
    return Provider(family_name=family, given_name=given) if family or given else None


def _read_start(step: Dataset) -> str | None:
    day = _read_text(step, "ScheduledProcedureStepStartDate")
    # A time may be only an hour.
    for written in (f"{day}T{_read_text(step, 'ScheduledProcedureStepStartTime'):0<4}", day):
        with suppress(ValueError):
            parse_moment(written)
            return written
    return None
