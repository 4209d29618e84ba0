"""No video is known that crashes FFmpeg, so this server's decoder aborts at frames of one size."""

import os
import signal
from pathlib import Path

import pytest

from tests.support.processes import eventually
from tests.support.systems import Serve
from tests.support.videos import numbered, write

SITE_CUSTOMIZE = """
import os, resource
from endoparse.video.decoding import decoder

resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
decoder.check_frame_size = lambda width_px, *_: width_px == 256 and os.abort()
"""


@pytest.fixture(scope="module")
def fragile(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fragile")
    (folder / "sitecustomize.py").write_text(SITE_CUSTOMIZE)
    serve = Serve(folder, window_samples=32)
    paths = filter(None, [str(folder), os.environ.get("PYTHONPATH")])
    serve.options["env"]["PYTHONPATH"] = os.pathsep.join(paths)
    with serve:
        yield serve


def test_a_video_that_crashes_the_decoder_fails_alone(fragile, short, tmp_path):
    crashing, other = fragile.submit(write(tmp_path / "a.mp4", numbered, 1)), short.submit(fragile)

    error = fragile.finished(crashing).error

    assert (error.reason, "crashes the decoder" in error.message) == ("UNDECODABLE", True)
    assert fragile.report(other) == short.report
    assert fragile.is_running


def test_a_decoder_process_that_is_killed_costs_nothing(fragile, colonoscopy):
    deaths = fragile.log.read_text().count("a decoder process died")
    procedure_id = colonoscopy.submit(fragile)
    eventually(lambda: fragile.client.get(procedure_id).progress.done_seconds, pause_seconds=0.02)

    for children in Path(f"/proc/{fragile.pid}/task").glob("*/children"):
        for child in children.read_text().split():
            os.kill(int(child), signal.SIGKILL)

    assert fragile.report(procedure_id) == colonoscopy.report
    assert fragile.log.read_text().count("a decoder process died") == deaths + 1
