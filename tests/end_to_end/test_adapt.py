"""Reviews, `adapt`, install, and then withdrawal time with no one's help."""

import random
import subprocess
import sys

import pytest

from endoparse.analysis import Analyzer, Request
from endoparse.models.bundle import load_bundle
from endoparse.phantom.script import Script, scene
from endoparse.timeline.labels import Procedure
from tests.support.connectors import run_command
from tests.support.reviews import save_bundle_without_cecum
from tests.support.systems import Serve
from tests.support.training import endoparse, write_script_video

REVIEWED = 22


def film(seed, folder, *, arrives=True):
    """Half a minute, with the cecum at a different time in each. Returns the video and script."""
    insertion = 14 + seed % 5
    inside = [scene(insertion), scene(7, *["cecum"] * arrives), scene(24 - insertion)]
    script = Script(
        Procedure.COLONOSCOPY, (scene(2, "outside"), *inside, scene(2, "outside")), seed
    )
    return write_script_video(script, folder / f"{seed}.mp4"), script


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    return save_bundle_without_cecum(tmp_path_factory.mktemp("base"))


@pytest.fixture(scope="module")
def exams(tmp_path_factory):
    """Each video, and the arrival that its reviewer states, which is a few seconds off."""
    folder, rng = tmp_path_factory.mktemp("videos"), random.Random(0)
    filmed = [film(seed, folder) for seed in range(REVIEWED)]
    return [(video, script.spans("cecum")[0][0] + rng.uniform(-3, 3)) for video, script in filmed]


def test_a_units_reviews_give_it_withdrawal_time_unaided(base, exams, tmp_path):
    with Serve(tmp_path, models=str(base.folder)) as serve:
        client = serve.client

        def review(procedure_id, **statements):
            assert serve.report(procedure_id).measures["withdrawal_seconds"].value is None
            client.patch_statements(procedure_id, **statements)
            client.sign(procedure_id, client.get(procedure_id).etag)

        def submit(video, patient):
            return serve.submit(video, model=None, patient={"id": f"TEST-{patient}"})

        submitted = [submit(video, n) for n, (video, _) in enumerate(exams)]
        for procedure_id, (_, at_seconds) in zip(submitted, exams, strict=True):
            review(procedure_id, cecum_at_seconds=at_seconds)
        review(submit(film(50, tmp_path, arrives=False)[0], 50), cecum_not_reached="looping")
        review(submit(exams[0][0], 0), cecum_at_seconds=20)
        serve.report(submit(film(51, tmp_path)[0], 51))

        done = run_command("adapt", "--server", serve.url, "--out", tmp_path / "models")

        assert done.returncode == 0, done.stderr
        for line in (
            "23 reviewed exams: 22 reach the cecum, and 1 do not",
            "1 skipped: not signed",
            "1 skipped: a duplicate",
            "Arrival within 60 s: 10 of 10",
            "The cecum is reported",
        ):
            assert line in done.stdout
        (folder,) = (tmp_path / "models").iterdir()
        endoparse("models", "install", folder, "--default", "--server", serve.url)

        video, script = film(60, tmp_path)
        arrives, never = submit(video, 60), submit(film(61, tmp_path, arrives=False)[0], 61)
        true_seconds = script.spans("outside")[-1][0] - script.spans("cecum")[0][0]
        withdrawal = serve.report(arrives).measures["withdrawal_seconds"]
        assert withdrawal.value == pytest.approx(true_seconds, abs=1.5)
        assert serve.report(never).measures["cecum_reached"].reason == "needs_confirmation"
        for procedure_id, is_timed in ((arrives, True), (never, False)):
            live = [data for _, name, data in serve.events(procedure_id) if name == "findings"]
            assert any(each["cecum_seconds"] for each in live) is is_timed


def test_an_analyze_folder_with_few_reviews_gives_suggestions(base, exams, tmp_path):
    out, options = tmp_path / "reports", ("--procedure", "colonoscopy", "--model", base.folder)
    adapt = ("adapt", out, "--from", base.folder, "--out", tmp_path / "models")
    endoparse("analyze", exams[12][0], *options, "--out", out)
    refused = endoparse(*adapt, status=2)
    assert "1 skipped: nobody has said" in refused.stdout
    assert "needs 12 patients" in refused.stderr
    for video, at_seconds in exams[:12]:
        endoparse("analyze", video, *options, "--out", out, "--cecum-at", f"{at_seconds:.1f}")

    done = endoparse(*adapt)

    assert "only suggested: testing it needs 10 more patients" in done.stdout
    (folder,) = (tmp_path / "models").iterdir()
    video, script = film(60, tmp_path)
    report = Analyzer(load_bundle(folder)).run([video], Request(Procedure.COLONOSCOPY)).report
    best = next(each for each in report.candidates if each.label == "cecum" and each.rank == 1)
    assert best.start_seconds == pytest.approx(script.spans("cecum")[0][0], abs=1.5)
    assert report.measures["withdrawal_seconds"].reason == "needs_confirmation"


def test_adapt_needs_nothing_from_the_training_install():
    code = (
        "import sys, endoparse_cli.training.adapt; "
        "sys.exit(not {'torch', 'onnx', 'sklearn', 'scipy'}.isdisjoint(sys.modules))"
    )

    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
