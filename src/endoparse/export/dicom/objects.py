"""Builds each kind of DICOM object. The tables are those of PS3.3."""

import io
from collections.abc import Sequence
from datetime import datetime
from itertools import groupby
from operator import attrgetter

from PIL import Image
from pydicom import Dataset, FileMetaDataset, uid
from pydicom.encaps import encapsulate

from endoparse.export.codes import Vocabulary
from endoparse.export.dicom.records import ObjectReference
from endoparse.export.dicom.study import date_and_time, derive_uid, long_string, study_attributes
from endoparse.export.document import Document, WhyWithdrawn
from endoparse.export.view import wording
from endoparse.report import Status
from endoparse.timeline.labels import Procedure

# High numbers put these series after those of the endoscope's own equipment.
_SERIES_NUMBERS = {"ES": 900, "DOC": 901, "KO": 902}
_REGIONS = {
    Procedure.COLONOSCOPY: ("71854001", "SCT", "Colon"),
    Procedure.EGD: ("62834003", "SCT", "Upper gastro-intestinal tract"),
}
# The titles that make a key object selection a rejection note, in IHE's IOCM profile.
_WRONG_PATIENT = ("113038", "DCM", "Incorrect Modality Worklist Entry")
_NOT_TO_BE_USED = ("113037", "DCM", "Rejected for Patient Safety Reasons")


def build_report_object(
    document: Document,
    reference: ObjectReference,
    pdf: bytes,
    predecessors: Sequence[ObjectReference],
    vocabulary: Vocabulary,
) -> Dataset:
    """Encapsulated PDF (A.45.1). `predecessors` are the reports that this one replaces."""
    report, dataset = document.report, _new_object(document, reference, "DOC", 1)
    dataset.SeriesDescription = long_string(reference.title)
    dataset.DocumentTitle, dataset.ConversionType = reference.title, "WSD"
    dataset.AcquisitionDateTime = "".join(date_and_time(reference.study.performed_at))
    dataset.BurnedInAnnotation = "YES"
    is_signed = document.filing_status is not Status.PRELIMINARY
    dataset.VerificationFlag = "VERIFIED" if is_signed else "UNVERIFIED"
    title = wording.report_title(report)
    coding = vocabulary.codings(f"{report.procedure}_report", title)[-1]
    dataset.ConceptNameCodeSequence = [_code(coding.code, coding.hl7_system, title)]
    if predecessors:
        dataset.PredecessorDocumentsSequence = _hierarchy(predecessors)
    dataset.MIMETypeOfEncapsulatedDocument = "application/pdf"
    dataset.EncapsulatedDocument, dataset.EncapsulatedDocumentLength = pdf, len(pdf)
    return dataset


def build_picture_object(
    document: Document, reference: ObjectReference, jpeg: bytes, number: int
) -> Dataset:
    """VL Endoscopic Image (A.32.1)."""
    dataset = _new_object(document, reference, "ES", number)
    dataset.SeriesDescription, dataset.ImageComments = "Key pictures", reference.title
    dataset.AcquisitionDate = dataset.StudyDate
    dataset.ImageType, dataset.PatientOrientation = ["DERIVED", "SECONDARY"], ""
    dataset.AnatomicRegionSequence = [_code(*_REGIONS[document.report.procedure])]
    dataset.ImageLaterality, dataset.AcquisitionContextSequence = "U", []
    jpeg, dataset.Columns, dataset.Rows = _as_baseline_jpeg(jpeg)
    dataset.SamplesPerPixel, dataset.PlanarConfiguration = 3, 0
    dataset.PhotometricInterpretation, dataset.PixelRepresentation = "YBR_FULL_422", 0
    dataset.BitsAllocated, dataset.BitsStored, dataset.HighBit = 8, 8, 7
    dataset.LossyImageCompression, dataset.LossyImageCompressionMethod = "01", "ISO_10918_1"
    dataset.PixelData = encapsulate([jpeg])
    dataset.file_meta.TransferSyntaxUID = uid.JPEGBaseline8Bit
    return dataset


def build_rejection_note(document: Document, rejected: Sequence[ObjectReference]) -> Dataset:
    """Key Object Selection (A.35.4). The objects must have the same `study`."""
    name = f"rejection of {rejected[0].instance_uid}"
    is_wrong_patient = (
        document.is_withdrawn and document.why_withdrawn is WhyWithdrawn.WRONG_PATIENT
    )
    title = _WRONG_PATIENT if is_wrong_patient else _NOT_TO_BE_USED
    reference = ObjectReference(
        study=rejected[0].study,
        series_uid=derive_uid(document.message_id, f"series of the {name}"),
        class_uid=uid.KeyObjectSelectionDocumentStorage,
        instance_uid=derive_uid(document.message_id, name),
        title="Rejection note",
    )
    dataset = _new_object(document, reference, "KO", 1)
    dataset.SeriesDescription = reference.title
    dataset.ReferencedPerformedProcedureStepSequence = []
    dataset.CurrentRequestedProcedureEvidenceSequence = _hierarchy(rejected)
    dataset.ValueType, dataset.ContinuityOfContent = "CONTAINER", "SEPARATE"
    dataset.ConceptNameCodeSequence = [_code(*title)]
    dataset.ContentTemplateSequence = [_item(MappingResource="DCMR", TemplateIdentifier="2010")]
    dataset.ContentSequence = [
        _item(
            RelationshipType="CONTAINS",
            ValueType="IMAGE" if each.class_uid == uid.VLEndoscopicImageStorage else "COMPOSITE",
            ReferencedSOPSequence=[_instance(each)],
        )
        for each in rejected
    ]
    return dataset


def _new_object(
    document: Document, reference: ObjectReference, modality: str, number: int
) -> Dataset:
    dataset = study_attributes(reference.study)
    dataset.SOPClassUID, dataset.SOPInstanceUID = reference.class_uid, reference.instance_uid
    dataset.Modality, dataset.SeriesInstanceUID = modality, reference.series_uid
    dataset.SeriesNumber, dataset.InstanceNumber = _SERIES_NUMBERS[modality], number
    dataset.ContentDate, dataset.ContentTime = _issue_time(document.updated_at)
    dataset.Manufacturer, dataset.SoftwareVersions = "endoparse", document.report.software_version
    dataset.file_meta = FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    return dataset


def _issue_time(moment: datetime) -> tuple[str, str]:
    """A report may be issued at midnight, which elsewhere stands for an unknown time."""
    day, time = date_and_time(moment)
    return day, time or "000000"


def _as_baseline_jpeg(jpeg: bytes) -> tuple[bytes, int, int]:
    """Return a JPEG that the transfer syntax allows, with its width and height in pixels."""
    with Image.open(io.BytesIO(jpeg)) as image:
        if image.format != "JPEG" or image.mode != "RGB" or "progressive" in image.info:
            image.convert("RGB").save(converted := io.BytesIO(), "JPEG", quality=95)
            jpeg = converted.getvalue()
        return jpeg, image.width, image.height


def _hierarchy(references: Sequence[ObjectReference]) -> list[Dataset]:
    """The Hierarchical SOP Instance Reference macro (table C.17-3)."""
    ordered = sorted(references, key=attrgetter("study.uid", "series_uid"))
    return [
        _item(
            StudyInstanceUID=study_uid,
            ReferencedSeriesSequence=[
                _item(SeriesInstanceUID=series_uid, ReferencedSOPSequence=[*map(_instance, series)])
                for series_uid, series in groupby(study, attrgetter("series_uid"))
            ],
        )
        for study_uid, study in groupby(ordered, attrgetter("study.uid"))
    ]


def _instance(reference: ObjectReference) -> Dataset:
    return _item(
        ReferencedSOPClassUID=reference.class_uid, ReferencedSOPInstanceUID=reference.instance_uid
    )


def _code(value: str, scheme: str, meaning: str) -> Dataset:
    keyword = "CodeValue" if len(value) <= 16 else "LongCodeValue"
    return _item(**{keyword: value}, CodingSchemeDesignator=scheme, CodeMeaning=meaning)


def _item(**attributes: object) -> Dataset:
    dataset = Dataset()
    for keyword, value in attributes.items():
        setattr(dataset, keyword, value)
    return dataset
