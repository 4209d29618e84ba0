"""Letting the nearest I or P frame stand in for a B-frame, which then need not be decoded.

Which frame stands in depends only on the frames' types and times. Whether a B-frame can also be
left undecoded is a separate question, whose answer changes no pixel.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, pairwise

from endoparse.video.decoding.h264 import HeaderReader
from endoparse.video.decoding.packets import TimedPacket

# Containers round timestamps, some to the millisecond.
_SLACK_SECONDS = 0.002
# No encoder writes more B-frames in a row.
_MAX_B_FRAMES = 16
# About 20 s of 1080p. If no IDR picture comes within this, the waiting frames are decoded.
_MAX_WAITING_BYTES = 32 * 2**20
# A frame this long after the last wanted time cannot matter to a wanted frame.
_PAST_WANTED_SECONDS = 1.0


def with_b_frames_passed_over(
    packets: Iterator[TimedPacket], max_shift_seconds: float
) -> Iterator[TimedPacket]:
    """Give each H.264 B-frame's time on screen to the nearest I or P frame, if one is this near."""
    earlier_seconds = -math.inf
    for group in _groups(packets):
        times = [each.at_seconds for each in group if not each.packet.is_discard]
        known = [at for at in times if at is not None]
        if (header := group[0].header) is None or header.is_b or len(known) < len(group):
            earlier_seconds = -math.inf
            yield from group
            continue
        later_seconds, *b_times = known
        if all(earlier_seconds < at < later_seconds for at in b_times):
            passed_over, start_seconds = _share_out(
                [earlier_seconds, *sorted(b_times), later_seconds], max_shift_seconds
            )
            yield group[0]._replace(early_seconds=later_seconds - start_seconds)
            yield from (e._replace(is_passed_over=e.at_seconds in passed_over) for e in group[1:])
        else:
            yield from group
        earlier_seconds = later_seconds


def without_unused_b_frames(
    packets: Iterator[TimedPacket], next_wanted_seconds: Callable[[float], float]
) -> Iterator[TimedPacket]:
    """Leave out the passed-over frames that no other frame is predicted from.

    Many encoders predict P-frames from B-frames. A reference B-frame therefore waits until the next
    IDR picture, and is kept if any frame before that may need a B-frame.
    """
    waiting: list[TimedPacket] = []
    waiting_bytes = 0
    for timed in packets:
        header, at_seconds = timed.header, timed.at_seconds or 0
        if timed.is_passed_over and header and not header.is_reference and _is_optional(timed):
            continue
        is_past = next_wanted_seconds(at_seconds - _PAST_WANTED_SECONDS) == math.inf
        if is_past or (header and header.is_idr):
            yield from _without_passed_over(waiting)
            waiting, waiting_bytes = [], 0
        waiting.append(timed)
        waiting_bytes += timed.packet.size
        may_need_b = not timed.is_passed_over and (header is None or header.may_need_b_frames)
        if may_need_b or not waiting[0].is_passed_over or waiting_bytes > _MAX_WAITING_BYTES:
            yield from waiting
            waiting, waiting_bytes = [], 0
    yield from _without_passed_over(waiting)


def _groups(packets: Iterator[TimedPacket]) -> Iterator[list[TimedPacket]]:
    """Each I or P frame, with the B-frames that are decoded after it and shown before it."""
    if (first := next(packets, None)) is None:
        return
    headers, group = HeaderReader(first.packet.stream), list[TimedPacket]()
    for timed in chain([first], packets):
        header = headers.read(timed.packet)
        if group and (not (header and header.is_b) or len(group) > _MAX_B_FRAMES):
            yield group
            group = []
        group.append(timed._replace(header=header))
    yield group


def _share_out(times: Sequence[float], max_shift_seconds: float) -> tuple[set[float], float]:
    """`times` are those of an I or P frame, the B-frames after it, and the next I or P frame.

    Returns the times of the B-frames that are passed over, and when the last frame now starts.
    """
    earlier, later, limit = times[0], times[-1], max_shift_seconds + _SLACK_SECONDS
    passed_over, start_seconds = set(), later
    for at, until in pairwise(times[1:]):
        takes_earlier = until - earlier <= limit
        is_nearer_earlier = at - earlier < later - at - _SLACK_SECONDS
        takes_later = later - at <= limit and not (takes_earlier and is_nearer_earlier)
        if takes_later:
            start_seconds = min(start_seconds, at)
        if takes_earlier or takes_later:
            passed_over.add(at)
    return passed_over, start_seconds


def _without_passed_over(packets: Sequence[TimedPacket]) -> Iterator[TimedPacket]:
    for each in packets:
        if not each.is_passed_over:
            yield each
        elif not _is_optional(each):
            yield each._replace(is_unneeded=True)


def _is_optional(timed: TimedPacket) -> bool:
    """Whether the decoder would learn nothing from the packet but its frame."""
    return not (timed.packet.is_corrupt or (timed.header and timed.header.has_parameters))
