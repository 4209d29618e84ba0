"""Decoding one container's packets into timed frames, leaving out the damaged ones."""

import heapq
import math
from collections.abc import Generator, Iterable, Iterator
from typing import NamedTuple

import av
from av.video.stream import VideoStream

from endoparse.settings import Settings
from endoparse.video.decoding.packets import TimedPacket
from endoparse.video.files.limits import check_frame_size, max_decoded_px

_TICKS_PER_SECOND = 1_000_000


class TimedFrame(NamedTuple):
    frame: av.VideoFrame
    at_seconds: float


class Decoder:
    """Decodes one stream. After damage it leaves out every frame up to the next keyframe."""

    def __init__(
        self,
        stream: VideoStream,
        period_seconds: float,
        settings: Settings,
        *,
        stores_shown_times: bool,
        threads: int,
    ) -> None:
        """If `stores_shown_times` is false, the packets' times are in decoding order."""
        self._codec, self._settings = stream.codec_context, settings
        self._codec.thread_type, self._codec.thread_count = "AUTO", threads
        self._period_seconds = period_seconds
        self._reorders = not stores_shown_times
        # HEVC is never skipped: a higher layer may depend on a frame flagged as non-reference.
        self._can_skip = self._codec.name in ("h264", "mpeg2video") and not self._reorders
        self._unclaimed_seconds: list[float] = []
        # By timestamp: how early a frame that is being decoded starts, or None to pass it over.
        self._early_seconds: dict[int, float | None] = {}
        self._last_seconds = -math.inf
        self._damaged_since_seconds = math.inf

    def decode_all(
        self, packets: Iterable[TimedPacket], *, is_last: bool = True
    ) -> Generator[TimedFrame]:
        """With `is_last`, give every remaining frame too. Only a keyframe may then follow."""
        for each in packets:
            yield from self.decode(each)
        if is_last:
            yield from self._frames(None)
            self._restart()

    def decode(self, timed: TimedPacket) -> Iterator[TimedFrame]:
        if timed.follows_skip:
            self._restart()
        packet, at_seconds = timed.packet, timed.at_seconds
        if timed.is_passed_over or (timed.is_unshown and self._can_skip):
            self._codec.skip_frame = "ALL" if timed.is_unneeded else "NONREF"
        else:
            self._codec.skip_frame = "DEFAULT"
        # FFmpeg copies a packet's timestamp to its frame, whatever the unit.
        packet.pts = None if at_seconds is None else round(at_seconds * _TICKS_PER_SECOND)
        packet.dts = None
        if self._reorders and packet.pts is not None:
            heapq.heappush(self._unclaimed_seconds, packet.pts / _TICKS_PER_SECOND)
        if packet.pts is not None and (timed.is_passed_over or timed.early_seconds):
            self._early_seconds[packet.pts] = None if timed.is_passed_over else timed.early_seconds
        if packet.is_corrupt:
            self._note_damage(self._last_seconds if at_seconds is None else at_seconds)
        return self._frames(packet)

    def _restart(self) -> None:
        """Drop the frames that are being decoded, to continue from a later keyframe."""
        self._codec.flush_buffers()
        self._unclaimed_seconds.clear()

    def _frames(self, packet: "av.Packet[VideoStream] | None") -> Iterator[TimedFrame]:
        try:
            frames = self._codec.decode(packet)
        except av.FFmpegError as error:
            if self._codec.width * self._codec.height > max_decoded_px(self._settings):
                check_frame_size(self._codec.width, self._codec.height, self._settings)
            self._note_damage(self._last_seconds)
            if isinstance(error, BlockingIOError):
                # An earlier error left a packet in the decoder, which would refuse all later ones.
                self._restart()
            return
        for frame in frames:
            check_frame_size(frame.width, frame.height, self._settings)
            self._last_seconds = at_seconds = self._frame_time_seconds(frame)
            # Interlaced video is never skipped: each field may be a packet, and a frame needs both.
            self._can_skip &= not frame.interlaced_frame
            if frame.is_corrupt:
                self._note_damage(at_seconds)
            elif frame.key_frame and at_seconds > self._damaged_since_seconds:
                self._damaged_since_seconds = math.inf
            early_seconds = self._take_early_seconds(frame)
            if at_seconds < self._damaged_since_seconds and early_seconds is not None:
                yield TimedFrame(frame, at_seconds - early_seconds)

    def _take_early_seconds(self, frame: av.VideoFrame) -> float | None:
        if (pts := frame.pts) is None:
            return 0
        found = self._early_seconds.get(pts, 0)
        self._early_seconds = {at: early for at, early in self._early_seconds.items() if at > pts}
        return found

    def _note_damage(self, at_seconds: float) -> None:
        self._damaged_since_seconds = min(self._damaged_since_seconds, at_seconds)

    def _frame_time_seconds(self, frame: av.VideoFrame) -> float:
        if frame.pts is None:
            return self._last_seconds + self._period_seconds
        own_seconds = frame.pts / _TICKS_PER_SECOND
        # Frames come out in presentation order, so each takes the earliest unclaimed time. A key
        # frame takes its own time, so that a lost frame does not shift all later times.
        while self._unclaimed_seconds:
            earliest_seconds = heapq.heappop(self._unclaimed_seconds)
            if not frame.key_frame or earliest_seconds >= own_seconds:
                return earliest_seconds
        return own_seconds
