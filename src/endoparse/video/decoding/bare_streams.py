"""Giving times to the packets of a bare video stream, which has no container to state them."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import av
from av.video.stream import VideoStream

from endoparse.errors import Cause, RefusedError
from endoparse.video.files.container import stream_period_seconds
from endoparse.video.files.keyframes import FrameCount, Keyframe
from endoparse.video.files.recording import FrameTiming

# A leading picture is decoded after a keyframe but shown before it. These patterns match the start
# of one: a B picture in MPEG-1, MPEG-2 and H.264, or a RADL or RASL picture in HEVC.
_MPEG_B_PICTURE = re.compile(rb"\0\0\x01\0.[\x18-\x1f\x58-\x5f\x98-\x9f\xd8-\xdf]", re.S)
_LEADING_PICTURE = {
    "mpeg1video": _MPEG_B_PICTURE,
    "mpeg2video": _MPEG_B_PICTURE,
    "h264": re.compile(rb"\0\0\x01[\x01\x21\x41\x61][\x9c-\xaf]"),
    "hevc": re.compile(rb"\0\0\x01[\x0c\x0e\x10\x12]"),
}
# An IDR picture of H.264 is a keyframe that has no leading pictures.
H264_IDR_START = re.compile(rb"\0\0\x01[\x25\x45\x65]")
_MAX_LEADING_PICTURES = 16
# The header of a group of pictures in MPEG-1 and MPEG-2, which holds a time code.
_GROUP_HEADER = re.compile(rb"\0\0\x01\xb8(.{4})", re.S)
# Time codes may be this far out: encoders miscount drop frames or pulldown, or round to seconds.
_TIME_CODE_SLACK_SECONDS = 1.0
# DICOM writers often calculate Number of Frames from a rounded length.
_FRAME_COUNT_SLACK_SECONDS = 1.0


class StampedPacket(NamedTuple):
    """A packet with its decoding and presentation times, on its container's own clock."""

    packet: "av.Packet[VideoStream]"
    decoded_seconds: float | None
    shown_seconds: float | None
    count_before: FrameCount = FrameCount()


def stamp_by_frame_count(
    packets: Iterator["av.Packet[VideoStream]"],
    stream: VideoStream,
    timing: FrameTiming | None,
    start: Keyframe | None = None,
) -> Iterator[StampedPacket]:
    """Time the packets by counting frames. Only keyframes get their true presentation time.

    The other packets get times in decoding order, which `Decoder` sorts. After a seek, `start` is
    the first packet.
    """
    at_seconds, count = (start.decoded_seconds, start.count_before) if start else (0, FrameCount())
    if timing:
        counted = _by_frame_timing(packets, stream, timing, at_seconds, count.frames)
    else:
        counted = _by_own_rate(packets, stream, at_seconds, count.lag_seconds)
    return _with_keyframes_placed(counted, stream.codec_context.name)


def _by_own_rate(
    packets: Iterator["av.Packet[VideoStream]"],
    stream: VideoStream,
    at_seconds: float,
    lag_seconds: float,
) -> Iterator[StampedPacket]:
    """Use the rate in an MPEG-1 or MPEG-2 stream. Its time codes show where frames were lost."""
    period_seconds = stream_period_seconds(stream)
    for packet in packets:
        header = _GROUP_HEADER.search(bytes(packet)) if packet.is_keyframe else None
        if header and (code_seconds := _time_code_seconds(header[1], period_seconds)) is not None:
            if code_seconds + lag_seconds > at_seconds + _TIME_CODE_SLACK_SECONDS:
                at_seconds = code_seconds + lag_seconds
            # A time code that restarts, or is always zero, is ignored, and counting continues.
            lag_seconds = at_seconds - code_seconds
        yield StampedPacket(packet, at_seconds, at_seconds, FrameCount(lag_seconds=lag_seconds))
        at_seconds += float((packet.duration or 0) * packet.time_base) or period_seconds


def _time_code_seconds(content: bytes, period_seconds: float) -> float | None:
    bits = int.from_bytes(content) >> 7
    is_drop_frame, hours, minutes = bits >> 24, bits >> 19 & 31, bits >> 13 & 63
    marker, seconds, frames = bits >> 12 & 1, bits >> 6 & 63, bits & 63
    if not marker or hours > 23 or minutes > 59 or seconds > 59:
        return None
    minutes, whole_rate_hz = 60 * hours + minutes, round(1 / period_seconds)
    # Drop-frame counting skips two numbers a minute at 29.97 Hz, except in every tenth minute.
    skipped = is_drop_frame * (whole_rate_hz // 15) * (minutes - minutes // 10)
    return ((60 * minutes + seconds) * whole_rate_hz + frames - skipped) * period_seconds


def _by_frame_timing(
    packets: Iterator["av.Packet[VideoStream]"],
    stream: VideoStream,
    timing: FrameTiming,
    at_seconds: float,
    count: int,
) -> Iterator[StampedPacket]:
    own_period_seconds, is_second_field = stream_period_seconds(stream), False
    lengths_seconds = islice(timing.each_length_seconds(), count, None)
    for packet in packets:
        # In interlaced H.264, each field may be a packet that lasts half a frame.
        is_field = 0 < (packet.duration or 0) * packet.time_base < 0.75 * own_period_seconds
        if is_field and is_second_field:
            yield StampedPacket(packet, None, None)
        else:
            length_seconds = next(lengths_seconds)
            packet.duration = min(round(length_seconds / packet.time_base), 2**62)
            yield StampedPacket(packet, at_seconds, at_seconds, FrameCount(count))
            at_seconds, count = at_seconds + length_seconds, count + 1
        is_second_field = is_field and not is_second_field
    stated = timing.frame_count
    if stated and abs(stated - count) * timing.mean_seconds > _FRAME_COUNT_SLACK_SECONDS:
        # The header does not say which frames are missing, so any time could be wrong.
        message = f"this DICOM file states {stated} frames and holds {count}, so it is damaged"
        raise RefusedError(Cause.UNDECODABLE, message)


def _with_keyframes_placed(counted: Iterator[StampedPacket], codec: str) -> Iterator[StampedPacket]:
    """Give each keyframe its presentation time, which is after its leading pictures.

    Those pictures are lost if decoding starts at the keyframe. With only its decoding time, the
    keyframe and every later frame would then be shown a little early.
    """
    group: list[StampedPacket] = []
    for each in counted:
        if group and len(group) <= 2 * _MAX_LEADING_PICTURES:
            is_second_field = each.shown_seconds is None
            if is_second_field or _LEADING_PICTURE[codec].search(bytes(each.packet)):
                group.append(each)
                continue
        yield from _move_keyframe_last(group)
        is_key = each.packet.is_keyframe and each.shown_seconds is not None
        if is_key and not (codec == "h264" and H264_IDR_START.search(bytes(each.packet))):
            group = [each]
        else:
            group = []
            yield each
    yield from _move_keyframe_last(group)


def _move_keyframe_last(group: list[StampedPacket]) -> Iterator[StampedPacket]:
    times_seconds = [each.shown_seconds for each in group if each.shown_seconds is not None]
    rotated = iter(times_seconds[-1:] + times_seconds[:-1])
    for each in group:
        yield each if each.shown_seconds is None else each._replace(shown_seconds=next(rotated))
