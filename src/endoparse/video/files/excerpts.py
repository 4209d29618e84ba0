"""Copying one time range of a recording, so that the copy holds nothing from outside the range.

Packets are copied from the range's first keyframe on. Frames at either end that depend on frames
outside the range are encoded again, without loss. The copy shows the same pixels at the same times
as the original, and has no sound, other video stream or DICOM header.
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
from endoparse.video.decoding.reader import DecodedFrame, Reader
from endoparse.video.files.recording import Excerpt, Recording, VideoInput

F = TypeVar("F", bound=io.IOBase)

_MILLISECOND = Fraction(1, 1000)
# No encoder reorders frames by this many packets.
_LOOKAHEAD_PACKETS = 32
# Without presentation times, a packet's time may be this many frames away from its frame's.
_UNSURE_FRAMES = 4
_MATROSKA_CODECS = av.open(io.BytesIO(), "w", "matroska").supported_codecs
_X264_FORMATS = {"yuv420p", "yuvj420p", "yuv420p10le"}


def copy_excerpt(
    recording: Recording, from_seconds: float, to_seconds: float, new_file: Callable[[], F]
) -> list[tuple[Excerpt, F]]:
    """Write the range to new files, returned in order and left open. They need not be seekable."""
    return _ExcerptWriter(recording, from_seconds, to_seconds, new_file).write()


class _ExcerptWriter(Generic[F]):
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
            for video_input in self._recording.inputs:
                with video_input.open(settings) as (container, stream):
                    packets = clock.packets(video_input, container, stream)
                    if self._copy_packets(video_input, container, stream, packets, clock):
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
        video_input: VideoInput,
        container: InputContainer,
        stream: VideoStream,
        packets: Iterator[TimedPacket],
        clock: Clock,
    ) -> bool:
        """Copy this input's packets within the range. Returns whether the range ends here."""
        period_seconds = video_input.period_seconds(stream)
        is_exact = video_input.stores_shown_times(container) and container.format.name != "mpeg"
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
        first_frame = self._encode_frames(start_seconds)
        if first_frame is None:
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
                # The copy cannot mark a packet as corrupt, so it skips to the next keyframe.
                is_damaged = timed.packet.is_corrupt or (
                    is_damaged and not timed.packet.is_keyframe
                )
                if not is_damaged:
                    packet = av.Packet(bytes(timed.packet))
                    packet.stream, packet.time_base = target, _MILLISECOND
                    packet.pts = Excerpt.to_timestamp(timed.at_seconds)
                    # Matroska stores no decoding times, and NUT only requires that they increase.
                    packet.dts = number if name == "nut" else 0
                    packet.is_keyframe = timed.packet.is_keyframe
                    output.mux(packet)
        times_seconds = [each.at_seconds for each in left_out if each.at_seconds is not None]
        end_seconds = min(times_seconds) - margin_seconds if left_out else clock.end_seconds
        self._done_seconds = max(start_seconds, min(end_seconds, self._to_seconds))
        excerpt = _excerpt(first_frame, start_seconds, self._done_seconds)
        has_shown_times = video_input.stores_shown_times(container)
        self._written.append((replace(excerpt, stores_shown_times=has_shown_times), file))
        return bool(left_out) and is_past(left_out[0])

    def _encode_frames(self, until_seconds: float) -> DecodedFrame | None:
        """Encode the unwritten frames before `until_seconds`, and return the next frame."""
        following = None

        def unwritten() -> Iterator[DecodedFrame]:
            nonlocal following
            for decoded in self._reader.frames_from(max(self._done_seconds, self._from_seconds)):
                if not _is_before(decoded, until_seconds):
                    following = decoded
                    return
                if not _is_before(decoded, self._done_seconds):
                    yield decoded

        self._written += [
            self._encode(frames) for _, frames in groupby(unwritten(), key=_frame_format)
        ]
        self._done_seconds = max(self._done_seconds, until_seconds)
        return following

    def _encode(self, frames: Iterator[DecodedFrame]) -> tuple[Excerpt, F]:
        first, file = next(frames), self._new_file()
        template = first.frame
        is_even = not (template.width % 2 or template.height % 2)
        with av.open(file, "w", "matroska") as output:
            # H.264 is several times smaller, but FFV1 accepts any pixel format and size.
            if template.format.name in _X264_FORMATS and is_even and not template.interlaced_frame:
                stream = output.add_stream("libx264", options={"qp": "0", "preset": "veryfast"})
            else:
                stream = output.add_stream("ffv1", options={"level": "3"})
            assert isinstance(stream, VideoStream)
            stream.width, stream.height = template.width, template.height
            stream.pix_fmt = _encoded_format(template.format.name)
            codec = stream.codec_context
            codec.colorspace, codec.color_range = template.colorspace, template.color_range
            stream.time_base = codec.time_base = _MILLISECOND
            for decoded in chain([first], frames):
                frame = decoded.frame
                frame.pts, frame.time_base = Excerpt.to_timestamp(decoded.at_seconds), _MILLISECOND
                frame.pict_type = PictureType.NONE
                output.mux(stream.encode(frame))
            output.mux(stream.encode())
        return _excerpt(first, first.at_seconds, decoded.at_seconds + decoded.period_seconds), file


def _excerpt(decoded: DecodedFrame, start_seconds: float, end_seconds: float) -> Excerpt:
    return Excerpt(
        start_seconds,
        end_seconds,
        decoded.period_seconds,
        decoded.pixel_aspect,
        decoded.orientation,
    )


def _is_before(decoded: DecodedFrame, seconds: float) -> bool:
    """Compare with a tolerance, because a frame's time is rounded to the microsecond."""
    return decoded.at_seconds < seconds - 1e-6


def _frame_format(decoded: DecodedFrame) -> object:
    """The properties that all frames of one encoded file must share."""
    frame = decoded.frame
    form = (frame.width, frame.height, frame.format.name, frame.colorspace, frame.color_range)
    return (*form, frame.interlaced_frame, decoded.pixel_aspect, decoded.orientation)


def _encoded_format(name: str) -> str:
    """ "yuvj" becomes "yuv", because the stream's colour range records the full range instead."""
    return name.replace("yuvj", "yuv") if name.startswith("yuv") else "bgr0"
