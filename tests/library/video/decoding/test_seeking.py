"""A seek by the keyframe index gives the frames and times of reading from the start."""

import io
import zlib
from dataclasses import replace

import av
import numpy as np
import pytest

from endoparse.settings import Settings
from endoparse.timeline.spans import Span
from endoparse.video.decoding.packets import Clock
from endoparse.video.decoding.reader import Reader, RecordingEndedError
from endoparse.video.files.opening import open_recording
from endoparse.video.files.source import Source
from endoparse.video.pixels.screen import Box
from endoparse_ingest.live.muxer import Muxer
from tests.library.video.decoding.test_reader import INDEX_FIRST, noisy
from tests.library.video.files.test_excerpts import MORE_FORMS, copied
from tests.support.dicom import write_dicom
from tests.support.forms import FORMS, plain
from tests.support.videos import concatenate, cut_short, encode_jpegs, numbered, write

SECONDS = 12
OFTEN = {"g": "15"}


def live(folder, draw, seconds):
    """Matroska as a room's recording is stored: it has no length and no index."""
    with av.open(write(folder / "a.mkv", draw, seconds, options=OFTEN)) as source:
        muxer = Muxer(lambda target: target.add_stream_from_template(source.streams.video[0]))
        packets = [each for each in source.demux() if each.size]
        written = [muxer.add(bytes(each), each.pts / 1000, each.is_keyframe) for each in packets]
    (path := folder / "live.mkv").write_bytes(b"".join([*written, muxer.close()]))
    return [path]


def same_timestamps_twice(name, **how):
    def make(folder, draw, seconds):
        half = seconds // 2
        files = [
            write(folder / f"{at}{name}", draw, half, start_seconds=at, **how) for at in (0, half)
        ]
        return [concatenate(folder / name, *files)]

    return make


def jpegs_in_dicom(folder, draw, seconds):
    jpegs = encode_jpegs(draw, np.arange(0, seconds, 0.2))
    return [write_dicom(folder / "a.dcm", jpegs, JPEG_BASELINE, FrameTime=200)]


def truncated(name, **how):
    return lambda *made: [cut_short(plain(name, **how)(*made)[0], 0.7)]


JPEG_BASELINE = "1.2.840.10008.1.2.4.50"
ALL_FORMS = (FORMS | MORE_FORMS) | {
    "live": live,
    "ts-reset": same_timestamps_twice("a.ts", options=OFTEN),
    "ps-reset": same_timestamps_twice("a.mpg", codec="mpeg2video", rate=25),
    "jpegs-in-dicom": jpegs_in_dicom,
    "open-gop-mkv": plain("a.mkv", options={"x264-params": "keyint=20:b-adapt=0:open-gop=1"}),
    "fragmented-mp4": plain("a.mp4", container_options={"movflags": "frag_keyframe+empty_moov"}),
    "hevc": plain("a.mkv", codec="libx265", options={"g": "40"}),
    "flv": plain("a.flv"),
    "truncated-mp4": truncated("a.mp4", **INDEX_FIRST),
    "truncated-mkv": truncated("a.mkv"),
    "truncated-avi": truncated("a.avi"),
}
# These have no keyframe after the first.
UNINDEXED = {"one-key-frame", "gif", "mkv-hevc-10-bit"}
NEEDS_LARGE_FRAMES = {"ps-mpeg2", "ps-reset"}


def shown_at(recording, times):
    with Reader(recording) as reader:
        try:
            screens = [reader.screen_at(at_seconds) for at_seconds in times]
        except RecordingEndedError as ended:
            return ended.end_seconds, reader.missing_parts
    return [screen and zlib.crc32(screen.rgb(Box())) for screen in screens]


def with_index(recording, content=None):
    """The recording as another process would open it, with the stored index."""
    if content is None:
        shown_at(recording, [10**6])
        content = recording.keyframes.dump(recording.layout)
    reopened = replace(recording)
    reopened.keyframes.load(content, reopened.layout)
    return reopened


def packet_times(recording, start=None):
    clock, found = Clock(recording.settings), []
    for video_input in recording.inputs[start.input_number if start else 0 :]:
        with video_input.open(recording.settings) as opened:
            packets = clock.packets(video_input, *opened, start)
            found += [(zlib.crc32(bytes(each.packet)), each.at_seconds) for each in packets]
        start = None
    return found, clock.end_seconds, clock.missing_parts


def assert_seeks_are_exact(recording):
    indexed, (packets, *ending) = with_index(recording), packet_times(recording)
    keyframes = {indexed.keyframes.at_or_before(at) for at in range(100)} - {None}
    for keyframe in keyframes:
        later, *later_ending = packet_times(recording, keyframe)
        assert (later, later_ending) == (packets[-len(later) :], ending)
    for times in ([4.4, 10.9], [7.0, 7.2, 75.5], [7.9], [10**6]):
        assert shown_at(indexed, times) == shown_at(replace(recording), times)
    assert not indexed.keyframes.has_changed
    return keyframes


@pytest.mark.parametrize("form", ALL_FORMS)
def test_a_seek_gives_what_reading_from_the_start_gives(form, tmp_path):
    draw = noisy if form in NEEDS_LARGE_FRAMES else numbered
    recording = open_recording(ALL_FORMS[form](tmp_path, draw, SECONDS), Settings())
    assert assert_seeks_are_exact(recording) or form in UNINDEXED


@pytest.mark.parametrize("form", ["mp4-h264", "wmv", "missing-part"])
def test_a_seek_in_a_trimmed_recording(form, tmp_path):
    whole = open_recording(ALL_FORMS[form](tmp_path, numbered, SECONDS), Settings())
    assert assert_seeks_are_exact(copied(whole, Span(1.2, 76)))


@pytest.mark.parametrize("form", ["mp4-h264", "ts-reset", "live"])
def test_a_late_picture_reads_little_of_the_file(form, tmp_path):
    class Counted(io.BytesIO):
        def readinto(self, buffer):
            read.update(range(self.tell() // 4096, (self.tell() + len(buffer)) // 4096))
            return super().readinto(buffer)

    (path,) = ALL_FORMS[form](tmp_path, noisy, 40)
    content, read = path.read_bytes(), set()
    recording = with_index(
        open_recording([Source(len(content), lambda: Counted(content))], Settings())
    )
    read.clear()

    shown_at(recording, [39])

    # FFmpeg reads some seconds at each end of a file to open it.
    middle = range(len(content) // 4096 * 3 // 10, len(content) // 4096 * 6 // 10)
    assert read
    assert read.isdisjoint(middle)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts"])
def test_the_index_of_other_content_is_made_again(name, tmp_path):
    other = with_index(open_recording([write(tmp_path / name, noisy, SECONDS)], Settings()))
    recording = open_recording([write(tmp_path / f"b{name}", numbered, SECONDS)], Settings())
    misled = with_index(recording, other.keyframes.dump(recording.layout))

    assert shown_at(misled, [11]) == shown_at(recording, [11])
    assert misled.keyframes.at_or_before(11) == recording.keyframes.at_or_before(11)


def test_an_index_keeps_only_the_keyframes_whose_times_still_hold(tmp_path):
    first, second, third = FORMS["parts"](tmp_path, numbered, 18)
    recording = with_index(open_recording([first, second], Settings()))
    content = recording.keyframes.dump(recording.layout)

    def last_indexed(parts, content=content):
        index = with_index(open_recording(parts, Settings()), content).keyframes
        return (last := index.at_or_before(100)) and last.input_number

    assert last_indexed([first, second, third]) == 1
    assert last_indexed([first, third]) == 0
    assert last_indexed([first, second], content[:-9]) is None
