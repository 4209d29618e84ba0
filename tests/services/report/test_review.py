import base64
import io
import uuid

import av
import numpy as np
import pytest

from endoparse import Procedure, Request
from endoparse.phantom.script import Script, scene
from tests.support.phantoms import script_drawer
from tests.support.problems import assert_problem
from tests.support.processes import eventually
from tests.support.videos import write


def lit_seconds(content):
    """The times of an MP4's frames that are not black, and its length."""
    with av.open(io.BytesIO(content)) as container:
        assert [each.codec_context.name for each in container.streams] == ["h264"]
        frames = [(f.time, np.max(f.to_ndarray(format="gray"))) for f in container.decode(video=0)]
        return [at for at, brightest in frames if brightest > 30], container.duration / av.time_base


def test_a_preview_shows_the_measures_and_stores_nothing(serve, completed):
    tool = {"label": "tool", "start_seconds": 19, "end_seconds": 25}
    body = {"etag": "r1", "statements": {"removed": [tool]}}

    preview = serve.http.post(f"/v1/procedures/{completed}/revisions:preview", json=body).json()

    assert preview["measures"]["tool_episodes"] == {"value": 0}
    assert serve.client.report(completed).measures["tool_episodes"].value == 1
    body["statements"] = {"added": [tool | {"label": "polyp"}]}
    refused = serve.http.post(f"/v1/procedures/{completed}/revisions", json=body)
    assert_problem(refused, 422, "INVALID_ARGUMENT", "model.kinds")


def test_a_signed_report_comes_in_every_format(serve, short):
    procedure_id = short.submit(serve, patient={"id": "P1", "family_name": "<b>Test</b>"})
    serve.report(procedure_id)
    url, statements = f"/v1/procedures/{procedure_id}", {"cecum_not_reached": "looping"}
    serve.http.post(f"{url}/revisions", json={"etag": "r1", "statements": statements})
    serve.http.post(f"{url}/signatures", json={"etag": "r2"}).raise_for_status()

    html, pdf, fhir, hl7 = (
        serve.client.export(procedure_id, f) for f in ("html", "pdf", "fhir", "hl7")
    )

    assert b"&lt;b&gt;Test" in html
    assert pdf.startswith(b"%PDF")
    assert b'"final"' in fhir
    assert all(b"not reached, because of looping" in each for each in (html, hl7))


def test_pictures_are_those_of_the_key_frames(serve, short, phantom, completed):
    found = serve.http.get(f"/v1/procedures/{completed}/pictures").json()["pictures"]

    expected = phantom.run([short.video], Request(Procedure.COLONOSCOPY)).pictures()
    assert {each["at_seconds"]: base64.b64decode(each["jpeg_base64"]) for each in found} == expected


def test_a_clip_is_black_outside_the_body_unless_it_is_whole(serve, completed):
    url = f"/v1/procedures/{completed}"

    blanked, seconds = lit_seconds(serve.http.get(f"{url}/clips/0").content)
    whole, _ = lit_seconds(serve.http.get(f"{url}/whole-clips/0").content)

    assert seconds == pytest.approx(10, abs=0.1)
    assert (whole[0], blanked[0], blanked[-1]) == pytest.approx((0, 6, 9.9), abs=0.3)
    assert_problem(serve.http.get(f"{url}/clips/4"), 404, "NOT_FOUND")


def test_what_a_reviewer_marks_as_outside_leaves_the_clips_and_the_redacted_video(serve, completed):
    url = f"/v1/procedures/{completed}"

    def redacted_seconds():
        assert_problem(serve.http.get(f"{url}/redacted-video"), 409, "VIDEO_NOT_READY")
        made = eventually(
            lambda: (got := serve.http.get(f"{url}/redacted-video")).is_success and got
        )
        return lit_seconds(made.content)[1]

    before_seconds = redacted_seconds()
    assert len(lit_seconds(serve.http.get(f"{url}/clips/2").content)[0]) == 100
    outside = {"label": "outside", "start_seconds": 24, "end_seconds": 26}
    serve.http.post(f"{url}/revisions", json={"etag": "r1", "statements": {"added": [outside]}})

    lit, _ = lit_seconds(serve.http.get(f"{url}/clips/2").content)
    assert not [at for at in lit if 2 <= at < 8]
    assert (before_seconds, redacted_seconds()) == pytest.approx((28, 22), abs=1)


def test_two_exams_split_into_two_procedures_that_outlive_the_recording(serve, phantom, tmp_path):
    exam = (scene(3, "outside"), scene(6), scene(4, "cecum"), scene(6))
    script = Script(
        Procedure.COLONOSCOPY, (*exam, scene(62, "outside"), *exam, scene(3, "outside")), 2
    )
    video = write(tmp_path / "two.mp4", script_drawer(script), script.duration_seconds, rate=5)
    both = serve.submit(video, patient={"id": "P1"}, unit="Day unit")
    found, url = serve.report(both).procedures_found, f"/v1/procedures/{both}"
    assert_problem(serve.http.get(f"{url}/report?format=hl7"), 409, "WRONG_STATE", "more than one")

    made = serve.http.post(f"{url}/splits").raise_for_status().json()["procedures"]
    assert_problem(serve.http.post(f"{url}/splits"), 409, "WRONG_STATE", "has been split")
    serve.client.delete(both)

    assert len(made) == len(found) == 2
    for new, each in zip(made, found, strict=True):
        expected = phantom.run([video], Request(each.procedure, *each.span)).report
        assert serve.report(new["id"]) == expected
        assert expected.measures["cecum_reached"].value is True
        assert (new["patient"], new["unit"], new["split_from"]) == (None, "Day unit", both)
        assert serve.client.get(new["id"]).duplicate_of is None
    eventually(lambda: not (serve.data_dir / "recordings" / both).exists())


def test_a_change_of_context_that_would_undo_another_is_refused(serve):
    procedure_id = serve.submit(None)
    url, seen = f"/v1/procedures/{procedure_id}/context", serve.client.get(procedure_id)

    first, second = (
        serve.http.put(url, json={"patient": {"id": each}}, headers={"If-Match": seen.context_etag})
        for each in ("P1", "P2")
    )

    assert_problem(second, 409, "STALE_REVISION")
    assert serve.client.get(procedure_id).patient.id == first.json()["patient"]["id"] == "P1"


def test_a_procedure_is_found_by_the_start_of_a_name_in_any_case(serve):
    name = f"Ünder_{uuid.uuid4().hex}"
    made = serve.submit(None, patient={"family_name": name})

    def found(text):
        page = serve.http.post("/v1/procedures:search", json={"text": text}).json()
        return [each["id"] for each in page["procedures"]]

    assert found(name[:-3].upper()) == [made]
    assert found("%") == []


def test_quality_counts_each_exam_once_and_the_failed_as_unknown(serve, short, tmp_path):
    unit = f"={uuid.uuid4()}"
    context = {"unit": unit, "performed_at": "2026-05-04T10:00:00+02:00", "had_intervention": False}
    short = short.afresh(tmp_path)
    signed, again = (short.submit(serve, **context) for _ in "12")
    failed = short.submit(serve, **context, from_seconds=500)
    undated = short.submit(serve, unit=unit)
    refused = serve.submit(None, **context)
    serve.http.put(f"/v1/procedures/{refused}/recording", content=b"Not a video")
    for each in (signed, again, failed, undated):
        serve.finished(each)
    serve.http.post(f"/v1/procedures/{signed}/signatures", json={"etag": "r1"}).raise_for_status()
    query = {"procedure": "colonoscopy", "group_by": "unit", "unit": unit}
    query |= {"performed_from": "2026-05-01T00:00:00Z", "guideline": "uk_2016"}

    quality = serve.http.get("/v1/quality", params=query).json()

    assert (quality["duplicates"], quality["undated"]) == (1, 1)
    rows = {
        row["review"]: {each["name"]: each for each in row["indicators"]} for row in quality["rows"]
    }
    intubation, withdrawal = rows["all"]["cecal_intubation"], rows["signed"]["withdrawal_seconds"]
    assert (intubation["eligible"], intubation["measured"], intubation["verdict"]) == (2, 1, "open")
    assert intubation["bounds"] == {"low": 0.5, "high": 1}
    assert (withdrawal["value"], withdrawal["verdict"]) == (pytest.approx(26, abs=1), "not_met")
    lines = serve.http.get("/v1/quality.csv", params=query).content.decode("utf-8-sig").splitlines()
    assert lines[1].startswith(f"'{unit},all,cecal_intubation,share,2,1,1,1.0,")
