import os

import pytest

from endoparse import Request
from endoparse_api.v1 import recordings_pb2 as api
from endoparse_api.v1.recordings_pb2_grpc import RecordingServiceStub
from tests.support.phantoms import SHORT_COLONOSCOPY, script_drawer
from tests.support.problems import assert_problem, refused
from tests.support.processes import eventually
from tests.support.systems import Serve
from tests.support.videos import write


def put(serve, procedure_id, content, first=None, size=None, **query):
    ranged = {"Content-Range": f"bytes {first}-{(first or 0) + len(content) - 1}/{size}"}
    url = f"/v1/procedures/{procedure_id}/recording"
    return serve.http.put(url, content=content, params=query, headers=ranged if size else {})


def test_stretches_may_overlap_but_not_leave_a_hole(serve, short):
    procedure_id, content = serve.submit(None), short.video.read_bytes()
    size = len(content)

    first = put(serve, procedure_id, content[:9000], 0, size).json()
    declared = {"size_bytes": size, "head_sha256": None}
    assert first["parts"] == [{"number": 1, "stored_bytes": 9000, "is_complete": False, **declared}]
    assert serve.client.get(procedure_id).state == "created"
    assert_problem(
        put(serve, procedure_id, content[9001:], 9001, size), 409, "WRONG_OFFSET", "9000"
    )
    assert put(serve, procedure_id, content[5000:], 5000, size).json()["state"] == "accepted"

    assert serve.client.get(procedure_id).state != "created"
    assert serve.report(procedure_id) == short.report


def test_parts_in_any_order_are_one_recording(serve, phantom, tmp_path):
    draw = script_drawer(SHORT_COLONOSCOPY)
    parts = [write(tmp_path / f"{at}.mp4", draw, 20, start_seconds=at, rate=5) for at in (0, 20)]
    procedure_id = serve.submit(None)

    states = [
        put(serve, procedure_id, parts[number - 1].read_bytes(), part=number, part_count=2)
        for number in (2, 1)
    ]

    assert [each.json()["state"] for each in states] == ["receiving", "accepted"]
    expected = phantom.run(parts, Request(SHORT_COLONOSCOPY.procedure)).report
    assert serve.report(procedure_id) == serve.report(serve.submit(parts)) == expected


def test_a_damaged_video_gets_the_gaps_that_analyze_finds(serve, phantom, tmp_path):
    video = write(
        tmp_path / "a.ts", script_drawer(SHORT_COLONOSCOPY), 40, rate=5, options={"g": "5"}
    )
    content = video.read_bytes()
    video.write_bytes(content[: len(content) // 2] + content[3 * len(content) // 4 :])

    report = serve.report(serve.submit(video))

    assert report.gaps
    assert report == phantom.run([video], Request(report.procedure)).report


def test_the_same_upload_again_is_fine_and_another_is_refused(serve, short, completed):
    content = short.video.read_bytes()

    assert put(serve, completed, content).json()["state"] == "accepted"
    for other in (content[:-1], content + b"\0", content[:5000] + b"\1" * 9 + content[5009:]):
        assert_problem(put(serve, completed, other), 409, "ALREADY_EXISTS")
    assert serve.client.get(completed).latest_revision == 1


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (b"", "EMPTY_FILE"),
        (b"Not a video at all", "NOT_VIDEO"),
        (b"ffconcat version 1.0\nfile 'endoparse.db'\n", "PLAYLIST"),
    ],
)
def test_what_is_not_video_fails_the_procedure_until_a_video_comes(serve, short, content, reason):
    procedure_id = serve.submit(None)

    assert_problem(put(serve, procedure_id, content), 422, reason)
    assert serve.finished(procedure_id).error.reason == reason
    serve.client.upload(procedure_id, short.video)
    assert serve.report(procedure_id) == short.report


def test_a_refusal_keeps_its_reason_though_the_body_is_still_being_sent(serve, completed):
    reasons = {
        put(serve, completed, b"{}", part=2, part_count=3).json()["reason"] for _ in range(150)
    }

    assert reasons == {"ALREADY_EXISTS"}


def test_a_form_upload_says_what_to_do(serve):
    answer = serve.http.put(f"/v1/procedures/{serve.submit(None)}/recording", files={"a": b"x"})

    assert_problem(answer, 422, "INVALID_ARGUMENT", "not as a form")


def test_a_size_over_the_limit_is_refused_before_its_bytes_come(serve):
    answer = put(serve, serve.submit(None), b"first bytes", 0, 10**12)

    assert_problem(answer, 413, "OVER_LIMIT", "ENDOPARSE_MAX_RECORDING_BYTES")


def test_a_recording_that_the_storage_has_lost_fails_with_the_reason(serve, completed):
    (chunk,) = (serve.data_dir / "recordings" / completed / "parts" / "0001").iterdir()
    chunk.unlink()

    url = f"/v1/procedures/{completed}/analyses"
    serve.http.post(url, json={"from_video": True}).raise_for_status()

    after = serve.finished(completed)
    assert (after.state, after.error.reason, after.report_revision) == (
        "completed",
        "RECORDING_LOST",
        1,
    )


def test_over_grpc_a_part_is_whole_only_with_its_end(serve, short):
    stub, procedure_id = RecordingServiceStub(serve.channel), serve.submit(None)
    content, message = short.video.read_bytes(), api.UploadRecordingRequest

    start = [message(header={"procedure_id": procedure_id}), message(data=content)]
    assert stub.UploadRecording(iter(start)).state == "receiving"
    with refused("INVALID_ARGUMENT", "INVALID_ARGUMENT"):
        stub.UploadRecording(iter([message(data=b"no header")]))
    rest = [
        message(header={"procedure_id": procedure_id, "offset_bytes": len(content)}),
        message(end={}),
    ]
    assert stub.UploadRecording(iter(rest)).state == "accepted"

    assert serve.report(procedure_id) == short.report


def test_a_large_upload_streams_through_and_resumes_after_a_kill(short, tmp_path):
    """The video is padded to 400 MB, and the server is killed once with half of it stored."""
    video, padding_bytes = tmp_path / "padded.mp4", 400 * 2**20
    video.write_bytes(short.video.read_bytes() + padding_bytes.to_bytes(4, "big") + b"free")
    os.truncate(video, short.video.stat().st_size + padding_bytes)
    sent = []

    with Serve(tmp_path) as serve:
        serve.report(short.submit(serve))
        before_bytes, procedure_id = serve.peak_bytes, serve.submit(None)

        def on_progress(sent_bytes, total_bytes):
            sent.append(sent_bytes)
            if len(sent) == 300:
                assert serve.peak_bytes - before_bytes < padding_bytes / 3
                serve.kill()
                serve.start()

        serve.client.upload(procedure_id, video, on_progress)

        assert serve.report(procedure_id) == short.report
        assert len(sent) < 500
        serve.client.delete(procedure_id)


def test_unfinished_procedures_are_picked_up_after_a_kill(colonoscopy, egd, tmp_path):
    with Serve(tmp_path, window_samples=32, lease_seconds=3600, stall_seconds=3600) as serve:
        submitted = {case.submit(serve): case for case in (colonoscopy, egd)}
        eventually(lambda: all(serve.client.get(each).progress.done_seconds for each in submitted))
        serve.kill()
        assert "processing" in {row.state for row in serve.rows("report_procedures")}

        serve.start()

        for procedure_id, case in submitted.items():
            assert serve.report(procedure_id) == case.report
        assert len(serve.rows("report_revisions")) == 2
        assert serve.stop() == 0
