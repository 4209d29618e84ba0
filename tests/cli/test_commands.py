import json
import shutil
import socket
import wave
from fractions import Fraction

import cv2
import numpy as np
import pytest

import endoparse
from endoparse.phantom.script import Script, scene
from endoparse.phantom.video import draw_screen
from tests.support.cli import invoke
from tests.support.phantoms import SHORT_COLONOSCOPY, script_drawer
from tests.support.videos import cut_short, damage, numbered, write

PHANTOM = ("--procedure", "colonoscopy", "--model", "phantom")


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    folder = tmp_path_factory.mktemp("video")
    return write(folder / "exam.mp4", script_drawer(SHORT_COLONOSCOPY), 40, rate=5)


@pytest.fixture
def cli(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda *words, **env: invoke(*words, env=env)


def json_lines(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_summary_files_and_python_agree(cli, video, tmp_path):
    result = cli("analyze", video, *PHANTOM)
    assert result.exit_code == 0
    assert "Withdrawal time 0:26" in " ".join(result.stdout.split())
    assert "reports/exam.html" in result.stdout
    saved = endoparse.Report.model_validate_json((tmp_path / "reports/exam.json").read_text())
    assert saved == endoparse.analyze(video, procedure="colonoscopy", model="phantom")
    assert "exam.mp4" in (tmp_path / "reports/exam.html").read_text()


def test_json_is_one_line_an_input_and_a_refusal_stops_no_other(cli, video):
    result = cli("analyze", "gone.mp4", video, *PHANTOM, "--json")
    refusal, report = json_lines(result)
    assert result.exit_code == 1
    assert (refusal["path"], refusal["error"]["cause"]) == ("gone.mp4", "unreadable_file")
    assert (report["procedure"], report["status"]) == ("colonoscopy", "preliminary")
    assert report["measures"]["tool_episodes"] == {"value": 1}


def test_no_report_replaces_another(cli, video, tmp_path):
    for _ in range(2):
        cli("analyze", video, *PHANTOM, "--out", "o")
    names = {path.name for path in (tmp_path / "o").glob("[!.]*")}
    assert names == {"exam.html", "exam.json", "exam-2.html", "exam-2.json"}


def test_an_entry_and_an_exit_can_be_stated_where_the_video_lacks_them(cli, video):
    words = ("--json", "--from", "6", "--to", "34", "--entry-at", "0:04", "--exit-at", "0:36")
    (report,) = json_lines(cli("analyze", video, *PHANTOM, *words, "--cecum-at", "10"))
    assert report["measures"]["withdrawal_seconds"] == {"value": 26}
    assert report["measures"]["procedure_seconds"] == {"value": 32}


def test_same_exam_is_offered_with_the_figures_that_it_then_gives(cli, tmp_path):
    scenes = (scene(2, "outside"), scene(4), scene(4, "cecum"), scene(4), scene(8, "outside"))
    script = Script(endoparse.Procedure.COLONOSCOPY, (*scenes, scene(12), scene(3, "outside")), 1)
    video = write(tmp_path / "a.mp4", script_drawer(script), script.duration_seconds, rate=5)

    offered, joined = (cli("analyze", video, *PHANTOM, *more) for more in ((), ["--same-exam"]))

    assert "--same-exam. That gives: withdrawal time 0:28" in " ".join(offered.stdout.split())
    assert "Withdrawal time 0:28" in " ".join(joined.stdout.split())
    saved = endoparse.Report.model_validate_json((tmp_path / "reports/a-2.json").read_text())
    assert saved == endoparse.analyze(
        video, procedure="colonoscopy", model="phantom", same_exam=True
    )


def test_a_range_keeps_the_recording_s_times(cli, video):
    (report,) = json_lines(
        cli("analyze", video, *PHANTOM, "--json", "--from", "0:18", "--to", "39")
    )
    assert (report["start_seconds"], report["duration_seconds"]) == (18, 21)
    assert report["events"]["exit"]["value"] == pytest.approx(36, abs=0.3)
    assert report["measures"]["cecum_reached"] == {"value": None, "reason": "entry_not_recorded"}


def test_join_takes_parts_as_the_shell_lists_them(cli, tmp_path):
    draw = script_drawer(SHORT_COLONOSCOPY)
    parts = [
        write(tmp_path / f"p{n + 1}.mp4", draw, 4, start_seconds=4 * n, rate=5) for n in range(10)
    ]
    result = cli("analyze", *sorted(parts), *PHANTOM, "--join", "--json", "--cecum-at", "0:11")
    assert json_lines(result)[0]["measures"]["withdrawal_seconds"]["value"] == pytest.approx(
        25, abs=0.3
    )


@pytest.mark.parametrize(
    "name", ["[bold]a :smile:.mp4", "line\nbreak.mp4", "\udce9.mp4", "é" * 125]
)
def test_an_odd_name_is_printed_and_saved(name, cli, video, tmp_path):
    result = cli("analyze", shutil.copy(video, tmp_path / name), *PHANTOM, "--to", "10")
    assert result.exit_code == 0
    assert result.stdout.startswith(name.replace("\n", "\ufffd").replace("\udce9", "\ufffd"))
    assert len(list((tmp_path / "reports").glob("[!.]*"))) == 2


def sound_only(path):
    with wave.open(str(path), "wb") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(16000))


def ruined(path):
    write(path, numbered, 60, container_options={"movflags": "faststart"})
    content = path.read_bytes()
    damage(path, (content.index(b"mdat") + 4) / len(content), 1)


BAD_FILES = {
    "empty": (lambda path: path.touch(), "empty"),
    "missing": (lambda path: None, "No such file"),
    "folder": (lambda path: path.mkdir(), "folder"),
    "text": (lambda path: path.write_text("Findings: none.\n" * 500), "not a video"),
    "noise": (lambda path: path.write_bytes(np.random.default_rng(0).bytes(99999)), "not a video"),
    "sound": (sound_only, "not a video"),
    "still": (lambda path: path.write_bytes(cv2.imencode(".jpg", numbered(0))[1]), "still image"),
    "no index": (lambda path: cut_short(write(path, numbered, 20), 0.5), "cut short"),
    "no good frame": (ruined, "no frame"),
    "concat list": (lambda p: p.write_text("ffconcat version 1.0\nfile exam.mp4\n"), "playlist"),
    "too large": (lambda p: write(p, lambda _: np.zeros((64, 4200, 3), "u1"), 1), "4096x2160"),
    "too long": (lambda p: write(p, numbered, 15000, rate=Fraction(1, 100)), "limit of 4:00:00"),
}


@pytest.mark.parametrize("case", BAD_FILES)
def test_a_bad_file_gets_one_line_that_names_the_cause(case, cli, video, tmp_path):
    make, cause = BAD_FILES[case]
    shutil.copy(video, tmp_path)
    make(tmp_path / "input.mp4")
    result = cli("analyze", "input.mp4", *PHANTOM)
    (line,) = result.stderr.splitlines()
    assert line.startswith("endoparse: input.mp4: ")
    assert cause in line
    assert (result.exit_code, result.stdout) == (1, "")
    assert not list(tmp_path.glob("reports/*"))


def test_a_playlist_is_not_followed(cli, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"http://127.0.0.1:{server.getsockname()[1]}/a.ts"
        playlist = f"#EXTM3U\n#EXT-X-TARGETDURATION:9\n#EXTINF:9,\n{address}\n#EXT-X-ENDLIST\n"
        (tmp_path / "a.m3u8").write_text(playlist)
        assert "playlist" in cli("analyze", "a.m3u8", *PHANTOM).stderr
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


@pytest.mark.parametrize(
    "setting",
    ["ENDOPARSE_MAX_RECORDING_BYTES", "ENDOPARSE_MAX_RECORDING_SECONDS", "ENDOPARSE_MAX_HEIGHT_PX"],
)
def test_each_limit_is_a_setting(setting, cli, video):
    result = cli("analyze", video, *PHANTOM, **{setting: "30"})
    assert (result.exit_code, setting in result.stderr) == (1, True)
    result = cli("analyze", video, *PHANTOM, **{setting: "many"})
    assert (result.exit_code, setting in result.stderr) == (2, True)


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        (["--procedure", "bronchoscopy"], 2, "bronchoscopy"),
        (["--cecum-at", "soon"], 2, "not a time"),
        (["--cecum-at", "10", "--procedure", "EGD"], 2, "only a colonoscopy"),
        (["--cecum-at", "10", "other.mp4"], 2, "one procedure"),
        (["--cecum-until", "10"], 2, "earlier time"),
        (["--from", "20", "--to", "10"], 2, "end after it starts"),
        (["--model", "nowhere"], 2, "not a usable model bundle"),
        (["--out", __file__], 2, "cannot write"),
        (["--from", "5:00"], 1, "ends at 0:40"),
        (["--cecum-at", "0:02"], 1, "outside the body"),
    ],
)
def test_a_wrong_call(words, status, message, cli, video):
    result = cli("analyze", video, *PHANTOM, *words)
    assert (result.exit_code, message in result.stderr) == (status, True)


def test_classify(cli, tmp_path):
    for name, at_seconds in (("cecum.png", 12), ("plain.jpg", 6)):
        cv2.imwrite(name, draw_screen(SHORT_COLONOSCOPY, at_seconds, 360)[..., ::-1])
    (tmp_path / "notes.png").write_text("not a picture")
    result = cli("classify", "cecum.png", "notes.png", "plain.jpg", *PHANTOM, "--json")
    cecum, notes, plain = json_lines(result)
    assert result.exit_code == 1
    assert (cecum["path"], cecum["labels"], plain["labels"]) == ("cecum.png", ["cecum"], [])
    assert cecum["probabilities"]["cecum"] > 0.9 > 0.1 > cecum["probabilities"]["tool"]
    assert notes["error"]["cause"] == "not_image"
    assert cli("classify", "plain.jpg", *PHANTOM).stdout == "plain.jpg: no label\n"


@pytest.mark.parametrize("procedure", ["colonoscopy", "egd"])
def test_demo(procedure, cli, tmp_path):
    result = cli("demo", "--procedure", procedure)
    assert result.exit_code == 0
    assert "shows the workflow, not accuracy" in result.stdout
    assert f"reports/phantom-{procedure}.html" in result.stdout
    assert "Not measurable" not in result.stdout
    assert "<img" in (tmp_path / f"reports/phantom-{procedure}.html").read_text()


def test_the_size_limit_may_be_beyond_what_the_decoder_can_count(cli, video):
    limits = dict.fromkeys(("ENDOPARSE_MAX_WIDTH_PX", "ENDOPARSE_MAX_HEIGHT_PX"), "30000")
    assert cli("analyze", video, *PHANTOM, "--to", 5, **limits).exit_code == 0


def test_demo_names_a_bad_setting_before_it_draws(cli, tmp_path):
    result = cli("demo", ENDOPARSE_MAX_WIDTH_PX="many")
    assert (result.exit_code, "ENDOPARSE_MAX_WIDTH_PX" in result.stderr) == (2, True)
    assert not list(tmp_path.rglob("*.mp4"))


def test_a_bad_option_is_not_blamed_on_a_setting(cli, video):
    result = cli("submit", video, "--server", "http://127.0.0.1:1", "--model", "")
    assert (result.exit_code, result.stderr.startswith("endoparse: --model: ")) == (2, True)
