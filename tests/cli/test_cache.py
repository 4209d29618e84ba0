"""A second `analyze` of a video does not decode it again."""

import json
import os
import shutil
import zipfile

import pytest

import endoparse
from endoparse.analysis import Analyzer
from endoparse_cli.local import cache
from endoparse_cli.local.saved_analyses import read_saved_analyses
from tests.support.cli import invoke
from tests.support.lists import write_distinct_copy, write_tiny_exam


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return write_tiny_exam(tmp_path_factory.mktemp("video") / "exam.mp4")


@pytest.fixture
def video(original, tmp_path):
    return write_distinct_copy(original, tmp_path / "exam.mp4", "one")


@pytest.fixture
def analyze(video, tmp_path, monkeypatch):
    """Returns the report, and how often the whole video was decoded for it."""
    passes, run = [], Analyzer.run
    monkeypatch.setattr(Analyzer, "run", lambda *a, **k: passes.append(1) or run(*a, **k))

    def call(*words, model="phantom"):
        passes.clear()
        options = ("--procedure", "colonoscopy", "--model", model, "--out", tmp_path / "out")
        return json.loads(invoke("analyze", video, *options, "--json", *words).stdout), len(passes)

    return call


def test_a_cecum_time_needs_no_second_pass_and_gives_the_same_report(analyze, video, tmp_path):
    refused, passes = analyze("--cecum-at", "0:01")
    assert (refused["error"]["cause"], passes) == ("bad_time", 1)
    analyze()
    report, passes = analyze("--cecum-at", "0:05")

    before = set(tmp_path.rglob("*"))
    fresh = endoparse.analyze(video, procedure="colonoscopy", model="phantom", cecum_at_seconds=5)
    assert set(tmp_path.rglob("*")) == before
    assert (report, passes) == ({"path": str(video)} | fresh.model_dump(mode="json"), 0)
    (saved,) = read_saved_analyses(tmp_path / "out")
    assert saved.report == fresh
    assert len(saved.encoded.features) == 60


def test_pictures_are_cut_once_and_none_is_from_outside_the_body(analyze, tmp_path, monkeypatch):
    analyze()
    monkeypatch.delattr(cache, "jpegs_at")
    analyze()

    pages = [(tmp_path / "out" / name).read_text() for name in ("exam.html", "exam-2.html")]
    assert pages[0].count("data:image/jpeg") == pages[1].count("data:image/jpeg") > 0
    (thumbnails,) = tmp_path.rglob("thumbnails.zip")
    times = list(map(float, zipfile.ZipFile(thumbnails).namelist()))
    assert 2 < min(times) < max(times) < 10


def test_another_video_range_encoder_or_release_is_decoded(
    analyze, original, video, tmp_path, monkeypatch
):
    analyze()
    assert analyze("--to", "11")[1] == 1
    assert analyze(model="starter")[1] == 1
    # A copy of the same content is no change.
    shutil.move(shutil.copy(video, tmp_path / "copy"), video)
    assert analyze()[1] == 0
    status = video.stat()
    write_distinct_copy(original, video, "two")
    os.utime(video, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert analyze()[1] == 1
    monkeypatch.setattr(cache, "version", lambda _: "99")
    assert analyze()[1] == 1


def test_a_damaged_cache_is_only_a_miss(analyze, tmp_path):
    first, _ = analyze()
    for path in filter(os.path.isfile, (tmp_path / "out/.endoparse").rglob("*")):
        content = path.read_bytes()
        path.write_bytes(content[: len(content) // 2])
    assert analyze() == (first, 1)
    assert analyze() == (first, 0)
