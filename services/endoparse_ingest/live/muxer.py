"""Writes live packets as Matroska, which stays readable even if it is cut off."""

import io
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import NamedTuple

import av
from av.container import OutputContainer
from av.stream import Stream

from endoparse.video.pixels.screen import Screen

# Write one Matroska cluster for each packet. FFmpeg outputs a cluster when the next one begins.
_OPTIONS = {"live": "1", "cluster_size_limit": "0", "flush_packets": "1"}
_MILLISECOND = Fraction(1, 1000)


class Muxer:
    def __init__(self, add_stream: Callable[[OutputContainer], Stream]) -> None:
        self._sink = _Sink()
        self._container = av.open(self._sink, "w", "matroska", container_options=_OPTIONS)
        self._stream = add_stream(self._container)

    def add(self, content: bytes, at_seconds: float, is_keyframe: bool) -> bytes:
        """Add a packet, and return the new output. The output is always one packet behind."""
        packet = av.Packet(content)
        packet.stream, packet.time_base = self._stream, _MILLISECOND
        # Matroska stores no decoding times, and those from a camera are unreliable.
        packet.pts, packet.dts = round(at_seconds * 1000), 0
        packet.is_keyframe = is_keyframe
        self._container.mux(packet)
        return self._sink.take()

    def close(self) -> bytes:
        self._container.close()
        return self._sink.take()


class LivePacket(NamedTuple):
    """One packet of live input. Times are on the sender's clock."""

    # The same for every packet of one connection.
    muxer: Muxer
    content: bytes
    at_seconds: float
    is_keyframe: bool
    # The frames that decoding this packet produced. They may belong to earlier packets.
    screens: Sequence[tuple[float, Callable[[], Screen]]]


class _Sink(io.RawIOBase):
    def __init__(self) -> None:
        self._buffer = bytearray()

    def writable(self) -> bool:
        return True

    def write(self, content: object) -> int:
        assert isinstance(content, bytes)
        self._buffer += content
        return len(content)

    def take(self) -> bytes:
        content, self._buffer = bytes(self._buffer), bytearray()
        return content
