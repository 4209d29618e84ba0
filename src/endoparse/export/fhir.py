"""The report as a FHIR R4 Bundle."""

import base64
import json
import re
from collections.abc import Mapping
from datetime import datetime
from typing import Any, TypeAlias
from urllib.parse import quote
from uuid import NAMESPACE_URL, UUID, uuid5

from endoparse.context import Patient, Provider, Visit
from endoparse.dates import is_date_only
from endoparse.export import findings
from endoparse.export.codes import ReferenceKind, Vocabulary
from endoparse.export.document import Document
from endoparse.export.options import Options
from endoparse.export.pdf import render_pdf
from endoparse.export.providers import find_endoscopist, find_signer, provider_name
from endoparse.export.stated_results import (
    BY_A_PERSON,
    Coded,
    Quantity,
    StatedResult,
    Value,
    list_stated_results,
)
from endoparse.export.view import finding_words, wording
from endoparse.quality.definitions import Unit
from endoparse.report import Status
from endoparse.timeline.labels import label_title
from endoparse.timeline.timeline import Segment

_Json: TypeAlias = dict[str, Any]

_TERMINOLOGY = "http://terminology.hl7.org/CodeSystem"
_SECURITY_LABELS = f"{_TERMINOLOGY}/v3-ObservationValue"
_UNKNOWN = {"system": f"{_TERMINOLOGY}/data-absent-reason", "code": "unknown"}
_WITHDRAWN = "entered-in-error"
# The type of resource that each kind of id identifies, and its identifier type in HL7's table 0203.
_REFERRED_TO = {
    "order": ("ServiceRequest", "PLAC"),
    "accession": ("ServiceRequest", "ACSN"),
    "visit": ("Encounter", "VN"),
    "provider": ("Practitioner", "PRN"),
}


def render_fhir(document: Document, pictures: Mapping[float, bytes], options: Options) -> bytes:
    """A transaction bundle requires a patient id. A collection bundle does not."""
    is_transaction = options.fhir_bundle == "transaction"
    if is_transaction:
        document.context.require_patient()
    pdf = render_pdf(document, pictures, options.source) if options.fhir_attach_pdf else None
    bundle = {
        "resourceType": "Bundle",
        "identifier": {"system": "urn:ietf:rfc:3986", "value": document.message_id.urn},
        "type": options.fhir_bundle,
        "timestamp": document.updated_at.isoformat(),
        "entry": [
            _entry(resource, is_transaction)
            for resource in _Resources(document, options.vocabulary).all(pdf)
        ],
    }
    return json.dumps(_pruned(bundle), ensure_ascii=False, indent=1).encode()


def _entry(resource: _Json, is_transaction: bool) -> _Json:
    entry = {"fullUrl": UUID(resource["id"]).urn, "resource": resource}
    if not is_transaction:
        return entry
    type_name = resource["resourceType"]
    if type_name != "Patient":
        return entry | {"request": {"method": "PUT", "url": f"{type_name}/{resource['id']}"}}
    # The hospital's record of the patient is found by its identifier, and never overwritten.
    (identifier,) = resource["identifier"]
    token = "|".join(re.sub(r"[\\|,$]", r"\\\g<0>", identifier[k]) for k in ("system", "value"))
    request = {
        "method": "POST",
        "url": type_name,
        "ifNoneExist": f"identifier={quote(token, safe='')}",
    }
    return entry | {"resource": resource | {"id": None}, "request": request}


class _Resources:
    def __init__(self, document: Document, vocabulary: Vocabulary) -> None:
        self._document, self._report, self._context = document, document.report, document.context
        self._vocabulary = vocabulary
        performed_at, patient = document.context.performed_at, document.context.patient
        self._performed_at = _date_time(performed_at) if performed_at else None
        self._patient = self._patient_resource(patient) if patient else None
        self._subject = _reference(self._patient) if self._patient else {"display": "Not stated"}
        self._order = [
            self._by_identifier("order", document.context.order_id),
            self._by_identifier("accession", document.context.accession_number),
        ]
        visit = document.context.visit or Visit()
        self._visit = self._by_identifier("visit", visit.id, visit.authority)

    def all(self, pdf: bytes | None) -> list[_Json]:
        device, procedure = self._device(), self._procedure()
        source = {"device": _reference(device), "partOf": [_reference(procedure)]}
        results = [*map(self._result, findings.list_results(self._report)), self._timeline()]
        observations = [each | source for each in results]
        part_of = {"partOf": source["partOf"]}
        stated = [self._stated(each) | part_of for each in list_stated_results(self._document)]
        removed = [each | part_of for each in self._removed(stated)]
        about = filter(None, (self._patient, procedure, device))
        results = [*observations, *stated]
        return [self._diagnostic_report(results, pdf), *about, *results, *removed]

    def _diagnostic_report(self, observations: list[_Json], pdf: bytes | None) -> _Json:
        document, uid = self._document, self._context.study_instance_uid
        code, title = f"{self._report.procedure}_report", wording.report_title(self._report)
        study = {"identifier": {"system": "urn:dicom:uid", "value": f"urn:oid:{uid}"}}
        revision = f"{document.procedure_id}/{document.revision}"
        report = self._finding("DiagnosticReport", code, title)
        is_amended = document.is_amended and not document.is_withdrawn
        return report | {
            "status": "amended" if is_amended else report["status"],
            "issued": document.updated_at.isoformat(),
            "identifier": [
                {"system": "urn:endoparse:result", "value": document.filler_order_number},
                {"system": "urn:endoparse:revision", "value": revision},
            ],
            "resultsInterpreter": [self._provider(find_signer(document))],
            "result": [_reference(each) for each in observations],
            "imagingStudy": [study] if uid else None,
            "conclusion": "\n".join(findings.summary_lines(document)),
            "presentedForm": [_attachment(pdf, title)] if pdf else None,
        }

    def _result(self, result: findings.Result) -> _Json:
        site = self._concept(result.site, label_title(result.site)) if result.site else None
        observation = self._finding("Observation", result.code, result.title)
        return observation | self._value(result) | {"bodySite": site}

    def _value(self, result: findings.Result) -> _Json:
        measure = result.measure
        if measure.reason:
            reason = self._concept(measure.reason, wording.reason_text(measure.reason))
            return {"dataAbsentReason": reason | {"coding": [_UNKNOWN, *reason["coding"]]}}
        if isinstance(measure.value, bool):
            return {"valueBoolean": measure.value}
        if measure.denominator is not None:
            counts = {"numerator": measure.numerator, "denominator": measure.denominator}
            return {"valueRatio": {part: {"value": count} for part, count in counts.items()}}
        if result.unit is Unit.COUNT:
            return {"valueInteger": measure.value}
        return {
            "valueQuantity": _quantity(measure.value, "s" if result.unit is Unit.SECONDS else "1")
        }

    def _timeline(self) -> _Json:
        """One resource holds all segments, so that a new revision also deletes removed segments."""
        components = [self._segment(each) for each in findings.reported_segments(self._report)]
        return self._finding("Observation", "timeline", "Timeline") | {"component": components}

    def _segment(self, segment: Segment) -> _Json:
        low, high = (_quantity(seconds, "s") for seconds in segment.span)
        code = self._concept(segment.label, label_title(segment.label))
        return {
            "code": code | {"text": f"{code['text']} ({segment.basis})"},
            "valueRange": {"low": low, "high": high},
        }

    def _stated(self, result: StatedResult) -> _Json:
        """A person's word names no device, and is not marked as machine-made."""
        observation = self._finding("Observation", result.code, result.title) | {
            "id": self._stated_id(result.code, result.key),
            "meta": None,
            "method": self._concept(*BY_A_PERSON),
            "component": [
                {"code": self._concept(part.code, part.title), **self._stated_value(part.value)}
                for part in result.parts
            ],
            **self._stated_value(result.value),
        }
        if result.addenda:
            last, status = result.addenda[-1], observation["status"]
            if status in (Status.FINAL, Status.CORRECTED):
                status = Status.CORRECTED if len(result.addenda) > 1 else Status.FINAL
            observation |= {
                "status": status,
                "focus": [_reference({"id": self._stated_id("lesion", result.key)})],
                "issued": last.created_at.isoformat(timespec="seconds"),
                "performer": [{"display": last.author}],
            }
        return observation

    def _removed(self, present: list[_Json]) -> list[_Json]:
        """Retract each stated result that was sent before, and that the report no longer has."""
        earlier = {
            self._stated_id(each.code, each.key): each
            for document in self._document.sent_before
            for each in list_stated_results(document)
        }
        present_ids = {each["id"] for each in present}
        return [
            self._finding("Observation", each.code, each.title)
            | {"id": resource_id, "meta": None, "status": _WITHDRAWN}
            for resource_id, each in earlier.items()
            if resource_id not in present_ids
        ]

    def _stated_id(self, code: str, key: str | None) -> str:
        return str(self._resource("Observation", f"stated/{code}/{key or ''}")["id"])

    def _stated_value(self, value: Value) -> _Json:
        if isinstance(value, Coded):
            return {"valueCodeableConcept": self._concept(*value)}
        if isinstance(value, Quantity):
            return {"valueQuantity": _quantity(*value)}
        return {"valueBoolean" if isinstance(value, bool) else "valueString": value}

    def _finding(self, type_name: str, code: str, title: str) -> _Json:
        """What a DiagnosticReport and an Observation have in common."""
        machine_made = {"system": _SECURITY_LABELS, "code": self._vocabulary.fhir_security_label}
        document = self._document
        return self._resource(type_name, code) | {
            "meta": {"security": [machine_made]},
            "basedOn": self._order,
            "status": _WITHDRAWN if document.is_withdrawn else document.filing_status,
            "code": self._concept(code, title),
            "subject": self._subject,
            "encounter": self._visit,
            "effectiveDateTime": self._performed_at,
            "issued": document.issued_at.isoformat(timespec="seconds"),
        }

    def _procedure(self) -> _Json:
        procedure, context = self._report.procedure, self._context
        category = context.indication_category
        # A report with a problem is no evidence that this procedure was done.
        status = "unknown" if self._report.problem else "completed"
        return self._resource("Procedure") | {
            "basedOn": self._order,
            "status": _WITHDRAWN if self._document.is_withdrawn else status,
            "code": self._concept(procedure, wording.PROCEDURE_TITLES[procedure]),
            "subject": self._subject,
            "encounter": self._visit,
            "performedDateTime": self._performed_at,
            "performer": [{"actor": self._provider(find_endoscopist(context))}],
            "location": {"display": context.unit},
            "reasonCode": [
                {"text": context.indication},
                category and self._concept(category, finding_words.INDICATIONS[category]),
            ],
        }

    def _device(self) -> _Json:
        """All reports of this release and model share the Device, so it is never withdrawn."""
        report, title = self._report, wording.software_title(self._report)
        versions = {"software": report.software_version, "model": report.model.digest}
        return {
            "resourceType": "Device",
            "id": str(uuid5(NAMESPACE_URL, f"urn:endoparse:device:{title}")),
            "deviceName": [{"name": title, "type": "user-friendly-name"}],
            "version": [{"type": {"text": k}, "value": v} for k, v in versions.items()],
            "note": [{"text": report.model.validation}],
        }

    def _patient_resource(self, patient: Patient) -> _Json:
        authority = patient.authority or ""
        unmapped = f"urn:endoparse:patient-id:{quote(authority, safe='') or '-'}"
        identifier = {
            "system": self._vocabulary.identifier_systems.get(authority, unmapped),
            "value": patient.id,
            "assigner": {"display": patient.authority},
        }
        return self._resource("Patient") | {
            "identifier": [identifier] if patient.id else None,
            "name": [{"family": patient.family_name, "given": [patient.given_name]}],
            "gender": patient.sex,
            "birthDate": patient.birth_date.isoformat() if patient.birth_date else None,
        }

    def _provider(self, provider: Provider | None) -> _Json:
        if provider is None:
            return {}
        reference = self._by_identifier("provider", provider.id, provider.authority)
        return reference | {"display": provider_name(provider)}

    def _by_identifier(
        self, kind: ReferenceKind, value: str | None, authority: str | None = None
    ) -> _Json:
        """Refer to the hospital's resource by its identifier. The server need not hold it."""
        if value is None:
            return {}
        type_name, code = _REFERRED_TO[kind]
        identifier = {
            "type": {"coding": [{"system": f"{_TERMINOLOGY}/v2-0203", "code": code}]},
            "system": self._vocabulary.reference_systems.get(kind),
            "value": value,
            "assigner": {"display": authority},
        }
        return {"type": type_name, "identifier": identifier}

    def _resource(self, type_name: str, code: str = "") -> _Json:
        return {
            "resourceType": type_name,
            "id": str(uuid5(self._document.filing_id, f"{type_name}/{code}")),
        }

    def _concept(self, name: str, title: str) -> _Json:
        codings = self._vocabulary.codings(name, title)
        return {"coding": [c.model_dump(exclude={"hl7_system"}) for c in codings], "text": title}


def _date_time(moment: datetime) -> str:
    return (moment.date() if is_date_only(moment) else moment).isoformat()


def _reference(resource: _Json) -> _Json:
    return {"reference": UUID(resource["id"]).urn}


def _attachment(pdf: bytes, title: str) -> _Json:
    content = base64.b64encode(pdf).decode()
    return {"contentType": "application/pdf", "data": content, "size": len(pdf), "title": title}


def _quantity(value: float | None, unit: str) -> _Json:
    return {"value": value, "unit": unit, "system": "http://unitsofmeasure.org", "code": unit}


def _pruned(value: Any) -> Any:
    """Remove nulls and empty values, which FHIR's JSON does not allow."""
    if isinstance(value, dict):
        pairs = ((key, _pruned(each)) for key, each in value.items())
        return {key: each for key, each in pairs if each is not None} or None
    if isinstance(value, list):
        return [each for each in map(_pruned, value) if each is not None] or None
    return None if value == "" else value
