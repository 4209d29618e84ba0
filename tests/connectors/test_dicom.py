"""DICOM, uploaded as a file and sent by C-STORE."""

import shutil
import ssl
import subprocess
import sys
import warnings
from contextlib import contextmanager
from functools import partial

import pytest
from pydicom import dcmread, uid
from pynetdicom import AE, evt
from pynetdicom.sop_class import Verification

from endoparse.context import Context, Patient
from endoparse_connectors.access import AccessPolicy, Sender, mutual_tls
from tests.support.connectors import Room, new_dicom
from tests.support.dicom import HEADER, write_dicom
from tests.support.processes import eventually, free_port
from tests.support.servers import Certificates
from tests.support.videos import encode_jpegs, numbered

SECRETS = ("TEST-0001", "Test^Patient", "ORDER-1", "19600102", HEADER["StudyInstanceUID"])


def assert_names_nobody(*processes, more=()):
    logs = "".join(each.log.read_text() for each in processes)
    assert [each for each in (*SECRETS, *more) if each in logs] == []


def list_deliveries(hospital, procedure_id):
    answer = hospital.http.get("/v1/deliveries", params={"procedure_id": str(procedure_id)})
    return answer.json()["deliveries"]


def sent_patient_id(hospital, procedure_id):
    """PID-3 of the procedure's one message, once the engine has it."""
    (delivery,) = list_deliveries(hospital, procedure_id)
    eventually(lambda: delivery["control_id"] in hospital.engine.control_ids)
    message = hospital.engine.received[hospital.engine.control_ids.index(delivery["control_id"])]
    return message.decode().partition("\rPID|")[2].split("|")[2].partition("^")[0]


@pytest.fixture
def exam_in_dicom(short, tmp_path):
    """Writes a file that shows an exam, since a report with a problem is not delivered."""
    return partial(write_dicom, tmp_path / "a.dcm", [short.afresh(tmp_path).video.read_bytes()])


def test_an_upload_is_filed_under_its_header(hospital, exam_in_dicom):
    procedure_id = hospital.submit(exam_in_dicom(), endoscopist="Test")

    found = hospital.finished(procedure_id)

    assert (found.patient_id, found.order_id, found.study_instance_uid) == (
        HEADER["PatientID"],
        HEADER["AccessionNumber"],
        HEADER["StudyInstanceUID"],
    )
    assert (found.match, found.endoscopist) == ("matched", "Test")
    assert sent_patient_id(hospital, procedure_id) == "TEST-0001"
    assert_names_nobody(hospital)


@pytest.mark.parametrize(
    ("in_header", "from_caller", "match"),
    [("TEST-0001", "TEST-0002", "conflict"), (None, None, "no_patient_id")],
)
def test_an_unmatched_upload_waits_undelivered(
    hospital, exam_in_dicom, in_header, from_caller, match
):
    video = exam_in_dicom(PatientID=in_header)
    procedure_id = hospital.submit(video, patient={"id": from_caller})

    found = hospital.finished(procedure_id)

    assert (found.state, found.match) == ("completed", match)
    assert [each.patient_id for each in found.recorded_contexts] == [in_header] * bool(in_header)
    assert found.id in [each.id for each in hospital.client.procedures(is_matched=False)]
    assert list_deliveries(hospital, procedure_id) == []
    hospital.client.update_context(procedure_id, Context(patient=Patient(id="TEST-0003")))
    assert sent_patient_id(hospital, procedure_id) == "TEST-0003"
    assert_names_nobody(hospital, more=("TEST-0002", "TEST-0003"))


def listener(hospital, folder, *options):
    port, token = free_port(), hospital.new_key("submit")
    return Room(hospital, folder, "receive", "--port", port, *options, port=port, token=token)


@pytest.fixture(scope="module")
def room(hospital, tmp_path_factory):
    allowed = ["--allow", "ROOM1@127.0.0.1", "--allow", "ROOM2@127.0.0.2"]
    with listener(hospital, tmp_path_factory.mktemp("receive"), *allowed) as running:
        yield running


@contextmanager
def associated(room, calling="ROOM1", **options):
    sender = AE(calling)
    sender.dimse_timeout = 120
    sender.add_requested_context(Verification)
    sender.add_requested_context(uid.CTImageStorage)
    for syntax in (uid.MPEG4HP41, uid.JPEGBaseline8Bit, uid.ExplicitVRLittleEndian):
        sender.add_requested_context(uid.VideoEndoscopicImageStorage, syntax)
    association = sender.associate("127.0.0.1", room.port, **options)
    try:
        yield association
    finally:
        association.release()


def send_instance(room, instance, **options):
    with associated(room, **options) as association:
        return association.send_c_store(instance).Status


def find_procedures(room, patient_id):
    return [each for each in room.procedures() if each.patient_id == patient_id]


def test_storescu_sends_an_exam_that_reaches_the_engine(hospital, room, short, exam_in_dicom):
    path = exam_in_dicom()
    # DCMTK shares no code with the listener. pynetdicom's program of that name stands in for it.
    dcmtk = shutil.which("storescu", path="/usr/bin:/usr/local/bin")
    stand_in = [sys.executable, "-m", "pynetdicom", "storescu", "-cx"]
    sender = [dcmtk, "--required", "-xn"] if dcmtk else stand_in

    subprocess.run([*sender, "-aet", "ROOM1", "127.0.0.1", str(room.port), path], check=True)

    (found,) = find_procedures(room, "TEST-0001")
    assert hospital.report(found.id).segments == short.report.segments
    assert sent_patient_id(hospital, found.id) == "TEST-0001"
    assert_names_nobody(hospital, room)


def test_an_instance_sent_again_is_taken_once_unless_it_is_another_patients(room, tmp_path):
    instance = dcmread(new_dicom(tmp_path / "a.dcm", PatientID="TEST-AGAIN"))

    statuses = [send_instance(room, instance), send_instance(room, instance)]
    instance.InstitutionName = "Added by an archive on the way"
    statuses.append(send_instance(room, instance))
    instance.PatientID = "TEST-OTHER"
    statuses.append(send_instance(room, instance))

    assert statuses == [0, 0, 0, 0]
    assert [len(find_procedures(room, each)) for each in ("TEST-AGAIN", "TEST-OTHER")] == [1, 1]


def test_a_resend_with_a_corrected_order_waits_for_a_person(hospital, room, tmp_path):
    instance = dcmread(new_dicom(tmp_path / "a.dcm", PatientID="TEST-CORRECTED"))
    assert send_instance(room, instance) == 0
    hospital.finished(find_procedures(room, "TEST-CORRECTED")[0].id)

    instance.AccessionNumber = "ORDER-2"
    assert send_instance(room, instance) == 0

    (found,) = find_procedures(room, "TEST-CORRECTED")
    assert found.id in [each.id for each in hospital.client.procedures(is_matched=False)]
    assert (found.order_id, found.recorded_contexts[-1].order_id) == ("ORDER-1", "ORDER-2")
    chosen = found.recorded_contexts[-1].model_copy(update={"unit": room.unit})
    hospital.client.update_context(found.id, chosen)
    # An archive that sends both versions again does not undo the choice.
    for order_id in ("ORDER-1", "ORDER-2"):
        instance.AccessionNumber = order_id
        assert send_instance(room, instance) == 0
    (found,) = find_procedures(room, "TEST-CORRECTED")
    assert (found.match, found.order_id) == ("matched", "ORDER-2")


def test_a_resend_after_an_erasure_fails_and_stays_erased(hospital, room, tmp_path):
    instance = dcmread(new_dicom(tmp_path / "a.dcm", PatientID="TEST-ERASED"))
    assert send_instance(room, instance) == 0
    hospital.client.delete(find_procedures(room, "TEST-ERASED")[0].id)

    statuses = [send_instance(room, instance)]
    instance.AccessionNumber = "ORDER-2"
    statuses.append(send_instance(room, instance))

    assert statuses == [0xC001] * 2
    assert find_procedures(room, "TEST-ERASED") == []


def test_the_called_title_names_the_procedure(hospital, room, tmp_path):
    frames, fields = encode_jpegs(numbered, range(4)), {"FrameTime": 500, "PatientID": "TEST-EGD"}
    path = write_dicom(tmp_path / "a.dcm", frames, uid.JPEGBaseline8Bit, **fields)

    assert send_instance(room, path, ae_title="EGD") == 0

    report = hospital.report(find_procedures(room, "TEST-EGD")[0].id)
    assert (report.procedure, report.duration_seconds) == ("egd", 2)


def test_what_is_no_video_is_refused_and_a_malformed_header_is_not_logged(room, tmp_path):
    with warnings.catch_warnings(action="ignore"):
        fields = {"PatientID": "TEST-BAD", "SOPInstanceUID": "TEST-UID"}
        path = write_dicom(tmp_path / "a.dcm", [b"no video"], **fields)
        with associated(room) as association:
            statuses = association.send_c_store(path).Status, association.send_c_echo().Status

    assert statuses == (0xC000, 0)
    assert len(association.rejected_contexts) == 2
    assert find_procedures(room, "TEST-BAD") == []
    assert_names_nobody(room, more=fields.values())


def test_the_sender_is_told_to_retry_while_the_server_is_down(hospital, room, tmp_path):
    path = new_dicom(tmp_path / "a.dcm", PatientID="TEST-RETRY")
    hospital.kill()
    try:
        assert send_instance(room, path) == 0xA700
    finally:
        hospital.start().ready()

    assert send_instance(room, path) == 0
    assert len(find_procedures(room, "TEST-RETRY")) == 1


def test_an_instance_goes_to_disk_as_it_comes_and_a_broken_one_is_removed(room, tmp_path):
    path = write_dicom(tmp_path / "a.dcm", [bytes(4 * 2**20)], PatientID="TEST-BROKEN")
    held = []

    def hang_up(event):
        if len(event.data) > 2**19 and not held:
            held.append(eventually(lambda: b"TEST-BROKEN" in room.kept_bytes(), 30))
            event.assoc.dul.socket.close()

    with associated(room, evt_handlers=[(evt.EVT_DATA_SENT, hang_up)]) as association:
        assert "Status" not in association.send_c_store(path)

    assert held == [True]
    eventually(lambda: not list(room.state_dir.glob("*/*")))
    assert find_procedures(room, "TEST-BROKEN") == []


@pytest.mark.parametrize(
    ("calling", "address", "is_admitted"),
    [
        ("ROOM2", "127.0.0.2", True),
        ("ROOM2", "127.0.0.1", False),
        ("OTHER", "127.0.0.1", False),
        ("ROOM1", "127.0.0.3", False),
    ],
)
def test_a_sender_needs_both_its_title_and_its_address(room, calling, address, is_admitted):
    with associated(room, calling, bind_address=(address, 0)) as association:
        assert association.is_established == is_admitted


def test_mutual_tls(hospital, tmp_path):
    ours, theirs = Certificates(tmp_path / "ours"), Certificates(tmp_path / "theirs")
    options = ["--tls-cert", ours.cert, "--tls-key", ours.key, "--tls-client-ca", ours.ca]

    def tls_args(own):
        tls = ssl.create_default_context(cafile=ours.ca)
        if own:
            tls.load_cert_chain(own.cert, own.key)
        return tls, "127.0.0.1"

    with listener(hospital, tmp_path, *options) as room:
        for stranger in (None, tls_args(None), tls_args(theirs)):
            with associated(room, tls_args=stranger) as association:
                assert not association.is_established
        instance = new_dicom(tmp_path / "a.dcm", PatientID="TEST-TLS")
        assert send_instance(room, instance, tls_args=tls_args(ours)) == 0
        assert room.stop() == 0
    assert len(room.procedures()) == 1


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: AccessPolicy("0.0.0.0", [], None), "anyone could send"),
        (lambda: AccessPolicy("::", [], None), "anyone could send"),
        (lambda: AccessPolicy("", [], None), "is an IP address"),
        (lambda: Sender.parse("ROOM1"), "an AE title and an IP address"),
        (lambda: Sender.parse("@127.0.0.1"), "an AE title and an IP address"),
        (lambda: mutual_tls("cert.pem", "key.pem", None), "go together"),
    ],
)
def test_a_listener_that_would_be_open_does_not_start(make, words):
    with pytest.raises(ValueError, match=words):
        make()
