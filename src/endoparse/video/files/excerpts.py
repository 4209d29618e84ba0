"""Copying one stretch of a recording, so that the copy holds nothing of the rest.

Packets are copied from the stretch's first key frame on. Frames at either end that are built on
frames outside it are encoded again, without loss. So the copy shows the same pixels at the same
times, and has no sound, other video stream or DICOM header.
"""

import io
import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from fractions import Fraction
from itertools import chain, dropwhile, groupby, islice
from typing import Generic, TypeVar

import av
from av.container import InputContainer
from av.video.frame import PictureType
from av.video.stream import VideoStream

from endoparse.video.decoding.packets import Clock, TimedPacket
from endoparse.video.decoding.reader import Reader, Shown
from endoparse.video.files.recording import Excerpt, Piece, Recording

F = TypeVar("F", bound=io.IOBase)

_MILLISECOND = Fraction(1, 1000)
# More than any encoder reorders by.
_LOOKAHEAD_PACKETS = 32
# How far a packet's time may be from its frame's, where a container does not state each frame's.
_UNSURE_FRAMES = 4
_MATROSKA_CODECS = av.open(io.BytesIO(), "w", "matroska").supported_codecs
_X264_FORMATS = {"yuv420p", "yuvj420p", "yuv420p10le"}


def copy_stretch(
    recording: Recording, from_seconds: float, to_seconds: float, new_file: Callable[[], F]
) -> list[tuple[Excerpt, F]]:
    """The files that hold the stretch, in order. They need not be seekable, and are left open."""
    return _Copy(recording, from_seconds, to_seconds, new_file).write()


class _Copy(Generic[F]):
    def __init__(
        self,
        recording: Recording,
        from_seconds: float,
        to_seconds: float,
        new_file: Callable[[], F],
    ) -> None:
        self._recording, self._new_file = recording, new_file
        self._from_seconds, self._to_seconds = from_seconds, to_seconds
        self._reader = Reader(recording)
        self._written: list[tuple[Excerpt, F]] = []
        # Every frame before this time has been written.
        self._done_seconds = -math.inf

    def write(self) -> list[tuple[Excerpt, F]]:
        clock, settings = Clock(self._recording.settings), self._recording.settings
        with self._reader:
            for piece in self._recording.pieces:
                with piece.open(settings) as (container, stream):
                    packets = clock.packets(piece, container, stream)
                    if self._copy_packets(piece, container, stream, packets, clock):
                        break
            following = self._encode_frames(self._to_seconds)
        next_frame_seconds = following.at_seconds if following else self._reader.end_seconds
        if self._written:
            # The last frame stays on screen, or is followed by a gap, as in the whole recording.
            last, file = self._written.pop()
            missing = tuple(self._reader.missing_parts)
            self._written.append(
                (replace(last, end_seconds=next_frame_seconds, missing_parts=missing), file)
            )
        return self._written

    def _copy_packets(
        self,
        piece: Piece,
        container: InputContainer,
        stream: VideoStream,
        packets: Iterator[TimedPacket],
        clock: Clock,
    ) -> bool:
        """Whether the stretch ends within this piece."""
        period_seconds = piece.period_seconds(stream)
        is_exact = piece.stores_shown_times(container) and container.format.name != "mpeg"
        margin_seconds = 0 if is_exact else _UNSURE_FRAMES * period_seconds
        stop_seconds = self._to_seconds - margin_seconds

        def is_past(timed: TimedPacket) -> bool:
            return timed.at_seconds is not None and timed.at_seconds >= stop_seconds

        def is_start(timed: TimedPacket) -> bool:
            is_within = timed.at_seconds is not None and timed.at_seconds >= self._from_seconds
            return is_within and timed.packet.is_keyframe and not timed.packet.is_discard

        first = next(dropwhile(lambda each: not (is_start(each) or is_past(each)), packets), None)
        if first is None or first.at_seconds is None or is_past(first):
            return first is not None
        start_seconds = first.at_seconds
        like = self._encode_frames(start_seconds)
        if like is None:
            return True
        file, left_out = self._new_file(), []
        name = "matroska" if stream.codec_context.name in _MATROSKA_CODECS else "nut"
        with av.open(file, "w", name) as output:
            target, is_damaged = output.add_stream_from_template(stream, opaque=True), False
            target.time_base = _MILLISECOND
            for number, timed in enumerate(chain([first], packets)):
                if is_past(timed) or (
                    timed.packet.is_discard and (timed.at_seconds or 0) > start_seconds
                ):
                    left_out = [timed, *islice(packets, _LOOKAHEAD_PACKETS)]
                    break
                # The copy cannot mark a packet as corrupt, so it leaves out what that spoils.
                is_damaged = timed.packet.is_corrupt or (
                    is_damaged and not timed.packet.is_keyframe
                )
                if not is_damaged:
                    packet = av.Packet(bytes(timed.packet))
                    packet.stream, packet.time_base = target, _MILLISECOND
                    packet.pts = Excerpt.stamp_of(timed.at_seconds)
                    # Matroska stores no decoding times, and NUT needs only that they rise.
                    packet.dts = number if name == "nut" else 0
                    packet.is_keyframe = timed.packet.is_keyframe
                    output.mux(packet)
        times_seconds = [each.at_seconds for each in left_out if each.at_seconds is not None]
        end_seconds = min(times_seconds) - margin_seconds if left_out else clock.end_seconds
        self._done_seconds = max(start_seconds, min(end_seconds, self._to_seconds))
        excerpt = _excerpt(like, start_seconds, self._done_seconds)
        in_order = piece.stores_shown_times(container)
        self._written.append((replace(excerpt, stores_shown_times=in_order), file))
        return bool(left_out) and is_past(left_out[0])

    def _encode_frames(self, until_seconds: float) -> Shown | None:
        """Those not yet written, up to this time. Gives the frame that follows them."""
        following = None

        def unwritten() -> Iterator[Shown]:
            nonlocal following
            for shown in self._reader.frames_from(max(self._done_seconds, self._from_seconds)):
                if not _is_before(shown, until_seconds):
                    following = shown
                    return
                if not _is_before(shown, self._done_seconds):
                    yield shown

        self._written += [self._encode(alike) for _, alike in groupby(unwritten(), key=_form_of)]
        self._done_seconds = max(self._done_seconds, until_seconds)
        return following

    def _encode(self, frames: Iterator[Shown]) -> tuple[Excerpt, F]:
        first, file = next(frames), self._new_file()
        model = first.frame
        is_even = not (model.width % 2 or model.height % 2)
        with av.open(file, "w", "matroska") as output:
            # H.264 is several times smaller, and FFV1 takes any kind of picture.
            if model.format.name in _X264_FORMATS and is_even and not model.interlaced_frame:
                stream = output.add_stream("libx264", options={"qp": "0", "preset": "veryfast"})
            else:
                stream = output.add_stream("ffv1", options={"level": "3"})
            assert isinstance(stream, VideoStream)
            stream.width, stream.height = model.width, model.height
            stream.pix_fmt = _encoded_format(model.format.name)
            codec = stream.codec_context
            codec.colorspace, codec.color_range = model.colorspace, model.color_range
            stream.time_base = codec.time_base = _MILLISECOND
            for shown in chain([first], frames):
                frame = shown.frame
                frame.pts, frame.time_base = Excerpt.stamp_of(shown.at_seconds), _MILLISECOND
                frame.pict_type = PictureType.NONE
                output.mux(stream.encode(frame))
            output.mux(stream.encode())
        return _excerpt(first, first.at_seconds, shown.at_seconds + shown.period_seconds), file


def _excerpt(like: Shown, start_seconds: float, end_seconds: float) -> Excerpt:
    return Excerpt(
        start_seconds, end_seconds, like.period_seconds, like.pixel_aspect, like.orientation
    )


def _is_before(shown: Shown, seconds: float) -> bool:
    """A frame's time is its packet's, rounded to the microsecond."""
    return shown.at_seconds < seconds - 1e-6


def _form_of(shown: Shown) -> object:
    frame = shown.frame
    form = (frame.width, frame.height, frame.format.name, frame.colorspace, frame.color_range)
    return (*form, frame.interlaced_frame, shown.pixel_aspect, shown.orientation)


def _encoded_format(name: str) -> str:
    """A full range of levels is kept as the stream's colour range."""
    return name.replace("yuvj", "yuv") if name.startswith("yuv") else "bgr0"
