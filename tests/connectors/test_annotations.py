import csv
import errno
import json
import shlex
import uuid
from contextlib import nullcontext
from types import SimpleNamespace

import av
import pytest

from endoparse import Procedure
from endoparse.context import Context, Patient
from endoparse.timeline.labels import SITES
from endoparse.timeline.spans import Span
from endoparse_connectors.annotations.export import export
from endoparse_connectors.annotations.folder import ExportFolder
from endoparse_connectors.annotations.patients import patient_keys
from endoparse_connectors.annotations.selection import AnnotatedVideo, SkipReason, find_annotation
from endoparse_connectors.annotations.tables import build_tables
from endoparse_training.data.annotations import read_annotations
from tests.support.cli import invoke
from tests.support.connectors import run_command
from tests.support.phantoms import SHORT_COLONOSCOPY, script_drawer
from tests.support.videos import write

TOOL = {"label": "tool", "start_seconds": 25, "end_seconds": 27}


@pytest.fixture(scope="module")
def small(tmp_path_factory, short):
    """A low-rate video, which the server can encode quickly."""
    path = tmp_path_factory.mktemp("small") / "exam.mp4"
    return short._replace(video=write(path, script_drawer(SHORT_COLONOSCOPY), 40, rate=5))


@pytest.fixture
def reviewed(hospital, small, tmp_path):
    """Signs an exam. An export takes all that a server holds, so each is erased afterwards."""
    made = []

    def review(statements, video=None, **fields):
        made.append(hospital.submit(video or small.afresh(tmp_path).video, **fields))
        hospital.report(made[-1])
        if statements is not None:
            revise(hospital, made[-1], "revisions", statements=statements)
        revise(hospital, made[-1], "signatures")
        return made[-1]

    yield review
    for each in made:
        hospital.client.delete(each)


def revise(system, procedure_id, what, **body):
    body["etag"] = system.client.revisions(procedure_id)[-1].etag
    system.http.post(f"/v1/procedures/{procedure_id}/{what}", json=body).raise_for_status()


def videos_in(folder):
    """By procedure id, as training reads them."""
    videos = [video for file in folder.glob("*.csv") for video in read_annotations(file)]
    return {each.name.removeprefix("videos/").removesuffix(".mp4"): each for each in videos}


def about(*spans):
    return [pytest.approx(each, abs=0.7) for each in spans]


def test_a_stretch_with_no_live_view_teaches_nothing(hospital, reviewed, tmp_path):
    screens = script_drawer(SHORT_COLONOSCOPY)
    video = write(tmp_path / "a.mp4", lambda at: screens(at) * (not 17 <= at < 24), 40, rate=5)
    procedure_id = reviewed({"checked": ["cecum"]}, video, from_seconds=2)

    export(hospital.client, ExportFolder(tmp_path / "out"), lambda *_: None)

    spans = videos_in(tmp_path / "out")[procedure_id].spans
    assert spans == {"cecum": about((8, 14)), "unlabelled": about((15, 22))}


def test_reviews_become_data_that_evaluate_reads_and_stay_current(hospital, reviewed, tmp_path):
    patient, out = {"id": "TEST-0101", "family_name": "Testfamily"}, tmp_path / "my data"
    both = reviewed({"checked": ["cecum", "tool"], "added": [TOOL]}, patient=patient)
    later = reviewed({"checked": ["cecum"]}, patient=patient, from_seconds=2)
    failed = reviewed({"cecum_not_reached": "looping"}, patient={"id": "TEST-0102"})
    reviewed({"had_intervention": False})
    revise(hospital, later, "revisions", statements={"checked": ["tool"]})
    token = hospital.new_key("read", "see_outside")

    done = run_command("annotations", "--server", hospital.url, "--out", out, token=token)

    assert done.returncode == 0, done.stderr
    assert "Exported 3 of 4" in done.stdout
    assert "1 skipped: no label was checked" in done.stdout
    videos = videos_in(out)
    assert {name: each.spans for name, each in videos.items()} == {
        both: {"cecum": about((10, 16)), "tool": about((20, 24), (25, 27))},
        later: {"cecum": about((8, 14))},
        failed: {"cecum": []},
    }
    assert videos[both].patient == videos[later].patient != videos[failed].patient != ""
    with av.open(out / "videos" / f"{later}.mp4") as container:
        assert container.duration / av.time_base == pytest.approx(38, abs=0.3)
    written = b"".join(each.read_bytes() for each in out.rglob("*") if each.is_file())
    assert not any(each in written for each in (b"TEST-010", b"Testfamily"))

    printed = next(line for line in done.stdout.splitlines() if " evaluate " in line)
    scored = run_command(*shlex.split(printed)[1:], "--model", "phantom", "--json", cwd=tmp_path)
    assert scored.returncode == 0, scored.stderr
    # The model finds the 4 s of tool that are drawn, and not the 2 s that the reviewer added.
    tool = json.loads(scored.stdout)["single_frames"]["labels"]["tool"]
    assert tool["sensitivity"]["value"] == pytest.approx(4 / 6, abs=0.1)

    hospital.client.delete(both)
    revise(hospital, later, "signatures")
    hospital.client.update_context(failed, Context(patient=Patient(id="TEST-0101")))
    revise(hospital, failed, "signatures")
    summary = export(hospital.client, ExportFolder(out), lambda *_: None)

    assert (summary.downloaded, summary.removed, summary.skipped[SkipReason.UNSEEN]) == (0, 2, 1)
    assert [each.stem for each in (out / "videos").iterdir()] == [later]
    assert [(each.spans, each.patient) for each in videos_in(out).values()] == [
        ({"tool": about((18, 22))}, videos[later].patient)
    ]


def test_a_stated_arrival_is_exported_with_no_end(hospital, reviewed, tmp_path):
    procedure_id = reviewed({"cecum_at_seconds": 11}, from_seconds=2)

    export(hospital.client, ExportFolder(tmp_path / "out"), lambda *_: None)

    assert ",9.000,,cecum," in (tmp_path / "out" / "colonoscopy-cecum.csv").read_text()
    assert videos_in(tmp_path / "out")[procedure_id].arrivals == {"cecum": 9}


def test_duplicates_gaps_and_bare_signatures_are_skipped(hospital, reviewed, small, tmp_path):
    video, checked = small.afresh(tmp_path).video, {"checked": ["tool"]}
    draw, holey = script_drawer(SHORT_COLONOSCOPY), tmp_path / "holey.mp4"
    write(holey, draw, 18, rate=5, keep=lambda index: not 35 < index < 55)
    made = [reviewed(None, video), reviewed(checked, video), reviewed(checked, holey)]

    found = [find_annotation(hospital.client, hospital.client.get(each)) for each in made]

    assert found == [SkipReason.UNCHECKED, SkipReason.DUPLICATE, SkipReason.GAPS]


def test_checked_segments_survive_a_later_analysis(hospital, reviewed):
    procedure_id, client = reviewed({"checked": ["cecum"]}), hospital.client
    hospital.http.post(f"/v1/procedures/{procedure_id}/analyses").raise_for_status()
    hospital.finished(procedure_id)
    revise(hospital, procedure_id, "signatures")
    assert {s.basis for s in client.report(procedure_id).segments if s.label == "cecum"} == {
        "person"
    }

    found = find_annotation(client, client.get(procedure_id))

    assert found.spans == {"cecum": about((10, 16))}


def test_the_client_pages_and_downloads_the_redacted_video(hospital, reviewed, tmp_path):
    unit, path = uuid.uuid4().hex, tmp_path / "out" / "research.mp4"
    made = [reviewed(None, unit=unit, to_seconds=9), hospital.submit(None, unit=unit)]
    path.parent.mkdir()

    hospital.client.download_redacted_video(made[0], path)

    with av.open(path) as container:
        assert container.duration / av.time_base == pytest.approx(3, abs=1)
    assert list(path.parent.iterdir()) == [path]
    assert [str(each.id) for each in hospital.client.procedures(unit=unit, page_size=1)] == made[
        ::-1
    ]


def test_each_file_holds_only_videos_that_were_checked_for_all_its_labels():
    def video(procedure=Procedure.COLONOSCOPY, **spans):
        return AnnotatedVideo(uuid.uuid4(), procedure, spans)

    seen = [Span(1, 2)]
    videos = [
        video(tool=seen, cecum=seen),
        video(tool=[], cecum=[]),
        video(tool=seen),
        video(ileum=[]),
        video(Procedure.EGD, tool=[]),
        video(Procedure.EGD, **dict.fromkeys(SITES, seen)),
    ]

    both, tools, sites = build_tables(videos)

    assert (both.file_name, both.videos) == ("colonoscopy-cecum+tool.csv", videos[:2])
    assert (tools.videos, sites.videos) == ([videos[2]], [videos[5]])
    assert sites.file_name.startswith("egd-25-labels-")
    assert [row["label"] for row in csv.DictReader(both.text({}).splitlines())] == [
        "cecum",
        "tool",
        "",
    ]


def test_a_key_follows_the_patient_and_not_their_id():
    first, second, third = ids = [uuid.uuid4() for _ in range(3)]

    def keys(patient_ids, earlier=None):
        listed = enumerate(zip(ids, patient_ids, strict=True))
        found = [SimpleNamespace(created_at=at, id=i, patient_id=p) for at, (i, p) in listed]
        return patient_keys(found, earlier or {})

    before = keys(["A", "A", None])
    after_a_move = keys(["B", "A", "A"], before)

    assert before.keys() == {first, second}
    assert keys(["Z", "Z", None]) == before
    assert after_a_move[first] != after_a_move[second] == after_a_move[third]


def test_a_folder_of_other_files_is_refused(tmp_path):
    (tmp_path / "colonoscopy-cecum.csv").write_text("somebody's own work")

    with pytest.raises(ValueError, match="holds other files"):
        ExportFolder(tmp_path)


def test_a_full_disk_is_a_failed_run_and_not_a_wrong_call(tmp_path, monkeypatch):
    def fill_the_disk(*_):
        # A failed write, unlike a failed open, names no file.
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("endoparse_cli.client.annotations.open_client", nullcontext)
    monkeypatch.setattr("endoparse_cli.client.annotations.export", fill_the_disk)
    monkeypatch.chdir(tmp_path)

    result = invoke("annotations", "--server", "unused", "--out", "export")

    assert result.exit_code == 1
    assert "cannot write to export: No space left on device" in result.stderr
