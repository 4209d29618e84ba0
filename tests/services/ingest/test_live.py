import sys
import time
from contextlib import ExitStack

import pytest

from endoparse_api import ApiError, LiveClient
from tests.support.phantoms import SHORT_COLONOSCOPY, assert_matches_script
from tests.support.problems import assert_problem, refused
from tests.support.processes import Process, eventually
from tests.support.servers import RtspServer
from tests.support.systems import Serve

PASSWORD = "camera-password"


@pytest.fixture(scope="module")
def camera(tmp_path_factory):
    with RtspServer(tmp_path_factory.mktemp("rtsp")) as server:
        yield f"rtsp://viewer:{PASSWORD}@127.0.0.1:{server.port}/room"


def finish(serve, procedure_id):
    serve.http.post(f"/v1/procedures/{procedure_id}/recording:finish").raise_for_status()
    return serve.report(procedure_id)


def test_findings_come_while_frames_do(serve, live_frames):
    room = serve.submit(None)

    with LiveClient(serve.channel, room) as live:
        for frame in live_frames[:201]:
            live.send(*frame)
        now = next(data for _, _, data in serve.events(room) if data["at_seconds"] == 20)
        assert serve.client.get(room).state == "processing"
        for frame in live_frames[201:]:
            live.send(*frame)

    assert (now["in_body"], now["entry_seconds"]) == (True, pytest.approx(4, abs=0.5))
    assert now["withdrawal_seconds"] == {"value": pytest.approx(10, abs=0.5)}
    assert_matches_script(serve.report(room), SHORT_COLONOSCOPY)


def test_live_input_becomes_a_recording_that_gives_the_same_report(serve, live_frames):
    room = serve.submit(None)

    told = [serve.send_frames(room, frames) for frames in (live_frames[:123], live_frames[123:])]
    live_report = finish(serve, room)
    serve.http.post(f"/v1/procedures/{room}/analyses", json={"from_video": True}).raise_for_status()

    assert [(each[0], each[-1]) for each in told] == [(None, 5012.2), (5012.2, 5039.9)]
    assert serve.report(room) == live_report
    assert serve.client.get(room).latest_revision == 2
    pictures = serve.client.export(room, "html").count(b"data:image/jpeg")
    assert pictures == 3 + len(live_report.storyboard)


def test_a_sample_that_falls_between_two_calls_is_filled_from_the_recording(serve, live_frames):
    room = serve.submit(None)
    serve.send_frames(room, live_frames[:124])

    serve.send_frames(room, live_frames[127:])

    eventually(lambda: serve.client.get(room).progress.done_seconds > 39)
    assert_matches_script(finish(serve, room), SHORT_COLONOSCOPY)


def test_frames_that_never_came_are_a_gap(serve, live_frames):
    room = serve.submit(None)
    serve.send_frames(room, live_frames[:171])

    serve.send_frames(room, live_frames[270:])

    report = finish(serve, room)
    assert [tuple(gap.span) for gap in report.gaps] == [(17.2, 27.0)]
    assert report.measures["tool_episodes"].reason == "recording_incomplete"


def test_a_bad_frame_ends_the_call_and_keeps_those_before_it(serve, live_frames):
    room = serve.submit(None)

    with refused("INVALID_ARGUMENT", "UNDECODABLE"):
        serve.send_frames(room, [*live_frames[:10], (5001, b"not a JPEG")])
    with refused("INVALID_ARGUMENT", "BAD_TIME"):
        serve.send_frames(room, [(0, live_frames[0][1])])
    with refused("INVALID_ARGUMENT", "OVER_LIMIT"):
        serve.send_frames(room, [(10**6, live_frames[0][1])])

    assert serve.send_frames(room, live_frames[10:])[0] == live_frames[9][0]
    assert_matches_script(finish(serve, room), SHORT_COLONOSCOPY)
    with pytest.raises(ApiError, match="has a recording"), LiveClient(serve.channel, room) as live:
        live.send(6000, live_frames[0][1])


def test_live_input_with_no_frame_fails(serve):
    room = serve.submit(None)
    serve.send_frames(room, [])

    serve.http.post(f"/v1/procedures/{room}/recording:finish").raise_for_status()

    assert serve.finished(room).error.reason == "NO_FRAMES"


def test_a_room_that_goes_silent_is_closed_as_incomplete(live_frames, tmp_path):
    with Serve(tmp_path, silence_seconds=4) as serve, ExitStack() as stack:
        hung_up, connected = serve.submit(None), serve.submit(None)
        serve.send_frames(hung_up, live_frames[:251])
        stack.enter_context(pytest.raises(ApiError, match="has ended"))
        live = stack.enter_context(LiveClient(serve.channel, connected))
        for frame in live_frames[:251]:
            live.send(*frame)

        for room in (hung_up, connected):
            report = serve.report(room)
            assert report.gaps[-1].start_seconds == 25.2
            assert report.measures["cecum_reached"].value is True
            assert report.measures["withdrawal_seconds"].reason == "recording_incomplete"


def test_a_capture_reconnects_and_records_the_gap(camera, tmp_path):
    """The camera, which sends B-frames, drops out once; and then the server is killed."""
    feed = Process([sys.executable, "-m", "tests.support.camera", camera], tmp_path / "feed.log")
    with Serve(tmp_path, rtsp_sources={"room-1": camera}, lease_seconds=3) as serve, feed:
        room, other = serve.submit(None), serve.submit(None)

        def capture(procedure_id, source):
            url = f"/v1/procedures/{procedure_id}/recording:capture"
            return serve.http.post(url, json={"source": source})

        def stored_parts():
            parts = serve.http.get(f"/v1/procedures/{room}/recording").json()["parts"]
            return sum(part["stored_bytes"] > 0 for part in parts)

        def record_more(parts):
            eventually(lambda: stored_parts() == parts)
            time.sleep(4)

        assert_problem(capture(room, camera), 422, "INVALID_ARGUMENT", "ENDOPARSE_RTSP_SOURCES")
        assert capture(room, "room-1").json()["state"] == "receiving"
        assert_problem(capture(other, "room-1"), 409, "SOURCE_BUSY")
        record_more(parts=1)
        feed.kill()
        time.sleep(3)
        feed.start()
        record_more(parts=2)
        serve.kill()
        serve.start().ready()
        record_more(parts=3)
        report = finish(serve, room)

        assert len(report.gaps) == 2
        assert report.gaps[0].span.seconds >= 3
        assert report.duration_seconds - sum(gap.span.seconds for gap in report.gaps) >= 6
        assert report.problem is None
        assert capture(other, "room-1").is_success
    assert "lost room-1" in serve.log.read_text()
    assert PASSWORD not in serve.log.read_text()
