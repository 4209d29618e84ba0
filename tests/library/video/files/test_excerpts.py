"""A copy of a stretch gives that stretch's samples, bit for bit, and holds no other frame."""

import io

import av
import numpy as np
import pytest

from endoparse.settings import Settings
from endoparse.timeline.spans import Span
from endoparse.video.files.excerpts import copy_excerpt
from endoparse.video.files.opening import open_recording
from endoparse.video.files.recording import Recording, VideoInput
from endoparse.video.files.source import Source
from endoparse.video.samples.from_recording import RecordingSampler
from endoparse.video.samples.sampler import SamplerState
from tests.support.dicom import write_dicom
from tests.support.forms import FORMS, plain
from tests.support.videos import damage, numbered, read_frame_number, write


def bare_in_dicom(folder, draw, seconds):
    options = {"x264-params": "keyint=16:b-adapt=0:scenecut=0:open-gop=1"}
    stream = write(folder / "a.h264", draw, seconds, rate=10, options=options)
    return [write_dicom(folder / "a.dcm", [stream.read_bytes()], FrameTime=100)]


def missing_part(folder, draw, seconds):
    return [write(folder / f"part{number}.mp4", draw, 9) for number in (1, 3)]


MORE_FORMS = {
    "gif": plain("a.gif", codec="gif", pixel_format="rgb8", rate=10),
    "bare-mpeg": plain("a.m2v", codec="mpeg2video", rate=25),
    "bare-in-dicom": bare_in_dicom,
    "one-key-frame": plain("a.mp4", options={"x264-params": "keyint=infinite:scenecut=0"}),
    "gaps-at-both-ends": plain("a.mkv", keep=lambda n: not (40 < n < 80 or 140 < n < 175)),
    "damaged": lambda *how: [damage(plain("a.ts")(*how)[0], 0.5, 0.55)],
    "missing-part": missing_part,
}


def coloured(at_seconds):
    return (numbered(at_seconds) * np.array([1, 0.9, 0.5])).astype(np.uint8)


def copied(recording, span):
    contents = [
        (excerpt, f.getvalue()) for excerpt, f in copy_excerpt(recording, *span, io.BytesIO)
    ]
    inputs = tuple(
        VideoInput(
            Source(len(content), lambda content=content: io.BytesIO(content)), excerpt=excerpt
        )
        for excerpt, content in contents
    )
    return Recording(inputs, None, recording.settings)


def sampled(recording, span):
    sampler = RecordingSampler(recording, SamplerState(round(5 * span[0])), 5, 64, span[1])
    return [each.picture for each in sampler], sampler.end_seconds, sampler.missing_parts


@pytest.mark.parametrize("form", FORMS | MORE_FORMS)
def test_the_copy_gives_the_same_samples(form, tmp_path):
    whole = open_recording((FORMS | MORE_FORMS)[form](tmp_path, coloured, 12), Settings())

    first_part = copied(whole, Span(0, 10.3))
    # A part can be split again.
    for span, source in ((Span(3.6, 10.1), first_part), (Span(6.2, 99), whole)):
        np.testing.assert_equal(sampled(copied(source, span), span), sampled(whole, span))


@pytest.mark.parametrize("form", ["mp4-h264", "avi-h264-b-frames", "ps-mpeg2", "longer-sound"])
def test_another_program_finds_only_the_stretch_in_the_copy(form, tmp_path):
    whole = open_recording(FORMS[form](tmp_path, numbered, 12), Settings())

    found = set()
    for video_input in copied(whole, Span(2, 9)).inputs:
        with av.open(video_input.source.open()) as container:
            assert len(container.streams) == 1
            found |= {
                read_frame_number(each.to_ndarray(format="rgb24")) for each in container.decode()
            }

    assert min(found) == 2
    assert 8.9 < max(found) < 9
