import math
import pickle
from fractions import Fraction
from itertools import islice

import numpy as np
import pytest

from endoparse.phantom.drawing import draw_picture
from endoparse.settings import Settings
from endoparse.video.decoding.reader import Reader
from endoparse.video.files.opening import open_recording
from endoparse.video.samples.from_recording import RecordingSampler
from endoparse.video.samples.sampler import SamplerState, take_sample
from tests.support.phantoms import SHORT_COLONOSCOPY
from tests.support.videos import numbered, on_screen, write


def test_a_saved_state_resumes_with_the_same_samples(tmp_path):
    def draw(at_seconds):
        box_px = (120, 4, 190, 170) if at_seconds < 12 else (170, 40, 120, 110)
        return on_screen(draw_picture(SHORT_COLONOSCOPY, at_seconds, 170), (320, 180), box_px)

    recording = open_recording([write(tmp_path / "a.ts", draw, 20)], Settings())
    whole = list(RecordingSampler(recording, SamplerState(), 5, 64))
    # The stop falls while the crop is still adjusting to the new layout.
    first = RecordingSampler(recording, SamplerState(), 5, 64)
    before = list(islice(first, 61))
    after = list(RecordingSampler(recording, pickle.loads(pickle.dumps(first.state)), 5, 64))

    assert before[-1].crop != after[-1].crop
    assert [sample.index for sample in before + after] == list(range(100))
    for resumed, undisturbed in zip(before + after, whole, strict=True):
        np.testing.assert_array_equal(resumed.picture, undisturbed.picture)


@pytest.mark.parametrize("rate", [30, Fraction(30000, 1001), 25])
def test_skipping_unshown_frames_changes_no_sample(tmp_path, rate):
    options = {"bf": "3", "x264-params": "b-adapt=0"}
    holes = [range(40, 43), range(100, 170)]
    video = write(
        tmp_path / "a.mp4",
        numbered,
        8,
        rate=rate,
        options=options,
        keep=lambda index: not any(index in hole for hole in holes),
    )
    recording = open_recording([video], Settings())

    skipping = RecordingSampler(recording, SamplerState(), 5, 32, to_seconds=8)
    state, expected = SamplerState(), []
    with Reader(recording) as reader:
        for index in range(40):
            state, sample = take_sample(state, reader.screen_at(index / 5), 32)
            expected.append(sample.picture)

    np.testing.assert_equal([sample.picture for sample in skipping], expected)
    with Reader(recording, lambda at: math.inf) as reader:
        shown = {reader.screen_at(n / 30).planes[0].tobytes() for n in range(30)}
    assert len(shown) < 20


@pytest.mark.parametrize(
    ("name", "params", "is_skipped"),
    [
        ("a.mp4", "bframes=0", True),
        ("a.ts", "bframes=0", True),
        ("a.mkv", "bframes=3:b-adapt=0:slices=2", None),
        # Frames after these key frames depend on frames before them.
        ("a.mp4", "bframes=3:b-adapt=0:open-gop=1", None),
        ("a.ts", "bframes=0:intra-refresh=1", False),
    ],
)
def test_frames_that_lead_up_to_an_idr_picture_are_skipped(tmp_path, name, params, is_skipped):
    options = {"x264-params": f"keyint=30:scenecut=0:{params}"}
    video = write(tmp_path / name, numbered, 4, rate=30, options=options)
    recording = open_recording([video], Settings())

    def shown(times, *next_wanted):
        with Reader(recording, *next_wanted) as reader:
            return [reader.screen_at(at).planes[0].tobytes() for at in times]

    def at_5_hz(at):
        return math.ceil(at * 5) / 5

    samples, last_frames = [n / 5 for n in range(20)], [n - 1 / 30 for n in (1, 2, 3)]
    assert shown(samples, at_5_hz) == shown(samples)
    # B-frames are skipped in any case.
    if is_skipped is not None:
        assert (shown(last_frames, at_5_hz) != shown(last_frames)) == is_skipped
