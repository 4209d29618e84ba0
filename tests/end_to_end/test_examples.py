import shutil
import subprocess
import sys

import pytest

from tests.support.checkout import ROOT, require
from tests.support.systems import environment_variables


def run(*command, token=""):
    variables = environment_variables({"token": token})
    return subprocess.run(command, env=variables, capture_output=True, text=True)


@pytest.fixture(scope="module")
def java_client(tmp_path_factory):
    """Built afresh from protos/. The first build on a machine downloads its dependencies."""
    require(shutil.which("mvn"), "the Java example needs Maven")
    copy = tmp_path_factory.mktemp("java")
    for folder in ("protos", "examples/java"):
        shutil.copytree(ROOT / folder, copy / folder, ignore=shutil.ignore_patterns("target"))
    project = copy / "examples" / "java"
    built = run("mvn", "--batch-mode", "--quiet", "--file", project, "compile")
    assert built.returncode == 0, built.stdout
    classes = f"{project}/target/classes:{project}/target/dependency/*"
    return ["java", "-cp", classes, "example.Submit"]


def test_the_java_client_submits_a_video_and_reads_its_report(java_client, hospital, short):
    command = [*java_client, hospital.grpc_address, short.video, "colonoscopy", "phantom"]

    done, refused = run(*command, token=hospital.new_key("submit", "read")), run(*command)

    assert done.returncode == 0, done.stderr
    printed = dict(line.split(": ") for line in done.stdout.splitlines())
    assert hospital.client.report(printed["procedure"]) == short.report
    assert float(printed["withdrawal_seconds"]) == short.report.measures["withdrawal_seconds"].value
    assert printed["cecum_reached"] == "true"
    assert (refused.returncode, "UNAUTHENTICATED" in refused.stderr) == (1, True)


def test_the_java_client_says_why_a_file_is_refused(java_client, serve, tmp_path):
    (path := tmp_path / "a.mp4").write_bytes(b"no video" * 2**19)

    done = run(*java_client, serve.grpc_address, path, "egd")

    assert (done.returncode, "not a video" in done.stderr) == (1, True)


def test_live_frames_prints_findings_and_ends_in_a_report(serve, short):
    options = ["--model", "phantom", "--speed", "100", "--grpc-port", str(serve.port)]

    done = run(sys.executable, ROOT / "examples" / "live_frames.py", short.video, *options)

    assert done.returncode == 0, done.stderr
    first, *findings, last = (line.split() for line in done.stdout.splitlines())
    cecum_seconds = next(float(words[0]) for words in findings if "cecum" in words)
    assert (last, 10 <= cecum_seconds < 16) == (["completed"], True)
    withdrawal = serve.client.report(first[1]).measures["withdrawal_seconds"]
    assert withdrawal.value == pytest.approx(26, abs=1)
