import os
import shutil
import subprocess
from functools import partial

import av
import pytest

from endoparse import Procedure
from endoparse_connectors.fingerprint import read_fingerprint
from tests.support.connectors import Desk, Room, new_dicom, new_video, run_command
from tests.support.processes import eventually, free_port
from tests.support.videos import cut_short

NAME = "TESTPATIENT_0042"
FRAGMENTED = {"container_options": {"movflags": "empty_moov", "frag_duration": "1000000"}}


@pytest.fixture
def desk(serve, tmp_path):
    return Desk(serve, tmp_path)


def test_a_file_is_left_alone_while_it_grows_or_has_a_temporary_name(desk, tmp_path):
    content = new_video(tmp_path / "whole.ts", 6).read_bytes()
    for name in ("a.ts.part", ".a.ts", "$RECYCLE.BIN/a.ts"):
        new_video(desk.folder / name, container_format="mpegts")
    (desk.folder / "link.ts").symlink_to(new_video(tmp_path / "private.ts"))

    for quarters in range(1, 5):
        (desk.folder / "b.ts").write_bytes(content[: len(content) * quarters // 4])
        desk.look(1)
    assert desk.procedures() == []

    (desk.folder / "a.ts.part").rename(desk.folder / "a.ts")
    desk.look()
    assert desk.lengths_seconds() == [6, 4]


def test_a_preallocated_file_is_not_quiet_while_it_is_being_filled(desk, tmp_path):
    content, path = new_video(tmp_path / "whole.ts", 12).read_bytes(), desk.folder / "a.ts"

    for quarters in range(1, 5):
        path.write_bytes(content[: len(content) * quarters // 4].ljust(2 * len(content), b"\0"))
        os.utime(path, (0, 0))
        desk.look(1)
    assert desk.procedures() == []

    desk.look(1)
    assert len(desk.procedures()) == 1


def test_a_refused_file_is_reported_once_and_tried_again_when_it_changes(desk, caplog):
    content = new_video(path := desk.folder / f"{NAME}.mp4").read_bytes()
    cut_short(path, 0.5)
    new_video(desk.folder / "z" / "other.mp4", 3)

    desk.look(4)
    assert desk.lengths_seconds() == [3]
    assert caplog.text.count("no readable index") == 1

    path.write_bytes(content)
    desk.look()
    assert desk.lengths_seconds() == [3, 4]
    assert NAME not in caplog.text


def test_a_file_that_the_server_refuses_fails_alone(desk, caplog):
    new_video(desk.folder / "a.mpg", container_format="h264", rate=25)
    new_video(desk.folder / "b.mp4")

    desk.look(4)

    refused, accepted = desk.procedures()
    assert (refused.error.reason, desk.system.finished(accepted.id).error) == ("NOT_VIDEO", None)
    assert caplog.text.count("the server refused") == 1


@pytest.mark.parametrize("is_preallocated", [False, True])
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.ts", {}),
        ("a.mkv", {}),
        ("a.avi", {"codec": "mjpeg", "pixel_format": "yuvj420p"}),
        ("a.mp4", FRAGMENTED),
        ("a.mov", {"container_options": {"movflags": "frag_keyframe"}, "options": {"g": "10"}}),
    ],
)
def test_a_shorter_version_is_recognised_in_any_container(name, options, is_preallocated, tmp_path):
    fingerprint = partial(read_fingerprint, procedure=Procedure.EGD)
    path = new_video(tmp_path / name, 12, **options)
    whole, size_bytes = fingerprint(path), path.stat().st_size
    # Cut within a frame, since a file that is cut within an index is unreadable until it grows.
    with av.open(path) as container:
        frame = list(container.demux(video=0))[110]
    os.truncate(path, frame.pos + frame.size // 2)
    if is_preallocated:
        os.truncate(path, 2 * size_bytes)

    part, other = fingerprint(path), fingerprint(new_video(path, 12, **options))

    assert part.completeness < whole.completeness
    assert part.stable_digest in whole.prefix_digests
    assert part.stable_digest not in other.prefix_digests


def test_one_name_holds_many_patients_and_one_recording_has_many_names(desk):
    for seconds in (3, 5, 4):
        path = new_video(desk.folder / "capture.mp4", seconds)
        desk.look()
    shutil.copy(path, desk.folder / "copy.mp4")
    path.write_bytes(path.read_bytes() + b"\0\0\0\x08free")
    desk.look()

    assert desk.lengths_seconds() == [3, 5, 4]


def test_what_was_erased_does_not_come_back(desk):
    path = new_video(desk.folder / "a.mp4")
    desk.look()
    desk.client.delete(desk.procedures()[0].id)

    path.rename(desk.folder / "b.mp4")
    new_video(desk.folder / "c.mp4", 3)
    desk.look()

    assert desk.lengths_seconds() == [3]


def test_the_command_rides_out_kills_an_outage_and_the_loss_of_its_state(hospital, tmp_path):
    share, token = tmp_path / "share", hospital.new_key("submit", "read", "review")
    path = new_video(share / NAME / f"{NAME}.mp4", 3)
    room = Room(hospital, tmp_path, "watch", share, "--quiet-seconds", 0.2, token=token)
    hospital.kill()
    try:
        with room:
            room.says("waiting for the server")
            eventually(lambda: list(room.state_dir.glob("*/spool/*-*")))
            # The next patient overwrites a recording that the server has yet to get.
            new_video(tmp_path / "next.mp4", 5).replace(path)
            eventually(lambda: len(list(room.state_dir.glob("*/spool/*-*"))) == 2)
            new_dicom(share / "IM0001", PatientID="TEST-WATCHED")
            eventually(lambda: len(list(room.state_dir.glob("*/spool/*-*"))) == 3)
    finally:
        hospital.start().ready()
    before = {each: each.stat().st_mtime_ns for each in [share, *share.rglob("*")]}

    with room:
        room.says("submitted a recording", 3)
        second = subprocess.run(room.command, capture_output=True, text=True, **room.options)
        eventually(lambda: not list(room.state_dir.glob("*/spool/*")))
        assert NAME.encode() not in room.kept_bytes()
    repeats = room.log.read_text().count("has this recording already")
    shutil.rmtree(room.state_dir)
    with room:
        room.says("has this recording already", repeats + 2)
        assert room.stop() == 0

    found = room.procedures()[::-1]
    assert [round(hospital.report(each.id).duration_seconds) for each in found] == [3, 5, 4]
    assert [each.patient_id for each in found] == [None, None, "TEST-WATCHED"]
    assert [each.performed_at for each in found[:2]] == [None, None]
    assert (second.returncode, "another watcher" in second.stderr) == (2, True)
    assert before == {each: each.stat().st_mtime_ns for each in [share, *share.rglob("*")]}
    assert NAME not in room.log.read_text() + hospital.log.read_text() + str(found)


def test_a_token_that_could_not_supersede_half_an_exam_is_refused(hospital, tmp_path):
    desk = Desk(hospital, tmp_path, hospital.new_key("submit", "read"))

    with pytest.raises(ValueError, match="needs the role match"):
        desk.look()


def test_the_watched_folder_is_never_the_state_folder(tmp_path):
    done = run_command("watch", ".", "--server", f"http://127.0.0.1:{free_port()}", cwd=tmp_path)

    assert (done.returncode, "--state-dir must lie outside" in done.stderr) == (2, True)
    assert list(tmp_path.iterdir()) == []
