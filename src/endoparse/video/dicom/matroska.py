"""Wrapping bare JPEG frames in a minimal Matroska container, in memory, to give them times."""

import struct
from collections.abc import Iterator, Sequence

from endoparse.video.dicom.splice import Chunk

_TICKS_PER_SECOND = 1_000_000


def as_matroska(
    frames: Sequence[Sequence[range]], times_seconds: Sequence[float]
) -> Iterator[Chunk]:
    """`times_seconds` has the start of each frame, and then the end of the last."""
    ticks = [min(round(each * _TICKS_PER_SECOND), 2**62) for each in times_seconds]
    yield _element("1A45DFA3", _element("4282", b"matroska"))
    # A Segment of unknown size.
    yield bytes.fromhex("18538067 FF")
    timestamp_scale = _number("2AD7B1", 10**9 // _TICKS_PER_SECOND)
    duration = _element("4489", struct.pack(">d", ticks[-1]))
    yield _element("1549A966", timestamp_scale + duration)
    video_track = _number("D7", 1) + _number("83", 1) + _element("86", b"V_MJPEG")
    default_duration = _number("23E383", min(1000 * ticks[-1] // len(frames), 2**62))
    yield _element("1654AE6B", _element("AE", video_track + default_duration))
    for fragments, tick in zip(frames, ticks, strict=False):
        size_bytes = sum(map(len, fragments))
        # A Cluster with one SimpleBlock: track 1, no offset in time, a keyframe.
        block = _element("A3", bytes.fromhex("81 0000 80"), size_bytes)
        yield _element("1F43B675", _number("E7", tick) + block, size_bytes)
        yield from fragments


def _number(element_id: str, value: int) -> bytes:
    return _element(element_id, value.to_bytes(8))


def _element(element_id: str, content: bytes, following_bytes: int = 0) -> bytes:
    size = 1 << 56 | len(content) + following_bytes
    return bytes.fromhex(element_id) + size.to_bytes(8) + content
