"""Several decoders give the frames that one gives."""

import threading
import time

import av
import numpy as np
import pytest

from endoparse.video.decoding import parallel
from endoparse.video.decoding.decoder import Decoder
from endoparse.video.decoding.reader import Reader
from tests.library.video.decoding.test_b_frames import FIXED, encode, luma, shifted
from tests.support.videos import damage


def read(video, seconds, *, reads_ahead):
    with Reader(shifted(video), max_shift_seconds=0.1, reads_ahead=reads_ahead) as reader:
        screens = (reader.screen_at(index / 5) for index in range(5 * seconds - 1))
        return [screen and (luma(screen), screen.to_rgb.tobytes()) for screen in screens]


@pytest.fixture
def decoders(monkeypatch):
    """Each decoder that is used, with the frames that it has given."""
    given, decode = {}, Decoder.decode

    def counting(self, timed):
        for each in decode(self, timed):
            given[self] = given.get(self, 0) + 1
            yield each

    monkeypatch.setattr(Decoder, "decode", counting)
    return given


@pytest.mark.parametrize("name", ["a.mp4", "a.ts"])
@pytest.mark.parametrize("piece_bytes", [2**24, 4000])
@pytest.mark.parametrize("is_damaged", [False, True])
def test_the_frames_are_those_of_one_decoder(
    tmp_path, monkeypatch, decoders, name, piece_bytes, is_damaged
):
    monkeypatch.setattr(parallel, "_MAX_PIECE_BYTES", piece_bytes)
    video = encode(tmp_path / name, FIXED, seconds=9)
    video = damage(video, 0.4, 0.45) if is_damaged else video

    together = read(video, 9, reads_ahead=True)
    assert len(decoders) == 2
    assert together == read(video, 9, reads_ahead=False)


def test_4k_video_gets_one_decoder_to_save_memory(tmp_path, decoders):
    video, planes = tmp_path / "4k.mp4", np.zeros((3240, 3840), np.uint8)
    frame = av.VideoFrame.from_ndarray(planes, "yuv420p")
    options = {"preset": "ultrafast", "x264-params": "keyint=8:scenecut=0:bframes=3"}
    with av.open(video, "w") as container:
        stream = container.add_stream("libx264", 20, options, width=3840, height=2160)
        for index in range(20):
            frame.pts = index
            container.mux(stream.encode(frame))
        container.mux(stream.encode())

    assert None not in read(video, 1, reads_ahead=True)
    assert len(decoders) == 1


def test_parameters_that_change_once_reach_every_later_frame(tmp_path):
    parts = [encode(tmp_path / f"{n}.ts", f"{FIXED}:cabac={n}", seconds=6) for n in (0, 1)]
    video = tmp_path / "both.ts"
    first, changed = (part.read_bytes() for part in parts)
    video.write_bytes(first + changed)
    # Later keyframes repeat the sets. Their units become filler data, which a decoder ignores.
    for unit in (b"\0\0\0\1\x67", b"\0\0\0\1\x68"):
        head, _, rest = changed.partition(unit)
        assert unit in rest
        changed = head + unit + rest.replace(unit, b"\0\0\0\1\x0c")
    whole = read(video, 12, reads_ahead=False)
    video.write_bytes(first + changed)

    assert None not in whole
    assert read(video, 12, reads_ahead=True) == whole


def test_decoders_wait_for_a_slow_reader_and_stop_with_it(tmp_path, monkeypatch, decoders):
    monkeypatch.setattr(parallel, "_MAX_WAITING_PX", 1)
    video, threads = encode(tmp_path / "a.mp4", FIXED), set(threading.enumerate())
    with Reader(shifted(video), max_shift_seconds=0.1, reads_ahead=True) as reader:
        reader.screen_at(0)
        time.sleep(0.2)
        # The reader holds two frames. Each decoder has one waiting, and one more ready.
        assert max(decoders.values()) <= 4
    assert set(threading.enumerate()) <= threads


def test_a_decoder_s_error_reaches_the_reader(tmp_path, monkeypatch):
    def fail(*_):
        raise MemoryError

    video = encode(tmp_path / "a.mp4", FIXED)
    monkeypatch.setattr(Decoder, "decode", fail)
    with pytest.raises(MemoryError):
        read(video, 6, reads_ahead=True)
