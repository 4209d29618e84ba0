"""Findings that another system posts: suggestions, until a person confirms one."""

import uuid

from endoparse_api.resources.external_findings import MAX_EXTERNAL_FINDINGS
from tests.support.problems import assert_problem
from tests.support.records import ReviewedProcedure

SYSTEM = "Test detector 2"
BOX = {"left": 0.1, "top": 0.2, "right": 0.3, "bottom": 0.5}
FINDINGS = [
    {"key": "k1", "at_seconds": 22, "label": "flat thing", "confidence": 0.9, "boxes": [BOX]},
    {"at_seconds": 8},
    {"at_seconds": 38},
]


def test_findings_may_come_before_the_video_and_follow_the_latest_cecum(serve, short):
    client, procedure_id = serve.client, serve.submit(None)

    def listed(name):
        return [getattr(each, name) for each in client.external_findings(procedure_id)]

    client.post_findings(procedure_id, SYSTEM, FINDINGS)
    ids = listed("id")
    client.post_findings(procedure_id, SYSTEM, [FINDINGS[0] | {"end_seconds": 24}, *FINDINGS[1:]])

    assert (listed("id"), listed("end_seconds")) == (ids, [None, 24, None])
    assert listed("boxes")[1][0].model_dump() == BOX
    assert listed("phase") == ["unknown"] * 3
    client.upload(procedure_id, short.video)
    exam = ReviewedProcedure(serve, procedure_id)
    assert listed("phase") == ["insertion", "withdrawal", "outside"]
    exam.sign()
    exam.edit(cecum_at_seconds=6)
    assert listed("phase") == ["withdrawal", "withdrawal", "outside"]


def test_nothing_is_exported_until_a_person_states_the_lesion(serve, short, tmp_path):
    exam = ReviewedProcedure(serve, short.afresh(tmp_path).submit(serve, patient={"id": "X1"}))
    before = [exam.export(each) for each in ("json", "html", "fhir", "hl7")]

    serve.client.post_findings(exam.id, SYSTEM, FINDINGS)

    assert [exam.export(each) for each in ("json", "html", "fhir", "hl7")] == before
    wrong, right, _ = (str(each.id) for each in serve.client.external_findings(exam.id))
    exam.call("POST", f"/external-findings/{wrong}:dismiss").raise_for_status()
    exam.edit(lesions=[{"id": right, "at_seconds": 22}])
    serve.client.post_findings(exam.id, SYSTEM, FINDINGS)
    states = [each.state for each in serve.client.external_findings(exam.id)]
    assert states == ["dismissed", "confirmed", "suggested"]
    assert exam.export("hl7").count(b"|lesion^") == 1
    assert_problem(exam.call("POST", f"/external-findings/{right}:dismiss"), 409, "WRONG_STATE")
    assert exam.call("POST", f"/external-findings/{wrong}:restore").json()["state"] == "suggested"
    unknown = exam.call("POST", f"/external-findings/{uuid.uuid4()}:dismiss")
    assert_problem(unknown, 404, "NOT_FOUND")


def test_a_post_that_is_wrong_or_over_the_limit_stores_nothing(serve):
    procedure_id = serve.submit(None)
    url = f"/v1/procedures/{procedure_id}/external-findings"
    many = [{"at_seconds": at} for at in range(MAX_EXTERNAL_FINDINGS - 1)]
    serve.client.post_findings(procedure_id, SYSTEM, many)

    def post(findings):
        return serve.http.post(url, json={"system": "Another", "findings": findings})

    assert_problem(post(many[:2]), 413, "OVER_LIMIT", "one for each lesion")
    in_pixels = [{"at_seconds": 1, "boxes": [BOX | {"right": 640}]}]
    assert_problem(post(in_pixels), 422, "INVALID_ARGUMENT", "right: this must be at most 1")
    assert len(serve.client.external_findings(procedure_id)) == len(many)
