"""I and P frames stand in for B-frames. Decoding every frame gives the right answers."""

import math
from dataclasses import replace
from fractions import Fraction
from itertools import islice

import av
import cv2
import numpy as np
import pytest
from av.video.frame import PictureType

from endoparse.settings import Settings
from endoparse.video.decoding.packets import Clock
from endoparse.video.decoding.skipping import plan_decoding
from endoparse.video.files.opening import open_recording
from endoparse.video.pixels.screen import Box
from endoparse.video.samples.from_recording import RecordingSampler, jpegs_at, max_shift_seconds
from endoparse.video.samples.sampler import SamplerState
from tests.support.videos import damage, numbered, read_frame_number, write

TEXTURE = cv2.GaussianBlur(np.random.default_rng(0).integers(0, 60, (64, 700), np.uint8), (3, 3), 0)
FIXED = "bframes=3:b-adapt=0"
SECONDS = 6


def moving(at_seconds):
    """The texture jumps about, so that the best frame to predict from is often not the last."""
    left = round(at_seconds * 30) * 7 % 3 * 140 + round(at_seconds * 10)
    return numbered(at_seconds) + TEXTURE[:, left : left + 256, None] // 2


def encode(path, params, rate=30, seconds=SECONDS, **how):
    options = {"preset": "veryfast", "x264-params": f"keyint=45:scenecut=0:{params}"}
    return write(path, moving, seconds, rate=Fraction(rate), options=options, **how)


def shifted(video):
    return replace(open_recording([video], Settings()), max_shift_seconds=max_shift_seconds(5))


def luma(screen):
    return screen.planes[0].tobytes()


def sampled(recording, first_index=0):
    sampler = RecordingSampler(recording, SamplerState(first_index), 5, 32)
    return [sampler.screen and luma(sampler.screen) for _ in sampler]


def every_frame(video, skip_frame="DEFAULT"):
    """Each frame's time, whether it is a B-frame, and its pixels."""
    with av.open(video) as container:
        container.streams.video[0].codec_context.skip_frame = skip_frame
        frames = list(container.decode(video=0))
    return [
        (
            f.time - frames[0].time,
            f.pict_type == PictureType.B,
            f.to_ndarray()[: f.height].tobytes(),
        )
        for f in frames
    ]


def count_decoded_b_frames(recording):
    (video_input,) = recording.inputs
    with video_input.open(recording.settings) as (container, stream):
        packets = Clock(recording.settings).packets(video_input, container, stream)
        planned = plan_decoding(packets, lambda at: math.ceil(at * 5) / 5, 0.1)
        return sum(each.header.is_b and not each.is_unneeded for each in planned)


@pytest.mark.parametrize(
    ("name", "params", "rate"),
    [
        ("a.mp4", FIXED, 30),
        ("a.ts", FIXED, Fraction(30000, 1001)),
        ("a.mkv", f"{FIXED}:slices=2:cqm=jvt", 25),
        ("a.mp4", "bframes=3:b-bias=60:weightp=2", 30),
        ("a.mp4", f"{FIXED}:ref=5:weightp=2", 30),
        ("a.mp4", f"{FIXED}:ref=2:b-pyramid=strict", 30),
        ("a.mp4", f"{FIXED}:ref=3:b-pyramid=none", 30),
        ("a.ts", f"{FIXED}:open-gop=1", 30),
        # Some B-frames here have no I or P frame within half a sample period.
        ("a.mp4", "bframes=9:b-adapt=0", 30),
        ("a.mp4", FIXED, 15),
        ("a.mp4", "bframes=0", 25),
    ],
)
def test_a_sample_is_the_nearest_i_or_p_frame_to_the_bit(tmp_path, name, params, rate):
    video = encode(tmp_path / name, params, rate)
    frames, recording = every_frame(video), shifted(video)
    samples = sampled(recording)

    assert len(samples) >= 5 * SECONDS
    for index, pixels in enumerate(samples):
        on_screen = [frame for frame in frames if frame[0] <= index / 5 + 0.008][-1]
        (at_seconds, is_b, _) = picked = next(frame for frame in frames if frame[2] == pixels)
        nearest_seconds = min(abs(at - on_screen[0]) for at, is_b, _ in frames if not is_b)
        if is_b:
            assert picked == on_screen
            assert nearest_seconds + 1 / rate > 0.1
        else:
            assert abs(at_seconds - on_screen[0]) == pytest.approx(nearest_seconds, abs=0.002)
            assert abs(at_seconds - index / 5) <= 0.108

    # A resumed job and a key picture get those same frames, with or without an index of keyframes.
    for each in (recording, shifted(video)):
        times = [(index / 5, Box()) for index in (3, 8, 23)]
        pictures = jpegs_at(each, times, lambda screen, _: luma(screen))
        assert list(pictures.values()) == [samples[index] for index in (3, 8, 23)]
        assert sampled(each, 23) == samples[23:]


@pytest.mark.parametrize("name", ["a.mp4", "a.ts"])
@pytest.mark.parametrize(("references", "are_needed"), [(1, False), (5, True)])
def test_b_frames_are_decoded_only_if_p_frames_need_them(tmp_path, name, references, are_needed):
    video = encode(tmp_path / name, f"{FIXED}:ref={references}")
    i_and_p_frames = [frame for frame in every_frame(video) if not frame[1]]

    assert (every_frame(video, "BIDIR") != i_and_p_frames) == are_needed
    assert (count_decoded_b_frames(shifted(video)) > 0) == are_needed


def test_an_encoder_may_start_to_need_b_frames_midway(tmp_path):
    parts = [encode(tmp_path / f"{n}.ts", f"{FIXED}:ref={n}", seconds=3) for n in (1, 5)]
    video = tmp_path / "both.ts"
    video.write_bytes(b"".join(part.read_bytes() for part in parts))

    exact = {pixels for part in parts for _, is_b, pixels in every_frame(part) if not is_b}
    samples = sampled(shifted(video))
    assert len(samples) == 30
    assert set(samples) <= exact


@pytest.mark.parametrize(("name", "params"), [("a.avi", FIXED), ("a.mp4", f"{FIXED}:interlaced=1")])
def test_interlaced_video_and_untimed_frames_are_not_shifted(tmp_path, name, params):
    video = encode(tmp_path / name, params, seconds=2)
    assert sampled(shifted(video)) == sampled(open_recording([video], Settings()))


def test_a_range_is_not_shifted():
    assert max_shift_seconds(5, 10) == max_shift_seconds(5, 0, 60) == 0


@pytest.mark.parametrize("name", ["a.mkv", "a.ts"])
def test_damage_and_holes_are_still_gaps(tmp_path, name):
    video = encode(tmp_path / name, FIXED, seconds=16, keep=lambda n: not 362 <= n < 440)
    sampler = RecordingSampler(shifted(damage(video, 0.3, 0.55)), SamplerState(), 5, 32)
    shown = [
        sampler.screen and read_frame_number(sampler.screen.rgb(Box())) for _ in islice(sampler, 80)
    ]

    assert shown[25:35] + shown[62:73] == [None] * 21
    assert shown[:15] + shown[75:] == pytest.approx(
        [n / 5 for n in (*range(15), *range(75, 80))], abs=0.1
    )
