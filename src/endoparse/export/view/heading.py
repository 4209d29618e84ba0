"""What a document adds to its report: the patient, the order, its standing and its addenda."""

from datetime import datetime
from functools import partial

from pydantic import Field

from endoparse.context import Patient
from endoparse.dates import is_date_only
from endoparse.export.document import Document, WhyWithdrawn
from endoparse.export.providers import find_endoscopist, find_signer, provider_name
from endoparse.export.view import finding_words, wording
from endoparse.export.view.histology import HistologyView, build_histology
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
    histology: HistologyView | None = None


def build_heading(document: Document) -> Heading:
    context = document.context
    patient = context.patient or Patient()
    authority = f" ({patient.authority})" if patient.authority else ""
    age_years, category = context.age_years, context.indication_category
    first_id = (document.filed_under or patient).id
    accession = context.accession_number
    particulars = {
        "Patient": ", ".join(filter(None, (patient.family_name, patient.given_name))),
        "Patient id": patient.id and patient.id + authority,
        "Former patient id": first_id if first_id != patient.id else None,
        "Born": patient.birth_date and patient.birth_date.isoformat(),
        "Age": None if patient.birth_date or age_years is None else str(age_years),
        "Sex": patient.sex and patient.sex.capitalize(),
        "Order": context.order_id,
        "Accession number": None if accession == context.order_id else accession,
        "Performed": context.performed_at and _performed(context.performed_at),
        "Endoscopist": provider_name(find_endoscopist(context)),
        "Ordered by": provider_name(context.ordering_provider),
        "Unit": context.unit,
        "Indication": context.indication,
        "Indication category": category and finding_words.INDICATIONS[category],
        "Intended extent": context.intended_extent and context.intended_extent.capitalize(),
        "Revision": str(document.revision),
        "Issued": wording.moment_text(document.issued_at),
        "Signed by": provider_name(find_signer(document)),
    }
    heading = partial(
        Heading,
        particulars={name: text for name, text in particulars.items() if text},
        histology=build_histology(document),
    )
    if document.is_withdrawn:
        return heading(status="Withdrawn", withdrawal_notice=_WITHDRAWALS[document.why_withdrawn])
    if document.superseded_by:
        remark = f"This is not the current report. Revision {document.superseded_by} is."
        return heading(status="Superseded", remark=remark)
    status, remarks = wording.STATUSES[document.report.status], []
    if document.corrected_by:
        remarks.append(
            f"{document.corrected_by} corrected the patient's or the procedure's details "
            "after signing. The findings are as signed."
        )
    if document.is_amended:
        status = "Amended: histology added after signing"
        remarks.append("The histology is in the addendum at the end. What was signed is unchanged.")
    return heading(status=status, remark=" ".join(remarks) or None)


def _performed(moment: datetime) -> str:
    return f"{moment:%Y-%m-%d}" if is_date_only(moment) else wording.moment_text(moment)
