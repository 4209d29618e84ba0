import json
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest

from endoparse import Procedure
from endoparse.models.bundle import load_bundle
from endoparse.phantom.drawing import draw_picture
from endoparse.phantom.script import Script, scene
from endoparse.phantom.video import write_video
from tests.support.training import TINY, endoparse, settings, short_script, write_script_video


def draw_stills(name, labels, count=20):
    Path("stills", name).mkdir(parents=True)
    for seed in range(count):
        picture = draw_picture(Script(Procedure.COLONOSCOPY, (scene(1, *labels),), seed), 0, 48)
        cv2.imwrite(f"stills/{name}/{seed}.png", picture[..., ::-1])


@pytest.fixture
def stills(tmp_path, monkeypatch):
    """Drawn stills of three kinds, with none from outside the body."""
    monkeypatch.chdir(tmp_path)
    for name, labels in {"Colon": [], "Caecum": ["cecum"], "Tools": ["tool"]}.items():
        draw_stills(name, labels)
    return ("--procedure", "colonoscopy", "--stills", "stills")


def load_written_bundle(result):
    return load_bundle(Path(result.stdout.split("Bundle: ")[1].strip()))


def test_from_stills_alone_and_then_on_from_that_bundle(stills):
    quick = ("encoder.steps=100", "encoder.batch_size=16", "temporal.steps=5")
    quick += ("simulation.procedures=2", "simulation.sibling_share=0.02")
    draw_stills("Polyp", ["ileum"])
    call = ("train", *stills, *settings(*TINY, *quick), "--episode", "polyp")
    validated = endoparse(*call, "--validate-only")
    assert "Training the encoder" in validated.stderr
    assert [path.stem.rpartition("-")[2] for path in Path().glob("*/*.html")] == ["validation"]
    assert not Path("models").exists()

    written = endoparse(*call)
    assert "Training" not in written.stderr
    first = load_written_bundle(written)
    assert first.manifest.labels["cecum"].evidence.test.auc > 0.9
    assert first.manifest.labels["cecum"].kind == "suggested"
    card = (first.folder / "MODEL_CARD.md").read_text()
    for admission in ("whole procedures is unknown", "drawn stand-ins", "carry no patient id"):
        assert admission in card

    Path("unlabelled").mkdir()
    write_script_video(short_script(Procedure.COLONOSCOPY, 1), Path("unlabelled/a.mp4"))
    barely = [each for each in TINY if each.startswith("temporal")]
    barely += [*quick, "encoder.steps=1", "encoder.learning_rate=1e-9", "encoder.fine_tune=false"]
    again = endoparse(
        *("train", *stills, *settings(*barely), "--from", first.folder),
        *("--unlabelled", "unlabelled", "--seed", 5, "--test-share", 0.5),
    )
    assert "of 1 videos pass both consistency filters" in again.stderr
    second = load_written_bundle(again)
    assert first.served_name in second.manifest.terms_of_use
    assert first.manifest.custom_types == second.manifest.custom_types == {"polyp": "episode"}
    scores = [
        json.loads(endoparse("evaluate", *stills, "--model", each.folder, "--json").stdout)[
            "stills"
        ]
        for each in (first, second)
    ]
    assert scores[0]["patients"] == scores[1]["patients"] == 16
    assert scores[0]["overall"]["mAP"] == scores[1]["overall"]["mAP"]


def test_evaluate_names_the_labels_that_it_cannot_score(stills):
    Path("stills/Diverticulum").mkdir()
    Path("stills/Tools/7.png").rename("stills/Diverticulum/7.png")

    result = endoparse("evaluate", *stills, "--model", "phantom")

    words = "Not scored: diverticulum, because the bundle has no such label"
    assert words in result.stdout
    assert words in next(Path("evaluations").glob("*.html")).read_text()
    scores = json.loads(next(Path("evaluations").glob("*.json")).read_text())
    assert list(scores["unscored_labels"]) == ["diverticulum"]


def test_a_dry_run_says_what_each_label_can_earn(stills):
    def table(*options):
        return " ".join(endoparse("train", *stills, *options, "--dry-run").stdout.split())

    assert "tool 13 3 4 suggested: fewer than 10 test positives" in table()
    for path in list(Path("stills").glob("*/*.png")):
        cv2.imwrite(str(path.with_suffix(".bmp")), cv2.imread(str(path)))
    enough = table("--test-share", 0.25)
    assert "tool 24 6 10 reported" in enough
    assert "cecum 24 6 10 suggested: fewer than 10 whole test procedures; 0 test videos" in enough
    assert not Path("models").exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--recipe", "fast"], "choose from cpu, "),
        (["--set", "encoder.speed=1"], "no setting encoder.speed"),
        (["--set", "temporal.steps=0"], "temporal.steps: Input should be greater than 0"),
        (["--set", 'temporal.label_weights={"ileum": 2}'], "ileum is not a trained label"),
        (["--set", "encoder.side_px=64", "--from", "starter"], "those of the bundle"),
        (["--set", "encoder.backbone=resnet49"], "resnet49 cannot be used"),
        (["--set", "encoder.backbone=timm/resnet50"], "timm/resnet50 cannot be used"),
        (["--test-share", "0.6"], "no label of colonoscopy has 12 training examples"),
        (["--test-share", "0.9"], "nothing to train on"),
        (["--episode", "Caecum"], "--episode: cecum is a built-in label"),
        (["--episode", "cecun"], "--episode: is 'cecun' meant as cecum"),
        (["--episode", "polyp"], "--episode: no video or still is labelled polyp"),
        (["--name", "../x"], "--name may hold"),
        (["--videos", "none.csv"], "none.csv cannot be read"),
    ],
)
def test_a_wrong_call_is_refused_before_any_training(options, message, stills):
    assert message in endoparse("train", *stills, *options, "--dry-run", status=2).stderr


def test_an_episode_with_too_few_examples_is_refused(stills):
    draw_stills("Polyp", ["ileum"], count=5)
    refused = endoparse("train", *stills, "--episode", "polyp", status=2)
    assert "polyp needs 12 examples in the training split and has 3" in refused.stderr


@pytest.mark.parametrize("name", ["a.mp4", "a.dcm", "a.gif"])
def test_a_dry_run_names_an_empty_unlabelled_video(name, stills):
    Path("unlabelled").mkdir()
    Path("unlabelled", name).touch()
    refused = endoparse("train", *stills, "--unlabelled", "unlabelled", "--dry-run", status=2)
    assert f"{name}: the file is empty" in refused.stderr


def test_a_dry_run_names_a_video_with_a_sound_header_and_no_frame(stills):
    Path("unlabelled").mkdir()
    path = Path("unlabelled/a.mp4")
    write_video([np.zeros((16, 16, 3), np.uint8)] * 5, path, 5)
    head, mark, rest = path.read_bytes().partition(b"mdat")
    size_bytes = int.from_bytes(head[-4:]) - 8
    path.write_bytes(head + mark + bytes(size_bytes) + rest[size_bytes:])
    refused = endoparse("train", *stills, "--unlabelled", "unlabelled", "--dry-run", status=2)
    assert "a.mp4: no frame" in refused.stderr


def test_a_dry_run_refuses_stills_of_too_few_patients_to_cross_fit(stills):
    labels = {"Colon": "colon", "Caecum": "cecum", "Tools": "outside"}
    rows = [f"{name}/{n}.png,{label},7" for name, label in labels.items() for n in range(20)]
    Path("stills/stills.csv").write_text("\n".join(["path,label,patient", *rows]))
    assert "too few patients" in endoparse("train", *stills, "--dry-run", status=2).stderr


def test_a_damaged_still_is_named(stills):
    Path("stills/Tools/7.png").write_bytes(b"\x89PNG")
    assert "7.png: not a JPEG" in endoparse("train", *stills, status=2).stderr


@pytest.mark.parametrize("command", ["train", "evaluate"])
def test_without_the_extra_the_command_names_it(command):
    probe = (
        "import sys\n"
        "sys.modules.update(torch=None, scipy=None, sklearn=None)\n"
        "from endoparse_cli.main import app\n"
        f"app([{command!r}, '--procedure', 'egd'])"
    )
    result = subprocess.run([sys.executable, "-c", probe], capture_output=True, text=True)
    assert (result.returncode, result.stderr.count("\n")) == (2, 1)
    assert "train extra" in result.stderr


def test_evaluate_runs_the_encoder_where_the_settings_say(stills, monkeypatch):
    monkeypatch.setenv("ENDOPARSE_ENCODER_DEVICE", "tensorrt")
    monkeypatch.setattr("endoparse.models.encoder.installed_providers", list)
    refused = endoparse("evaluate", *stills, "--model", "phantom", status=1)
    assert "needs onnxruntime-gpu" in refused.stderr
