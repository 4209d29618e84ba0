"""`analyze` with a folder and a list."""

import re
import shutil
from pathlib import Path
from urllib.parse import unquote

import pytest
from filelock import FileLock

from endoparse.analysis import Analyzer
from endoparse_cli.local.saved_analyses import SavedReports
from tests.support.cli import invoke
from tests.support.lists import read_rows, write_distinct_copy, write_tiny_exam

LIST = """Video;Patient;Endoscopist;Cecum at
may/1;P-ONE;Dr Round;0:05
june/1;P-TWO;Dr Square;
"""


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return write_tiny_exam(tmp_path_factory.mktemp("video") / "exam.mp4")


@pytest.fixture(autouse=True)
def folder(original, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("may/1.mp4", "june/1.mp4"):
        write_distinct_copy(original, Path("videos", name), name)


def analyze(text, *words):
    if text:
        Path("list.csv").write_text(text)
    listed = ("--list", "list.csv") if text else ()
    return invoke("analyze", "videos", *listed, "--out", "out", "--model", "phantom", *words)


def reports():
    return sorted(path.stem for path in Path("out").glob("*.json"))


def files_that_hold(text):
    files = filter(Path.is_file, Path("out").rglob("*"))
    return [path for path in files if text.encode() in path.read_bytes()]


def test_a_bad_row_or_video_stops_no_other():
    Path("videos/broken.mp4").write_text("no video")
    Path("videos/=unlisted.mp4").write_text("no video")
    text = LIST + "broken;P-3;Dr Round;\ngone;P-4;;\n"

    dry = analyze(text, "--dry-run")
    assert "may/1.mp4 (list.csv, row 2): colonoscopy, patient P-ONE, Dr Round, cecum" in dry.stdout
    assert "list.csv, row 5: no video is called gone" in dry.stderr
    assert "=unlisted.mp4: no row names this video" in dry.stderr
    assert (dry.exit_code, Path("out").exists()) == (1, False)

    assert analyze(text).exit_code == 1
    rows = read_rows(Path("out/procedures.csv"))
    assert [row["video"] for row in rows] == ["may/1.mp4", "june/1.mp4", "broken.mp4"]
    assert [float(row["withdrawal_seconds"]) for row in rows[:2]] == pytest.approx([5, 6], abs=0.3)
    assert (rows[2]["withdrawal_seconds"], rows[2]["problem"][:11]) == ("", "not a video")
    page = Path("out/summary.html").read_text()
    links = {unquote(each) for each in re.findall(r'(?:href|src)="([^"#]+)"', page)}
    assert len(links) == 4
    assert all(Path("out", each).is_file() for each in links)
    assert "no video is called gone. It is not counted." in page


def test_a_corrected_list_decodes_nothing_and_leaves_no_second_or_stale_report(monkeypatch):
    assert analyze(None).exit_code == 0
    analyze(LIST, "--format", "hl7")
    monkeypatch.delattr(Analyzer, "run")

    result = analyze(LIST.replace("P-TWO;Dr Square", "P-SIX;Dr Round"), "--format", "hl7")
    assert "may/1.mp4: out/may-1.html (unchanged)" in result.stdout
    assert (result.exit_code, reports()) == (0, ["june-1", "may-1"])
    assert "P-SIX" in Path("out/june-1.hl7").read_text()
    assert files_that_hold("P-TWO") == files_that_hold("Dr Square") == []

    Path("videos/may/1.mp4").rename("videos/renamed.mp4")
    analyze("video,patient\nrenamed,P-TEN")
    assert reports() == ["renamed"]
    assert files_that_hold("P-ONE") == files_that_hold("P-SIX") == []


def test_only_a_list_replaces_a_report(original):
    analyze(LIST)
    before = Path("out/may-1.html").read_bytes()
    for _ in range(2):
        analyze(None)
    assert reports() == ["june-1", "june-1-2", "may-1", "may-1-2"]
    assert Path("out/may-1.html").read_bytes() == before

    # The recorder has reused a name for another patient.
    write_distinct_copy(original, Path("videos/may/1.mp4"), "another exam")
    analyze(LIST.replace("P-ONE", "P-NEW"))
    assert Path("out/may-1.html").read_bytes() == before
    assert "P-NEW" in Path("out/may-1-2.html").read_text()


def test_a_stopped_run_resumes(monkeypatch):
    def stop(self, saved, formats):
        if saved.context.patient_id == "P-TWO":
            raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(SavedReports, "_remove_files", stop)
        assert analyze(LIST).exit_code != 0
    assert reports() == ["may-1"]
    monkeypatch.delattr(Analyzer, "run")

    assert analyze(LIST).exit_code == 0
    assert sorted(path.stem for path in Path("out").glob("*.html")) == [*reports(), "summary"]


def test_a_copy_counts_once_and_is_not_filed_under_two_patients():
    shutil.copy("videos/may/1.mp4", "videos/june/1.mp4")
    result = analyze(LIST, "--format", "hl7")
    assert "Their rows name different patients" in result.stderr
    assert [row["duplicate_of"] for row in read_rows(Path("out/procedures.csv"))] == [
        "",
        "may/1.mp4",
    ]
    assert "Dr Square" not in Path("out/summary.html").read_text()
    assert not list(Path("out").glob("*.hl7"))


def test_a_run_spares_another_run_and_the_users_own_files():
    assert "--cecum-at is for one procedure" in analyze(LIST, "--cecum-at", "5").stderr
    Path("out/.endoparse").mkdir(parents=True)
    with FileLock("out/.endoparse/lock"):
        assert "another run is writing to out" in analyze(LIST).stderr
    Path("out/procedures.csv").write_text("mine")
    result = analyze(LIST)
    assert (result.exit_code, Path("out/procedures.csv").read_text()) == (2, "mine")
