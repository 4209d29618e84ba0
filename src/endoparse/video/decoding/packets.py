"""A recording's video packets, each placed on one clock that starts at the first frame."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, dropwhile, pairwise
from typing import NamedTuple, cast

import av
from av.container import InputContainer
from av.video.stream import VideoStream

from endoparse.settings import Settings
from endoparse.video.decoding.bare_streams import StampedPacket, stamp_by_frame_count
from endoparse.video.decoding.h264 import FrameHeader
from endoparse.video.decoding.seeking import SeekError, identify, packets_from, seek_before
from endoparse.video.files.container import (
    BARE_FORMATS,
    BYTE_STREAM_FORMATS,
    stores_shown_times,
    ticks_to_seconds,
)
from endoparse.video.files.keyframes import Keyframe, KeyframeIndex
from endoparse.video.files.limits import check_length
from endoparse.video.files.recording import MISSING_PART_SECONDS, MissingPart, VideoInput
from endoparse.video.files.truncation import StatedLength

# Decoding times that go back by more than this mean that the clock was reset.
_JITTER_SECONDS = 0.5
# The length in a header is often wrong by a frame or a block of sound.
_HEADER_SLACK_SECONDS = 1.0
_MAX_REORDER_SECONDS = 2.0


class TimedPacket(NamedTuple):
    packet: "av.Packet[VideoStream]"
    # When the packet's frame is shown. MPEG-PS leaves some frames without a timestamp.
    at_seconds: float | None
    # No sample will show this frame, though other frames may depend on it.
    is_unshown: bool = False
    # No frame that a sample will show depends on this frame either.
    is_unneeded: bool = False
    # This is a keyframe, and the packets before it were dropped.
    follows_skip: bool = False
    # The remaining fields are set only where I and P frames stand in for B-frames.
    header: FrameHeader | None = None
    # A B-frame that is never shown, because an I or P frame stands in for it.
    is_passed_over: bool = False
    # How long before its own time this frame is shown, as it stands in for B-frames.
    early_seconds: float = 0.0


class Clock:
    """Keeps one running time across clock resets within a file, and from one part to the next.

    Timestamps that continue forwards are trusted, so that lost video or a missing part shows as a
    gap. Timestamps that restart are assumed to follow without a break, unless the file names show
    that a part is missing there.
    """

    def __init__(self, settings: Settings, index: KeyframeIndex | None = None) -> None:
        """The keyframes that the clock passes are added to `index`."""
        self.end_seconds = 0.0
        # The missing parts passed so far whose length the timestamps do not reveal.
        self.missing_parts: list[MissingPart] = []
        self._settings, self._index = settings, index
        self._offset_seconds: float | None = None
        self._input_number, self._input_start_seconds, self._latest_seconds = -1, 0.0, 0.0

    def packets(
        self,
        video_input: VideoInput,
        container: InputContainer,
        stream: VideoStream,
        start: Keyframe | None = None,
    ) -> Iterator[TimedPacket]:
        """One input's packets from its first keyframe on. Reading them advances `end_seconds`.

        With `start`, the packets and the clock continue from that keyframe of this input, as if all
        before it had been read. If that cannot be done, `SeekError` comes before any packet.
        """
        stated_length = StatedLength(video_input.source, container, stream)
        packets = _demux(container, stream, stated_length)
        if start:
            seek_before(start.packet, video_input.source, container, stream)
            packets = packets_from(start.packet, packets, container)
            self._restore(start, stated_length)
        else:
            self._input_number += 1
            self._input_start_seconds = self.end_seconds
            if excerpt := video_input.excerpt:
                self.end_seconds = excerpt.end_seconds
                self.missing_parts += excerpt.missing_parts
        stamped = _stamp_packets(video_input, packets, container, stream, start)
        if start:
            first = next(stamped)
            if first.shown_seconds != start.shown_seconds:
                raise SeekError
            stamped = chain([first], stamped)
        if video_input.excerpt:
            # An excerpt's timestamps are on the recording's clock already.
            placed = ((each, each.shown_seconds) for each in stamped)
            yield from self._indexed(placed, container, stated_length)
            return
        on_clock = self._place(stamped, video_input, stream, start)
        yield from self._indexed(on_clock, container, stated_length)
        read_seconds = self.end_seconds - self._input_start_seconds
        if (missing_seconds := stated_length.missing_seconds(read_seconds)) > _HEADER_SLACK_SECONDS:
            limit_seconds = self._settings.max_recording_seconds
            self.end_seconds = min(self.end_seconds + missing_seconds, limit_seconds)

    def _place(
        self,
        stamped: Iterator[StampedPacket],
        video_input: VideoInput,
        stream: VideoStream,
        start: Keyframe | None,
    ) -> Iterator[tuple[StampedPacket, float | None]]:
        """Each packet with its time on the recording's clock."""
        previous_seconds = start.decoded_seconds if start else None
        period_seconds = video_input.period_seconds(stream)
        for each in stamped:
            packet, decoded_seconds, shown_seconds, _ = each
            if decoded_seconds is None or shown_seconds is None:
                yield each, None
                continue
            if previous_seconds is None:
                # An edit list can start the video later than its first keyframe.
                first_seconds = ticks_to_seconds(stream.start_time or 0, packet)
                if not packet.is_discard or first_seconds < shown_seconds:
                    first_seconds = shown_seconds
                self._start(video_input, first_seconds)
                self._input_start_seconds = self.end_seconds
            elif not self._is_continuous(decoded_seconds - previous_seconds):
                if self._index is not None:
                    self._index.note_clock_reset(self._latest_seconds)
                self._align(shown_seconds)
            previous_seconds = decoded_seconds
            at_seconds = shown_seconds + (self._offset_seconds or 0)
            if not packet.is_discard:
                lasts_seconds = ticks_to_seconds(packet.duration or 0, packet) or period_seconds
                self.end_seconds = max(self.end_seconds, at_seconds + lasts_seconds)
                check_length(self.end_seconds, self._settings)
            yield each, at_seconds

    def _indexed(
        self,
        placed: Iterator[tuple[StampedPacket, float | None]],
        container: InputContainer,
        stated_length: StatedLength,
    ) -> Iterator[TimedPacket]:
        for (packet, decoded_seconds, shown_seconds, count_before), at_seconds in placed:
            self._latest_seconds = max(self._latest_seconds, at_seconds or 0)
            if (
                packet.is_keyframe
                and not (packet.is_discard or packet.is_corrupt)
                and decoded_seconds is not None
                and shown_seconds is not None
                and self._index is not None
                and self._index.wants(self._latest_seconds)
                and (identity := identify(packet, container))
            ):
                keyframe = Keyframe(
                    self._input_number,
                    identity,
                    self._latest_seconds,
                    decoded_seconds,
                    shown_seconds,
                    count_before,
                    self._offset_seconds or 0,
                    self._input_start_seconds,
                    self.end_seconds,
                    tuple(self.missing_parts),
                    stated_length.read_until,
                )
                self._index.add(keyframe)
            yield TimedPacket(packet, at_seconds)

    def _restore(self, keyframe: Keyframe, stated_length: StatedLength) -> None:
        self._input_number, self._latest_seconds = keyframe.input_number, keyframe.from_seconds
        self._offset_seconds, self.end_seconds = keyframe.offset_seconds, keyframe.end_seconds
        self._input_start_seconds = keyframe.input_start_seconds
        self.missing_parts = [MissingPart(*each) for each in keyframe.missing_parts]
        stated_length.read_until = keyframe.read_until

    def _start(self, video_input: VideoInput, shown_seconds: float) -> None:
        """Put an input's first frame at its stated start, or else where its timestamp says."""
        start_seconds, missing = video_input.start_seconds, video_input.missing_before
        if start_seconds is None:
            self._align(shown_seconds, missing)
            return
        self.missing_parts += [MissingPart(n, round(self.end_seconds, 3)) for n in missing]
        self.end_seconds = max(self.end_seconds, start_seconds)
        self._offset_seconds = self.end_seconds - shown_seconds

    def _is_continuous(self, step_seconds: float) -> bool:
        return -_JITTER_SECONDS <= step_seconds <= self._settings.max_recording_seconds

    def _align(self, shown_seconds: float, missing: tuple[int, ...] = ()) -> None:
        """Make this timestamp follow `end_seconds`, unless it continues the current clock."""
        offset = self._offset_seconds
        if offset is None or not self._is_continuous(shown_seconds + offset - self.end_seconds):
            if missing:
                self.missing_parts += [MissingPart(n, round(self.end_seconds, 3)) for n in missing]
                self.end_seconds += MISSING_PART_SECONDS
            self._offset_seconds = self.end_seconds - shown_seconds


def _stamp_packets(
    video_input: VideoInput,
    packets: Iterator["av.Packet[VideoStream]"],
    container: InputContainer,
    stream: VideoStream,
    start: Keyframe | None,
) -> Iterator[StampedPacket]:
    """The packets from the first keyframe on, with times on the container's own clock."""
    if excerpt := video_input.excerpt:
        timed = ((each, excerpt.packet_seconds(each)) for each in packets)
        return (StampedPacket(each, at_seconds, at_seconds) for each, at_seconds in timed)
    if container.format.name in BARE_FORMATS:
        counted = stamp_by_frame_count(packets, stream, video_input.frame_timing, start)
        return dropwhile(lambda each: not each.packet.is_keyframe, counted)
    packets = dropwhile(lambda each: not each.is_keyframe, packets)
    return _without_stray_stamps(_stamp_packet(each, container, start) for each in packets)


def _stamp_packet(
    packet: "av.Packet[VideoStream]", container: InputContainer, start: Keyframe | None
) -> StampedPacket:
    shown = packet.pts if stores_shown_times(container) else packet.dts
    if shown is None:
        return StampedPacket(packet, None, None)
    shown_seconds = ticks_to_seconds(shown, packet)
    # Matroska's first packets have no decoding time, and their presentation times are unordered.
    unstated = packet.stream.start_time if "matroska" in container.format.name else None
    decoded = next(each for each in (packet.dts, unstated, shown) if each is not None)
    decoded_seconds = ticks_to_seconds(decoded, packet)
    if start and packet.dts is None and unstated is not None:
        decoded_seconds = start.decoded_seconds
    is_garbled = abs(shown_seconds - decoded_seconds) > _MAX_REORDER_SECONDS
    if is_garbled and container.format.name in BYTE_STREAM_FORMATS:
        return StampedPacket(packet, None, None)
    return StampedPacket(packet, decoded_seconds, shown_seconds)


def _without_stray_stamps(packets: Iterator[StampedPacket]) -> Iterator[StampedPacket]:
    """Drop a timestamp that both its neighbours contradict: it is damage, not a clock reset."""
    before = None
    for this, following in pairwise(chain(packets, [None])):
        assert this is not None
        now, after = this.decoded_seconds, following and following.decoded_seconds
        if before is not None and now is not None and after is not None:
            neighbours_agree = abs(after - before) <= _MAX_REORDER_SECONDS
            if neighbours_agree and abs(now - before) > 2 * _MAX_REORDER_SECONDS:
                yield StampedPacket(this.packet, None, None)
                continue
        before = before if now is None else now
        yield this


def _demux(
    container: InputContainer, stream: VideoStream, stated_length: StatedLength
) -> Iterator["av.Packet[VideoStream]"]:
    # A read error only ends the packets. `stated_length` then shows the rest as missing.
    with suppress(av.FFmpegError):
        for packet in container.demux([*container.streams.video, *container.streams.audio]):
            if packet.size:
                stated_length.include(packet)
                if packet.stream_index == stream.index:
                    yield cast("av.Packet[VideoStream]", packet)
