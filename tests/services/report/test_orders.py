"""Orders and merges on a running server: signatures, deliveries, the audit record and the logs."""

import uuid

import pytest

from endoparse.context import Context
from endoparse_api import Client
from endoparse_api.resources.procedures import FIRST_CONTEXT_FIELDS
from endoparse_api.v1.procedures_pb2 import UpdateContextRequest
from endoparse_api.v1.procedures_pb2_grpc import ProcedureServiceStub
from tests.support.dicom import write_dicom
from tests.support.problems import assert_problem
from tests.support.records import ReviewedProcedure, results_at, told


@pytest.fixture
def ids():
    """Numbers that no other test has used on the shared server."""
    return {name: f"{name}-{uuid.uuid4().hex[:6]}" for name in ("old", "new", "order", "accession")}


@pytest.fixture
def send_dicom(hospital, short, tmp_path, ids):
    def send(**attributes):
        header = {"PatientID": ids["old"], "AccessionNumber": ids["accession"]} | attributes
        video = short.afresh(tmp_path).video.read_bytes()
        study_uid = f"2.25.{uuid.uuid4().int}"
        path = write_dicom(tmp_path / "exam.dcm", [video], StudyInstanceUID=study_uid, **header)
        return ReviewedProcedure(hospital, hospital.submit(path))

    return send


@pytest.fixture(scope="module")
def engine_client(hospital):
    with Client(hospital.url, hospital.new_key("match", name="orders-engine")) as client:
        yield client


def test_a_procedure_made_over_rest_and_its_dicom_video_end_as_one(
    hospital, send_dicom, short, ids
):
    waiting = hospital.submit(None, order_id=ids["accession"], unit="North", altered_anatomy=True)

    exam = send_dicom(StationName="ENDO1")

    assert [str(each.id) for each in hospital.client.procedures(text=ids["accession"])] == [exam.id]
    found = hospital.client.wait(waiting)
    assert (found.patient_id, found.unit, found.room) == (ids["old"], "North", "ENDO1")
    assert hospital.client.report(waiting).statements.altered_anatomy
    # If the first caller sends a recording after all, that recording is not lost.
    hospital.client.upload(waiting, short.video)
    assert str(hospital.client.wait(waiting).id) == waiting
    hospital.client.delete(waiting)
    assert exam.now.state == "completed"


def test_a_late_order_and_a_merge_correct_a_signed_report(hospital, engine_client, send_dicom, ids):
    exam = send_dicom(IssuerOfPatientID=None)
    exam.edit(lesions=[{"id": "a", "kind": "polyp"}])
    exam.sign()
    histology = {"results": [{"lesion_id": "a", "histology": "adenoma"}]}
    exam.call("POST", "/addenda", histology).raise_for_status()
    exam.settle()

    numbers = {"order_id": ids["order"], "accession_number": ids["accession"]}
    engine_client.put_order(source="HIS", patient={"id": ids["old"], "authority": "H"}, **numbers)
    exam.settle()
    merge = {
        "source": "ADT",
        "message_id": "1",
        "former_patient": {"id": ids["old"]},
        "patient": {"id": ids["new"], "authority": "H", "family_name": "Merged"},
    }
    assert engine_client.merge_patients(**merge).procedure_ids == (exam.now.id,)
    assert engine_client.merge_patients(**merge).effect == "repeat"

    results = results_at(hospital.engine, exam)
    assert len({each.filed_as for each in results}) == 1
    assert "W" not in {each.status for each in results}
    last = results[-1]
    assert (last.patient_id, last.family_name, last.status) == (ids["new"], "Merged", "C")
    assert (last.order_id.partition("^")[0], last.signer) == (ids["order"], results[-3].signer)
    revisions = exam.revisions()
    assert [each["author"] for each in revisions[-2:]] == [
        *("HIS (via key:orders-engine)", "ADT (via key:orders-engine)")
    ]
    assert "withdrawn" not in {each["standing"] for each in revisions}
    page = exam.export("html").decode()
    assert all(
        text in page for text in ("ADT (via key:orders-engine) corrected", ids["old"], "Adenoma")
    )
    records = hospital.http.get("/v1/audit", params={"target": exam.id}).json()["records"]
    merged = [
        (each["actor"], each["source"]) for each in records if each["action"] == "patient.merge"
    ]
    assert merged == [("key:orders-engine", "ADT")]

    # A move is still a move, and its withdrawal names the result that the receiver holds.
    assert exam.move_to("SOMEONE-ELSE")["report_status"] == "preliminary"
    withdrawal = results_at(hospital.engine, exam)[len(results)]
    assert (withdrawal.status, withdrawal.patient_id) == ("W", ids["new"])
    assert withdrawal.filed_as == last.filed_as

    hospital.client.delete(exam.id)
    (order,) = hospital.client.orders(text=ids["order"], state="open")
    hospital.client.delete_order(order.id)
    exam.settle()
    for text in ids.values():
        assert hospital.tables_that_hold(text) == set()
        assert text not in hospital.log.read_text()


def test_a_conflict_is_held_and_a_split_frees_the_order(hospital, engine_client, send_dicom, ids):
    patient = {"id": ids["new"], "authority": "TEST"}
    engine_client.put_order(source="HIS", accession_number=ids["accession"], patient=patient)
    exam = send_dicom()

    match = hospital.client.order_match(exam.id)
    assert (match.differing_fields, match.orders[0].patient.id) == (("patient.id",), ids["new"])
    assert told(hospital.engine, exam) == []
    assert_problem(exam.call("GET", "/report?format=hl7"), 409, "WRONG_STATE", "order")
    hospital.client.patch_context(exam.id, patient={"id": ids["new"]}, room="Room 1")
    assert told(hospital.engine, exam) == [(ids["new"], "P")]

    halves = [
        {"procedure": "colonoscopy", "start_seconds": at, "end_seconds": at + 20} for at in (0, 20)
    ]
    parts = exam.revise("splits", exams=halves)["procedures"]
    assert {(each["match"], each["room"]) for each in parts} == {("no_patient_id", "Room 1")}
    (order,) = hospital.client.orders(text=ids["accession"], state="open")
    hospital.client.delete_order(order.id)
    assert list(hospital.client.orders(text=ids["accession"])) == []


@pytest.mark.parametrize(
    ("path", "body", "words"),
    [
        ("orders", {"patient": {"id": "SECRET"}}, "order_id or an accession_number"),
        ("orders", {"order_id": "SECRET"}, "a new order needs one"),
        ("orders", {"order_id": "1", "patient": {"family_name": "SECRET"}}, "patient's id"),
        ("orders", {"order_id": "1", "patient": {"id": "1", "birth_date": "2999-01-01"}}, "future"),
        ("orders", {"order_id": "1", "cleared_fields": ["patient"]}, "cleared_fields"),
        ("patients:merge", {"patient": {"id": "1"}, "former_patient": {"id": "1"}}, "another id"),
    ],
)
def test_a_bad_message_is_refused_in_plain_words(hospital, path, body, words):
    answer = hospital.http.post(f"/v1/{path}", json={"source": "HIS"} | body)
    assert (answer.status_code, words in answer.text, "SECRET" in answer.text) == (422, True, False)


def test_replacing_the_context_keeps_the_fields_that_the_caller_does_not_know(hospital):
    first = {"patient": {"id": "P1"}, "order_id": "O-PUT", "endoscopist": "Test Round"}
    later = {"age_years": 60, "indication_category": "screening", "room": "Room 1"}
    later |= {"accession_number": "A-PUT", "visit": {"id": "V1"}}
    later |= {"performing_provider": {"id": "77"}, "ordering_provider": {"id": "78"}}
    procedure_id = hospital.submit(None, **first, **later)

    def put(body):
        url = f"/v1/procedures/{procedure_id}/context"
        answer = hospital.http.put(url, json=body).raise_for_status().json()
        return answer, {name for name in later if answer[name] is None}

    read, cleared = put(first | {"unit": "North"})
    assert cleared == set()
    request = UpdateContextRequest(procedure_id=procedure_id, context=first)
    stub = ProcedureServiceStub(hospital.channel)
    replaced = stub.UpdateContext(request, metadata=hospital.metadata)
    assert (replaced.unit, replaced.age_years, replaced.visit.id) == ("", 60, "V1")
    sent_back = {name: read[name] for name in Context.model_fields}
    assert put(sent_back)[1] == set()

    # An id or a visit does not outlast the name or the patient that it belongs to.
    changed = {"endoscopist": "Dr Square", "age_years": None}
    assert put(sent_back | changed)[1] == {"performing_provider", "age_years"}
    kept = set(later) - put({"patient": {"id": "P2"}, "order_id": "O-OTHER"})[1]
    assert kept == {"indication_category", "room"}

    hospital.client.add_recorded_context(procedure_id, Context(patient={"id": "P3"}, room="ENDO1"))
    (header,) = hospital.http.get(f"/v1/procedures/{procedure_id}").json()["recorded_contexts"]
    assert set(header) == FIRST_CONTEXT_FIELDS
