"""A study's clips and stills, sent by DCMTK. The cecum is at 10 s, and the exit at 36."""

import pytest
from pydicom import uid

from endoparse.phantom.script import Script, scene
from endoparse.timeline.labels import Procedure
from endoparse_api import ApiError
from endoparse_report.procedures.store import update
from tests.support.clips import Study, receiver, storescu
from tests.support.phantoms import spans_in
from tests.support.processes import eventually

NO_TIME = {"ContentDate": None, "ContentTime": None}


@pytest.fixture(scope="module")
def room(hospital, tmp_path_factory):
    with receiver(hospital, tmp_path_factory.mktemp("receive")) as running:
        yield running


def waiting(system, procedure_id):
    eventually(lambda: system.client.get(procedure_id).has_waiting_clips)
    return system.client.waiting_clips(procedure_id)


def pictures(system, procedure_id, revision):
    url = f"/v1/procedures/{procedure_id}/pictures"
    found = system.http.get(url, params={"revision": revision}).raise_for_status().json()
    return {each["at_seconds"]: each["jpeg_base64"] for each in found["pictures"]}


def sign(system, procedure_id):
    system.client.sign(procedure_id, system.client.get(procedure_id).etag)


def counted(system, room, study):
    """How many of the patient's procedures the quality figures count."""
    query = {"procedure": "colonoscopy", "unit": room.unit, "page_size": 500}
    listed = system.http.get("/v1/quality/exams", params=query).raise_for_status().text
    ids = [row.id for row in system.rows("report_procedures", patient_id=study.patient_id)]
    return sum(id in listed for id in ids)


def test_clips_and_stills_in_any_order_make_one_exam_and_are_erased_with_it(
    hospital, room, tmp_path
):
    study = Study(tmp_path)
    first, second, still = study.clip(0, 17), study.clip(20, 40), study.still(13)
    unmatched = Study(tmp_path, **study.header).still(23, is_compressed=False)

    storescu(room.port, still, second)
    room.kill()
    room.start().ready()
    storescu(room.port, second, first, still, unmatched)

    found, report = study.joined(hospital, clips=2, stills=1)
    assert [clip.span for clip in report.clips] == [(0, 17), (20, 40)]
    assert [(gap.span, gap.missing_parts) for gap in report.gaps] == [((17, 20), ())]
    assert report.measures["withdrawal_seconds"].value == pytest.approx(26, abs=1)
    assert [photo.span for photo in report.photos] == [(12.5, 13.5)]
    eventually(lambda: hospital.client.waiting_clips(found.id).unplaced_stills == 1)
    assert 13 in [frame.at_seconds for frame in report.storyboard if frame.label == "photo"]
    assert 13 in pictures(hospital, found.id, found.latest_revision)
    assert (found.room, counted(hospital, room, study)) == ("ROOM1", 1)
    assert hospital.http.get(f"/v1/procedures/{found.id}/clips/3").status_code == 200
    assert hospital.client.features(found.id).analysed == (0, 40)

    (other_id,) = {clip.id for clip in report.clips} - {str(found.id)}
    with pytest.raises(ApiError, match="joined into another"):
        hospital.client.delete(other_id)
    ids = [
        str(found.id),
        other_id,
        *hospital.rows("report_procedures", id=str(found.id))[0].joined_recordings,
    ]
    series = hospital.rows("report_clips", procedure_id=other_id)[0].series_sha256
    hospital.client.delete(found.id)

    assert [each for each in ids if (hospital.data_dir / "recordings" / each).exists()] == []
    assert hospital.tables_that_hold(series) == set()
    assert not [each for each in ids if hospital.rows("ingest_chunks", procedure_id=each)]
    assert not storescu(room.port, first, check=False)


def test_nothing_is_measured_across_an_unknown_gap_and_clips_expire_together(
    hospital, room, tmp_path
):
    study = Study(tmp_path)

    storescu(room.port, study.clip(19, 40, **NO_TIME), study.clip(0, 18, **NO_TIME))

    found, report = study.joined(hospital, clips=2)
    assert [(gap.span, gap.missing_parts) for gap in report.gaps] == [((18, 78), (0,))]
    assert report.measures["withdrawal_seconds"].reason == "recording_incomplete"
    assert b"The time between two clips is missing" in hospital.client.export(found.id, "html")

    shown = pictures(hospital, found.id, found.latest_revision)
    (row,) = hospital.rows("report_procedures", id=str(found.id))
    with hospital.database.writing() as connection:
        # This server keeps video for ever, which it counts from the time zero.
        update(connection, row.id, kept_since_epoch_seconds=-1)
    ids = [*row.joined_recordings, *(clip.id for clip in report.clips)]
    folders = [hospital.data_dir / "recordings" / id for id in ids]
    eventually(
        lambda: (
            {e.parent.name for f in folders for e in f.rglob("*") if e.is_file()} == {"pictures"}
        )
    )
    kept = pictures(hospital, found.id, found.latest_revision)
    assert kept == {each.at_seconds: shown[each.at_seconds] for each in report.all_key_frames}


def test_an_egd_and_a_colonoscopy_in_one_study_stay_apart(hospital, room, tmp_path):
    study = Study(tmp_path)
    egd = Script(
        Procedure.EGD, (scene(3, "outside"), scene(12), scene(3, "outside")), seed=study.script.seed
    )

    # Only the video shows that the second file is no colonoscopy.
    named, unnamed = study.clip(0, 9, egd, BodyPartExamined="STOMACH"), study.clip(9, 18, egd)
    storescu(room.port, named, unnamed, study.clip(22, 40))

    assert [each.procedure for each in study.procedures(hospital)] == ["egd", *["colonoscopy"] * 2]
    colonoscopy = study.procedures(hospital)[-1]
    (question,) = waiting(hospital, colonoscopy.id).questions
    assert (question.reason, question.held_id) == ("other_procedure", None)
    assert not any(each.is_joined for each in study.procedures(hospital))


def test_a_late_clip_keeps_the_edits_of_an_unsigned_report(hospital, room, tmp_path):
    study = Study(tmp_path)
    storescu(room.port, study.clip(8, 40))
    found, _ = study.joined(hospital, clips=1)
    hospital.client.patch_statements(
        found.id, cecum_at_seconds=3, lesions=[{"id": "1", "at_seconds": 14}], notes="Kept"
    )
    finding = {"system": "Detector", "findings": [{"at_seconds": 14, "end_seconds": 15}]}
    url = f"/v1/procedures/{found.id}/external-findings"
    hospital.http.post(url, json=finding).raise_for_status()

    storescu(room.port, study.clip(0, 8))

    joined, report = study.joined(hospital, clips=2)
    stated = report.statements
    assert (joined.id, report.gaps) == (found.id, ())
    assert (stated.cecum_at_seconds, stated.lesions[0].at_seconds, stated.notes) == (11, 22, "Kept")
    (moved,) = hospital.http.get(url).json()["findings"]
    assert (moved["at_seconds"], moved["end_seconds"]) == (22, 23)


def test_a_signed_report_waits_for_a_person_to_take_a_clip_or_a_still(hospital, room, tmp_path):
    study, client = Study(tmp_path), hospital.client
    storescu(room.port, study.clip(8, 40))
    id = study.joined(hospital, clips=1)[0].id
    client.patch_statements(id, cecum_at_seconds=3)
    sign(hospital, id)
    signed, etag, shown = client.report(id), client.get(id).etag, pictures(hospital, id, 3)

    storescu(room.port, study.clip(0, 8))

    (question,) = waiting(hospital, id).questions
    late_id = question.other_id
    assert (question.reason, question.is_other_earlier, question.held_id) == (
        "signed",
        True,
        late_id,
    )
    assert (client.get(id).etag, counted(hospital, room, study)) == (etag, 1)
    assert hospital.rows("report_deliveries", procedure_id=str(late_id)) == []
    with pytest.raises(ApiError, match="keep them apart first"):
        sign(hospital, late_id)

    assert client.join_clip(late_id, id) == id
    found, draft = study.joined(hospital, clips=2)
    assert (draft.status, draft.statements.cecum_at_seconds) == ("preliminary", 11)
    assert spans_in(draft, "tool") == [pytest.approx((20, 24), abs=1)]
    assert (client.report(id), pictures(hospital, id, 3)) == (signed, shown)

    hospital.http.post(
        f"/v1/procedures/{id}/revisions:discard", json={"etag": found.etag}
    ).raise_for_status()
    assert [each.reason for each in waiting(hospital, id).questions] == ["undone"]
    assert client.features(id).analysed == (0, 32)
    client.keep_clip_apart(id, late_id)
    assert (client.get(id).has_waiting_clips, counted(hospital, room, study)) == (False, 2)

    storescu(room.port, study.still(13))
    assert waiting(hospital, id).stills_at_seconds == (5,)
    client.accept_stills(id, client.get(id).etag)
    draft = client.report(id, client.get(id).latest_revision)
    assert ([photo.span for photo in draft.photos], client.report(id)) == ([(4.5, 5.5)], signed)


def test_only_an_endoscopists_still_is_taken(hospital, room, tmp_path):
    study, capture = Study(tmp_path), {"SOPClassUID": uid.SecondaryCaptureImageStorage}
    before = len(hospital.rows("report_stills"))

    stored = [
        storescu(room.port, study.still(11, Manufacturer="endoparse"), check=False),
        storescu(room.port, study.still(12, Modality="OT", **capture), check=False),
        storescu(room.port, study.still(13, Rows=60_000, Columns=60_000), check=False),
        storescu(room.port, study.still(14, is_compressed=False, **capture), check=False),
    ]

    assert (stored, len(hospital.rows("report_stills")) - before) == ([True, False, False, True], 1)
    assert study.patient_id not in room.log.read_text()
