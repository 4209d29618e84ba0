"""Changing a procedure that somebody has seen, or signed."""

import json

import pypdfium2
import pytest

from endoparse_api.v1 import procedures_pb2 as api
from endoparse_api.v1.procedures_pb2_grpc import ProcedureServiceStub
from tests.support.problems import assert_problem
from tests.support.records import ReviewedProcedure, result_in, results_at, told

CONTEXT = {
    "patient": {"id": "P1", "family_name": "Before", "given_name": "Test"},
    "order_id": "ORDER-1",
    "endoscopist": "Test Endoscopist",
    "performed_at": "2026-03-04T09:30:00+01:00",
}
HALVES = [
    {"procedure": "colonoscopy", "start_seconds": start, "end_seconds": start + 20}
    for start in (0, 20)
]


@pytest.fixture
def exam(hospital, short, tmp_path):
    return ReviewedProcedure(hospital, short.afresh(tmp_path).submit(hospital, **CONTEXT))


def page_texts(exam, revision=None):
    pdf = pypdfium2.PdfDocument(exam.export("pdf", revision))
    return exam.export("html", revision).decode(), pdf[0].get_textpage().get_text_range()


def test_every_change_is_refused_once_the_context_is_not_what_the_caller_saw(exam):
    assert exam.now.etag == "r1"
    moved = exam.move_to("P2")

    for answer in (
        exam.call("POST", "/signatures", {"etag": "r1"}),
        exam.call("POST", "/revisions", {"etag": "r1", "statements": {}}),
        exam.call("POST", "/revisions:preview", {"etag": "r1", "statements": {}}),
        exam.call("POST", "/splits", {"etag": "r1", "exams": HALVES}),
        exam.call("POST", "/analyses", {"etag": "r1"}),
        exam.call("PATCH", "/context", {"unit": "Other"}, if_match="r1"),
        exam.call("PUT", "/exclusion", {"reason": "A test"}, if_match="r1"),
        exam.call("DELETE", if_match="r1"),
    ):
        assert_problem(answer, 409, "STALE_REVISION", "context")

    header = exam.call("GET", "/report").headers["ETag"]
    assert header.strip('"') == moved["etag"] == exam.revisions()[-1]["etag"]
    exam.call("POST", "/revisions", {"etag": header, "statements": {}}).raise_for_status()
    exam.call("POST", "/signatures", {"etag": "r2"}).raise_for_status()
    outdated = exam.call("PUT", "/context", {}, if_match=moved["etag"])
    assert_problem(outdated, 409, "STALE_REVISION", "revision 3")


def test_a_new_surname_after_signing_is_a_correction_by_its_own_author(hospital, exam):
    exam.sign()
    exam.edit(cecum_not_reached="looping")
    exam.settle()
    clerk = f"Bearer {hospital.new_key('review', name='clerk')}"

    body = {"patient": {"family_name": "After"}}
    after = exam.call("PATCH", "/context", body, authorization=clerk).raise_for_status().json()

    assert after["patient"] | body["patient"] == after["patient"]
    assert (after["patient"]["given_name"], after["order_id"]) == ("Test", "ORDER-1")
    assert after["performed_at"] == CONTEXT["performed_at"]
    correction, draft = exam.revisions()[-2:]
    assert [correction[name] for name in ("origin", "status", "author", "signed_by")] == [
        *("context", "corrected", "key:clerk", "admin")
    ]
    assert (correction["standing"], draft["standing"]) == ("current", "draft")
    assert hospital.client.report(exam.id).statements.cecum_not_reached is None
    assert hospital.client.report(exam.id, 5).statements.cecum_not_reached == "looping"
    *_, final, sent = results_at(hospital.engine, exam)
    assert (final.status, final.revision, final.filed_as) == ("F", 2, sent.filed_as)
    assert (sent.status, sent.revision, sent.signer, sent.family_name) == ("C", 4, "admin", "After")
    assert "key:clerk corrected" in sent.summary
    assert "key:clerk corrected" in exam.export("html").decode()


def test_a_patch_clears_with_null_and_put_replaces(hospital):
    procedure_id = hospital.submit(None, **CONTEXT)

    patched = hospital.client.patch_context(
        procedure_id, order_id=None, patient={"given_name": None}
    )

    assert (patched.order_id, patched.patient.given_name) == (None, None)
    assert (patched.patient.id, patched.endoscopist) == ("P1", "Test Endoscopist")
    assert hospital.client.patch_context(procedure_id) == patched
    stub = ProcedureServiceStub(hospital.channel)
    request = api.UpdateContextRequest(
        procedure_id=procedure_id,
        context={"unit": "Room 2", "endoscopist": "Not in the mask"},
        update_mask={"paths": ["unit"]},
    )
    masked = stub.UpdateContext(request, metadata=hospital.metadata)
    assert (masked.unit, masked.endoscopist) == ("Room 2", "Test Endoscopist")
    request.ClearField("update_mask")
    assert not stub.UpdateContext(request, metadata=hospital.metadata).HasField("patient")


def test_no_export_of_a_revision_that_no_longer_stands_is_stamped_final(hospital, exam):
    exam.sign()
    assert all("Final" in text for text in page_texts(exam, 2))
    exam.edit(cecum_at_seconds=9)
    exam.sign()

    assert all("Superseded" in text and "Final" not in text for text in page_texts(exam, 2))
    assert result_in(exam.export("hl7", 2)).status == "P"
    assert b'"final"' not in exam.export("fhir", 2)
    assert exam.call("GET", "/report?revision=2").headers["Revision-Standing"] == "superseded"

    exam.settle()
    exam.move_to("P2")

    assert all("Withdrawn" in text and "P2" not in text.split() for text in page_texts(exam, 4))
    assert result_in(exam.export("hl7", 4))[2::4] == ("P1", "W")
    assert hospital.client.report(exam.id).statements.cecum_at_seconds == 9
    assert exam.sign()["status"] == "final"

    exam.settle()
    exam.revise("splits", exams=HALVES)

    for revision in (None, 6):
        assert all("been split" in t and "Final" not in t for t in page_texts(exam, revision))
    assert json.loads(exam.export("json"))["status"] == "preliminary"
    assert told(hospital.engine, exam)[-4:] == [("P1", "W"), ("P2", "P"), ("P2", "F"), ("P2", "W")]


def test_an_edit_keeps_what_the_order_said_unless_it_is_cleared(serve, short, stub):
    exam = ReviewedProcedure(
        serve, short.submit(serve, had_intervention=False, altered_anatomy=True)
    )

    def stated():
        now, statements = exam.now, serve.client.report(exam.id).statements
        values = statements.had_intervention, statements.altered_anatomy
        assert (now.had_intervention, now.altered_anatomy) == values
        return values

    def edit_by_grpc(**fields):
        stub.EditReport(api.EditReportRequest(procedure_id=exam.id, etag=exam.now.etag, **fields))

    exam.edit(cecum_at_seconds=9)
    assert stated() == (False, True)
    edit_by_grpc(statements={"cecum_at_seconds": 8})
    assert stated() == (False, True)
    exam.edit(had_intervention=None, altered_anatomy=None)
    assert stated() == (None, False)
    exam.edit(had_intervention=True, altered_anatomy=True)
    edit_by_grpc(statements={}, cleared=["had_intervention"])
    assert stated() == (None, True)
    edit_by_grpc(statements={"altered_anatomy": False})
    assert stated() == (None, False)


def test_a_repeat_under_its_key_gives_the_revision_that_it_made(serve, completed):
    exam = ReviewedProcedure(serve, completed)

    for path, body in (
        ("/revisions", {"etag": "r1", "statements": {"cecum_at_seconds": 9}}),
        ("/signatures", {"etag": "r2"}),
    ):
        first, again = (exam.call("POST", path, body, idempotency_key="mine") for _ in "12")
        assert (again.status_code, again.json()) == (201, first.json())
        assert_problem(
            exam.call("POST", path, body, idempotency_key="other"), 409, "STALE_REVISION"
        )

    assert len(exam.revisions()) == 3


def test_a_draft_behind_a_signed_report_can_be_discarded(serve, completed):
    exam = ReviewedProcedure(serve, completed)
    assert_problem(exam.call("POST", "/revisions:discard", {"etag": "r1"}), 409, "WRONG_STATE")
    exam.sign()
    exam.edit(cecum_not_reached="looping")

    after = exam.revise("revisions:discard")

    assert (after["report_revision"], after["latest_revision"], after["etag"]) == (2, 2, "r2")
    assert [each["number"] for each in exam.revisions()] == [1, 2]
    assert exam.edit(cecum_at_seconds=9)["number"] == 4
    assert_problem(exam.call("POST", "/signatures", {"etag": "r3"}), 409, "STALE_REVISION")


def test_parts_keep_date_and_endoscopist_and_cannot_be_split_beyond_their_range(hospital, exam):
    made = exam.revise("splits", exams=HALVES)["procedures"]
    first, second = (ReviewedProcedure(hospital, each["id"]) for each in made)

    assert [str(each) for each in exam.now.split_into] == [first.id, second.id]
    assert [(each["performed_at"], each["endoscopist"], each["order_id"]) for each in made] == [
        ("2026-03-04T09:30:00+01:00", "Test Endoscopist", None),
        ("2026-03-04T09:30:20+01:00", "Test Endoscopist", None),
    ]
    for part in (first, second):
        assert_problem(part.call("POST", "/splits", {"exams": HALVES}), 422, "BAD_TIME", "within")
    rounded = [HALVES[1] | {"start_seconds": 19.5, "end_seconds": 30}]
    rounded += [HALVES[1] | {"start_seconds": 30, "end_seconds": 41}]
    again = second.revise("splits", exams=rounded)["procedures"]
    assert [(each["from_seconds"], each["to_seconds"]) for each in again] == [(20, 30), (30, 40)]
