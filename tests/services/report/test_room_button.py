import time

import pytest
import sqlalchemy as sa

from endoparse_api import ApiError, LiveClient
from endoparse_ingest.tables import RecordingRow
from tests.support.problems import assert_problem
from tests.support.processes import eventually
from tests.support.systems import Serve

# The frames come ten a second. The entry is at 4 s, the model's cecum at 10 s and the exit at 36 s.


def room_at(server, frames, count):
    room = server.submit(None)
    advance(server, room, frames[:count], count)
    return room


def advance(server, room, frames, count):
    server.send_frames(room, frames)
    eventually(lambda: server.client.get(room).progress.done_seconds > count / 10 - 0.3)
    # However slowly the test runs, the room must not seem to have dropped out.
    set_recording(server, room, heard_epoch_seconds=time.time() + 3600)


def set_recording(server, room, **values):
    with server.database.writing() as connection:
        connection.execute(sa.update(RecordingRow).filter_by(procedure_id=room).values(values))


def findings_at(server, room, at_seconds):
    return next(data for _, _, data in server.events(room) if data["at_seconds"] >= at_seconds)


def press(server, room, key=None, **body):
    headers = {"Idempotency-Key": key} if key else {}
    return server.http.post(f"/v1/procedures/{room}/cecum", json=body, headers=headers)


def finish(server, room):
    server.http.post(f"/v1/procedures/{room}/recording:finish").raise_for_status()
    return server.report(room)


def test_a_press_starts_the_timer_once_and_survives_a_kill(tmp_path, live_frames):
    with Serve(tmp_path) as server:
        room = room_at(server, live_frames, 81)
        watched = server.events(room)
        next(data for _, _, data in watched if data["at_seconds"] == 8)

        assert server.client.state_cecum(room, 7) == 7
        assert next(watched)[2]["withdrawal_seconds"] == {"value": 1}
        assert server.client.state_cecum(room, 8) == 7
        watched.close()
        server.kill()
        server.start().ready()
        advance(server, room, live_frames[81:], 400)

        outside = findings_at(server, room, 39.5)
        assert (outside["cecum_seconds"], outside["is_cecum_stated"]) == (7, True)
        assert outside["withdrawal_seconds"]["value"] == pytest.approx(29, abs=0.5)
        report = finish(server, room)
        assert report.statements.cecum_at_seconds == 7
        assert report.measures["withdrawal_seconds"].value == pytest.approx(29, abs=0.5)
        assert server.client.get(room).latest_revision == 1


def test_a_room_can_undo_and_is_audited_and_a_retry_revives_nothing(hospital, live_frames):
    room = room_at(hospital, live_frames, 91)
    key = {"Authorization": f"Bearer {hospital.new_key('submit', name='pedal')}"}
    path, first = f"/v1/procedures/{room}/cecum", {"Idempotency-Key": "first", **key}
    assert hospital.http.post(path, json={"at_seconds": 6}, headers=first).is_success

    hospital.client.undo_cecum(room, 6)

    assert hospital.http.post(path, json={"at_seconds": 6}, headers=first).json() == {
        "at_seconds": None
    }
    assert not findings_at(hospital, room, 9)["is_cecum_stated"]
    # A pedal that sends no body gets the newest video. A late repeat of the undo leaves that alone.
    assert hospital.http.post(path, headers=key).json() == {"at_seconds": 9}
    hospital.client.undo_cecum(room, 6)
    hospital.send_frames(room, live_frames[91:100])
    assert finish(hospital, room).statements.cecum_at_seconds == 9
    records = hospital.http.get("/v1/audit", params={"target": room}).json()["records"]
    assert [(r["actor"], r["action"]) for r in records if r["action"].startswith("room.")] == [
        ("key:pedal", "room.state_cecum"),
        ("admin", "room.undo_cecum"),
        ("key:pedal", "room.state_cecum"),
    ]
    with pytest.raises(ApiError, match="a reviewer can change"):
        hospital.client.undo_cecum(room, 9)


def test_an_estimate_is_lowered_to_the_video_and_outside_is_refused(serve, live_frames):
    room = room_at(serve, live_frames, 31)
    assert_problem(press(serve, room), 422, "BAD_TIME")
    advance(serve, room, live_frames[31:81], 81)
    assert_problem(press(serve, room, at_seconds=2), 422, "BAD_TIME")

    assert press(serve, room, at_seconds=11.5, is_estimate=True).json() == {"at_seconds": 8}


@pytest.mark.parametrize(("pressed", "stated"), [(8.9, pytest.approx(8, abs=0.2)), (500, None)])
def test_a_time_after_the_end_never_fails_the_report(serve, live_frames, pressed, stated):
    room = room_at(serve, live_frames, 81)
    serve.client.state_cecum(room, pressed)

    assert finish(serve, room).statements.cecum_at_seconds == stated


@pytest.mark.parametrize("body", [{}, {"at_seconds": 500, "is_estimate": True}])
def test_a_press_during_a_dropout_is_not_given_the_last_frame_s_time(serve, live_frames, body):
    room, started_seconds = room_at(serve, live_frames, 81), time.time()
    set_recording(serve, room, heard_epoch_seconds=started_seconds - 12)

    at_seconds = press(serve, room, **body).json()["at_seconds"]

    assert 20 <= at_seconds <= 20.001 + time.time() - started_seconds


def test_a_camera_s_dropout_counts_from_its_last_frame(serve, live_frames):
    room, started_seconds = room_at(serve, live_frames, 81), time.time()
    clock = {"origin_seconds": started_seconds - 30, "last_frame_seconds": started_seconds - 22}
    set_recording(serve, room, heard_epoch_seconds=started_seconds - 20, kind="capture", **clock)

    at_seconds = press(serve, room).json()["at_seconds"]

    set_recording(serve, room, kind="frames")
    assert 29.999 <= at_seconds <= 30.001 + time.time() - started_seconds


def test_a_press_in_a_gap_is_kept_and_one_outside_the_body_is_shown_as_left_out(serve, live_frames):
    in_gap, outside = room_at(serve, live_frames, 81), room_at(serve, live_frames, 81)
    for room, at_seconds in ((in_gap, 20), (outside, 39)):
        serve.client.state_cecum(room, at_seconds)
        serve.send_frames(room, live_frames[300:])

    withdrawal = finish(serve, in_gap).measures["withdrawal_seconds"]
    assert withdrawal.value == pytest.approx(16, abs=0.5), withdrawal
    assert finish(serve, outside).statements.cecum_at_seconds is None
    refusals = [
        serve.http.get(f"/v1/procedures/{r}/statements").json()["refusal"]
        for r in (in_gap, outside)
    ]
    assert refusals[0] is None
    assert refusals[1].startswith('the room pressed "Cecum reached", but the cecum time 0:39')


def test_a_press_that_the_report_overtook_is_an_edit_until_someone_reviews(serve, live_frames):
    late, signed = room_at(serve, live_frames, 81), room_at(serve, live_frames, 82)
    finish(serve, late), finish(serve, signed)
    serve.http.post(f"/v1/procedures/{signed}/signatures", json={"etag": "r1"}).raise_for_status()

    assert [serve.client.state_cecum(late, at) for at in (7, 7.5)] == [7, 7]

    assert serve.client.report(late).statements.cecum_at_seconds == 7
    assert [each.author for each in serve.client.revisions(late)] == [None, "local"]
    assert_problem(press(serve, signed, at_seconds=7), 409, "WRONG_STATE")


def test_the_next_patient_gets_a_press_of_their_own_and_a_split_keeps_both(serve, live_frames):
    pictures = [jpeg for _, jpeg in live_frames]
    exam = pictures[:100:2] + pictures[360:400:2]
    frames = [(number / 5, jpeg) for number, jpeg in enumerate(exam * 2)]
    room = serve.submit(None)
    advance(serve, room, frames[:46], 90)
    serve.client.state_cecum(room, 7)
    advance(serve, room, frames[46:116], 230)
    assert findings_at(serve, room, 23)["cecum_seconds"] is None

    assert serve.client.state_cecum(room, 22) == 22

    serve.send_frames(room, frames[116:])
    assert finish(serve, room).problem == "multiple_procedures"
    parts = serve.http.post(f"/v1/procedures/{room}/splits", json={}).json()["procedures"]
    assert [serve.report(each["id"]).statements.cecum_at_seconds for each in parts] == [7, 22]


def test_the_live_client_states_the_frame_that_it_sent_last(serve, live_frames):
    room = serve.submit(None)

    with LiveClient(serve.channel, room) as live:
        for frame in live_frames[:61]:
            live.send(*frame)
        live.undo_cecum(live.state_cecum())
        for frame in live_frames[61:71]:
            live.send(*frame)
        assert live.state_cecum() == 7
        for frame in live_frames[71:91]:
            live.send(*frame)

    assert serve.report(room).statements.cecum_at_seconds == 7


def test_only_a_live_colonoscopy_takes_a_press(serve):
    for procedure in ("colonoscopy", "egd"):
        assert_problem(press(serve, serve.submit(None, procedure)), 409, "WRONG_STATE")
