"""The outbox, against receivers that misbehave and a server that is killed."""

import json
from types import SimpleNamespace

import pytest

from tests.support.problems import assert_problem
from tests.support.processes import eventually
from tests.support.receivers import HANG_UP, SLOW, SPLIT, HttpReceiver, MllpReceiver
from tests.support.systems import Serve

SECRET = "whsec_" + "A" * 32


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with MllpReceiver() as engine, HttpReceiver() as hook:
        destinations = [
            engine.settings(when="completed", timeout_seconds=2),
            {"kind": "webhook", "name": "hook", "url": hook.url, "secret": SECRET},
        ]
        with Serve(tmp_path_factory.mktemp("delivery"), destinations=destinations) as serve:
            yield SimpleNamespace(serve=serve, engine=engine, hook=hook)


class Exam:
    """One analysed procedure, and what has been sent of it."""

    def __init__(self, serve, case, patient_id):
        self.serve = serve
        self.id = case.submit(serve, patient={"id": patient_id} if patient_id else None)
        self.url = f"/v1/procedures/{self.id}"
        serve.report(self.id)

    def revise(self, what, **body):
        etag = self.serve.client.get(self.id).etag
        self.serve.http.post(f"{self.url}/{what}", json={"etag": etag} | body).raise_for_status()

    def move_to(self, patient_id, **more):
        body = {"patient": {"id": patient_id}} | more
        return self.serve.http.put(f"{self.url}/context", json=body).raise_for_status().json()

    def deliveries(self, **query):
        found = self.serve.http.get("/v1/deliveries", params={"procedure_id": self.id} | query)
        return found.json()["deliveries"][::-1]

    def settle(self):
        eventually(lambda: not self.deliveries(state="pending"))


@pytest.fixture
def engine(running):
    running.engine.received.clear()
    return running.engine


@pytest.fixture
def exam(running, short, tmp_path):
    return lambda patient_id="P1": Exam(running.serve, short.afresh(tmp_path), patient_id)


def told(engine):
    """The patient id and the first observation's status in each message."""
    messages = [[line.split("|") for line in each.decode().split("\r")] for each in engine.received]
    first = [{fields[0]: fields for fields in reversed(message)} for message in messages]
    return [(each["PID"][3].partition("^")[0], each["OBX"][11]) for each in first]


def test_every_revision_arrives_in_order_under_one_control_id(running, engine, exam):
    """The receiver is down; then slow, when the server is killed; then it hangs up, and splits."""
    engine.stop()
    one = exam()
    one.revise("revisions", statements={"cecum_at_seconds": 9})
    one.revise("signatures")
    eventually(lambda: one.deliveries(destination="engine")[0]["last_error"])
    engine.script[:] = [SLOW, HANG_UP, SPLIT, SLOW, SPLIT]
    engine.start()
    eventually(lambda: engine.received)
    running.serve.kill()
    running.serve.start().ready()

    one.settle()

    first, second, third = [each["control_id"] for each in one.deliveries(destination="engine")]
    assert engine.control_ids == [first, first, first, second, second, third]
    assert len(set(engine.received)) == len({first, second, third}) == 3
    assert [status for _, status in told(engine)] == ["P"] * 5 + ["F"]
    hooked = [
        json.loads(post.body) for post in running.hook.received if one.id.encode() in post.body
    ]
    assert {each["data"]["revision"] for each in hooked} == {3}


def test_a_rejection_is_parked_and_holds_back_only_its_own_procedure(running, engine, exam):
    engine.script[:] = ["CR"]
    one = exam("P1")
    (parked,) = eventually(lambda: one.deliveries(state="parked"))
    one.revise("revisions", statements={})
    exam("P2").settle()
    assert told(engine) == [("P1", "P"), ("P2", "P")]
    assert "P1" not in parked["last_error"] + running.serve.log.read_text()

    url = f"/v1/deliveries/{parked['id']}:replay"
    running.serve.http.post(url).raise_for_status()
    one.settle()

    assert engine.received[2] == engine.received[0]
    assert [each["state"] for each in one.deliveries()] == ["delivered"] * 2
    assert_problem(running.serve.http.post(url), 409, "WRONG_STATE")


def test_discarding_a_parked_delivery_lets_the_next_go(running, engine, exam):
    engine.script[:] = ["AE"]
    one = exam()
    (parked,) = eventually(lambda: one.deliveries(state="parked"))
    one.revise("revisions", statements={})

    running.serve.http.post(f"/v1/deliveries/{parked['id']}:discard").raise_for_status()

    one.settle()
    assert [each["state"] for each in one.deliveries()] == ["discarded", "delivered"]


def test_a_procedure_with_no_patient_waits_until_it_is_matched(running, engine, exam):
    one = exam(None)
    queue = running.serve.http.get("/v1/procedures", params={"is_matched": False}).json()
    assert [(each["id"], each["match"]) for each in queue["procedures"]] == [
        (one.id, "no_patient_id")
    ]
    assert one.deliveries() == []
    as_hl7 = running.serve.http.get(f"{one.url}/report", params={"format": "hl7"})
    assert_problem(as_hl7, 409, "NO_PATIENT_ID")

    assert one.move_to("P1")["match"] == "matched"

    one.settle()
    assert told(engine) == [("P1", "P")]
    assert engine.received == [running.serve.client.export(one.id, "hl7")]


def test_a_move_withdraws_and_needs_a_new_signature_even_back_to_the_first_patient(engine, exam):
    one = exam("P1")
    one.revise("signatures")

    for patient_id in ("P2", "P1"):
        one.settle()
        assert one.move_to(patient_id)["report_status"] == "preliminary"
        one.revise("signatures")
    one.settle()

    assert told(engine) == [
        ("P1", "P"),
        ("P1", "F"),
        ("P1", "W"),
        ("P2", "P"),
        ("P2", "F"),
        ("P2", "W"),
        ("P1", "P"),
        ("P1", "F"),
    ]
    assert len(set(engine.control_ids)) == 8


def test_a_corrected_order_is_sent_again_with_no_withdrawal(engine, exam):
    one = exam("P1")
    one.settle()

    for _ in "12":
        one.move_to("P1", order_id="ORDER-2")
    one.settle()

    assert told(engine) == [("P1", "P")] * 2
    assert b"ORDER-2" in engine.received[1]


def test_what_was_rejected_for_the_wrong_patient_is_neither_sent_nor_withdrawn(engine, exam):
    engine.script[:] = ["CR"]
    one = exam("TYPO")
    eventually(lambda: one.deliveries(state="parked"))

    one.move_to("P1")

    one.settle()
    assert told(engine) == [("TYPO", "P"), ("P1", "P")]


def test_what_met_an_application_error_may_have_been_filed_and_is_withdrawn(engine, exam):
    engine.script[:] = ["AE"]
    one = exam("TYPO")
    eventually(lambda: one.deliveries(state="parked"))

    one.move_to("P1")

    one.settle()
    assert told(engine) == [("TYPO", "P"), ("TYPO", "W"), ("P1", "P")]


def test_a_draft_behind_a_signed_report_is_not_sent(engine, exam):
    one = exam()
    one.revise("signatures")
    one.revise("revisions", statements={"cecum_at_seconds": 9})
    one.revise("signatures")

    one.settle()

    assert [status for _, status in told(engine)] == ["P", "F", "C"]
