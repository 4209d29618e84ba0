"""Only real exams are counted and sent, and each once."""

import uuid

import pytest

from endoparse.context import Context
from tests.support.problems import assert_problem
from tests.support.records import ReviewedProcedure, results_at, told


@pytest.fixture
def unit():
    return str(uuid.uuid4())


@pytest.fixture
def copy(hospital, short, tmp_path, unit):
    """Makes a procedure of one and the same video at each call."""
    case = short.afresh(tmp_path)

    def submit(patient_id, procedure="colonoscopy", **fields):
        fields |= {"patient": {"id": patient_id}, "unit": unit}
        return ReviewedProcedure(hospital, hospital.submit(case.video, procedure, **fields))

    submit.video = case.video
    return submit


def intubation(server, unit):
    query = {"procedure": "colonoscopy", "unit": unit}
    rows = server.http.get("/v1/quality", params=query).json()["rows"]
    (row,) = (each for each in rows if each["review"] == "all")
    (rate,) = (each for each in row["indicators"] if each["name"] == "cecal_intubation")
    return rate["eligible"], rate["value"]


def listed(server, unit, **filters):
    return [str(each.id) for each in server.client.procedures(unit=unit, **filters)]


def test_of_two_copies_the_signed_one_counts_and_only_one_stays_filed(hospital, copy, unit):
    first, second = copy("P1"), copy("P1")
    assert (intubation(hospital, unit), str(second.now.duplicate_of)) == ((1, 1), first.id)
    assert told(hospital.engine, first, second) == [("P1", "P")]

    second.edit(cecum_not_reached="looping")
    second.sign()

    assert (intubation(hospital, unit), str(first.now.duplicate_of)) == ((1, 0), second.id)
    assert told(hospital.engine, second) == [("P1", "F")]
    assert told(hospital.engine, first) == [("P1", "P"), ("P1", "W")]

    hospital.client.exclude(second.id, "Reviewed in error")

    assert intubation(hospital, unit) == (1, 1)
    assert told(hospital.engine, second) == [("P1", "F"), ("P1", "W")]
    assert told(hospital.engine, first) == [("P1", "P"), ("P1", "W"), ("P1", "P")]
    assert len({each["control_id"] for each in first.deliveries()}) == 3


@pytest.mark.parametrize("is_named_later", [False, True])
def test_the_same_video_under_a_second_patient_waits_for_a_person(
    hospital, copy, unit, is_named_later
):
    first, second = copy("P1"), copy(None if is_named_later else "P2")
    if is_named_later:
        second.move_to("P2", unit=unit)

    assert (second.now.match, str(second.now.conflicts_with)) == ("conflict", first.id)
    assert listed(hospital, unit, is_matched=False) == [second.id]
    assert_problem(second.call("GET", "/report?format=hl7"), 409, "WRONG_STATE", "another patient")
    assert hospital.client.patch_context(second.id, indication="Screening").match == "conflict"
    assert told(hospital.engine, first, second) == [("P1", "P")]

    assert second.move_to("P2")["conflicts_with"] is None
    assert told(hospital.engine, second) == [("P2", "P")]


def test_the_same_id_from_another_issuer_is_another_patient(hospital, copy):
    first, second = copy("P1"), copy(None)

    hospital.client.patch_context(second.id, patient={"id": "P1", "authority": "ELSEWHERE"})
    assert second.now.match == "conflict"

    hospital.client.patch_context(first.id, patient={"authority": "ELSEWHERE"})
    assert (first.now.match, second.now.match) == ("matched", "matched")


def test_a_report_with_a_problem_is_not_sent_and_counts_until_it_is_excluded(hospital, copy, unit):
    real, wrong = copy("P1"), copy("P1", "egd")
    failed = copy("P1", from_seconds=500)

    assert (wrong.now.problem, wrong.deliveries()) == ("wrong_procedure", [])
    assert listed(hospital, unit, has_problem=True) == [wrong.id]
    assert intubation(hospital, unit)[0] == 2
    assert_problem(failed.call("PUT", "/exclusion", {"reason": " "}), 422, "INVALID_ARGUMENT")

    exclusion = hospital.client.exclude(failed.id, "Sent again as another procedure").exclusion

    assert (exclusion.reason, exclusion.author) == ("Sent again as another procedure", "admin")
    assert intubation(hospital, unit) == (1, 1)
    assert listed(hospital, unit, is_excluded=False) == [wrong.id, real.id]
    failed.call("DELETE", "/exclusion").raise_for_status()
    assert intubation(hospital, unit)[0] == 2
    records = hospital.http.get("/v1/audit", params={"target": failed.id}).json()["records"]
    assert {"procedure.exclude", "procedure.include"} <= {each["action"] for each in records}


def test_an_excluded_report_is_withdrawn_and_needs_a_new_signature(hospital, copy):
    exam = copy("P1")
    exam.sign()
    exam.settle()

    etag = hospital.client.exclude(exam.id, "A training phantom").etag

    assert_problem(exam.call("POST", "/signatures", {"etag": etag}), 409, "WRONG_STATE", "excluded")
    assert "has excluded" in results_at(hospital.engine, exam)[-1].summary
    exam.call("DELETE", "/exclusion").raise_for_status()
    assert [status for _, status in told(hospital.engine, exam)] == ["P", "F", "W", "P"]


def test_live_input_is_dated_and_is_no_exam_if_no_frame_came(hospital, unit):
    room = hospital.submit(None, unit=unit)
    hospital.send_frames(room, [])
    started = hospital.client.get(room)
    assert (started.is_live, started.progress.idle_seconds >= 0) == (True, True)
    assert abs((started.performed_at - started.created_at).total_seconds()) < 120

    hospital.http.post(f"/v1/procedures/{room}/recording:finish").raise_for_status()

    assert hospital.finished(room).error.reason == "NO_FRAMES"
    assert intubation(hospital, unit)[0] == 0


def test_a_resend_with_another_header_waits_for_a_person_once(hospital, copy):
    exam = copy("P1", order_id="ORDER-1")
    exam.sign()
    exam.settle()
    same, other = (Context(patient={"id": "P1"}, order_id=f"ORDER-{n}") for n in "12")

    hospital.client.add_recorded_context(exam.id, same)
    assert exam.now.match == "matched"
    hospital.client.add_recorded_context(exam.id, other)
    assert (exam.now.match, exam.now.recorded_contexts) == ("conflict", (other,))
    exam.move_to("P1", order_id="ORDER-2")
    hospital.client.add_recorded_context(exam.id, same)

    assert exam.now.match == "matched"
    sent = [(each.order_id, each.status) for each in results_at(hospital.engine, exam)]
    assert sent == [("ORDER-1", "P"), ("ORDER-1", "F"), ("ORDER-2", "C")]


def test_whoever_may_submit_can_cancel_a_procedure_until_its_recording_is_accepted(hospital, copy):
    accepted, abandoned = copy("P1").id, hospital.submit(None)
    headers = {"Authorization": f"Bearer {hospital.new_key('submit')}"}

    refused, *cancelled = (
        hospital.http.post(f"/v1/procedures/{each}:cancel", headers=headers)
        for each in (accepted, abandoned, abandoned)
    )

    assert_problem(refused, 409, "WRONG_STATE", "accepted")
    assert [each.status_code for each in cancelled] == [204, 204]
    assert_problem(hospital.http.get(f"/v1/procedures/{abandoned}"), 404, "NOT_FOUND")
