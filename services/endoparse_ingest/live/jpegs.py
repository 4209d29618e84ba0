"""Reads live input that a caller sends as JPEG frames."""

import io
import math
from collections.abc import Iterable, Iterator
from functools import partial

import av
from av.container import OutputContainer
from av.stream import Stream

from endoparse.errors import Cause, RefusedError
from endoparse.settings import Settings
from endoparse.video.decoding.planes import frame_to_screen
from endoparse.video.files.limits import check_frame_size, decoder_options
from endoparse.video.files.stills import check_stated_size
from endoparse.video.pixels.screen import Orientation
from endoparse_api.errors import ApiError, ErrorReason
from endoparse_api.v1.recordings_pb2 import Frame
from endoparse_ingest.live.muxer import LivePacket, Muxer

# Times are stored to the millisecond.
_MIN_STEP_SECONDS = 0.00099


def read_packets(
    frames: Iterable[Frame], after_seconds: float | None, settings: Settings
) -> Iterator[LivePacket]:
    decoder = av.CodecContext.create("mjpeg", "r")
    decoder.options = decoder_options(settings)
    muxer, last_seconds = None, -math.inf if after_seconds is None else after_seconds
    for frame in frames:
        at_seconds = frame.at_seconds
        if not math.isfinite(at_seconds) or at_seconds < last_seconds + _MIN_STEP_SECONDS:
            message = "each frame must be at least 1 ms later than the last one sent or stored"
            raise ApiError(ErrorReason.BAD_TIME, message)
        try:
            # An empty packet would tell the decoder that the stream has ended.
            (picture,) = decoder.decode(av.Packet(frame.jpeg or b"\0"))
        except (av.FFmpegError, ValueError) as error:
            raise _refusal(frame.jpeg, settings) from error
        check_frame_size(picture.width, picture.height, settings)
        muxer = muxer or Muxer(partial(_add_stream, picture.width, picture.height))
        screen = partial(frame_to_screen, picture, 1.0, Orientation())
        yield LivePacket(muxer, frame.jpeg, at_seconds, True, [(at_seconds, screen)])
        last_seconds = at_seconds


def _refusal(jpeg: bytes, settings: Settings) -> ApiError:
    """Tell a damaged frame from an oversized one. FFmpeg gives the same error for both."""
    try:
        check_stated_size(io.BytesIO(jpeg), settings)
    except RefusedError as refusal:
        if refusal.cause is Cause.OVER_LIMIT:
            return ApiError.from_refusal(refusal)
    return ApiError(ErrorReason.UNDECODABLE, "a frame is not a JPEG, or is damaged")


def _add_stream(width_px: int, height_px: int, container: OutputContainer) -> Stream:
    # The frame rate, 30, only sets how long the last frame lasts.
    return container.add_mux_stream("mjpeg", 30, width=width_px, height=height_px)
