"""Files that hold a room camera's stream beside the endoscope's."""

import cv2
import numpy as np
import pytest

from endoparse import Cause, Procedure, RefusedError
from endoparse.phantom.script import Script, scene
from endoparse.settings import Settings
from endoparse.video.files.opening import open_recording
from endoparse.video.samples.from_recording import RecordingSampler
from endoparse.video.samples.sampler import SamplerState
from tests.support.phantoms import script_drawer
from tests.support.videos import with_streams, write

LATE_ENTRY = Script(Procedure.COLONOSCOPY, (scene(34, "outside"), scene(6)), seed=3)
EGD = Script(Procedure.EGD, (scene(3, "outside"), scene(3, "esophagus"), scene(3, "antrum")), 1)


def skin(at_seconds, height_px=240):
    """A camera that sways over something smooth and pink: the hardest kind of room."""
    y, x = np.mgrid[0:1:40j, 0:1:60j]
    light = 0.4 + 0.6 * np.exp(-3 * ((x - 0.5 - 0.3 * np.sin(at_seconds)) ** 2 + (y - 0.5) ** 2))
    picture = (light[..., None] * (230, 150, 125)).astype(np.uint8)
    return cv2.resize(picture, (height_px * 3 // 2, height_px))


@pytest.fixture(scope="module")
def videos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("streams")
    drawn = {
        "endoscope": (script_drawer(LATE_ENTRY), 40),
        "larger-copy": (script_drawer(LATE_ENTRY, 240), 40),
        "egd": (script_drawer(EGD), 9),
        "outside": (script_drawer(LATE_ENTRY), 10),
        "room": (skin, 44),
        "small-room": (lambda at: skin(at, 60), 44),
        "short-room": (skin, 10),
    }
    return {
        name: write(folder / f"{name}.mp4", *how, rate=2, options={"bf": "0"})
        for name, how in drawn.items()
    }


def pictures(*files):
    sampler = RecordingSampler(open_recording(files, Settings()), SamplerState(), 1, 32)
    return [sample.picture for sample in sampler]


@pytest.mark.parametrize(
    ("name", "streams", "expected"),
    [
        ("a.mp4", ["room", "endoscope"], "endoscope"),
        ("a.mkv", ["endoscope", "room"], "endoscope"),
        ("a.ts", ["small-room", "room", "endoscope"], "endoscope"),
        ("a.mp4", ["short-room", "egd"], "egd"),
        ("a.mp4", ["endoscope", "room", "larger-copy"], "larger-copy"),
    ],
)
def test_only_the_endoscope_s_stream_is_read(name, streams, expected, videos, tmp_path):
    video = with_streams(tmp_path / name, *(videos[each] for each in streams))

    np.testing.assert_equal(pictures(video), pictures(videos[expected]))


def test_a_part_outside_the_body_follows_the_other_parts(videos, tmp_path):
    parts = [
        with_streams(tmp_path / "part1.mp4", videos["short-room"], videos["outside"]),
        with_streams(tmp_path / "part2.mp4", videos["short-room"], videos["egd"]),
    ]

    np.testing.assert_equal(pictures(*parts), pictures(videos["outside"], videos["egd"]))


@pytest.mark.parametrize("streams", [["egd", "endoscope"], ["short-room", "outside"]])
def test_streams_that_cannot_be_told_apart_are_refused(streams, videos, tmp_path):
    video = with_streams(tmp_path / "a.mp4", *(videos[each] for each in streams))

    with pytest.raises(RefusedError, match="holds 2 video streams") as refused:
        open_recording([video], Settings())
    assert refused.value.cause is Cause.AMBIGUOUS_STREAMS


def test_real_footage_is_told_from_real_stills_of_other_things(shared_data, tmp_path):
    stills = sorted((shared_data / "stills" / "outside").iterdir())[::27]

    def room(at_seconds):
        still = cv2.imread(str(stills[int(at_seconds)]), cv2.IMREAD_COLOR_RGB)
        return cv2.resize(still, (960, 720))

    clip = shared_data / "clips" / "colon_16s.mp4"
    video = with_streams(tmp_path / "a.mkv", write(tmp_path / "room.mp4", room, 16, rate=1), clip)

    assert open_recording([video], Settings()).inputs[0].stream_rank == 1
