"""Finding the packets whose frames no sample will show."""

from collections import deque
from collections.abc import Callable, Iterator
from itertools import chain, islice

from endoparse.video.decoding.b_frames import with_b_frames_passed_over, without_unused_b_frames
from endoparse.video.decoding.h264 import is_idr_picture
from endoparse.video.decoding.packets import TimedPacket

# No encoder reorders frames this far, so the window holds a frame's neighbours in time.
_AROUND_PACKETS = 8
# A frame with no neighbour this near may be the edge of a gap, and is always decoded.
_NEAR_SECONDS = 0.1
# Skipping this many packets leaves a hole that is too short to be mistaken for a gap.
_MAX_TAIL_PACKETS = 12


def plan_decoding(
    packets: Iterator[TimedPacket],
    next_wanted_seconds: Callable[[float], float],
    max_shift_seconds: float,
) -> Iterator[TimedPacket]:
    """The packets to give to the decoder, each marked with what may be skipped.

    `max_shift_seconds` must be zero unless the packets are H.264 with presentation times.
    """
    if not max_shift_seconds:
        return _with_tails_marked(_with_unshown_marked(packets, next_wanted_seconds))
    shifted = with_b_frames_passed_over(packets, max_shift_seconds)
    return without_unused_b_frames(
        plan_decoding(shifted, next_wanted_seconds, 0), next_wanted_seconds
    )


def _with_unshown_marked(
    packets: Iterator[TimedPacket], next_wanted_seconds: Callable[[float], float]
) -> Iterator[TimedPacket]:
    """Set `is_unshown` on each packet whose frame is replaced before the next wanted time."""
    edge = [None] * _AROUND_PACKETS
    padded: Iterator[TimedPacket | None] = chain(edge, packets, edge)
    window = deque(islice(padded, 2 * _AROUND_PACKETS), 2 * _AROUND_PACKETS + 1)
    for entering in padded:
        window.append(entering)
        this = window[_AROUND_PACKETS]
        assert this is not None
        if (at := this.at_seconds) is None:
            yield this
            continue
        if this.is_passed_over:
            yield this._replace(is_unshown=True)
            continue
        others = [
            (each.at_seconds, each)
            for each in window
            if each and each.at_seconds is not None and not each.packet.is_discard
        ]
        start_seconds = at - this.early_seconds
        until_seconds = next_wanted_seconds(start_seconds)
        is_replaced = any(
            start_seconds < other - each.early_seconds <= until_seconds and not each.is_passed_over
            for other, each in others
        )
        has_neighbours = any(at < other <= at + _NEAR_SECONDS for other, _ in others) and any(
            at - _NEAR_SECONDS <= other < at for other, _ in others
        )
        yield this._replace(is_unshown=is_replaced and has_neighbours)


def _with_tails_marked(packets: Iterator[TimedPacket]) -> Iterator[TimedPacket]:
    """Set `is_unneeded` on unshown packets just before an IDR picture: nothing depends on them."""
    tail: deque[TimedPacket] = deque()
    for timed in packets:
        if timed.packet.is_keyframe and tail and is_idr_picture(timed.packet):
            tail = deque(each._replace(is_unneeded=True) for each in tail)
        is_tail = timed.is_unshown and not timed.packet.is_keyframe
        tail.append(timed)
        while len(tail) > (_MAX_TAIL_PACKETS if is_tail else 0):
            yield tail.popleft()
    yield from tail
