import json
import socket
import subprocess

import pytest

from endoparse import Report
from tests.support.cli import invoke
from tests.support.processes import free_port
from tests.support.systems import ENDOPARSE, environment_variables


def test_submit_saves_each_report_and_goes_on_past_a_bad_file(serve, short, tmp_path):
    notes, context = tmp_path / "notes.mp4", tmp_path / "context.json"
    notes.write_text("Not a video")
    context.write_text('{"patient": {"id": "P1"}}')
    options = ["--server", serve.url, "--model", "phantom", "--out", tmp_path / "out", "--json"]

    several = invoke("submit", notes, tmp_path / "missing.mp4", short.video, *options)
    one = invoke("submit", short.video, "--context", context, "--format", "hl7", *options)

    bad, missing, good = map(json.loads, several.stdout.splitlines())
    assert (several.exit_code, one.exit_code) == (1, 0)
    assert (bad["error"]["cause"], missing["error"]["cause"]) == ("not_video", "unreadable_file")
    assert "id" not in missing
    assert Report.model_validate(good) == serve.client.report(good["id"]) == short.report
    assert b"PID|1||P1" in (tmp_path / "out" / "colonoscopy-2.hl7").read_bytes()


def test_submit_says_that_the_server_has_the_video_already(serve, short, tmp_path):
    video, context = short.afresh(tmp_path).video, tmp_path / "context.json"
    options = ["--server", serve.url, "--model", "phantom", "--out", tmp_path, "--json"]

    def submit_for(patient_id):
        context.write_text(json.dumps({"patient": {"id": patient_id}}))
        done = invoke("submit", video, "--context", context, *options)
        return json.loads(done.stdout), " ".join(done.stderr.split())

    (first, said_first), (again, said_again), (other, said_other) = map(submit_for, "AAB")

    assert (first["duplicate_of"], "duplicate" in said_first) == (None, False)
    assert again["duplicate_of"] == first["id"]
    assert f"duplicate of procedure {first['id']}" in said_again
    assert (other["match"], "under another patient" in said_other) == ("conflict", True)


def test_demo_runs_through_a_server(serve, tmp_path):
    done = invoke("demo", "--server", serve.url, "--out", tmp_path)

    assert done.exit_code == 0
    report = Report.model_validate_json((tmp_path / "phantom-colonoscopy.json").read_text())
    assert report.measures["withdrawal_seconds"].value > 0
    assert serve.http.get("/v1/procedures").json()["procedures"][0]["model"] == "phantom"


def test_a_wrong_address_is_said_at_once(short, tmp_path):
    nobody = invoke(
        "submit", short.video, "--server", f"http://127.0.0.1:{free_port()}", "--out", tmp_path
    )
    malformed = invoke("submit", short.video, "--server", "localhost:8080", "--out", tmp_path)

    assert (nobody.exit_code, "cannot reach" in nobody.stderr) == (1, True)
    assert (malformed.exit_code, "is a URL" in malformed.stderr) == (2, True)


def test_a_second_server_cannot_share_the_folder(serve):
    command = [ENDOPARSE, "serve", "--data-dir", serve.data_dir, "--port", "0", "--grpc-port", "0"]

    done = subprocess.run(command, capture_output=True, text=True, timeout=120)

    assert (done.returncode, "another server is using" in done.stderr) == (2, True)


@pytest.mark.parametrize(
    ("words", "api_port"), [(["serve"], "port"), (["service", "gateway"], "grpc_port")]
)
def test_the_health_port_opens_only_once_the_gateway_listens(words, api_port, tmp_path):
    """An API port and the health port are both taken, so the error shows which was tried first."""
    with (
        socket.create_server(("127.0.0.1", 0)) as api,
        socket.create_server(("127.0.0.1", 0)) as health,
    ):
        ports = {"port": 0, "grpc_port": 0, "health_port": health.getsockname()[1]}
        ports[api_port] = api.getsockname()[1]
        options = {"env": environment_variables(ports), "cwd": tmp_path, "timeout": 120}

        done = subprocess.run([ENDOPARSE, *words], capture_output=True, text=True, **options)

    assert done.returncode == 2
    assert f"cannot listen on 127.0.0.1:{ports[api_port]}" in done.stderr
