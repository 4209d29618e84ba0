"""Moving a container to an indexed keyframe, and proving that it got there.

FFmpeg's seeks are inexact in most formats, and a timestamp is ambiguous after a clock reset. A seek
here only has to land before the keyframe, which is then recognised by its position and checksum.
"""

import zlib
from collections.abc import Iterator
from itertools import chain

import av
from av.container import InputContainer
from av.video.stream import VideoStream

from endoparse.video.files.container import BARE_FORMATS, BYTE_STREAM_FORMATS, stores_shown_times
from endoparse.video.files.keyframes import PacketIdentity
from endoparse.video.files.source import Source

# In a byte stream, FFmpeg may give the first timestamp that it meets to the tail of another frame.
_LEAD_BYTES = 2**16
_CLUSTER_ID = bytes.fromhex("1F43B675")
_MAX_CLUSTER_HEADER_BYTES = 64


class SeekError(Exception):
    """The container did not reach the indexed packet."""


def identify(packet: "av.Packet[VideoStream]", container: InputContainer) -> PacketIdentity | None:
    """None if FFmpeg does not know where the packet is, as for some in MPEG-PS."""
    if packet.pos is None:
        return None
    timestamp = packet.pts if stores_shown_times(container) else packet.dts
    is_bare = container.format.name in BARE_FORMATS
    return PacketIdentity(
        packet.pos, packet.size, zlib.crc32(bytes(packet)), None if is_bare else timestamp
    )


def seek_before(
    wanted: PacketIdentity, source: Source, container: InputContainer, stream: VideoStream
) -> None:
    name = container.format.name
    try:
        if name in (*BYTE_STREAM_FORMATS, *BARE_FORMATS):
            start_bytes = max(0, wanted.position_bytes - _LEAD_BYTES)
            container.seek(start_bytes, unsupported_byte_offset=True)
        elif "matroska" in name and (cluster_bytes := _find_cluster(wanted, source)):
            # Live recordings and excerpts have no index of their own, so a seek by time would read
            # them from the start. The first seek only makes FFmpeg expect the start of a cluster.
            container.seek(stream.start_time or 0, stream=stream)
            container.seek(cluster_bytes, unsupported_byte_offset=True)
        else:
            container.seek(wanted.timestamp or 0, stream=stream)
    except av.FFmpegError as error:
        raise SeekError from error


def packets_from(
    wanted: PacketIdentity, packets: Iterator["av.Packet[VideoStream]"], container: InputContainer
) -> Iterator["av.Packet[VideoStream]"]:
    """Drop the packets that come before the wanted one."""
    for packet in packets:
        if packet.pos == wanted.position_bytes and identify(packet, container) == wanted:
            return chain([packet], packets)
        if (packet.pos or 0) > wanted.position_bytes:
            break
    raise SeekError


def _find_cluster(wanted: PacketIdentity, source: Source) -> int | None:
    """The position of the Matroska cluster that starts with this packet, if one does."""
    start_bytes = max(0, wanted.position_bytes - _MAX_CLUSTER_HEADER_BYTES)
    with source.open() as file:
        file.seek(start_bytes)
        offset = file.read(wanted.position_bytes - start_bytes).rfind(_CLUSTER_ID)
    return None if offset < 0 else start_bytes + offset
