"""Storing a report in Orthanc, and in a PACS that fails when told to."""

import io
import socket
from contextlib import contextmanager

import numpy as np
import pytest
from PIL import Image
from pydicom import uid
from pynetdicom import AE, evt

from endoparse import Procedure, RefusedError
from endoparse.context import Context, Patient
from endoparse.export.dicom.records import Holdings
from endoparse.export.formats import Format, render
from endoparse_cli.doctor import destinations as doctor
from endoparse_report.delivery.dicom.destination import DicomDestination
from endoparse_report.delivery.errors import DeliveryError
from tests.support.documents import ORDERED, make_amended_document, make_document, pictures_for
from tests.support.pacs import Orthanc, dicom_errors
from tests.support.servers import Certificates
from tests.support.systems import environment_variables

PDF, PICTURE = uid.EncapsulatedPDFStorage, uid.VLEndoscopicImageStorage


@pytest.fixture(scope="module")
def orthanc(tmp_path_factory):
    with Orthanc(tmp_path_factory.mktemp("orthanc")) as running:
        yield running


@pytest.fixture(scope="module")
def payload(phantom):
    """A report and two pictures."""
    document = make_document(phantom)
    pacs = DicomDestination(name="pacs", host="127.0.0.1", port=1, called_ae_title="PACS")
    return pacs.payload(document, pictures_for(document))


def store(orthanc, document, pictures=None, **settings):
    pacs = DicomDestination(**orthanc.settings(**settings))
    pacs.send(payload := pacs.payload(document, pictures or pictures_for(document)))
    return pacs.object_changes(payload)


def for_patient(phantom, patient_id, procedure=Procedure.COLONOSCOPY, **names):
    return make_document(
        phantom, procedure, context=Context(patient=Patient(id=patient_id, **names))
    )


def test_the_report_and_its_pictures_are_stored_once_in_the_order_s_study(orthanc, phantom):
    document = make_amended_document(phantom, **ORDERED)

    for _ in "12":
        changes = store(orthanc, document)

    held = orthanc.objects(AccessionNumber="ACC-1")
    report, *pictures = (held.pop(each.instance_uid) for each in changes.stored)
    assert held == {}
    assert {each.StudyInstanceUID for each in (report, *pictures)} == {"2.25.1234567890"}
    assert (report.PatientID, report.IssuerOfPatientID) == ("TEST|0001,$", "Test & Trial")
    assert (report.VerificationFlag, report.ReferringPhysicianName) == ("VERIFIED", "Referrer^")
    pdf = report.EncapsulatedDocument[: report.EncapsulatedDocumentLength]
    assert pdf == render(Format.PDF, document, pictures_for(document))
    assert [each.ImageComments for each in pictures[:2]] == [
        "Cecum at 1:40",
        "Appendiceal orifice at 1:45",
    ]
    sent = np.asarray(Image.open(io.BytesIO(pictures_for(document)[105])))
    assert np.abs(pictures[1].pixel_array.astype(int) - sent).mean() < 1
    assert [error for each in (report, *pictures) for error in dicom_errors(each)] == []


@pytest.mark.parametrize(
    ("family_name", "given_name", "stored"),
    [
        ("Тест", "Δοκιμή", "Тест^Δοκιμή"),
        ("試験", "시험", "=試験^시험"),
        ("A=B^C\\D", "x" * 99, "A B C D^" + "x" * 56),
    ],
)
def test_a_name_survives_in_a_study_of_the_exam_s_own(
    family_name, given_name, stored, orthanc, phantom
):
    patient_id = f"TEST-{len(stored)}"
    document = for_patient(
        phantom, patient_id, Procedure.EGD, family_name=family_name, given_name=given_name
    )

    store(orthanc, document)
    store(orthanc, document.model_copy(update={"revision": 2}))

    held = orthanc.objects(PatientID=patient_id).values()
    assert {str(each.PatientName) for each in held} == {stored}
    assert len({each.StudyInstanceUID for each in held}) == 1
    one_of_each_class = {each.SOPClassUID: each for each in held}
    assert [dicom_errors(one_of_each_class[each]) for each in (PDF, PICTURE)] == [[], []]


@pytest.mark.parametrize("patient_id", ["1" * 65, "TEST\\1"])
def test_a_patient_id_is_never_changed_to_fit(patient_id, orthanc, phantom):
    with pytest.raises(RefusedError, match="64 bytes and no backslash"):
        store(orthanc, for_patient(phantom, patient_id))


def test_a_correction_names_its_predecessor_and_rejects_what_has_changed(orthanc, phantom):
    first = for_patient(phantom, "TEST-CORRECTED")
    report, cecum, tool = stored = store(orthanc, first).stored
    second = first.model_copy(
        update={"revision": 2, "holdings": Holdings(possible=stored, certain=stored)}
    )
    Image.new("L", (33, 21)).save(grey := io.BytesIO(), "JPEG", progressive=True)
    pictures = pictures_for(second) | {second.report.key_frames[-1].at_seconds: grey.getvalue()}

    changes = store(orthanc, second, pictures, honours_rejection_notes=True)

    assert changes.replaced == (report, tool)
    held = orthanc.objects(PatientID="TEST-CORRECTED")
    new_report, new_tool = (held[each.instance_uid] for each in changes.stored)
    (note,) = (each for each in held.values() if each.Modality == "KO")
    (series,) = new_report.PredecessorDocumentsSequence[0].ReferencedSeriesSequence
    assert series.ReferencedSOPSequence[0].ReferencedSOPInstanceUID == report.instance_uid
    assert (note.StudyInstanceUID, new_tool.pixel_array.shape) == (cecum.study.uid, (21, 33, 3))
    assert [*map(dicom_errors, (new_report, new_tool, note))] == [[], [], []]


def test_the_validator_finds_a_planted_error(orthanc, phantom):
    store(orthanc, for_patient(phantom, "TEST-PLANTED"))
    (report,) = orthanc.objects(PatientID="TEST-PLANTED", Modality="DOC").values()
    del report.BurnedInAnnotation
    assert "BurnedInAnnotation" in str(dicom_errors(report))


def test_tls_checks_both_sides_and_a_pacs_without_jpeg_gets_plain_pixels(payload, tmp_path):
    ours, others = Certificates(tmp_path / "ours"), Certificates(tmp_path / "others")
    settings = {
        "DicomTlsEnabled": True,
        "DicomTlsCertificate": str(ours.cert),
        "DicomTlsPrivateKey": str(ours.key),
        "DicomTlsTrustedCertificates": str(ours.ca),
        "AcceptedTransferSyntaxes": [uid.ImplicitVRLittleEndian],
    }
    identity = {"certificate_file": ours.cert, "key_file": ours.key}
    with Orthanc(tmp_path, **settings) as orthanc:
        for tls in (None, {"ca_file": ours.ca}, identity | {"ca_file": others.ca}):
            with pytest.raises(DeliveryError, match="connection or TLS failed"):
                DicomDestination(**orthanc.settings(tls=tls)).send(payload)
        assert orthanc.objects() == {}

        DicomDestination(**orthanc.settings(tls=identity | {"ca_file": ours.ca})).send(payload)

        pictures = orthanc.objects(Modality="ES").values()
    assert [(each.PhotometricInterpretation, dicom_errors(each)) for each in pictures] == [
        ("RGB", [])
    ] * 2


@contextmanager
def failing_pacs(statuses, classes=(PDF, PICTURE)):
    """It answers each object with the next status, or hangs up if that is None."""
    statuses = iter(statuses)

    def on_store(event):
        if (status := next(statuses)) is None:
            event.assoc.abort()
        return status

    entity = AE("PACS")
    for each in classes:
        entity.add_supported_context(each, [uid.ExplicitVRLittleEndian, uid.JPEGBaseline8Bit])
    handlers = [(evt.EVT_C_STORE, on_store)]
    server = entity.start_server(("127.0.0.1", 0), block=False, evt_handlers=handlers)
    try:
        port = server.server_address[1]
        yield DicomDestination(name="pacs", host="127.0.0.1", port=port, called_ae_title="PACS")
    finally:
        server.shutdown()


@pytest.mark.parametrize(
    ("behaviour", "words", "is_retryable", "is_rejected"),
    [
        ({"statuses": [0xA700]}, "status A700 to Encapsulated PDF", True, True),
        ({"statuses": [0xB000, 0x0111, 0xC000]}, "status C000 to VL Endoscopic", False, False),
        ({"statuses": [0, None]}, "hung up", True, False),
        ({"statuses": [], "classes": [PICTURE]}, "not accept Encapsulated PDF", False, True),
        ({"statuses": [], "classes": [uid.CTImageStorage]}, "PDF Storage or VL", False, True),
    ],
)
def test_a_failure_says_whether_anything_was_stored(
    behaviour, words, is_retryable, is_rejected, payload
):
    with failing_pacs(**behaviour) as pacs, pytest.raises(DeliveryError, match=words) as failed:
        pacs.send(payload)
    assert (failed.value.is_retryable, failed.value.is_rejected) == (is_retryable, is_rejected)


def test_a_silent_pacs_is_given_up_on(payload):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        address = {"host": "127.0.0.1", "port": silent.getsockname()[1]}
        pacs = DicomDestination(name="pacs", called_ae_title="PACS", timeout_seconds=0.4, **address)
        with pytest.raises(DeliveryError, match="did not answer") as failed:
            pacs.send(payload)
    assert (failed.value.is_retryable, failed.value.is_rejected) == (True, True)


def test_doctor_calls_each_pacs_and_stores_nothing(orthanc, monkeypatch):
    entries = [orthanc.settings(), orthanc.settings(name="typo", called_ae_title="ORTHNAC")]
    name = "ENDOPARSE_DESTINATIONS"
    monkeypatch.setenv(name, environment_variables({"destinations": entries})[name])
    before = orthanc.objects().keys()

    good, bad = doctor.check(None)

    assert (good.fix, "accepts reports and pictures" in good.text) == (None, True)
    assert (bool(bad.fix), "Called AE title not recognised" in bad.text) == (True, True)
    assert orthanc.objects().keys() == before
