"""Writing live packets as Matroska, which can be read however abruptly it ends."""

import io
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import NamedTuple

import av
from av.container import OutputContainer
from av.stream import Stream

from endoparse.video.pixels.screen import Screen

# A cluster for each packet. The muxer lets go of one when the next begins.
_OPTIONS = {"live": "1", "cluster_size_limit": "0", "flush_packets": "1"}
_MILLISECOND = Fraction(1, 1000)


class Muxer:
    def __init__(self, add_stream: Callable[[OutputContainer], Stream]) -> None:
        self._sink = _Sink()
        self._container = av.open(self._sink, "w", "matroska", container_options=_OPTIONS)
        self._stream = add_stream(self._container)

    def add(self, content: bytes, at_seconds: float, is_keyframe: bool) -> bytes:
        """Gives the bytes that hold every packet before this one."""
        packet = av.Packet(content)
        packet.stream, packet.time_base = self._stream, _MILLISECOND
        # Matroska stores no decoding times, and a camera's are not to be relied on.
        packet.pts, packet.dts = round(at_seconds * 1000), 0
        packet.is_keyframe = is_keyframe
        self._container.mux(packet)
        return self._sink.take()

    def close(self) -> bytes:
        self._container.close()
        return self._sink.take()


class Arrival(NamedTuple):
    """One packet of live input. Times are on the sender's clock."""

    # The same for every packet of one connection.
    muxer: Muxer
    content: bytes
    at_seconds: float
    is_keyframe: bool
    # What the decoder gave for it, which may be earlier packets' frames.
    screens: Sequence[tuple[float, Callable[[], Screen]]]


class _Sink(io.RawIOBase):
    def __init__(self) -> None:
        self._held = bytearray()

    def writable(self) -> bool:
        return True

    def write(self, content: object) -> int:
        assert isinstance(content, bytes)
        self._held += content
        return len(content)

    def take(self) -> bytes:
        content, self._held = bytes(self._held), bytearray()
        return content
