"""Each frame here shows its own time, so a test can tell exactly which one was picked."""

from fractions import Fraction

import av
import numpy as np
import pytest

from endoparse.settings import Settings
from endoparse.video.decoding.reader import Reader, RecordingEndedError
from endoparse.video.files.opening import open_recording
from endoparse.video.pixels.screen import Box
from tests.support.forms import FORMS
from tests.support.videos import cut_short, damage, numbered, read_frame_number, write


def shown_at(parts, times):
    """The time on the frame shown at each time, None in a gap; and where the recording ends."""
    shown = []
    with Reader(open_recording(parts, Settings())) as reader:
        try:
            for at_seconds in [*times, 10**6]:
                screen = reader.screen_at(at_seconds)
                shown.append(screen and read_frame_number(screen.rgb(Box())))
        except RecordingEndedError as ended:
            return shown, ended.end_seconds
    raise AssertionError("the recording never ended")


def every_sample(seconds):
    return (np.arange(5 * seconds) / 5).tolist()


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("times", [every_sample(18), [0.4, 9.0, 9.2, 17.6]], ids=["all", "sparse"])
def test_picks_the_frame_on_screen(form, times, tmp_path):
    shown, end_seconds = shown_at(FORMS[form](tmp_path, numbered, 18), times)
    longest_frame_seconds = 5 / 30 if form == "variable-rate" else 1 / 25
    assert shown == pytest.approx(times, abs=longest_frame_seconds)
    assert end_seconds == pytest.approx(18, abs=0.17)


def test_29_97_does_not_drift(tmp_path):
    video = write(tmp_path / "a.mp4", numbered, 240, rate=Fraction(30000, 1001))
    assert shown_at([video], [239.0])[0] == pytest.approx([239], abs=0.04)


@pytest.mark.parametrize("form", ["rotated-90", "non-square-pixels", "interlaced"])
def test_full_size_picture_has_the_shape_that_a_player_shows(form, tmp_path):
    with Reader(open_recording(FORMS[form](tmp_path, numbered, 1), Settings())) as reader:
        assert reader.screen_at(0).rgb(Box()).shape == numbered(0).shape


@pytest.mark.parametrize(
    ("colorspace", "full_range"), [(5, False), (1, False), (5, True), (1, True)]
)
def test_colours_follow_the_stated_matrix_and_range(colorspace, full_range, tmp_path):
    colour = (200, 90, 60)
    frame = av.VideoFrame.from_ndarray(np.full((64, 64, 3), colour, np.uint8), "rgb24")
    frame = frame.reformat(
        format="yuv420p", dst_colorspace=colorspace, dst_color_range=1 + full_range
    )
    with av.open(str(tmp_path / "a.mkv"), "w") as container:
        stream = container.add_stream("libx264", 25, {"qp": "0"}, width=64, height=64)
        stream.codec_context.colorspace = colorspace
        stream.codec_context.color_range = 1 + full_range
        container.mux(stream.encode(frame) + stream.encode())
    with Reader(open_recording([tmp_path / "a.mkv"], Settings())) as reader:
        assert reader.screen_at(0).rgb(Box())[32, 32].tolist() == pytest.approx(colour, abs=3)


def noisy(at_seconds):
    """Every frame costs about the same bytes, so a share of the file is a share of the time."""
    noise = np.random.default_rng(round(at_seconds * 100)).integers(0, 30, (64, 256, 1), np.uint8)
    return numbered(at_seconds) + noise


INDEX_FIRST = {"container_options": {"movflags": "faststart"}}


@pytest.mark.parametrize(
    ("name", "how"),
    [("a.mp4", INDEX_FIRST), ("a.mkv", {}), ("a.avi", {}), ("a.wmv", {"codec": "wmv2"})],
)
def test_a_file_cut_short_keeps_its_length_and_ends_in_a_gap(name, how, tmp_path):
    video = cut_short(write(tmp_path / name, noisy, 30, **how), 0.5)
    shown, end_seconds = shown_at([video], every_sample(29))
    assert shown[:50] == pytest.approx(every_sample(10), abs=0.07)
    assert shown[100:] == [None] * 45
    assert end_seconds == pytest.approx(30, abs=0.2)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts"])
def test_damage_midway_is_a_gap_and_time_after_it_is_still_right(name, tmp_path):
    video = damage(write(tmp_path / name, noisy, 40, **INDEX_FIRST), 0.35, 0.55)
    times = every_sample(40)
    shown, _ = shown_at([video], times)
    assert shown[80:100] == [None] * 20
    assert shown[:50] + shown[-50:] == pytest.approx(times[:50] + times[-50:], abs=0.07)
    assert all(each is None or abs(each - at) < 0.07 for each, at in zip(shown, times, strict=True))


def test_a_transport_stream_with_a_ruined_tail_ends_in_a_gap(tmp_path):
    video = damage(write(tmp_path / "a.ts", noisy, 30), 0.5, 1)
    shown, end_seconds = shown_at([video], [5, 22])
    assert shown == [5, None]
    assert end_seconds == pytest.approx(30, abs=4)


def test_a_missing_part_is_a_gap(tmp_path):
    first, _, third = FORMS["parts-on-one-clock"](tmp_path, numbered, 18)
    assert shown_at([first, third], [5, 7, 11, 13])[0] == [5, None, None, 13]


@pytest.mark.parametrize(("lost_frames", "expected"), [(15, 4.93), (60, None)])
def test_a_frame_stands_in_for_a_short_hole_only(lost_frames, expected, tmp_path):
    video = write(tmp_path / "a.mkv", numbered, 20, keep=lambda n: not 75 <= n < 75 + lost_frames)
    assert shown_at([video], [5.6])[0] == [expected]


def test_a_slide_show_has_no_gaps(tmp_path):
    video = write(tmp_path / "a.mp4", numbered, 20, rate=Fraction(1, 4))
    assert shown_at([video], [3, 7, 19])[0] == [0, 4, 16]


@pytest.mark.parametrize("hole", [range(3, 10), range(4, 52), range(20, 68)])
def test_matroska_with_b_frames_keeps_time_across_an_early_hole(tmp_path, hole):
    """Matroska stores no decoding times, and FFmpeg has none to offer for the first packets."""
    options = {"bf": "3", "x264-params": "b-adapt=0"}
    video = write(
        tmp_path / "a.mkv", numbered, 9, rate=10, options=options, keep=lambda n: n not in hole
    )
    times = [n / 10 for n in range(90) if n not in hole]

    with Reader(open_recording([video], Settings())) as reader:
        shown = [read_frame_number(reader.screen_at(at).rgb(Box())) for at in times]

    assert shown == times
