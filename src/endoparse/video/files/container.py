"""Opening video files with FFmpeg, and naming the cause when that fails."""

import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import av
from av.container import InputContainer
from av.stream import Disposition
from av.video.stream import VideoStream

from endoparse.errors import Cause, RefusedError
from endoparse.settings import Settings
from endoparse.video.files.limits import decoder_options
from endoparse.video.files.source import Source, unreadable_error

# Only formats that hold their own video are allowed. A playlist would make FFmpeg open other files
# or addresses. As a second guard, no protocol is allowed either.
_OPTIONS = {
    "format_whitelist": "mov,matroska,avi,asf,mpegts,mpeg,mxf,flv,dv,gif,mpegvideo,h264,hevc,nut",
    "protocol_whitelist": "none",
    # By default FFmpeg gives up on a transport stream after 64 KB of damage.
    "resync_size": str(2**31 - 1),
}
# These formats have no index, and recorders split them at any byte, even within a frame.
BYTE_STREAM_FORMATS = ("mpegts", "mpeg", "mpegvideo")
# MPEG-1 or MPEG-2, H.264 and HEVC with no container, and so with no timestamps.
BARE_FORMATS = ("mpegvideo", "h264", "hevc")
_PICTURES = Disposition.attached_pic | Disposition.timed_thumbnails
_PLAYLIST = re.compile(
    rb"#EXTM3U|ffconcat version|^file ['/\w]|\[playlist\]|<MPD|<ASX|<smil|<playlist|^v=0",
    re.IGNORECASE | re.MULTILINE,
)
_STILL = re.compile(rb"\xff\xd8\xff|\x89PNG|BM|II\*\0|MM\0\*|RIFF....WEBP", re.DOTALL)


@contextmanager
def open_video(
    source: Source, settings: Settings, stream_rank: int = 0
) -> Iterator[tuple[InputContainer, VideoStream]]:
    """Open the container, and the stream at index `stream_rank` of `video_streams`."""
    with _open(source, decoder_options(settings)) as container:
        streams = video_streams(container)
        if stream_rank >= len(streams):
            raise RefusedError(Cause.UNDECODABLE, "the parts hold different video streams")
        stream = streams[stream_rank]
        stream.codec_context.options = decoder_options(settings)
        yield container, stream


def stated_size_px(source: Source) -> tuple[int, int]:
    """The frame size in the headers. Some decoders forget a size that is over `max_decoded_px`."""
    with _open(source, {"skip_frame": "all"}) as container:
        stream = video_streams(container)[0]
        return stream.width, stream.height


def video_streams(container: InputContainer) -> list[VideoStream]:
    """The decodable video streams, largest first. A stream's index in this list is its rank."""
    moving = [each for each in container.streams.video if not each.disposition & _PICTURES]
    if not moving:
        raise RefusedError(Cause.NOT_VIDEO, "the file holds no video stream")
    decodable = [stream for stream in moving if stream.codec_context is not None]
    if not decodable:
        raise RefusedError(Cause.UNDECODABLE, "the video's codec is not one that FFmpeg decodes")
    # A thumbnail stored as a video track has a single frame.
    streams = [stream for stream in decodable if stream.frames != 1] or decodable
    return sorted(streams, key=lambda stream: (-stream.width * stream.height, stream.id))


def stores_shown_times(container: InputContainer) -> bool:
    """Whether packets carry presentation times, which those of AVI, WMV and bare streams do not.

    Those formats have only decoding times, from which FFmpeg can guess wrongly.
    """
    return container.format.name not in ("avi", "asf", *BARE_FORMATS)


def ticks_to_seconds(ticks: int, packet: "av.Packet[Any]") -> float:
    """The same as `float(ticks * packet.time_base)`, which takes several times as long."""
    tick = packet.time_base
    return ticks * tick.numerator / tick.denominator


def stream_period_seconds(stream: VideoStream) -> float:
    # FFmpeg gives every bare stream an average rate of 25 Hz, whatever its header says.
    is_bare = stream.container.format.name in BARE_FORMATS
    rate = (
        (is_bare and stream.codec_context.framerate) or stream.average_rate or stream.guessed_rate
    )
    return float(1 / rate) if rate else 1 / 25


@contextmanager
def _open(source: Source, options: dict[str, str]) -> Iterator[InputContainer]:
    with ExitStack() as stack:
        try:
            # FFmpeg is not given the file's name, because it would obey "concat:a|b" or "%d" in it.
            content = stack.enter_context(source.open())
            yield stack.enter_context(
                av.open(
                    content,
                    "r",
                    options=options,
                    container_options=_OPTIONS,
                    metadata_errors="ignore",
                )
            )
        except av.FFmpegError as error:
            raise _open_error(source.head()) from error
        except OSError as error:
            raise unreadable_error(error) from error


def bare_stream_error() -> RefusedError:
    return RefusedError(
        Cause.NOT_VIDEO, "this is a bare video stream, with no container to give it timestamps"
    )


def _open_error(head: bytes) -> RefusedError:
    """Explain why FFmpeg could not open a file, judging by the file's first bytes."""
    if head.startswith((b"\0\0\1", b"\0\0\0\1")) and head[4:8] != b"ftyp":
        return bare_stream_error()
    if _STILL.match(head):
        return RefusedError(Cause.NOT_VIDEO, "this is a still image, not a video; use `classify`")
    if head[4:8] == b"ftyp":
        return RefusedError(
            Cause.UNDECODABLE,
            "this MP4 or MOV file has no readable index; the recording or the copy was cut short",
        )
    if _PLAYLIST.search(head):
        return RefusedError(
            Cause.PLAYLIST,
            "this is a playlist, which is never followed; give the video files, with --join",
        )
    return RefusedError(
        Cause.NOT_VIDEO, "not a video in a known format (MP4, MOV, MKV, AVI, WMV, MPEG-TS, MPEG-PS)"
    )
