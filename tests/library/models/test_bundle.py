import json
import os
import shutil
import subprocess
import sys

import pytest

from endoparse import Analyzer, RefusedError
from endoparse.models.bundle import load_bundle, shipped_repository
from endoparse.models.evidence import ArrivalScores, Evidence, FrameScores, earned_kind
from endoparse.timeline.labels import LABELS, Kind, Procedure


@pytest.fixture
def copy(tmp_path):
    return shutil.copytree(load_bundle("phantom").folder, tmp_path / "my model")


def edit_manifest(folder, change):
    manifest = json.loads((folder / "manifest.json").read_text())
    change(manifest)
    (folder / "manifest.json").write_text(json.dumps(manifest, indent=4), newline="\r\n")


def test_the_shipped_bundles_are_small_and_named_by_digest():
    folders = sorted(shipped_repository().iterdir())
    assert [each.name for each in folders] == [
        load_bundle(n).served_name for n in ("phantom", "starter")
    ]
    assert sum(file.stat().st_size for file in shipped_repository().rglob("*")) < 30e6


@pytest.mark.parametrize("procedure", Procedure)
def test_the_phantom_bundle_reports_every_label(procedure):
    kinds = load_bundle("phantom").manifest.kinds(procedure)
    assert kinds == dict.fromkeys(LABELS[procedure], Kind.REPORTED)


def test_the_digest_follows_content_and_not_formatting(copy):
    edit_manifest(copy, lambda manifest: None)
    assert load_bundle(copy).digest == load_bundle("phantom").digest
    edit_manifest(copy, lambda manifest: manifest["labels"]["tool"].update(threshold=0.9))
    assert load_bundle(copy).digest != load_bundle("phantom").digest


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda m: m["labels"]["cecum"]["evidence"].pop("whole_procedures"), "earn suggested"),
        (lambda m: m["encoder"]["file"].update(path="../other.onnx"), "encoder file path"),
        (lambda m: m["encoder"]["file"].update(sha256="0"), "does not match its checksum"),
        (lambda m: m["encoder"]["file"].update(path="gone.onnx"), "No such file"),
        (lambda m: m["labels"].pop("tool"), "differ"),
        (lambda m: m.update(format_version=2), "format_version"),
    ],
)
def test_a_bad_bundle_is_refused_with_its_fault(change, message, copy):
    edit_manifest(copy, change)
    with pytest.raises(RefusedError, match=message):
        Analyzer(copy)


def scores(**changes):
    passing = {"positives": 10, "negatives": 50, "auc": 1, "sensitivity": 0.8, "specificity": 0.98}
    return FrameScores(**passing | changes)


def arrivals(**changes):
    return ArrivalScores(
        **{"procedures": 10, "timely_arrivals": 9, "claims_when_cut_off": 0} | changes
    )


@pytest.mark.parametrize(
    ("label", "examples", "test", "whole", "expected"),
    [
        ("tool", 12, scores(), None, Kind.REPORTED),
        ("tool", 11, scores(), None, Kind.ABSENT),
        ("tool", 12, None, None, Kind.SUGGESTED),
        ("tool", 12, scores(positives=9), None, Kind.SUGGESTED),
        ("tool", 12, scores(sensitivity=0.79), None, Kind.SUGGESTED),
        ("tool", 12, scores(specificity=0.979), None, Kind.SUGGESTED),
        ("uninformative", 12, None, None, Kind.REPORTED),
        ("cecum", 12, scores(), None, Kind.SUGGESTED),
        ("cecum", 12, scores(), arrivals(), Kind.REPORTED),
        ("ileum", 12, scores(), arrivals(procedures=9), Kind.SUGGESTED),
        ("cecum", 12, scores(), arrivals(timely_arrivals=8), Kind.SUGGESTED),
        ("cecum", 12, scores(), arrivals(claims_when_cut_off=1), Kind.SUGGESTED),
        ("cecum", 12, scores(), arrivals(claims_when_not_reached=1), Kind.SUGGESTED),
        ("tool", 12, scores(positives=900, stretches=9), None, Kind.SUGGESTED),
    ],
)
def test_scores_decide_the_kind(label, examples, test, whole, expected):
    evidence = Evidence(training_examples=examples, test=test, whole_procedures=whole)
    assert earned_kind(label, evidence) is expected


def test_telemetry_is_off_before_onnx_runtime_loads():
    probe = (
        "import os, sys\n"
        "def note(event, arguments):\n"
        "    if event == 'import' and arguments[0] == 'onnxruntime':\n"
        "        print(os.environ.get('ORT_DISABLE_TELEMETRY'))\n"
        "sys.addaudithook(note)\n"
        "import endoparse"
    )
    environment = os.environ | {"ORT_DISABLE_TELEMETRY": "0"}
    output = subprocess.check_output([sys.executable, "-c", probe], env=environment, text=True)
    assert output.split() == ["1"]
