"""What an earlier release wrote must open whole. These samples are never regenerated."""

import json
import shutil
from pathlib import Path

import pytest

from endoparse import Report
from endoparse.export.html import render_html
from endoparse.models.manifest import Manifest
from endoparse_cli.local.saved_analyses import read_saved_analyses
from tests.support.phantoms import SHORT_COLONOSCOPY, assert_matches_script
from tests.support.processes import eventually
from tests.support.systems import ADMIN_KEY, Serve
from tests.support.videos import count_frames

FOLDER = Path(__file__).parent
CUT_OFF_ID = "00000000-0000-4000-8000-000000000002"
ERASED_ID = "00000000-0000-4000-8000-000000000003"


@pytest.mark.parametrize(("name", "kind"), [("report-1", Report), ("manifest-1", Manifest)])
def test_opens_with_nothing_lost(name, kind):
    text = (FOLDER / f"{name}.json").read_text()
    assert kind.model_validate_json(text).model_dump(mode="json", exclude_unset=True) == json.loads(
        text
    )


def test_a_stored_report_renders():
    report = Report.model_validate_json((FOLDER / "report-1.json").read_text())
    assert "At 0:24, as stated by a person" in render_html(report, {})


def contains(now, then):
    """Whether `now` contains everything in `then`. A later release may add fields."""
    if isinstance(then, dict):
        if "indicators" in then:
            # A later release may add indicators after those that there were.
            now = now | {"indicators": now["indicators"][: len(then["indicators"])]}
        return all(name in now and contains(now[name], each) for name, each in then.items())
    if isinstance(then, list):
        return len(now) == len(then) and all(map(contains, now, then))
    return now == then


@pytest.mark.parametrize("version", [1, 2, 3, 4, 5])
def test_a_data_folder_gives_the_answers_that_it_gave_and_can_be_worked_on(version, tmp_path):
    """Each folder holds a phantom that was edited and signed, a key, and a parked delivery.

    From version 2 on, it also holds a phantom whose analysis was cut off by a kill. Version 3 has
    an excluded part of a split, with a photo and a stretch with no live view. Version 4 has a
    leased job, and an erased procedure with a pending task. Version 5 has orders, a lesion with
    its histology, another system's finding, features and thumbnails.
    """
    shutil.unpack_archive(FOLDER / f"serve-{version}.zip", tmp_path)
    answers = json.loads((tmp_path / "answers.json").read_text())

    with Serve(tmp_path, admin_key=ADMIN_KEY) as serve:
        assert [
            path for path in answers if not contains(serve.http.get(path).json(), answers[path])
        ] == []
        url = next(iter(answers))
        edit = {"etag": "r3", "statements": {"cecum_at_seconds": 8}}
        serve.http.post(f"{url}/revisions", json=edit).raise_for_status()
        serve.http.post(f"{url}/analyses").raise_for_status()
        after = serve.finished(answers[url]["id"])

        assert (after.error, after.report_revision, after.latest_revision) == (None, 3, 5)
        assert b"data:image/jpeg" in serve.client.export(after.id, "html")
        if version >= 2:
            assert_matches_script(serve.report(CUT_OFF_ID), SHORT_COLONOSCOPY)
        if version == 5:
            assert serve.client.features(after.id).features.shape == (40 * 5, 128)
            assert len(list(serve.client.orders())) == 2
        if version == 4:
            again = serve.http.post("/v1/procedures", json={"procedure": "egd", "id": ERASED_ID})
            assert again.status_code == 409


def test_an_exam_and_a_part_from_release_0_3_0(tmp_path):
    """Both are of a 36 s phantom that leaves the body for 8 s. The part is its second half."""
    shutil.unpack_archive(FOLDER / "serve-2-split.zip", tmp_path)
    answers = json.loads((tmp_path / "answers.json").read_text())
    exam_id, part_id = (path.split("/")[3] for path in answers)
    exam, part = map(Report.model_validate, answers.values())

    with Serve(tmp_path, admin_key=ADMIN_KEY) as serve:
        edit = {"etag": "r1", "statements": {"had_intervention": False}}
        serve.http.post(f"/v1/procedures/{exam_id}/revisions", json=edit).raise_for_status()
        edited = serve.client.report(exam_id)
        assert (edited.problem, edited.measures) == (None, exam.measures)
        assert edited.measures["reinsertions"].value == 1

        stored = serve.data_dir / "recordings" / part_id
        eventually(lambda: not (stored / "parts").exists())
        assert count_frames(stored) == 18 * 5
        serve.http.post(f"/v1/procedures/{part_id}/analyses").raise_for_status()
        assert serve.report(part_id).events == part.events


def test_an_analyze_folder_gives_its_report_and_features(tmp_path):
    shutil.unpack_archive(FOLDER / "analyze-1.zip", tmp_path)

    ((report, _, encoded),) = read_saved_analyses(tmp_path)

    assert report.statements.cecum_at_seconds == 10
    assert (encoded.analysed, encoded.features.shape) == ((0, 40), (40 * 5, 128))
