"""Thumbnails in the server: stored while decoding, and served only while safe to show."""

import base64
import shutil
from zipfile import ZipFile

import pytest

from endoparse import Procedure, Request
from endoparse_ingest.media.thumbnails import _MAX_MADE_IN_REQUEST
from tests.support.problems import assert_problem
from tests.support.processes import eventually


def get(serve, procedure_id, what="thumbnails", **query):
    answer = serve.http.get(f"/v1/procedures/{procedure_id}/{what}", params=query)
    pictures = answer.raise_for_status().json()["pictures"]
    return {each["at_seconds"]: base64.b64decode(each["jpeg_base64"]) for each in pictures}


def folder(serve, procedure_id):
    return serve.data_dir / "recordings" / procedure_id / "thumbnails"


def stored_times(serve, procedure_id):
    names = []
    for path in folder(serve, procedure_id).glob("*.zip"):
        with ZipFile(path) as file:
            names += file.namelist()
    return sorted(float(name.partition("_")[0]) for name in names)


def test_an_upload_has_the_thumbnails_that_analyze_gives(serve, short, phantom, completed):
    expected = phantom.run([short.video], Request(Procedure.COLONOSCOPY)).thumbnails

    assert stored_times(serve, completed) == list(range(40))
    assert get(serve, completed) == expected
    assert list(get(serve, completed, from_seconds=10, to_seconds=13)) == [10, 11, 12]
    first, second = get(serve, completed, from_seconds=10, to_seconds=30, count=2)
    assert 10 <= first < 20 <= second < 30
    serve.http.delete(f"/v1/procedures/{completed}").raise_for_status()
    assert not folder(serve, completed).exists()
    assert_problem(serve.http.get(f"/v1/procedures/{completed}/thumbnails"), 404, "NOT_FOUND")


def test_live_input_stores_thumbnails_across_a_reconnection(serve, live_frames):
    room = serve.submit(None)

    for frames in (live_frames[:123], live_frames[123:]):
        serve.send_frames(room, frames)

    eventually(lambda: stored_times(serve, room) == list(range(40)))
    assert_problem(serve.http.get(f"/v1/procedures/{room}/thumbnails"), 409, "REPORT_NOT_READY")
    serve.http.post(f"/v1/procedures/{room}/recording:finish").raise_for_status()
    assert {frame.at_seconds for frame in serve.report(room).storyboard} <= get(serve, room).keys()


def test_lost_or_damaged_thumbnails_are_made_again(serve, completed):
    before = get(serve, completed)
    (folder(serve, completed) / "00000.zip").write_bytes(b"damaged")
    (folder(serve, completed) / "00001.zip").unlink()

    assert get(serve, completed) == before
    assert stored_times(serve, completed) == list(before)


def test_one_request_makes_only_some_thumbnails_of_a_procedure_that_has_none(serve, colonoscopy):
    serve.report(procedure_id := colonoscopy.submit(serve))
    every = get(serve, procedure_id, count=300)
    shutil.rmtree(folder(serve, procedure_id))

    some = get(serve, procedure_id, count=300)

    assert len(some) == _MAX_MADE_IN_REQUEST < len(every)
    assert some.items() <= every.items()
    assert max(some) > max(every) - 10


def test_what_the_latest_revision_hides_is_hidden_in_earlier_ones(serve, completed):
    before = get(serve, completed, "pictures")
    hidden = {"label": "outside", "start_seconds": 19, "end_seconds": 25}
    edit = {"etag": "r1", "statements": {"added": [hidden]}}
    serve.http.post(f"/v1/procedures/{completed}/revisions", json=edit).raise_for_status()

    pictures = get(serve, completed, "pictures", revision=1)

    assert pictures.items() < before.items()
    assert not [at for at in pictures if 19 <= at < 25]
    for query in ({}, {"revision": 1}):
        assert list(get(serve, completed, **query)) == [*range(6, 17), *range(27, 34)]


def test_the_parts_of_a_split_have_their_own_thumbnails_and_the_whole_has_none(serve, completed):
    exams = [
        {"procedure": "colonoscopy", "start_seconds": start, "end_seconds": end}
        for start, end in ((0, 18), (18, 40))
    ]
    answer = serve.http.post(f"/v1/procedures/{completed}/splits", json={"exams": exams})
    parts = [each["id"] for each in answer.raise_for_status().json()["procedures"]]

    for part, times in zip(parts, (range(18), range(18, 40)), strict=True):
        serve.report(part)
        assert stored_times(serve, part) == list(times)
        assert set() < get(serve, part).keys() <= set(times)
    assert get(serve, completed) == {}


@pytest.mark.parametrize(
    "query", ["count=0", "count=301", "from_seconds=9&to_seconds=9", "to_seconds=nan", "form=1"]
)
def test_a_bad_query_is_refused(query, serve):
    url = f"/v1/procedures/{serve.submit(None)}/thumbnails?{query}"
    assert_problem(serve.http.get(url), 422, "INVALID_ARGUMENT")
