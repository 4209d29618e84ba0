import pickle
from itertools import islice

import numpy as np

from endoparse.phantom.drawing import draw_picture
from endoparse.settings import Settings
from endoparse.video.recording import open_recording
from endoparse.video.sampler import SamplerState
from endoparse.video.sampling import Sampling
from tests.support.phantoms import SHORT_COLONOSCOPY
from tests.support.videos import on_screen, write


def test_a_saved_state_resumes_with_the_same_samples(tmp_path):
    def draw(at_seconds):
        box_px = (120, 4, 190, 170) if at_seconds < 12 else (170, 40, 120, 110)
        return on_screen(draw_picture(SHORT_COLONOSCOPY, at_seconds, 170), (320, 180), box_px)

    recording = open_recording([write(tmp_path / "a.ts", draw, 20)], Settings())
    whole = list(Sampling(recording, SamplerState(), 5, 64))
    # The stop falls while the crop is still making up its mind about the new layout.
    first = Sampling(recording, SamplerState(), 5, 64)
    before = list(islice(first, 61))
    after = list(Sampling(recording, pickle.loads(pickle.dumps(first.state)), 5, 64))

    assert before[-1].crop != after[-1].crop
    assert [sample.index for sample in before + after] == list(range(100))
    for resumed, undisturbed in zip(before + after, whole, strict=True):
        np.testing.assert_array_equal(resumed.picture, undisturbed.picture)
