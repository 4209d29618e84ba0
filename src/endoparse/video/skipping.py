"""Finding the packets whose frames no sample will show."""

from collections import deque
from collections.abc import Callable, Iterator
from itertools import chain, islice

from endoparse.video.packets import TimedPacket

# More than any encoder reorders by, so that a frame's neighbours in time are all in view.
_AROUND_PACKETS = 8
# A frame with no neighbour this near may mark the edge of a gap.
_NEAR_SECONDS = 0.1


def with_unshown_marked(
    packets: Iterator[TimedPacket], next_look_seconds: Callable[[float], float]
) -> Iterator[TimedPacket]:
    """`next_look_seconds` gives the first time that will be looked at, from a given time on."""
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
        others = [
            each.at_seconds
            for each in window
            if each and each.at_seconds is not None and not each.packet.is_discard
        ]
        until_seconds = min(next_look_seconds(at), at + _NEAR_SECONDS)
        is_replaced = any(at < other <= until_seconds for other in others)
        follows_another = any(at - _NEAR_SECONDS <= other < at for other in others)
        yield this._replace(is_unshown=is_replaced and follows_another)
