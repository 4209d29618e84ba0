import io
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest

from endoparse import Procedure
from endoparse.phantom.drawing import draw_picture
from endoparse.phantom.script import Script, scene
from endoparse.redaction.plan import Cut, Plan
from endoparse.redaction.writer import write_redacted, write_review
from endoparse.settings import Settings
from endoparse.timeline.timeline import Period
from endoparse.video.files.opening import open_recording
from endoparse.video.pixels.screen import Box
from tests.support.excursions import read_frames
from tests.support.videos import numbered, read_frame_number, write

COLON = Script(Procedure.COLONOSCOPY, (scene(20),), seed=3)
STOMACH = Script(Procedure.EGD, (scene(20, "lower_body_a"),), seed=4)
WHOLE = Box()


def written(writer, video, analysed, *spans, crop=WHOLE):
    plan = Plan(
        analysed=Period(start_seconds=analysed[0], end_seconds=analysed[1]),
        cuts=[Cut(start_seconds=start, end_seconds=end, crop=crop) for start, end in spans],
    )
    file = io.BytesIO()
    writer(open_recording([video], Settings()), plan, file)
    file.seek(0)
    return file


def test_the_review_video_keeps_the_recording_s_clock(tmp_path):
    def is_recorded(index):
        return not 300 <= index < 400

    how = {"codec": "mpeg2video", "rate": Fraction(30000, 1001), "sound_seconds": 16}
    video = write(tmp_path / "a.mkv", numbered, 16, keep=is_recorded, **how)
    file = written(write_review, video, (2, 16), (4, 6), (8, 15))
    assert file.getvalue().index(b"moov") < file.getvalue().index(b"mdat")
    with av.open(file) as container:
        (stream,) = container.streams
        assert (stream.codec_context.name, stream.format.name) == ("h264", "yuv420p")
        assert container.duration / av.time_base == pytest.approx(14, abs=0.04)
        frames = [(2 + each.time, each.to_ndarray(format="rgb24")) for each in container.decode()]
    for at, image in frames:
        if 4 <= at < 6 or 8 <= at < 10 or 13.36 <= at < 15:
            assert read_frame_number(image) == pytest.approx(at, abs=0.04)
        elif not (10 <= at < 10.05 or 13.3 <= at < 13.36):
            assert image.max() < 16, at


def test_a_review_video_with_nothing_to_show_is_black(tmp_path):
    frames = read_frames(written(write_review, write(tmp_path / "a.mp4", numbered, 2), (0, 2)))
    assert (len(frames), np.max(frames)) == (30, 0)


def test_the_review_video_is_cropped_upright_and_small(tmp_path):
    def draw(_):
        image = np.zeros((600, 2000, 3), np.uint8)
        image[:, :1000], image[:, 1000:1500], image[:, 1500:] = 255, (200, 90, 60), (40, 90, 200)
        return image

    def turn(stream):
        stream.set_display_rotation(-90)

    video = write(tmp_path / "a.mp4", draw, 0.2, rate=60, configure=turn)
    frames = read_frames(written(write_review, video, (0, 0.2), (0, 0.2), crop=Box(0.5, 0, 1, 1)))
    assert np.shape(frames) == (6, 720, 432, 3)
    assert frames[0][100, 200] == pytest.approx((200, 90, 60), abs=5)
    assert frames[0][600, 200] == pytest.approx((40, 90, 200), abs=5)


def text(words, corner, colour=(255, 255, 255), size=0.5):
    return lambda image, at: cv2.putText(image, words(at), corner, 0, size, colour, 1, cv2.LINE_AA)


def guide(image, at):
    image[250:, :110] = (20, 170, 140)
    cv2.circle(image, (55 + round(20 * np.sin(at)), 300), 20, (200, 200, 200), 3)


def second_camera(image, at):
    image[:110, 250:] = draw_picture(STOMACH, at, 150)[20:-20, 20:-20]


def passing(image, at):
    if 6.1 <= at < 9:
        text(lambda _: "TEST, PATIENT", (120, 200))(image, at)


OVERLAYS = {
    "name": text(lambda _: "TEST, PATIENT 1960-01-02", (20, 120)),
    "dark-name": text(lambda _: "TEST, PATIENT", (200, 290), (0, 0, 0)),
    "name-in-a-corner": text(lambda _: "ID 0012345678", (2, 20)),
    "clock": text(lambda at: f"09:30:{at:04.1f}", (200, 80), (255, 255, 0)),
    "guide": guide,
    "second-camera": second_camera,
    "passing-name": passing,
}


@pytest.mark.parametrize("name", OVERLAYS)
def test_what_lies_over_the_picture_is_masked(name, tmp_path):
    def clean(at_seconds):
        return draw_picture(COLON, at_seconds, 360)

    def draw(at_seconds):
        image = clean(at_seconds)
        OVERLAYS[name](image, at_seconds)
        return image

    video = write(tmp_path / "a.mp4", draw, 12, rate=10)
    frames = read_frames(written(write_redacted, video, (0, 12), (0, 12)))
    assert len(frames) == 120
    for index, frame in enumerate(frames):
        covered = (draw(index / 10) != clean(index / 10)).any(axis=2)
        assert frame[covered].max(initial=0) < 48, index
    assert (np.max(frames[::5], axis=-1) > 16).mean() > 0.65
