"""Where a PACS files an object: the patient and the study."""

from datetime import datetime
from uuid import UUID, uuid5

from pydicom import Dataset

from endoparse.context import Patient, Provider
from endoparse.dates import is_date_only, to_local
from endoparse.errors import Cause, RefusedError
from endoparse.export.dicom.records import Study
from endoparse.export.document import Document

# The lengths of DICOM's long string and short string. See PS3.5, table 6.2-1.
_LONG_BYTES, _SHORT_BYTES = 64, 16
_NAME_DELIMITERS = str.maketrans("^=\\", "   ")
# With UTF-8, a name's first group may hold only these characters. See PS3.5, 6.2.1.2.
_ALPHABETIC = (range(0x20, 0x2000), range(0x3099, 0x309D), range(0x30A0, 0x3100))
_SEXES = {"female": "F", "male": "M", "other": "O"}


def find_study(document: Document) -> Study:
    """The order's study, or else the procedure's own.

    Raise `RefusedError` if DICOM cannot hold the patient's id. A shortened id is someone else's.
    """
    context, patient = document.context, document.context.require_patient()
    if not all(_fits(each or "", _LONG_BYTES) for each in (patient.id, patient.authority)):
        message = "in DICOM, a patient's id and authority each have up to 64 bytes and no backslash"
        raise RefusedError(Cause.NO_PATIENT_ID, message)
    number = context.accession_number or context.order_id
    return Study(
        uid=context.study_instance_uid or own_study_uid(document),
        patient=patient,
        accession_number=number if number and _fits(number, _SHORT_BYTES) else None,
        performed_at=context.performed_at,
        referrer=context.ordering_provider,
    )


def own_study_uid(document: Document) -> str:
    """It is the same in every revision for one patient."""
    return derive_uid(document.filing_id, "study")


def study_attributes(study: Study) -> Dataset:
    """The Patient and General Study modules."""
    patient, dataset = study.patient, Dataset()
    dataset.SpecificCharacterSet = "ISO_IR 192"
    dataset.PatientID, dataset.PatientName = patient.id, _person_name(patient)
    if patient.authority:
        dataset.IssuerOfPatientID = patient.authority
    dataset.PatientBirthDate = f"{patient.birth_date:%Y%m%d}" if patient.birth_date else ""
    dataset.PatientSex = _SEXES.get(patient.sex or "", "")
    dataset.StudyInstanceUID, dataset.StudyID = study.uid, ""
    dataset.StudyDate, dataset.StudyTime = date_and_time(study.performed_at)
    dataset.AccessionNumber = study.accession_number or ""
    dataset.ReferringPhysicianName = _person_name(study.referrer or Provider())
    return dataset


def derive_uid(source: UUID, name: str) -> str:
    """A UID that is always the same for this source and name. See PS3.5, B.2."""
    return f"2.25.{uuid5(source, name).int}"


def date_and_time(moment: datetime | None) -> tuple[str, str]:
    """In the hospital's time zone, as its other DICOM equipment writes them."""
    if moment is None:
        return "", ""
    if is_date_only(moment):
        return f"{moment:%Y%m%d}", ""
    return f"{to_local(moment):%Y%m%d}", f"{to_local(moment):%H%M%S}"


def long_string(text: str) -> str:
    """Shorten a description, and replace the backslash, which would separate two values."""
    return text.replace("\\", "/").encode()[:_LONG_BYTES].decode(errors="ignore")


def _fits(text: str, size_bytes: int) -> bool:
    return len(text.encode()) <= size_bytes and "\\" not in text


def _person_name(person: Patient | Provider) -> str:
    parts = (person.family_name or "", person.given_name or "")
    name = "^".join(" ".join(each.translate(_NAME_DELIMITERS).split()) for each in parts)
    is_alphabetic = all(any(ord(each) in allowed for allowed in _ALPHABETIC) for each in name)
    # The second group, after "=", is the one for ideographs.
    return long_string(name if is_alphabetic else f"={name}") if any(parts) else ""
