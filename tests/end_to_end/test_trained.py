"""From annotated videos to a bundle, its reports and its scores, for each temporal architecture."""

import json
import re
import shutil
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest

from endoparse import Analyzer, Procedure, Request
from endoparse.models.bundle import Bundle, load_bundle
from endoparse.models.encoder import Encoder
from endoparse.models.temporal import CausalNetwork, FinalNetwork
from endoparse.phantom.drawing import draw_picture
from endoparse.phantom.script import Script, scene
from endoparse_embedding.triton import TritonEncoder
from endoparse_runtime.settings import ServiceSettings
from endoparse_training.data.frame_sources import VideoFile
from tests.support.servers import Certificates, Triton
from tests.support.systems import Serve
from tests.support.training import (
    SPELLINGS,
    TINY,
    endoparse,
    settings,
    short_script,
    write_annotated_videos,
    write_script_video,
)

# One worker trains each bundle once.
pytestmark = pytest.mark.xdist_group("trained")

ARCHITECTURES = {
    "ms-tcn": (Procedure.COLONOSCOPY, "resnet50-mstcn"),
    "asformer": (Procedure.COLONOSCOPY, "convnext-asformer"),
    "clip-lstm": (Procedure.EGD, "gl-net"),
    "per-frame": (Procedure.EGD, "resnet-gcn"),
    "lstm": (Procedure.EGD, "cpu"),
}
SPLITS = {
    Procedure.COLONOSCOPY: {"train": 7, "val": 1, "test": 10},
    Procedure.EGD: {"train": 7, "val": 1, "test": 5},
}


class Trained(NamedTuple):
    procedure: Procedure
    bundle: Bundle
    annotations: Path
    # A video that is in no split, and its truth.
    video: Path
    script: Script


@pytest.fixture(scope="module")
def train(tmp_path_factory):
    """All architectures share a work folder, so each video is decoded only once."""
    folder = tmp_path_factory.mktemp("hospital")

    @cache
    def annotations(procedure):
        (folder / procedure).mkdir()
        return write_annotated_videos(folder / procedure, procedure, SPLITS[procedure])

    @cache
    def train(architecture):
        procedure, recipe = ARCHITECTURES[architecture]
        changes = ["temporal.learning_rate=0.002", "temporal.steps=20"] * (recipe == "gl-net")
        result = endoparse(
            *("train", "--procedure", procedure, "--videos", annotations(procedure)),
            *("--recipe", recipe, *settings(*TINY, *changes), "--name", architecture),
            *("--out", folder / "models", "--work", folder / "work"),
            *("--evaluations", folder / "evaluations"),
            *("--episode", " POLYP") * (architecture == "ms-tcn"),
        )
        bundle = load_bundle(Path(result.stdout.split("Bundle: ")[1].strip()))
        script = short_script(procedure, 900)
        video = write_script_video(script, folder / f"{architecture}.mp4")
        return Trained(procedure, bundle, annotations(procedure), video, script)

    return train


@pytest.fixture(params=ARCHITECTURES)
def trained(request, train):
    return train(request.param)


def found_spans(report, label):
    segments = [each for each in report["segments"] if each["label"] == label]
    return [(each["start_seconds"], each["end_seconds"]) for each in segments]


def test_train_export_analyze_and_evaluate(trained, tmp_path):
    procedure, bundle, annotations, video, script = trained
    model = ("--procedure", procedure, "--model", bundle.folder, "--out", tmp_path, "--json")

    report = json.loads(endoparse("analyze", video, *model).stdout)
    assert report["model"]["digest"] == bundle.digest
    assert report["measures"]["procedure_seconds"]["value"] == pytest.approx(
        script.spans("outside")[1][0] - script.spans("outside")[0][1], abs=1
    )
    for drawn in SPELLINGS[procedure]:
        label = drawn.replace("rectal_retroflexion", "sigmoid_colon")
        found = found_spans(report, label)
        assert found == [pytest.approx(span, abs=1) for span in script.spans(drawn)], label

    scores = json.loads(endoparse("evaluate", "--videos", annotations, *model).stdout)
    assert len(scores["videos"]) == SPLITS[procedure]["test"]
    assert scores["reports"]["overall"]["balanced_accuracy"]["low"] > 0.9
    assert scores["segments"]["f1"]["50"]["value"] > 0.9
    for label, each in scores["reports"]["labels"].items():
        card = bundle.manifest.labels[label].evidence.test
        assert each["sensitivity"]["value"] == pytest.approx(card.sensitivity, abs=1e-4)

    spec = bundle.manifest.encoder
    samples = VideoFile(video).samples(5, spec.preprocessing.side_px)
    embeddings = Encoder(bundle).encode([each.picture for each in samples]).embeddings
    # Long enough for the final network to take in several pieces.
    embeddings = np.tile(embeddings, (4, 1))
    causal, final = CausalNetwork(bundle, procedure), FinalNetwork(bundle, procedure)
    _, live = causal.advance(causal.initial_state(), embeddings)
    whole = final.run(embeddings)
    if bundle.temporal(procedure).window_samples:
        np.testing.assert_allclose(live, whole, atol=1e-4)
    assert ((live > 0.5) == (whole > 0.5)).all(axis=1).mean() > 0.9
    assert final.run(embeddings[:1]).shape == (1, len(final.labels))


def test_a_label_that_no_video_has_is_found_where_the_encoder_finds_it(train):
    procedure, bundle, *_ = train("ms-tcn")
    script = Script(procedure, (scene(2), scene(2, "uninformative"), scene(2, "cecum")))
    encoded = Encoder(bundle).encode([draw_picture(script, n / 5, 32) for n in range(30)])
    alone = encoded.probabilities[:, bundle.manifest.encoder.labels.index("uninformative")]
    expected = alone > bundle.manifest.thresholds["uninformative"]
    assert 0 < expected.sum() < 30
    final = FinalNetwork(bundle, procedure)
    found = final.run(encoded.embeddings)[:, final.labels.index("uninformative")] > 0.5
    np.testing.assert_array_equal(found, expected)


def test_a_hospital_s_bundle_measures_withdrawal_and_shows_its_own_labels(train, tmp_path):
    procedure, bundle, annotations, video, script = train("ms-tcn")
    model = ("--procedure", procedure, "--model", bundle.folder, "--out", tmp_path)

    report = json.loads(endoparse("analyze", video, *model, "--json").stdout)
    assert report["model"]["kinds"]["cecum"] == "reported"
    assert report["model"]["kinds"]["ileum"] == "absent"
    true_seconds = script.spans("outside")[1][0] - script.spans("cecum")[0][0]
    assert report["measures"]["withdrawal_seconds"]["value"] == pytest.approx(true_seconds, abs=1)
    assert "Sigmoid colon" in (tmp_path / "ms-tcn.html").read_text()
    assert "cannot tell when a video shows the other procedure" in report["model"]["validation"]

    failed = write_script_video(
        short_script(procedure, 901, leave_out=["cecum"]), tmp_path / "failed.mp4"
    )
    report = json.loads(endoparse("analyze", failed, *model, "--json").stdout)
    assert report["measures"]["cecum_reached"] == {"value": False}

    for file in bundle.folder.glob("*.*"):
        assert not any(name in file.read_bytes().lower() for name in (b"mrn", b"exam 1", b"pytest"))

    # A training video is recognised even when it is renamed and has no `split`.
    shutil.copy(annotations.with_name("Exam 0.mp4"), tmp_path / "new.mp4")
    (tmp_path / "new.csv").write_text("video,start,end,label\nnew.mp4,6,9,cecum\n")
    refused = endoparse("evaluate", "--videos", tmp_path / "new.csv", *model, status=2)
    assert "training or validation data" in refused.stderr


def test_a_custom_episode_has_a_picture_for_each_time_and_may_overlap_a_landmark(train, tmp_path):
    procedure, bundle, annotations, *_ = train("ms-tcn")
    assert bundle.manifest.custom_types == {"polyp": "episode"}
    assert "`polyp` is an episode" in (bundle.folder / "MODEL_CARD.md").read_text()

    # The bundle knows a drawn tool as a polyp. Pauses of over 15 s separate episodes.
    scenes = [scene(3, "outside"), scene(3), scene(3, "tool"), scene(17), scene(3, "cecum")]
    scenes += [scene(3, "cecum", "tool"), scene(17), scene(3, "tool"), scene(3)]
    script = Script(procedure, (*scenes, scene(3, "outside")), 902)
    video = write_script_video(script, tmp_path / "polyps.mp4")
    model = ("--procedure", procedure, "--model", bundle.folder, "--out", tmp_path, "--json")
    report = json.loads(endoparse("analyze", video, *model).stdout)
    for label, drawn in (("polyp", "tool"), ("cecum", "cecum")):
        assert found_spans(report, label) == [pytest.approx(s, abs=1) for s in script.spans(drawn)]
    pictured = [each["at_seconds"] for each in report["key_frames"] if each["label"] == "polyp"]
    for at_seconds, (start, end) in zip(pictured, script.spans("tool"), strict=True):
        assert start <= at_seconds < end
    page = (tmp_path / "polyps.html").read_text()
    assert len(set(re.findall(r'<img[^>]*alt="Polyp[^>]*>', page))) == 3

    continued = endoparse(
        *("train", "--procedure", procedure, "--videos", annotations, "--from", bundle.folder),
        *("--episode", "Sigmoid", "--work", tmp_path / "work", "--dry-run"),
    )
    assert "Custom episodes: polyp, sigmoid_colon" in continued.stdout


def test_each_bundle_drops_into_serve_unchanged(train, tmp_path):
    every_trained = list(map(train, ARCHITECTURES))

    with Serve(
        tmp_path, models=",".join(str(each.bundle.folder) for each in every_trained)
    ) as serve:
        for procedure, bundle, _, video, _ in every_trained:
            procedure_id = serve.submit(video, procedure, bundle.manifest.name)

            expected = Analyzer(bundle).run([video], Request(procedure)).report
            assert serve.report(procedure_id) == expected
            live = [data for _, name, data in serve.events(procedure_id) if name == "findings"]
            assert any(each["in_body"] for each in live)


def test_each_bundle_drops_into_triton_unchanged(train, tmp_path):
    bundles, tls = [train(each).bundle for each in ARCHITECTURES], Certificates(tmp_path / "tls")

    with Triton(tmp_path, bundles[0].folder.parent, tls) as triton:
        files = {f"triton_tls_{part}_file": getattr(tls, part) for part in ("ca", "cert", "key")}
        encode = TritonEncoder(ServiceSettings(triton_address=f"127.0.0.1:{triton.port}", **files))
        for bundle in bundles:
            side_px = bundle.manifest.encoder.preprocessing.side_px
            pictures = np.random.default_rng(0).integers(0, 256, (3, side_px, side_px, 3), np.uint8)

            served, local = encode(bundle.served_name, pictures), Encoder(bundle).encode(pictures)

            np.testing.assert_allclose(np.hstack(served), np.hstack(local), atol=1e-4)
