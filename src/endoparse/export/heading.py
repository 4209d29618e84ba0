"""Whose report this is and where it stands, in words, for the top of a page or a message."""

from dataclasses import dataclass, field
from datetime import datetime

from endoparse.context import Patient
from endoparse.export import wording
from endoparse.export.document import Document

_WITHDRAWAL = "This result was issued for the wrong patient. It says nothing about this patient."


@dataclass(frozen=True)
class Heading:
    status: str
    withdrawal: str | None = None
    # By name, in reading order. What is not known is left out.
    particulars: dict[str, str] = field(default_factory=dict)


def heading_of(document: Document) -> Heading:
    context = document.context
    patient = context.patient or Patient()
    authority = f" ({patient.authority})" if patient.authority else ""
    particulars = {
        "Patient": ", ".join(filter(None, (patient.family_name, patient.given_name))),
        "Patient id": patient.id and patient.id + authority,
        "Born": patient.birth_date and patient.birth_date.isoformat(),
        "Sex": patient.sex and patient.sex.capitalize(),
        "Order": context.order_id,
        "Performed": context.performed_at and _moment(context.performed_at),
        "Endoscopist": context.endoscopist,
        "Unit": context.unit,
        "Indication": context.indication,
        "Intended extent": context.intended_extent and context.intended_extent.capitalize(),
        "Revision": str(document.revision),
        "Issued": _moment(document.issued_at),
        "Signed by": document.signed_by,
    }
    known = {name: text for name, text in particulars.items() if text}
    if document.is_withdrawn:
        return Heading("Withdrawn", _WITHDRAWAL, known)
    return Heading(wording.STATUSES[document.report.status], None, known)


def _moment(moment: datetime) -> str:
    return f"{moment:%Y-%m-%d %H:%M %z}"
