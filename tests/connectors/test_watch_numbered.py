"""A recorder's numbered files. The phantom enters at 4 s, and exits at 36."""

import pytest

from tests.support.clips import Study
from tests.support.connectors import Desk
from tests.support.processes import eventually


@pytest.fixture
def desk(serve, tmp_path):
    return Desk(serve, tmp_path)


def settled(desk):
    desk.settle()
    eventually(
        lambda: not any(row.due_epoch_seconds for row in desk.system.rows("report_clips")), 120
    )
    return desk.procedures()


def test_files_whose_timestamps_continue_inside_the_body_are_joined_even_as_one_grows(
    desk, tmp_path
):
    study = Study(tmp_path)
    study.video(desk.folder / "VID001.ts", 0, 18)
    whole = study.video(tmp_path / "whole.ts", 18, 40, stamp_offset_seconds=18).read_bytes()
    (desk.folder / "VID002.ts").write_bytes(whole[: len(whole) // 2 // 188 * 188])
    (first,) = settled(desk)

    (desk.folder / "VID002.ts").write_bytes(whole)

    (found,) = settled(desk)
    report = desk.client.report(found.id)
    assert (found.id, found.exclusion, len(report.clips), report.gaps) == (first.id, None, 2, ())
    assert report.measures["withdrawal_seconds"].value == pytest.approx(26, abs=1)


def test_a_person_decides_if_the_timestamps_restart(desk, tmp_path):
    study = Study(tmp_path)
    for number, span in enumerate([(0, 18), (18, 40)], 1):
        study.video(desk.folder / f"VID00{number}.mp4", *span)
    Study(tmp_path).video(desk.folder / "VID003.mp4", 0, 9, stamp_offset_seconds=22)

    first, second, next_patient = settled(desk)

    (question,) = desk.client.waiting_clips(second.id).questions
    assert (question.other_id, question.reason) == (first.id, "timestamps_break")
    assert (question.gap_seconds, question.held_id) == (None, None)
    assert not next_patient.has_waiting_clips
    desk.client.join_clip(second.id, first.id, has_no_break=True)
    assert [each.id for each in settled(desk)] == [first.id, next_patient.id]
    withdrawal = desk.client.report(first.id).measures["withdrawal_seconds"]
    assert withdrawal.value == pytest.approx(26, abs=1)

    exams = [
        {"procedure": "colonoscopy", "start_seconds": at, "end_seconds": at + 14} for at in (12, 26)
    ]
    url = f"/v1/procedures/{first.id}/splits"
    part = (
        desk.system.http.post(url, json={"exams": exams}).raise_for_status().json()["procedures"][0]
    )
    desk.client.delete(first.id)
    report = desk.system.report(part["id"])
    assert (report.duration_seconds, report.gaps) == (14, ())
