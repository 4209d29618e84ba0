"""Opening video files with FFmpeg, and naming the cause when that fails."""

import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import av
from av.container import InputContainer
from av.stream import Disposition
from av.video.stream import VideoStream

from endoparse.errors import Cause, RefusedError
from endoparse.settings import Settings
from endoparse.video.limits import decoder_options
from endoparse.video.source import Source, unreadable

# Only formats that hold their own video. A playlist would have FFmpeg open other files or
# addresses, so it is never recognised, and no protocol is allowed in case one were.
_OPTIONS = {
    "format_whitelist": "mov,matroska,avi,asf,mpegts,mpeg,mxf,flv,dv,gif,mpegvideo",
    "protocol_whitelist": "none",
    # By default a transport stream is given up after 64 KB of damage.
    "resync_size": str(2**31 - 1),
}
_PLAYLIST = re.compile(
    rb"#EXTM3U|ffconcat version|^file ['/\w]|\[playlist\]|<MPD|<ASX|<smil|<playlist|^v=0",
    re.IGNORECASE | re.MULTILINE,
)
_STILL = re.compile(rb"\xff\xd8\xff|\x89PNG|BM|II\*\0|MM\0\*|RIFF....WEBP", re.DOTALL)


@contextmanager
def open_video(source: Source, settings: Settings) -> Iterator[tuple[InputContainer, VideoStream]]:
    """The container, and its main video stream."""
    with _open(source, decoder_options(settings)) as (container, stream):
        stream.codec_context.options = decoder_options(settings)
        yield container, stream


def stated_size_px(source: Source) -> tuple[int, int]:
    """From headers alone. Some decoders forget a size that is over `max_decoded_px`."""
    with _open(source, {"skip_frame": "all"}) as (_, stream):
        return stream.width, stream.height


@contextmanager
def _open(source: Source, options: dict[str, str]) -> Iterator[tuple[InputContainer, VideoStream]]:
    with ExitStack() as stack:
        try:
            # FFmpeg gets no name: it would read "concat:a|b" or "%d" in one as an instruction.
            content = stack.enter_context(source.open())
            container = stack.enter_context(
                av.open(
                    content,
                    "r",
                    options=options,
                    container_options=_OPTIONS,
                    metadata_errors="ignore",
                )
            )
            yield container, _main_stream(container)
        except av.FFmpegError as error:
            raise _diagnosis(source.head()) from error
        except OSError as error:
            raise unreadable(error) from error


def _main_stream(container: InputContainer) -> VideoStream:
    moving = [s for s in container.streams.video if not s.disposition & Disposition.attached_pic]
    if not moving:
        raise RefusedError(Cause.NOT_VIDEO, "the file holds no video stream")
    decodable = [stream for stream in moving if stream.codec_context is not None]
    if not decodable:
        raise RefusedError(Cause.UNDECODABLE, "the video's codec is not one that FFmpeg decodes")
    # A thumbnail stored as a video track has a single frame.
    return max(decodable, key=lambda stream: (stream.frames != 1, stream.width * stream.height))


def bare_stream() -> RefusedError:
    return RefusedError(
        Cause.NOT_VIDEO, "this is a bare video stream, with no container to give it timestamps"
    )


def _diagnosis(head: bytes) -> RefusedError:
    if head.startswith((b"\0\0\1", b"\0\0\0\1")) and head[4:8] != b"ftyp":
        return bare_stream()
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
