"""The report as an HL7 v2.5.1 ORU^R01 message."""

import base64
from collections.abc import Iterator, Mapping
from datetime import datetime
from functools import partial
from typing import NamedTuple, TypeAlias

from endoparse.context import Context, Patient, Provider, Visit
from endoparse.dates import is_date_only
from endoparse.export import findings
from endoparse.export.codes import Vocabulary
from endoparse.export.document import Document
from endoparse.export.options import Hl7Options, Options
from endoparse.export.pdf import render_pdf
from endoparse.export.providers import find_endoscopist, find_signer
from endoparse.export.stated_results import (
    BY_A_PERSON,
    Coded,
    Part,
    Quantity,
    StatedResult,
    list_stated_results,
)
from endoparse.export.view import finding_words, wording
from endoparse.histology import Addendum
from endoparse.quality.definitions import Unit
from endoparse.report import Status
from endoparse.timeline.labels import label_title

# A value, or a tuple of a field's components or subcomponents. `_encode` escapes all text.
_Value: TypeAlias = "str | int | tuple[_Value, ...] | None"

_ESCAPES = {code: f"\\X{code:02X}\\" for code in (*range(0x20), 0x7F)} | {
    ord(delimiter): f"\\{letter}\\" for delimiter, letter in zip("|^~\\&", "FSRET", strict=True)
}
_STATUSES = {Status.PRELIMINARY: "P", Status.FINAL: "F", Status.CORRECTED: "C"}
_YES_NO = {True: ("Y", "Yes", "HL70136"), False: ("N", "No", "HL70136")}
_SECONDS = ("s", "seconds", "UCUM")


class _Observation(NamedTuple):
    """OBX-2, 3, 5, 6, 4, 17 and 11."""

    type: str
    identifier: _Value
    value: _Value
    units: _Value = None
    sub_id: int | str | None = None
    method: _Value = None
    # Set if the observation's status is not the report's.
    status: str | None = None
    is_stated: bool = False
    addendum: Addendum | None = None


def render_hl7(document: Document, pictures: Mapping[float, bytes], options: Options) -> bytes:
    """Refuses a document with no patient id. `pictures` are only for an attached PDF."""
    patient, context = document.context.require_patient(), document.context
    observations = list(_observations(document, options.vocabulary))
    if options.hl7.attach_pdf:
        pdf = base64.b64encode(render_pdf(document, pictures, options.source)).decode()
        identifier = _coded(options.vocabulary, "report_pdf", "Report as PDF")
        content = (None, "AP", "PDF", "Base64", pdf)
        observations.append(_Observation("ED", identifier, content, status=_status(document)))
    segments = [_header(document, options.hl7), _patient(patient)]
    if context.visit:
        segments.append(_visit(context.visit))
    if context.order_id or context.accession_number or context.ordering_provider:
        segments.append(_common_order(document))
    segments.append(_order(document, options))
    for number, each in enumerate(observations, 1):
        fields: dict[int, _Value] = {
            1: number,
            2: each.type,
            3: each.identifier,
            4: each.sub_id,
            5: each.value,
            6: each.units,
            11: "W" if document.is_withdrawn else each.status or _STATUSES[document.filing_status],
            14: _performed(context.performed_at),
            16: (None, each.addendum.author) if each.addendum else None,
            17: each.method,
            18: None if each.is_stated else wording.software_title(document.report),
            19: _moment(each.addendum.created_at) if each.addendum else None,
        }
        segments.append(_segment("OBX", fields))
    return "".join(f"{segment}\r" for segment in segments).encode()


def _header(document: Document, options: Hl7Options) -> str:
    fields: dict[int, _Value] = {
        3: options.sending_application,
        4: options.sending_facility,
        5: options.receiving_application,
        6: options.receiving_facility,
        7: _moment(document.updated_at),
        9: ("ORU", "R01", "ORU_R01"),
        10: document.control_id,
        11: "P",
        12: "2.5.1",
        18: "UNICODE UTF-8",
    }
    # The first two fields are the delimiters themselves.
    return _segment("MSH|^~\\&", fields, first=3)


def _patient(patient: Patient) -> str:
    name = (patient.family_name, patient.given_name)
    fields: dict[int, _Value] = {
        1: 1,
        3: (patient.id, None, None, patient.authority, "MR"),
        # PID-5 is required, so a missing name is sent as an empty name of type "unspecified".
        5: name if any(name) else (*[None] * 6, "U"),
        7: patient.birth_date.isoformat().replace("-", "") if patient.birth_date else None,
        8: patient.sex and patient.sex[0].upper(),
    }
    return _segment("PID", fields)


def _visit(visit: Visit) -> str:
    fields: dict[int, _Value] = {
        1: 1,
        # PV1-2 is required, and "U" means unknown.
        2: visit.patient_class or "U",
        3: tuple((visit.location or "").split("^")),
        19: (visit.id, None, None, visit.authority, "VN") if visit.id else None,
    }
    return _segment("PV1", fields)


def _common_order(document: Document) -> str:
    fields: dict[int, _Value] = {
        # "RE" means that results follow.
        1: "RE",
        2: document.context.order_id,
        3: document.filler_order_number,
        12: _provider(document.context.ordering_provider),
    }
    return _segment("ORC", fields)


def _order(document: Document, options: Options) -> str:
    report, context = document.report, document.context
    fields: dict[int, _Value] = {
        1: 1,
        2: context.order_id,
        3: document.filler_order_number,
        4: _coded(options.vocabulary, f"{report.procedure}_report", wording.report_title(report)),
        7: _performed(context.performed_at),
        10: _provider(find_endoscopist(context)),
        16: _provider(context.ordering_provider),
        # IHE's imaging profiles put the accession number in this field.
        18: context.accession_number,
        20: document.procedure_id,
        21: document.revision,
        22: _moment(document.updated_at),
        # OBR-25 has no status for "wrong patient", so only the OBX segments carry that status.
        25: "C" if document.is_withdrawn else _status(document),
        31: _indication(context, options.vocabulary),
        32: (_provider(find_signer(document)),),
    }
    return _segment("OBR", fields)


def _provider(provider: Provider | None) -> _Value:
    """The types XCN and CNN both have these parts in these places."""
    if provider is None:
        return None
    names = (provider.id, provider.family_name, provider.given_name)
    return (*names, *[None] * 5, provider.authority)


def _status(document: Document) -> str:
    """Version 2.5.1 has no status for an amendment, other than that of a correction."""
    return "C" if document.is_amended else _STATUSES[document.filing_status]


def _indication(context: Context, vocabulary: Vocabulary) -> _Value:
    if (category := context.indication_category) is None:
        return (None, context.indication)
    return _coded(vocabulary, category, context.indication or finding_words.INDICATIONS[category])


def _observations(document: Document, vocabulary: Vocabulary) -> Iterator[_Observation]:
    summary = _coded(vocabulary, "summary", "Summary")
    for number, line in enumerate(findings.summary_lines(document), 1):
        yield _Observation("TX", summary, line, sub_id=number, status=_status(document))
    for result in findings.list_results(document.report):
        yield _result(result, vocabulary)
    for number, segment in enumerate(findings.reported_segments(document.report), 1):
        yield _Observation(
            "SN",
            _coded(vocabulary, segment.label, label_title(segment.label)),
            (None, _number(segment.start_seconds), "-", _number(segment.end_seconds)),
            _SECONDS,
            number,
            _coded(vocabulary, segment.basis, segment.basis.capitalize()),
        )
    yield from _stated_with_removals(document, vocabulary)
    if uid := document.context.study_instance_uid:
        yield _Observation("ST", _coded(vocabulary, "study_instance_uid", "DICOM study"), uid)


def _result(result: findings.Result, vocabulary: Vocabulary) -> _Observation:
    identifier, measure = _coded(vocabulary, result.code, result.title), result.measure
    if measure.reason:
        # Send the reason: an empty value would leave an earlier revision's number in place.
        reason = _coded(vocabulary, measure.reason, wording.reason_text(measure.reason))
        return _Observation("CE", identifier, reason)
    if isinstance(measure.value, bool):
        return _Observation("CE", identifier, _YES_NO[measure.value])
    if measure.denominator is not None:
        return _Observation("SN", identifier, (None, measure.numerator, "/", measure.denominator))
    assert measure.value is not None
    units = _SECONDS if result.unit is Unit.SECONDS else None
    return _Observation("NM", identifier, _number(measure.value), units)


def _stated_with_removals(document: Document, vocabulary: Vocabulary) -> Iterator[_Observation]:
    """A receiver that updates each observation in place must be told which ones are gone."""

    def by_key(each: Document) -> dict[_Value, _Observation]:
        return {
            (observation.identifier, observation.sub_id): observation
            for result in list_stated_results(each)
            for observation in _stated(result, each, vocabulary)
        }

    present = by_key(document)
    earlier = {key: each for sent in document.sent_before for key, each in by_key(sent).items()}
    yield from present.values()
    for key, each in earlier.items():
        if key not in present:
            yield each._replace(value=None, units=None, status="D", addendum=None)


def _stated(
    result: StatedResult, document: Document, vocabulary: Vocabulary
) -> Iterator[_Observation]:
    """The result and its parts, which share a sub-id."""
    status = None
    if result.addenda and document.filing_status is not Status.PRELIMINARY:
        status = "C" if len(result.addenda) > 1 else "F"
    for code, title, value in (Part(result.code, result.title, result.value), *result.parts):
        observation = partial(
            _Observation,
            identifier=_coded(vocabulary, code, title),
            sub_id=result.number,
            method=_coded(vocabulary, *BY_A_PERSON),
            status=status,
            is_stated=True,
            addendum=result.addenda[-1] if result.addenda else None,
        )
        if isinstance(value, Coded):
            yield observation("CE", value=_coded(vocabulary, *value))
        elif isinstance(value, Quantity):
            yield observation("NM", value=_number(value.value), units=(value.unit, None, "UCUM"))
        elif isinstance(value, bool):
            yield observation("CE", value=_YES_NO[value])
        else:
            # Each line after the first has a sub-id of its own, such as 2.1.
            group = result.number or 1
            for index, line in enumerate(filter(str.strip, value.splitlines())):
                yield observation("TX", value=line, sub_id=f"{group}.{index}" if index else group)


def _coded(vocabulary: Vocabulary, name: str, title: str) -> _Value:
    codings = vocabulary.codings(name, title)
    return tuple(part for each in codings for part in (each.code, each.display, each.hl7_system))


def _number(value: float) -> str:
    """Format without an exponent, which HL7's NM type does not allow."""
    return f"{value:.3f}".rstrip("0").rstrip(".")


def _performed(moment: datetime | None) -> str | None:
    if moment is None:
        return None
    return f"{moment:%Y%m%d}" if is_date_only(moment) else _moment(moment)


def _moment(moment: datetime) -> str:
    return f"{moment:%Y%m%d%H%M%S%z}"


def _segment(name: str, fields: Mapping[int, _Value], first: int = 1) -> str:
    values = tuple(fields.get(number) for number in range(first, max(fields) + 1))
    return f"{name}|{_encode(values, '|^&')}"


def _encode(value: _Value, delimiters: str) -> str:
    if isinstance(value, tuple):
        parts = (_encode(part, delimiters[1:]) for part in value)
        return delimiters[0].join(parts).rstrip(delimiters[0])
    return "" if value is None else str(value).translate(_ESCAPES)
