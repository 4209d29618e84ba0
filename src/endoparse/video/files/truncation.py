"""Noticing that a file holds less video than it should."""

import struct
import uuid

import av
from av.container import InputContainer
from av.video.stream import VideoStream

from endoparse.video.files.container import BYTE_STREAM_FORMATS, ticks_to_seconds
from endoparse.video.files.source import Source

_ASF_FILE_PROPERTIES = uuid.UUID("8cabdca1-a947-11cf-8ee4-00c00c205365").bytes_le


class StatedLength:
    """Compares a container's packets with its stated length, on the container's own clock."""

    def __init__(self, source: Source, container: InputContainer, video: VideoStream):
        self._source, self._container, self._video = source, container, video
        self._end_seconds = {"video": 0.0, "other": 0.0}
        self._end_bytes = 0

    @property
    def read_until(self) -> tuple[float, float, int]:
        """How far the packets reach: the video's seconds, other streams' seconds, and bytes."""
        return self._end_seconds["video"], self._end_seconds["other"], self._end_bytes

    @read_until.setter
    def read_until(self, ends: tuple[float, float, int]) -> None:
        self._end_seconds["video"], self._end_seconds["other"], self._end_bytes = ends

    def include(self, packet: "av.Packet[av.stream.Stream]") -> None:
        if packet.pts is not None:
            end_seconds = ticks_to_seconds(packet.pts + (packet.duration or 0), packet)
            stream = "video" if packet.stream_index == self._video.index else "other"
            self._end_seconds[stream] = max(self._end_seconds[stream], end_seconds)
        self._end_bytes = max(self._end_bytes, (packet.pos or 0) + packet.size)

    def missing_seconds(self, read_seconds: float) -> float:
        """How much longer the file should be than the `read_seconds` of video that it held."""
        name, video = self._container.format.name, self._video
        tick_seconds = float(video.time_base or 0)
        if name in BYTE_STREAM_FORMATS:
            # No header states a length, but trailing bytes that hold no packet are lost video.
            unread_bytes = self._source.size_bytes - self._end_bytes
            return read_seconds * unread_bytes / max(self._end_bytes, 1)
        if name == "avi":
            # FFmpeg shortens a truncated file's duration, but keeps its stated frame count.
            return video.frames * tick_seconds - self._end_seconds["video"]
        if "mov" in name:
            end_ticks = (video.start_time or 0) + (video.duration or 0)
            return end_ticks * tick_seconds - self._end_seconds["video"]
        # Other formats state only where their longest stream ends, which may be the sound.
        stated_seconds = (self._container.duration or 0) / av.time_base
        if name == "asf":
            stated_seconds = _asf_seconds(self._source.head())
        return stated_seconds - max(self._end_seconds.values())


def _asf_seconds(head: bytes) -> float:
    """The length in a WMV header. FFmpeg replaces it with a guess if the file is truncated."""
    _, _, properties = head.partition(_ASF_FILE_PROPERTIES)
    play_100ns, _, preroll_ms = struct.unpack_from("<3Q", properties.ljust(72, b"\0"), 48)
    return float(play_100ns / 1e7 - preroll_ms / 1e3)
