"""Videos with the report that `analyze` gives for each, which every server must match."""

import uuid
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

import av
import pytest

from endoparse import Procedure, Report, Request
from endoparse.phantom.script import random_script
from tests.support.checkout import SHARED_DATA, require
from tests.support.phantoms import SHORT_COLONOSCOPY, script_drawer
from tests.support.videos import encode_jpegs, write


class Case(NamedTuple):
    video: Path
    procedure: str
    model: str
    report: Report

    def submit(self, system, **fields):
        return system.submit(self.video, self.procedure, self.model, **fields)

    def afresh(self, folder):
        """The same video in a file that no server has seen, by an MP4 box that holds nothing."""
        video = folder / f"{uuid.uuid4()}.mp4"
        video.write_bytes(self.video.read_bytes() + b"\0\0\0\x18free" + uuid.uuid4().bytes)
        return self._replace(video=video)


def analyze_case(video, procedure, analyzer):
    report = analyzer.run([video], Request(Procedure(procedure))).report
    return Case(video, procedure, report.model.name, report)


def draw_case(folder, script, analyzer, b_frames):
    video = folder / f"{script.procedure}.mp4"
    options = {"bf": str(b_frames)}
    write(video, script_drawer(script), script.duration_seconds, rate=Fraction(10), options=options)
    with av.open(video) as container:
        assert container.streams.video[0].codec_context.has_b_frames == bool(b_frames)
    return analyze_case(video, script.procedure, analyzer)


@pytest.fixture(scope="session")
def short(tmp_path_factory, phantom):
    return draw_case(tmp_path_factory.mktemp("short"), SHORT_COLONOSCOPY, phantom, b_frames=0)


@pytest.fixture(scope="session")
def colonoscopy(tmp_path_factory, phantom):
    script = random_script(Procedure.COLONOSCOPY, 1, thorough=True)
    return draw_case(tmp_path_factory.mktemp("colonoscopy"), script, phantom, b_frames=3)


@pytest.fixture(scope="session")
def egd(tmp_path_factory, phantom):
    script = random_script(Procedure.EGD, 1, thorough=False)
    return draw_case(tmp_path_factory.mktemp("egd"), script, phantom, b_frames=0)


@pytest.fixture(scope="session")
def shared_data():
    """Real stills, clips and timings. Their licences keep them out of the repository."""
    require(SHARED_DATA.is_dir(), f"no real data in {SHARED_DATA}")
    return SHARED_DATA


@pytest.fixture(scope="session")
def real_clip(shared_data, starter):
    return analyze_case(shared_data / "clips" / "colon_72s.mp4", "colonoscopy", starter)


@pytest.fixture(scope="session")
def live_frames():
    """The short colonoscopy as timed JPEGs, at 10 Hz on a clock that does not start at zero."""
    jpegs = encode_jpegs(script_drawer(SHORT_COLONOSCOPY), [number / 10 for number in range(400)])
    return [(5000 + number / 10, jpeg) for number, jpeg in enumerate(jpegs)]
