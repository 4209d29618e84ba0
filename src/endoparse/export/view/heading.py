"""The top of a report: the patient, the order, and whether this revision is the current one."""

from datetime import datetime

from pydantic import Field

from endoparse.context import Patient
from endoparse.dates import is_date_only
from endoparse.export.document import Document, WhyWithdrawn
from endoparse.export.view import wording
from endoparse.record import Record

_WITHDRAWALS = {
    WhyWithdrawn.WRONG_PATIENT: (
        "This result was issued for the wrong patient. It says nothing about this patient."
    ),
    WhyWithdrawn.SPLIT: (
        "The recording has been split into exams that have their own reports. "
        "Do not rely on this result."
    ),
    WhyWithdrawn.EXCLUDED: "A reviewer has excluded this procedure. Do not rely on this result.",
    WhyWithdrawn.NO_RESULT: (
        "The recording is not one exam of the stated kind. Do not rely on this result."
    ),
    WhyWithdrawn.DUPLICATE: "Another report of the same recording replaces this result.",
}


class Heading(Record):
    status: str
    # Why the report must not be relied on.
    withdrawal_notice: str | None = None
    # How this revision relates to the others.
    remark: str | None = None
    # By name, in reading order. What is not known is left out.
    particulars: dict[str, str] = Field(default_factory=dict)


def build_heading(document: Document) -> Heading:
    context = document.context
    patient = context.patient or Patient()
    authority = f" ({patient.authority})" if patient.authority else ""
    particulars = {
        "Patient": ", ".join(filter(None, (patient.family_name, patient.given_name))),
        "Patient id": patient.id and patient.id + authority,
        "Born": patient.birth_date and patient.birth_date.isoformat(),
        "Sex": patient.sex and patient.sex.capitalize(),
        "Order": context.order_id,
        "Performed": context.performed_at and _performed(context.performed_at),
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
        return Heading(
            status="Withdrawn",
            withdrawal_notice=_WITHDRAWALS[document.why_withdrawn],
            particulars=known,
        )
    if document.superseded_by:
        remark = f"This is not the current report. Revision {document.superseded_by} is."
        return Heading(status="Superseded", remark=remark, particulars=known)
    correction = document.corrected_by and (
        f"{document.corrected_by} corrected the patient's or the procedure's details "
        "after signing. The findings are as signed."
    )
    return Heading(
        status=wording.STATUSES[document.report.status], remark=correction, particulars=known
    )


def _performed(moment: datetime) -> str:
    return f"{moment:%Y-%m-%d}" if is_date_only(moment) else _moment(moment)


def _moment(moment: datetime) -> str:
    return f"{moment:%Y-%m-%d %H:%M %z}"
