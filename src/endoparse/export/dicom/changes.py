"""Decides which objects a message stores in a PACS, and which earlier ones it replaces.

A PACS need not overwrite an object, and refuses one that was rejected before. Each message
therefore has new UIDs, which are the same on every retry. Only an unchanged picture stays in place.
"""

import hashlib
import io
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from operator import attrgetter

from pydicom import Dataset, uid

from endoparse.export.codes import Vocabulary
from endoparse.export.dicom import objects
from endoparse.export.dicom.records import ObjectChanges, ObjectReference, Study
from endoparse.export.dicom.study import derive_uid, find_study, own_study_uid
from endoparse.export.document import Document
from endoparse.export.pdf import render_pdf
from endoparse.export.view import wording
from endoparse.export.view.report_view import build_view


def render_dicom(
    document: Document, pictures: Mapping[float, bytes], vocabulary: Vocabulary
) -> tuple[ObjectChanges, list[bytes]]:
    """Return the changes, and a file for each stored object followed by the rejection notes."""
    changes, datasets = (
        (ObjectChanges(replaced=document.holdings.possible), [])
        if document.is_withdrawn
        else _build_new_objects(document, pictures, vocabulary)
    )
    return changes, [*map(_to_file, datasets + _rejection_notes(document, changes.replaced))]


def _build_new_objects(
    document: Document, pictures: Mapping[float, bytes], vocabulary: Vocabulary
) -> tuple[ObjectChanges, list[Dataset]]:
    study, held = _choose_study(document), document.holdings
    reusable = {each.content_sha256: each for each in held.certain if each.study == study}
    kept, stored, datasets = [], [], []
    for number, (title, jpeg) in enumerate(_key_pictures(document, pictures), 1):
        content_sha256 = hashlib.sha256(title.encode() + jpeg).hexdigest()
        if content_sha256 in reusable:
            kept.append(reusable[content_sha256])
            continue
        picture = _new_reference(
            document, study, uid.VLEndoscopicImageStorage, title, content_sha256
        )
        stored.append(picture)
        datasets.append(objects.build_picture_object(document, picture, jpeg, number))
    replaced = tuple(each for each in held.possible if each not in kept)
    report = _new_reference(document, study, uid.EncapsulatedPDFStorage, _report_title(document))
    predecessors = [each for each in replaced if each.class_uid == report.class_uid]
    pdf = render_pdf(document, pictures)
    datasets.insert(0, objects.build_report_object(document, report, pdf, predecessors, vocabulary))
    return ObjectChanges(stored=(report, *stored), replaced=replaced), datasets


def _choose_study(document: Document) -> Study:
    """Keep out of another patient's study.

    A PACS may file an object by its study's UID or accession number, whichever patient it names.
    """
    study, patient_key = find_study(document), attrgetter("patient.id", "patient.authority")
    others = [e for e in document.holdings.wrong_studies if patient_key(e) != patient_key(study)]
    if study.uid in {each.uid for each in others}:
        study = study.model_copy(update={"uid": own_study_uid(document)})
    if study.accession_number in {each.accession_number for each in others}:
        study = study.model_copy(update={"accession_number": None})
    return study


def _new_reference(
    document: Document, study: Study, class_uid: str, title: str, content_sha256: str | None = None
) -> ObjectReference:
    return ObjectReference(
        study=study,
        series_uid=derive_uid(document.message_id, f"series {class_uid}"),
        class_uid=class_uid,
        instance_uid=derive_uid(document.message_id, content_sha256 or "report"),
        title=title,
        content_sha256=content_sha256,
    )


def _report_title(document: Document) -> str:
    title = f"{wording.report_title(document.report)}, revision {document.revision}"
    return f"{title}, amendment {len(document.addenda)}" if document.addenda else title


def _key_pictures(
    document: Document, pictures: Mapping[float, bytes]
) -> Iterator[tuple[str, bytes]]:
    """Each frame once, in order of time, with its captions. A candidate is only a suggestion."""
    view, titles = build_view(document.report), defaultdict(list)
    for figure in (*view.key_frames, *(view.findings.figures if view.findings else ())):
        if figure.at_seconds is not None and figure.at_seconds in pictures:
            titles[figure.at_seconds].append(f"{figure.title} at {figure.when}")
    for at_seconds in sorted(titles):
        yield "; ".join(titles[at_seconds]), pictures[at_seconds]


def _rejection_notes(document: Document, replaced: Sequence[ObjectReference]) -> list[Dataset]:
    """A note goes into the study of the objects that it rejects, under their patient."""
    by_study = defaultdict(list)
    for each in replaced:
        by_study[each.study].append(each)
    return [objects.build_rejection_note(document, each) for each in by_study.values()]


def _to_file(dataset: Dataset) -> bytes:
    dataset.save_as(file := io.BytesIO(), enforce_file_format=True)
    return file.getvalue()
