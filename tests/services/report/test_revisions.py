import json
import shutil

import pytest

from endoparse import Request, Statements
from endoparse.models.bundle import MANIFEST_NAME, load_bundle
from tests.support.problems import assert_problem
from tests.support.systems import Serve


def post(serve, procedure_id, what, **body):
    return serve.http.post(f"/v1/procedures/{procedure_id}/{what}", json=body)


def history(serve, procedure_id):
    revisions = serve.http.get(f"/v1/procedures/{procedure_id}/revisions").json()["revisions"]
    return [(each["origin"], each["status"]) for each in revisions]


def test_an_edit_is_a_new_revision_and_the_old_one_stays(serve, short, phantom, completed):
    etag = serve.http.get(f"/v1/procedures/{completed}/report").headers["ETag"]

    made = post(serve, completed, "revisions", etag=etag, statements={"cecum_at_seconds": 8})

    request = Request(short.report.procedure, statements=Statements(cecum_at_seconds=8))
    assert (made.status_code, made.json()["number"], made.json()["author"]) == (201, 2, "local")
    assert serve.client.report(completed) == phantom.run([short.video], request).report
    assert serve.client.report(completed, 1) == short.report
    assert_problem(
        post(serve, completed, "revisions", etag=etag, statements={}), 409, "STALE_REVISION"
    )
    assert_problem(post(serve, completed, "signatures", etag=etag), 409, "STALE_REVISION")


@pytest.mark.parametrize(
    ("statements", "reason", "words"),
    [
        ({"cecum_at_seconds": 1}, "BAD_TIME", "outside the body"),
        ({"cecum_at_seconds": 500}, "BAD_TIME", "outside what was analysed"),
        ({"cecum_until_seconds": 12}, "BAD_TIME", "earlier time"),
        ({"cecum_at": 12}, "INVALID_ARGUMENT", "cecum_at"),
    ],
)
def test_an_impossible_edit_changes_nothing(serve, completed, statements, reason, words):
    answer = post(serve, completed, "revisions", etag="r1", statements=statements)

    assert_problem(answer, 422, reason, words)
    assert history(serve, completed) == [("analysis", "preliminary")]


def test_a_report_of_the_wrong_procedure_cannot_be_signed(serve, short):
    procedure_id = serve.submit(short.video, "egd")
    serve.report(procedure_id)

    answer = post(serve, procedure_id, "signatures", etag="r1")

    assert_problem(answer, 409, "WRONG_STATE", "wrong_procedure")


def test_a_procedure_with_no_recording_cannot_be_analysed_again(serve):
    assert_problem(post(serve, serve.submit(None), "analyses"), 409, "WRONG_STATE", "no recording")


def test_a_newer_bundle_makes_a_draft_that_keeps_edits_and_displaces_nothing(short, tmp_path):
    newer = shutil.copytree(load_bundle("phantom").folder, tmp_path / "newer")
    manifest = json.loads((newer / MANIFEST_NAME).read_text())
    (newer / MANIFEST_NAME).write_text(json.dumps(manifest | {"validation": "A later version."}))
    with Serve(tmp_path) as serve:
        procedure_id = short.submit(serve)
        serve.report(procedure_id)

    # The first bundle is no longer offered, and its report can still be edited.
    with Serve(tmp_path, models=newer) as serve:
        post(serve, procedure_id, "revisions", etag="r1", statements={"cecum_at_seconds": 8})
        post(serve, procedure_id, "signatures", etag="r2")
        signed = serve.client.report(procedure_id)

        assert post(serve, procedure_id, "analyses").json()["state"] == "processing"
        after = serve.finished(procedure_id)

        draft = serve.client.report(procedure_id, after.latest_revision)
        assert serve.client.report(procedure_id) == signed
        assert (signed.status, signed.model) == ("final", short.report.model)
        assert (draft.status, draft.model.digest) == ("preliminary", load_bundle(newer).digest)
        assert draft.events["cecum_arrival"].value == 8
        post(serve, procedure_id, "signatures", etag="r4")
        assert_problem(post(serve, procedure_id, "signatures", etag="r5"), 409, "WRONG_STATE")
        assert serve.client.report(procedure_id).model == draft.model
        assert history(serve, procedure_id) == [
            ("analysis", "preliminary"),
            ("edit", "preliminary"),
            ("signature", "final"),
            ("reanalysis", "preliminary"),
            ("signature", "corrected"),
        ]
