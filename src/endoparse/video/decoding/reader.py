"""What a recording shows at a given time."""

import math
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, closing, suppress
from types import TracebackType
from typing import NamedTuple, Self

import av
from av.video.stream import VideoStream

from endoparse.cores import usable_cores
from endoparse.errors import Cause, RefusedError
from endoparse.video.decoding.decoder import Decoder
from endoparse.video.decoding.packets import Clock, TimedPacket
from endoparse.video.decoding.parallel import decode_in_parallel, is_worth_decoding_in_parallel
from endoparse.video.decoding.planes import frame_to_screen, read_orientation
from endoparse.video.decoding.seeking import SeekError
from endoparse.video.decoding.skipping import plan_decoding
from endoparse.video.files.keyframes import Keyframe
from endoparse.video.files.recording import MissingPart, Recording, VideoInput
from endoparse.video.pixels.screen import Orientation, Screen

# A frame is held on screen until the next one if that comes within this time. A longer hole is a
# gap from its start to its end.
MAX_HOLD_SECONDS = 2.0
# Containers round timestamps, some to the millisecond. This is under half a frame at 60 Hz.
ROUNDING_SECONDS = 0.008
_MIN_SKIP_SECONDS = 1.0
# A seek opens the file again. Reading on to a nearer keyframe is quicker.
_MIN_SEEK_SECONDS = 2.0
_MAX_BACKLOG_BYTES = 64 * 2**20
# A thread whose frame FFmpeg skips idles until its next turn, so use more threads than cores.
_THREADS = min(3 * usable_cores(), 16)
# Passed-over B-frames never reach a thread. Each further thread decodes a frame that a single
# picture does not need, and two such decoders may run at once.
_THREADS_WITH_SHIFT = min(usable_cores() + 1, 8)


class DecodedFrame(NamedTuple):
    frame: av.VideoFrame
    at_seconds: float
    period_seconds: float
    pixel_aspect: float
    orientation: Orientation

    def screen(self) -> Screen:
        return frame_to_screen(self.frame, self.pixel_aspect, self.orientation)


class RecordingEndedError(Exception):
    """The time asked for is past the end of the recording."""

    def __init__(self, end_seconds: float) -> None:
        self.end_seconds = end_seconds


class Reader:
    """Reads forwards only, and does not decode the parts of the video that are never asked for.

    It seeks only to keyframes in the recording's index, and adds those that it passes to the index.
    A seek gives the same frames at the same times as reading from the start.
    """

    def __init__(
        self,
        recording: Recording,
        next_wanted_seconds: Callable[[float], float] = float,
        max_shift_seconds: float = 0.0,
        *,
        reads_ahead: bool = False,
    ) -> None:
        """`next_wanted_seconds(t)` gives the first time, from `t` on, that the caller will ask for.

        Frames between the wanted times are decoded only if other frames depend on them. In
        H.264, the nearest I or P frame within `max_shift_seconds` stands in for a B-frame.

        Set `reads_ahead` if all the rest of the recording will be read. That uses more cores, and
        about twice the memory.
        """
        self._recording, self._next_wanted_seconds = recording, next_wanted_seconds
        self._clock = Clock(recording.settings, recording.keyframes)
        self._wanted_seconds, self._max_shift_seconds = 0.0, max_shift_seconds
        self._reads_ahead = reads_ahead
        self._frames = self._read(None)
        self._current: DecodedFrame | None = None
        self._next: DecodedFrame | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, error_type: type | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        self._frames.close()

    @property
    def end_seconds(self) -> float:
        """Where the recording ends, once its last frame has been read."""
        return self._clock.end_seconds

    @property
    def missing_parts(self) -> list[MissingPart]:
        """The missing parts passed so far, including any whose gap holds the last time read."""
        return self._clock.missing_parts

    def screen_at(self, at_seconds: float) -> Screen | None:
        """The frame on screen at this time, or None within a gap. Times must not decrease."""
        self._wanted_seconds = at_seconds = at_seconds + ROUNDING_SECONDS
        self._seek_towards(at_seconds)
        self._next = self._next or next(self._frames, None)
        while self._next and self._next.at_seconds <= at_seconds:
            self._current, self._next = self._next, next(self._frames, None)
        current = self._current
        if self._next is None and current is None and at_seconds <= ROUNDING_SECONDS:
            raise RefusedError(Cause.UNDECODABLE, "no frame of the video could be decoded")
        if self._next is None and at_seconds >= self._clock.end_seconds:
            raise RecordingEndedError(self._clock.end_seconds)
        until_seconds = self._next.at_seconds if self._next else self._clock.end_seconds
        if current is None:
            return self._next.screen() if self._next and until_seconds <= MAX_HOLD_SECONDS else None
        # In very slow video all frames are far apart, which does not mean that any is missing.
        hold_seconds = max(MAX_HOLD_SECONDS, 3 * current.period_seconds)
        is_held = until_seconds - current.at_seconds <= hold_seconds + ROUNDING_SECONDS
        is_fresh = at_seconds < current.at_seconds + current.period_seconds
        return current.screen() if is_held or is_fresh else None

    def frames_from(self, at_seconds: float) -> Iterator[DecodedFrame]:
        """The frame on screen at this time, and each later one."""
        with suppress(RecordingEndedError):
            # The wanted frame may have started a little earlier, so decode from there.
            self.screen_at(max(0, at_seconds - MAX_HOLD_SECONDS))
            if self.screen_at(at_seconds) and self._current:
                yield self._current
        while self._next:
            self._current, self._next = self._next, next(self._frames, None)
            yield self._current

    def shows_frame_after(self, at_seconds: float) -> bool:
        """Whether the frame that was last returned starts after `at_seconds`."""
        current = self._current
        return current is not None and current.at_seconds > at_seconds + ROUNDING_SECONDS

    def _seek_towards(self, at_seconds: float) -> None:
        reached = self._next or self._current
        keyframe = self._recording.keyframes.at_or_before(at_seconds)
        reached_seconds = reached.at_seconds if reached else 0
        if keyframe and keyframe.from_seconds > reached_seconds + _MIN_SEEK_SECONDS:
            self._frames.close()
            self._frames, self._current, self._next = self._read_from(keyframe), None, None

    def _read_from(self, keyframe: Keyframe) -> Generator[DecodedFrame]:
        try:
            yield from self._read(keyframe)
        except SeekError:
            self._recording.keyframes.clear()
            self._clock = Clock(self._recording.settings, self._recording.keyframes)
            yield from self._read(None)

    def _read(self, start: Keyframe | None) -> Generator[DecodedFrame]:
        for video_input in self._recording.inputs[start.input_number if start else 0 :]:
            yield from self._read_input(video_input, start)
            start = None

    def _read_input(
        self, video_input: VideoInput, start: Keyframe | None
    ) -> Iterator[DecodedFrame]:
        settings = self._recording.settings
        with ExitStack() as stack:
            container, stream = stack.enter_context(video_input.open(settings))
            pixel_aspect = float(stream.sample_aspect_ratio or 1)
            period_seconds, orientation = video_input.period_seconds(stream), None
            if excerpt := video_input.excerpt:
                pixel_aspect, orientation = excerpt.pixel_aspect, excerpt.orientation
            stores_shown_times = video_input.stores_shown_times(container)
            can_shift = stores_shown_times and stream.codec_context.name == "h264"
            shift_seconds = self._max_shift_seconds if can_shift else 0.0
            planned = plan_decoding(
                self._clock.packets(video_input, container, stream, start),
                lambda at: self._next_wanted_seconds(at - ROUNDING_SECONDS) + ROUNDING_SECONDS,
                shift_seconds,
            )

            def new_decoder(stream: VideoStream) -> Decoder:
                return Decoder(
                    stream,
                    period_seconds,
                    settings,
                    stores_shown_times=stores_shown_times,
                    threads=_THREADS_WITH_SHIFT if shift_seconds else _THREADS,
                )

            def open_decoder() -> Decoder:
                # Only the container can set up a decoder with all that its header says.
                return new_decoder(stack.enter_context(video_input.open(settings))[1])

            packets, decoder = self._without_skipped(planned), new_decoder(stream)
            if self._reads_ahead and shift_seconds and is_worth_decoding_in_parallel(stream):
                frames = decode_in_parallel(packets, decoder, open_decoder)
            else:
                frames = decoder.decode_all(packets)
            with closing(frames):
                for frame, at_seconds in frames:
                    orientation = orientation or read_orientation(frame)
                    if not excerpt or excerpt.holds(at_seconds):
                        yield DecodedFrame(
                            frame, at_seconds, period_seconds, pixel_aspect, orientation
                        )

    def _without_skipped(self, packets: Iterator[TimedPacket]) -> Iterator[TimedPacket]:
        """Hold packets back until a frame is wanted, in case a later keyframe replaces them."""
        backlog: list[TimedPacket] = []
        backlog_bytes, decoded_seconds = 0, -math.inf
        for timed in packets:
            at_seconds = -math.inf if timed.at_seconds is None else timed.at_seconds
            is_shortcut = decoded_seconds + _MIN_SKIP_SECONDS < at_seconds <= self._wanted_seconds
            if is_shortcut and timed.packet.is_keyframe and backlog:
                backlog, backlog_bytes = [timed._replace(follows_skip=True)], 0
            else:
                backlog.append(timed)
            backlog_bytes += timed.packet.size
            if at_seconds > self._wanted_seconds or backlog_bytes > _MAX_BACKLOG_BYTES:
                yield from backlog
                backlog, backlog_bytes, decoded_seconds = [], 0, at_seconds
        yield from backlog
