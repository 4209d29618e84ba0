"""What a user installs must work outside the checkout, without torch and without a network."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from tests.support.checkout import ROOT
from tests.support.phantoms import SHORT_COLONOSCOPY, script_drawer
from tests.support.systems import Serve
from tests.support.videos import write

UV = os.environ.get("UV") or shutil.which("uv") or ROOT / ".tools" / "bin" / "uv"


def run(*command, cwd):
    result = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stdout


def without_network():
    """A prefix that cuts a command off from the network, where the system offers one."""
    prefix = ["unshare", "--map-root-user", "--net"]
    works = shutil.which("unshare") and not subprocess.run([*prefix, "true"]).returncode
    assert works or not os.environ.get("CI"), "CI must be able to take the network away"
    return prefix if works else []


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_a_fresh_install_analyses_offline(source, tmp_path):
    if source == "wheel":
        run(UV, "build", "--out-dir", tmp_path, ROOT, cwd=tmp_path)
        (requirement,) = tmp_path.glob("*.whl")
    else:
        requirement = f"git+{ROOT.as_uri()}"
    python = tmp_path / "env" / "bin" / "python"
    run(UV, "venv", "--python", sys.executable, "env", cwd=tmp_path)
    run(UV, "pip", "install", "--python", python, requirement, cwd=tmp_path)
    assert "torch" not in run(UV, "pip", "freeze", "--python", python, cwd=tmp_path)

    video = write(tmp_path / "exam.mp4", script_drawer(SHORT_COLONOSCOPY), 40, rate=5)
    analyze = [*without_network(), python.with_name("endoparse"), "analyze", video, "--json"]
    analyze += ["--procedure", "colonoscopy"]
    assert json.loads(run(*analyze, cwd=tmp_path))["model"]["name"] == "starter"
    report = json.loads(run(*analyze, "--model", "phantom", cwd=tmp_path))
    assert report["measures"]["withdrawal_seconds"]["value"] == pytest.approx(26, abs=1)
    assert (tmp_path / "reports" / "exam-2.html").is_file()
    if source == "wheel":
        assert_serves(python.with_name("endoparse"), video, tmp_path)


def assert_serves(command, video, folder):
    """With no Kafka, Triton or PostgreSQL client installed."""
    serve = Serve(folder)
    serve.command[0] = command
    with serve:
        options = ["--server", serve.url, "--model", "phantom", "--json"]
        report = json.loads(run(command, "submit", video, *options, cwd=folder))
    assert report["measures"]["withdrawal_seconds"]["value"] == pytest.approx(26, abs=1)
    alone = subprocess.run([command, "service", "ingest"], capture_output=True, text=True)
    assert (alone.returncode, "endoparse[cluster]" in alone.stderr) == (2, True)
