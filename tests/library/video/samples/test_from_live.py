"""Frames sampled as they come are those that their recording gives."""

from functools import partial

import av
import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from endoparse.settings import Settings
from endoparse.video.decoding.planes import frame_to_screen
from endoparse.video.files.opening import open_recording
from endoparse.video.pixels.screen import Orientation
from endoparse.video.samples.from_live import LiveSampler
from endoparse.video.samples.from_recording import RecordingSampler
from endoparse.video.samples.sampler import SamplerState
from tests.support.videos import write


def summary(samples):
    return [(s.index, None if s.picture is None else s.picture.tobytes()) for s in samples]


@settings(max_examples=25)
@given(st.lists(st.sampled_from([1, 1, 2, 5, 7, 49, 50, 52, 120]), min_size=3, max_size=12))
def test_with_uneven_frames_and_holes(tmp_path_factory, steps):
    kept = set(np.cumsum([0, *steps]).tolist())
    video = write(
        tmp_path_factory.mktemp("live") / "a.mkv",
        lambda at: np.full((32, 32, 3), 40 + round(at * 25) * 37 % 200, np.uint8),
        (max(kept) + 1) / 25,
        rate=25,
        options={"bf": "0"},
        keep=kept.__contains__,
    )
    live, taken = LiveSampler(SamplerState(), 5, 8), []

    with av.open(video) as container:
        for frame in container.decode(video=0):
            taken += live.add(frame.time, partial(frame_to_screen, frame, 1, Orientation()))

    recorded = RecordingSampler(open_recording([video], Settings()), SamplerState(), 5, 8)
    assert summary(taken) == summary(recorded)
