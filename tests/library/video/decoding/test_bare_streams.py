"""Streams with no container. Each frame shows its own time."""

from fractions import Fraction

import numpy as np
import pytest
from pydicom import uid

from endoparse import RefusedError
from endoparse.settings import Settings
from endoparse.video.decoding.frame_times import frame_period_seconds
from endoparse.video.files.opening import open_recording
from tests.library.video.decoding.test_reader import every_sample, noisy, shown_at
from tests.support.dicom import write_dicom
from tests.support.videos import damage, numbered, write

H264 = {"codec": "libx264", "container_format": "h264"}
HEVC = {"codec": "libx265", "container_format": "hevc"}
IN_DICOM = {
    "h264": (uid.MPEG4HP41, H264, {"bf": "0"}),
    "h264-b-frames": (uid.MPEG4HP41, H264, {"x264-params": "keyint=16:b-adapt=0"}),
    "h264-open-groups": (
        uid.MPEG4HP41,
        H264,
        {"x264-params": "keyint=16:b-adapt=0:scenecut=0:open-gop=1"},
    ),
    "hevc-open-groups": (
        uid.HEVCMP51,
        HEVC,
        {"x265-params": "keyint=16:b-adapt=0:scenecut=0:log-level=none"},
    ),
}


def mpeg(path, draw, seconds, codec="mpeg1video", **how):
    return write(path, draw, seconds, codec=codec, container_format=codec, **how)


def assert_each_frame_is_at_its_time(video, starts_seconds, end_seconds):
    """In a full pass, and when decoding starts at a later key frame."""
    for times in (starts_seconds, *(starts_seconds[first::41] for first in range(0, 41, 5))):
        shown, ended_seconds = shown_at([video], times)
        assert shown == pytest.approx(times, abs=0.006)
        assert ended_seconds == pytest.approx(end_seconds, abs=0.002)


@pytest.mark.parametrize("rate", [25, Fraction(30000, 1001), 30])
@pytest.mark.parametrize("b_frames", ["0", "2"])
@pytest.mark.parametrize("codec", ["mpeg1video", "mpeg2video"])
def test_mpeg_is_read_at_the_rate_in_its_header(codec, b_frames, rate, tmp_path):
    video = mpeg(tmp_path / "a.mpg", numbered, 5, codec, rate=rate, options={"bf": b_frames})
    times = [float(index / rate) for index in range(round(5 * rate) + 1)]

    assert_each_frame_is_at_its_time(video, times[:-1], times[-1])
    assert frame_period_seconds(open_recording([video], Settings())) == pytest.approx(1 / rate)


def test_time_codes_keep_the_time_after_damage(tmp_path):
    video = damage(mpeg(tmp_path / "a.mpg", noisy, 20, rate=25, options={"qmin": "4"}), 0.35, 0.6)

    shown, end_seconds = shown_at([video], times := every_sample(20))

    assert shown[45:55] == [None] * 10
    assert shown[:25] + shown[-25:] == pytest.approx(times[:25] + times[-25:], abs=0.01)
    assert end_seconds == pytest.approx(20, abs=0.05)


@pytest.mark.parametrize("form", IN_DICOM)
def test_in_dicom_the_frame_time_counts_and_not_the_encoder_s_rate(form, tmp_path):
    syntax, how, options = IN_DICOM[form]
    stream = write(
        tmp_path / "a", lambda at: numbered(2.5 * at), 4, rate=25, options=options, **how
    )
    video = write_dicom(
        tmp_path / "a.dcm", [stream.read_bytes()], syntax, FrameTime=100, NumberOfFrames=100
    )

    assert_each_frame_is_at_its_time(video, (np.arange(100) / 10).tolist(), 10)


def test_a_frame_time_vector_is_in_the_order_shown(tmp_path):
    steps_ms = [0, *([40, 80, 200] * 33)]
    times = (np.cumsum(steps_ms) / 1000).tolist()
    _, how, options = IN_DICOM["h264-open-groups"]
    stream = write(
        tmp_path / "a",
        lambda at: numbered(times[round(25 * at)]),
        4,
        rate=25,
        options=options,
        **how,
    )
    video = write_dicom(tmp_path / "a.dcm", [stream.read_bytes()], FrameTimeVector=steps_ms)

    assert_each_frame_is_at_its_time(video, times, times[-1] + 0.2)


def test_a_stream_that_lacks_frames_that_dicom_states_is_refused(tmp_path):
    stream = write(tmp_path / "a", numbered, 2, rate=25, **H264).read_bytes()
    video = write_dicom(tmp_path / "a.dcm", [stream], FrameTime=40, NumberOfFrames=100)

    with pytest.raises(RefusedError, match="states 100 frames and holds 50"):
        shown_at([video], [0])
