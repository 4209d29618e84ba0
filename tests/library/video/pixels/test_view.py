"""Telling a live view from a card, a blank and a freeze, by the pixels alone."""

import numpy as np
import pytest

from endoparse.settings import Settings
from endoparse.video.files.opening import open_recording
from endoparse.video.pixels.view import View
from endoparse.video.samples.from_recording import RecordingSampler
from endoparse.video.samples.sampler import SamplerState
from tests.support.room import RATE_HZ, card, colour_bars, held, phantom_footage
from tests.support.videos import write

LIVE = {View.LIVE, View.CUT}


@pytest.fixture(scope="module")
def footage():
    return phantom_footage()


def sample_views(frames, folder, rate_hz=RATE_HZ):
    seconds = len(frames) / rate_hz
    video = write(folder / "a.mp4", lambda at: frames[round(at * rate_hz)], seconds, rate=rate_hz)
    sampler = RecordingSampler(
        open_recording([video], Settings()), SamplerState(), RATE_HZ, 96, seconds
    )
    return [sample.view for sample in sampler]


@pytest.mark.parametrize(
    ("colour", "view"),
    [
        ((0, 0, 255), View.CARD),
        ((190, 90, 80), View.CARD),
        ((128, 128, 128), View.CARD),
        ((16, 16, 16), View.BLACK),
        ((250, 250, 250), View.WHITE),
    ],
)
def test_a_card_of_any_colour_is_found_through_noise_a_clock_and_an_inset(
    colour, view, footage, tmp_path
):
    frames = held(card(footage.landmark, colour, "NO SIGNAL"), 3, footage.outside)
    assert set(sample_views(footage.inside[:15] + frames, tmp_path)[15:]) == {view}


def test_colour_bars_and_snow_are_cards(footage, tmp_path):
    height_px, width_px, _ = footage.landmark.shape
    snow = np.random.default_rng(0).integers(0, 256, (10, height_px, width_px, 3), np.uint8)
    frames = [*held(colour_bars(footage.landmark), 2), *snow, *snow[..., [0, 0, 0]]]
    assert set(sample_views(footage.inside[:15] + frames, tmp_path)[15:]) == {View.CARD}


def test_a_freeze_is_found_through_noise_a_clock_and_a_live_inset(footage, tmp_path):
    frozen = held(footage.inside[14], 4, footage.inside[15:])

    views = sample_views(footage.inside[:15] + frozen + footage.inside[15:30], tmp_path)

    assert set(views[16:35]) == {View.UNCHANGED}
    assert set(views[:15] + views[36:]) <= LIVE


def test_a_saved_still_cuts_in(footage, tmp_path):
    views = sample_views(footage.outside[:15] + held(footage.landmark, 2), tmp_path)
    assert views[15:] == [View.CUT, *[View.UNCHANGED] * 9]


def test_a_video_of_one_frame_a_second_is_not_frozen(footage, tmp_path):
    assert set(sample_views(footage.inside[::RATE_HZ], tmp_path, rate_hz=1)) <= LIVE
