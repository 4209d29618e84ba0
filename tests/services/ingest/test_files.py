"""Files as recorders and archives leave them, which `serve` must read as `analyze` does."""

import hashlib
import uuid

import pytest

from endoparse import Procedure, Request
from endoparse.phantom.script import Script, scene
from endoparse_api.v1.recordings_pb2 import GetRecordingRequest
from endoparse_api.v1.recordings_pb2_grpc import RecordingServiceStub
from tests.library.video.files.test_stream_choice import skin
from tests.support.dicom import write_dicom
from tests.support.phantoms import script_drawer
from tests.support.videos import with_streams, write

EXAM = Script(
    Procedure.COLONOSCOPY,
    (scene(3, "outside"), scene(3), scene(4, "cecum"), scene(5), scene(3, "outside")),
    seed=5,
)
DRAW = script_drawer(EXAM)


def bare_mpeg(folder):
    how = {"codec": "mpeg1video", "container_format": "mpeg1video", "options": {"bf": "2"}}
    return [write(folder / "a.mpg", lambda at: DRAW(round(at, 0)), 18, rate=30, **how)]


def bare_h264_in_dicom(folder):
    stream = write(folder / "a.h264", DRAW, 18, rate=5).read_bytes()
    return [write_dicom(folder / "a.dcm", [stream], FrameTime=200, NumberOfFrames=90)]


def room_camera_first(folder):
    room = write(folder / "room.mp4", skin, 18, rate=2)
    return [with_streams(folder / "a.mp4", room, write(folder / "own.mp4", DRAW, 18, rate=5))]


def analysed(phantom, parts):
    return phantom.run(parts, Request(EXAM.procedure))


@pytest.mark.parametrize("make", [bare_mpeg, bare_h264_in_dicom, room_camera_first])
def test_the_report_is_that_of_analyze(make, serve, phantom, tmp_path):
    parts = make(tmp_path)

    report = serve.report(serve.submit(parts))

    assert report == analysed(phantom, parts).report
    assert report.duration_seconds == pytest.approx(18)
    assert [tuple(each.span) for each in report.segments if each.label == "outside"] == [
        pytest.approx((0, 3), abs=0.7),
        pytest.approx((15, 18), abs=0.7),
    ]


def test_a_missing_part_is_found_by_its_counter_and_its_name_is_not_kept(serve, phantom, tmp_path):
    name = f"Surname{uuid.uuid4().hex}"
    parts = [
        write(tmp_path / f"{name} part{number}.mp4", DRAW, seconds, start_seconds=at, rate=5)
        for number, at, seconds in ((1, 0, 11), (3, 13, 5))
    ]

    report = serve.report(serve.submit(parts))

    assert report == analysed(phantom, parts).report
    assert [tuple(gap.span) for gap in report.gaps] == [(11, 71)]
    assert report.measures["withdrawal_seconds"].value is None
    kept = [serve.log, *serve.data_dir.glob("endoparse.db*")]
    assert not any(name.encode() in path.read_bytes() for path in kept)


def test_a_video_is_the_same_recording_in_any_dicom_file_or_in_none(serve, short, tmp_path):
    video = short.afresh(tmp_path).video.read_bytes()
    # DICOM has to pad a video of odd length.
    video += b"" if len(video) % 2 else b"\0\0\0\x09free\0"
    (bare := tmp_path / "a.mp4").write_bytes(video)
    first = write_dicom(tmp_path / "1.dcm", [video])
    second = write_dicom(tmp_path / "2.dcm", [video], fragments=3, StationName="ARCHIVE")

    made = [serve.finished(serve.submit(each)) for each in (first, second, bare)]

    assert [serve.client.get(each.id).duplicate_of for each in made[1:]] == [made[0].id] * 2


def test_an_abandoned_upload_can_be_recognised_and_replaced(serve, short, tmp_path):
    procedure_id, old = serve.submit(None), short.video.read_bytes()
    url = f"/v1/procedures/{procedure_id}/recording"
    serve.http.put(url, content=old, params={"part": 2, "part_count": 2}).raise_for_status()
    request = GetRecordingRequest(procedure_id=procedure_id)
    (stored,) = RecordingServiceStub(serve.channel).GetRecording(request).parts
    assert stored.size_bytes == len(old)
    assert stored.head_sha256 == hashlib.sha256(old[:65536]).hexdigest()

    new = [write(tmp_path / f"{n}.mp4", DRAW, 2, start_seconds=2 * n, rate=5) for n in (0, 1)]
    serve.client.upload(procedure_id, new)

    assert serve.report(procedure_id).duration_seconds == 4
