"""Tests a watched file that grows after the watcher has submitted it."""

from functools import cache, partial
from itertools import count

import av
import pytest

from endoparse import Procedure
from endoparse.context import Context, Patient
from endoparse.phantom.script import Script, scene
from tests.support.connectors import Desk
from tests.support.dicom import write_dicom
from tests.support.phantoms import script_drawer
from tests.support.processes import eventually
from tests.support.systems import Serve
from tests.support.videos import count_frames, write

# Exams from 6 to 20 s and from 34 to 48 s.
EXAM = (scene(6, "outside"), scene(5), scene(4, "cecum"), scene(5), scene(8, "outside"))
SCREENS = cache(script_drawer(Script(Procedure.COLONOSCOPY, EXAM, seed=7)))
EXAM_SECONDS, RATE_HZ = 28, 5
_qualities = count(15)


class Recorder:
    """Appends two exams to one file. Each recorder's frames differ from every other's."""

    def __init__(self, folder, name="a.ts"):
        whole, self.path = folder.parent / "whole.ts", folder / name
        options = {"crf": str(next(_qualities)), "bf": "0", "g": "10"}
        write(whole, self._screen, 2 * EXAM_SECONDS, rate=RATE_HZ, options=options)
        self._content = whole.read_bytes()
        with av.open(whole) as container:
            starts = [packet.pos for packet in container.demux(video=0) if packet.size]
        self._sizes_bytes = [*starts, len(self._content)]

    def write_until(self, seconds, **header):
        content = self._content[: self._sizes_bytes[seconds * RATE_HZ]]
        if header:
            write_dicom(self.path, [content], **header)
        else:
            self.path.write_bytes(content)

    @staticmethod
    def _screen(at_seconds):
        return SCREENS(round(at_seconds % EXAM_SECONDS, 1))


@pytest.fixture
def desk(hospital, tmp_path):
    return Desk(hospital, tmp_path)


@pytest.fixture
def recorder(desk):
    return Recorder(desk.folder)


def pause_at(seconds, recorder, desk, **header):
    recorder.write_until(seconds, **header)
    desk.settle()
    return desk.procedures()


def exams_seconds(desk):
    """The entry and the exit of each procedure that counts."""
    reports = [desk.system.report(each.id) for each in desk.procedures() if not each.exclusion]
    times = [(report.events["entry"].value, report.events["exit"].value) for report in reports]
    return [tuple(at_seconds and round(at_seconds) for at_seconds in each) for each in times]


def match(desk, procedure, patient_id, *, is_signed=False):
    context = Context(patient=Patient(id=patient_id), unit=desk.unit)
    etag = desk.client.update_context(procedure.id, context).etag
    if is_signed:
        url = f"/v1/procedures/{procedure.id}/signatures"
        desk.system.http.post(url, json={"etag": etag}).raise_for_status()
    eventually(lambda: sent_for(desk, patient_id))
    return desk.client.get(procedure.id)


def sent_for(desk, patient_id):
    return b"".join(each for each in desk.system.engine.received if patient_id.encode() in each)


@pytest.mark.parametrize("is_renamed", [False, True])
def test_half_an_exam_stays_until_the_whole_has_been_analysed(desk, recorder, is_renamed):
    (half,) = pause_at(18, recorder, desk)
    if is_renamed:
        recorder.path = recorder.path.rename(desk.folder / "b.ts")

    for seconds in (19, 20):
        recorder.write_until(seconds)
        desk.look(1)
    assert desk.procedures() == [half]

    pause_at(28, recorder, desk)
    assert exams_seconds(desk) == [(6, 20)]
    assert len(desk.procedures()) == 1


def test_a_file_that_changes_during_its_upload_ends_as_one_report(desk, recorder, monkeypatch):
    recorder.write_until(18)
    upload = partial(desk.client.upload, on_progress=lambda *_: recorder.write_until(28))
    monkeypatch.setattr(desk.client, "upload", upload)

    desk.settle()

    assert exams_seconds(desk) == [(6, 20)]


def test_a_file_that_grows_and_is_archived_keeps_its_procedure(desk, recorder):
    before = pause_at(18, recorder, desk)

    recorder.write_until(28)
    desk.look(1)
    recorder.path.unlink()
    desk.settle()

    assert desk.procedures() == before


def test_a_file_that_grows_past_a_limit_keeps_its_procedure(tmp_path):
    with Serve(tmp_path, max_recording_seconds=30) as serve:
        desk = Desk(serve, tmp_path)
        recorder = Recorder(desk.folder)
        (half,) = pause_at(18, recorder, desk)

        kept, longer = pause_at(56, recorder, desk)

    assert (kept, longer.error.reason) == (half, "OVER_LIMIT")


@pytest.mark.parametrize("is_matched", [False, True])
def test_a_half_that_may_not_be_erased_is_excluded(hospital, tmp_path, is_matched):
    token = None if is_matched else hospital.new_key("submit", "read", "review")
    desk = Desk(hospital, tmp_path, token)
    recorder = Recorder(desk.folder)
    (half,) = pause_at(18, recorder, desk)
    if is_matched:
        match(desk, half, "TEST-HALF")

    half, _ = pause_at(28, recorder, desk)

    assert half.exclusion.reason.startswith("Incomplete recording")
    assert exams_seconds(desk) == [(6, 20)]
    if is_matched:
        assert half.patient_id == "TEST-HALF"
        eventually(lambda: b"|W|" in sent_for(desk, "TEST-HALF"))


def test_a_report_with_its_exit_stands_and_the_next_patient_gets_their_own(desk, recorder):
    (first,) = pause_at(26, recorder, desk)
    first = match(desk, first, "TEST-FIRST", is_signed=True)

    # The endoscope hangs in the room, the next exam starts, and at last it ends.
    assert pause_at(32, recorder, desk) == [first]
    pause_at(46, recorder, desk)
    assert exams_seconds(desk) == [(6, 20), (34, None)]
    kept, second = pause_at(56, recorder, desk)

    assert exams_seconds(desk) == [(6, 20), (34, 48)]
    assert (kept, second.from_seconds, second.patient) == (first, 26, None)
    assert b"|W|" not in sent_for(desk, "TEST-FIRST")


def test_the_next_patient_is_not_filed_under_the_header_of_the_file(desk, recorder, tmp_path):
    pause_at(28, recorder, desk, PatientID="TEST-HEADER")

    found = pause_at(56, recorder, desk, PatientID="TEST-HEADER")

    assert exams_seconds(desk) == [(6, 20), (34, 48)]
    assert [each.patient_id for each in found] == ["TEST-HEADER", None]
    # A watcher that has lost its state offers the whole file again.
    (tmp_path / "again").mkdir()
    again = Desk(desk.system, tmp_path / "again")
    recorder.path.rename(again.folder / "a.dcm")
    again.settle()
    assert (desk.procedures(), again.procedures()) == (found, [])


def test_an_erased_exam_does_not_come_back_with_the_next(desk, recorder):
    (first,) = pause_at(28, recorder, desk)
    desk.client.delete(first.id)

    (second,) = pause_at(56, recorder, desk)

    assert exams_seconds(desk) == [(34, 48)]
    stored = desk.system.data_dir / "recordings" / str(second.id)
    eventually(lambda: not (stored / "parts").exists())
    assert count_frames(stored) == 28 * RATE_HZ


def test_of_a_split_recording_only_the_unfinished_part_is_replaced(desk, recorder):
    (both,) = pause_at(46, recorder, desk)
    ranges = [{"start_seconds": 0, "end_seconds": 27}, {"start_seconds": 27, "end_seconds": 46}]
    body = {"exams": [each | {"procedure": "colonoscopy"} for each in ranges]}
    desk.system.http.post(f"/v1/procedures/{both.id}/splits", json=body).raise_for_status()

    _, first, half, second = pause_at(56, recorder, desk)

    assert (first.exclusion, bool(half.exclusion), second.from_seconds) == (None, True, 27)
    assert desk.system.report(second.id).events["exit"].value == pytest.approx(48, abs=0.5)


def test_a_signed_report_with_no_exit_is_not_withdrawn_for_a_file_of_two_exams(desk, recorder):
    (first,) = pause_at(18, recorder, desk)
    first = match(desk, first, "TEST-CUT-OFF", is_signed=True)

    kept, both = pause_at(56, recorder, desk)

    assert (kept, both.problem) == (first, "multiple_procedures")
