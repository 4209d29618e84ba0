"""Preparation, lesions, photographs and notes through the API, before and after the report."""

import base64

from endoparse_api.v1 import procedures_pb2
from tests.support.problems import assert_problem
from tests.support.records import ReviewedProcedure

POLYP = {"id": "a", "at_seconds": 22, "site": "Sigmoid", "size_mm": 6, "removal": "cold_snare"}
FINDINGS = {
    "preparation": {"total": 7.5},
    "lesions": [POLYP],
    "photographs": [{"landmark": "ileocecal_valve", "at_seconds": 12}],
    "notes": "Looping.\nRepeat in 3 years.",
}


def findings_in(exam):
    stated = exam.serve.client.statements(exam.id).statements
    return stated.model_dump(mode="json", include=set(FINDINGS), exclude_defaults=True)


def test_findings_outlast_edits_that_omit_them_and_a_new_analysis(serve, stub, completed):
    exam = ReviewedProcedure(serve, completed)
    exam.edit(**FINDINGS)

    exam.edit(cecum_at_seconds=11)
    stub.EditReport(
        procedures_pb2.EditReportRequest(procedure_id=exam.id, etag=exam.now.etag, statements={})
    )
    exam.call("POST", "/analyses").raise_for_status()

    report = serve.report(exam.id)
    assert exam.revisions()[-1]["origin"] == "reanalysis"
    assert findings_in(exam) == FINDINGS
    pictures = {e["at_seconds"]: e for e in exam.call("GET", "/pictures").json()["pictures"]}
    assert len(report.stated_frames) == 2
    for each in report.stated_frames:
        jpeg = pictures[each.key_frame.at_seconds]["jpeg_base64"]
        assert base64.b64decode(jpeg).startswith(b"\xff\xd8")
    exam.edit(preparation=None, lesions=[], photographs=None, notes="")
    assert findings_in(exam) == {}


def test_lesions_overrule_an_earlier_no_but_not_one_beside_them(serve, short):
    exam = ReviewedProcedure(serve, short.submit(serve, had_intervention=False))

    exam.edit(lesions=[POLYP | {"removal": "left_in_place"}])
    assert exam.now.had_intervention is False
    exam.edit(lesions=[POLYP])
    assert exam.now.had_intervention is True
    body = {"etag": exam.now.etag, "statements": {"had_intervention": False}}
    assert_problem(exam.call("POST", "/revisions", body), 422, "INVALID_ARGUMENT", "cannot be no")
    exam.edit(lesions=[])
    assert exam.now.had_intervention is None


def test_a_patch_keeps_the_other_statements_and_a_repeat_makes_no_draft(serve, completed):
    exam, client = ReviewedProcedure(serve, completed), serve.client
    exam.edit(cecum_at_seconds=11)

    patched = client.patch_statements(exam.id, **FINDINGS)
    signed = client.sign(exam.id, exam.now.etag)

    assert (patched.statements.cecum_at_seconds, patched.revision) == (11, 3)
    assert client.patch_statements(exam.id, **FINDINGS).revision == signed.number
    assert client.patch_statements(exam.id, notes=None).revision == signed.number + 1
    assert client.report(exam.id).statements.notes == FINDINGS["notes"]
    stale = exam.call("PATCH", "/statements", {"notes": "Other"}, If_Match=signed.etag)
    assert_problem(stale, stale.status_code, "STALE_REVISION")
    late = exam.call("PATCH", "/statements", {"lesions": [POLYP | {"at_seconds": 99}]})
    assert_problem(late, 422, "BAD_TIME", "outside what was analysed")


def test_statements_and_histology_wait_for_the_first_report(serve, short):
    client, procedure_id = serve.client, serve.submit(None, altered_anatomy=True)

    client.patch_statements(procedure_id, **FINDINGS)
    waiting = client.patch_statements(procedure_id, cecum_at_seconds=12)
    client.add_histology(procedure_id, [{"lesion_id": "a", "histology": "adenoma"}])
    client.upload(procedure_id, short.video)

    exam, report = ReviewedProcedure(serve, procedure_id), serve.report(procedure_id)
    assert waiting.revision is None
    assert report.statements == waiting.statements
    assert report.statements.altered_anatomy
    assert [each["origin"] for each in exam.revisions()] == ["analysis", "edit"]
    assert client.statements(procedure_id).refusal is None
    assert b"Adenoma" in exam.export("html")


def test_an_impossible_time_in_waiting_statements_costs_nothing_else(serve, short):
    procedure_id = serve.submit(None)
    late = FINDINGS | {"lesions": [POLYP, {"id": "b", "at_seconds": 3600}]}
    serve.client.patch_statements(procedure_id, cecum_at_seconds=25200, **late)

    serve.client.upload(procedure_id, short.video)

    exam = ReviewedProcedure(serve, procedure_id)
    assert findings_in(exam) == FINDINGS | {"lesions": [POLYP, {"id": "b"}]}
    assert serve.report(exam.id).statements.cecum_at_seconds is None
    assert "the cecum time 7:00:00 is outside" in serve.client.statements(exam.id).refusal
    assert serve.client.patch_statements(exam.id, cecum_at_seconds=12).refusal is None


def test_a_split_gives_each_part_only_the_findings_in_its_range(serve, completed):
    exam, client = ReviewedProcedure(serve, completed), serve.client
    client.post_findings(exam.id, "Test detector", [{"at_seconds": 8}, {"at_seconds": 22}])
    polyp = POLYP | {"id": str(client.external_findings(exam.id)[1].id)}
    exam.edit(**FINDINGS | {"lesions": [polyp, {"id": "untimed"}]})
    client.add_histology(exam.id, [{"lesion_id": polyp["id"], "histology": "adenoma"}])
    ranges = [{"start_seconds": 0, "end_seconds": 18}, {"start_seconds": 18, "end_seconds": 40}]

    made = exam.revise("splits", exams=[each | {"procedure": "colonoscopy"} for each in ranges])

    first, second = (ReviewedProcedure(serve, each["id"]) for each in made["procedures"])
    assert findings_in(first) == {"photographs": FINDINGS["photographs"]}
    assert findings_in(second) == {"lesions": [polyp]}
    assert client.addenda(second.id) == ()
    states = [[e.state for e in client.external_findings(part.id)] for part in (first, second)]
    assert states == [["suggested"], ["confirmed"]]
