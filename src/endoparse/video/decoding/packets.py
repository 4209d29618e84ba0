"""A recording's video packets, each placed on one clock that starts at the first frame."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, dropwhile, pairwise
from typing import NamedTuple, cast

import av
from av.container import InputContainer
from av.video.stream import VideoStream

from endoparse.settings import Settings
from endoparse.video.decoding.bare_streams import Stamped, stamped_by_count
from endoparse.video.files.container import BARE_FORMATS, BYTE_STREAM_FORMATS, stores_shown_times
from endoparse.video.files.limits import check_length
from endoparse.video.files.recording import MISSING_PART_SECONDS, MissingPart, Piece
from endoparse.video.files.truncation import StatedLength

# Decoding times may run backwards by this much before it counts as a new clock.
_JITTER_SECONDS = 0.5
# Headers are routinely out by a frame or a block of sound.
_HEADER_SLACK_SECONDS = 1.0
_MAX_REORDER_SECONDS = 2.0


class TimedPacket(NamedTuple):
    packet: "av.Packet[VideoStream]"
    # When its frame is shown. MPEG-PS leaves some frames without a timestamp.
    at_seconds: float | None
    # Nobody will look at its frame, though other frames may be built on it.
    is_unshown: bool = False
    # Nor is any frame built on it.
    is_unneeded: bool = False


class Clock:
    """Carries time across clock resets within a file, and from one part to the next.

    Timestamps that go on from where the last left off are believed, so that a lost stretch or a
    missing part shows as a gap. Timestamps that start over are taken to follow without a break,
    unless the files' names show that a part is missing there.
    """

    def __init__(self, settings: Settings) -> None:
        self.end_seconds = 0.0
        # Those passed so far, of which the timestamps do not give the length.
        self.missing_parts: list[MissingPart] = []
        self._settings = settings
        self._offset_seconds: float | None = None

    def packets(
        self, piece: Piece, container: InputContainer, stream: VideoStream
    ) -> Iterator[TimedPacket]:
        """One container's packets from its first key frame. Moves `end_seconds` on as it goes."""
        extent = StatedLength(piece.source, container, stream)
        packets = _demux(container, stream, extent)
        if piece.excerpt:
            # An excerpt's timestamps are on the recording's clock already.
            self.end_seconds = piece.excerpt.end_seconds
            self.missing_parts += piece.excerpt.missing_parts
            yield from (TimedPacket(each, piece.excerpt.seconds_of(each)) for each in packets)
            return
        start_seconds, stamped = self.end_seconds, _stamped(piece, packets, container, stream)
        previous_seconds, period_seconds = None, piece.period_seconds(stream)
        for packet, decoded_seconds, shown_seconds in stamped:
            if decoded_seconds is None or shown_seconds is None:
                yield TimedPacket(packet, None)
                continue
            if previous_seconds is None:
                # An edit list can start the video later than its first key frame.
                first_seconds = float((stream.start_time or 0) * packet.time_base)
                if not packet.is_discard or first_seconds < shown_seconds:
                    first_seconds = shown_seconds
                self._set(first_seconds, piece.missing_before)
                start_seconds = self.end_seconds
            elif not self._follows(decoded_seconds - previous_seconds):
                self._set(shown_seconds)
            previous_seconds = decoded_seconds
            at_seconds = shown_seconds + (self._offset_seconds or 0)
            if not packet.is_discard:
                lasts_seconds = float((packet.duration or 0) * packet.time_base) or period_seconds
                self.end_seconds = max(self.end_seconds, at_seconds + lasts_seconds)
                check_length(self.end_seconds, self._settings)
            yield TimedPacket(packet, at_seconds)
        missing_seconds = extent.missing_seconds(self.end_seconds - start_seconds)
        if missing_seconds > _HEADER_SLACK_SECONDS:
            limit_seconds = self._settings.max_recording_seconds
            self.end_seconds = min(self.end_seconds + missing_seconds, limit_seconds)

    def _follows(self, step_seconds: float) -> bool:
        return -_JITTER_SECONDS <= step_seconds <= self._settings.max_recording_seconds

    def _set(self, shown_seconds: float, missing: tuple[int, ...] = ()) -> None:
        offset = self._offset_seconds
        if offset is None or not self._follows(shown_seconds + offset - self.end_seconds):
            if missing:
                self.missing_parts += [MissingPart(n, round(self.end_seconds, 3)) for n in missing]
                self.end_seconds += MISSING_PART_SECONDS
            self._offset_seconds = self.end_seconds - shown_seconds


def _stamped(
    piece: Piece,
    packets: Iterator["av.Packet[VideoStream]"],
    container: InputContainer,
    stream: VideoStream,
) -> Iterator[Stamped]:
    """The packets from the first key frame on, with times on the container's own clock."""
    if container.format.name in BARE_FORMATS:
        counted = stamped_by_count(packets, stream, piece.frame_timing)
        return dropwhile(lambda each: not each.packet.is_keyframe, counted)
    packets = dropwhile(lambda each: not each.is_keyframe, packets)
    return _without_stray_stamps(_stamp_of(each, container) for each in packets)


def _stamp_of(packet: "av.Packet[VideoStream]", container: InputContainer) -> Stamped:
    shown = packet.pts if stores_shown_times(container) else packet.dts
    if shown is None:
        return Stamped(packet, None, None)
    shown_seconds = float(shown * packet.time_base)
    # Matroska's first few packets have no decoding time, and may be shown long after the next.
    unstated = packet.stream.start_time if "matroska" in container.format.name else None
    decoded = next(each for each in (packet.dts, unstated, shown) if each is not None)
    decoded_seconds = float(decoded * packet.time_base)
    is_garbled = abs(shown_seconds - decoded_seconds) > _MAX_REORDER_SECONDS
    if is_garbled and container.format.name in BYTE_STREAM_FORMATS:
        return Stamped(packet, None, None)
    return Stamped(packet, decoded_seconds, shown_seconds)


def _without_stray_stamps(packets: Iterator[Stamped]) -> Iterator[Stamped]:
    """Blank a timestamp that its neighbours both contradict: damage, not a jump of the clock."""
    before = None
    for this, following in pairwise(chain(packets, [None])):
        assert this is not None
        now, after = this.decoded_seconds, following and following.decoded_seconds
        if before is not None and now is not None and after is not None:
            neighbours_agree = abs(after - before) <= _MAX_REORDER_SECONDS
            if neighbours_agree and abs(now - before) > 2 * _MAX_REORDER_SECONDS:
                yield Stamped(this.packet, None, None)
                continue
        before = before if now is None else now
        yield this


def _demux(
    container: InputContainer, stream: VideoStream, extent: StatedLength
) -> Iterator["av.Packet[VideoStream]"]:
    # What cannot be read is not an error here: `extent` shows it as missing.
    with suppress(av.FFmpegError):
        for packet in container.demux([*container.streams.video, *container.streams.audio]):
            if packet.size:
                extent.include(packet)
                if packet.stream_index == stream.index:
                    yield cast("av.Packet[VideoStream]", packet)
