"""Finding the packets whose frames no sample will show."""

from collections import deque
from collections.abc import Callable, Iterator
from itertools import chain, islice

from endoparse.video.decoding.bare_streams import H264_IDR_START
from endoparse.video.decoding.packets import TimedPacket

# No encoder reorders frames this far, so the window holds a frame's neighbours in time.
_AROUND_PACKETS = 8
# A frame with no neighbour this near may be the edge of a gap, and is always decoded.
_NEAR_SECONDS = 0.1
# Skipping this many packets leaves a hole that is too short to be mistaken for a gap.
_MAX_TAIL_PACKETS = 12
_IDR_TYPE = 5


def with_unshown_marked(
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
        others = [
            each.at_seconds
            for each in window
            if each and each.at_seconds is not None and not each.packet.is_discard
        ]
        until_seconds = min(next_wanted_seconds(at), at + _NEAR_SECONDS)
        is_replaced = any(at < other <= until_seconds for other in others)
        follows_another = any(at - _NEAR_SECONDS <= other < at for other in others)
        yield this._replace(is_unshown=is_replaced and follows_another)


def with_tails_marked(packets: Iterator[TimedPacket]) -> Iterator[TimedPacket]:
    """Set `is_unneeded` on unshown packets just before an IDR picture: nothing depends on them."""
    tail: deque[TimedPacket] = deque()
    for timed in packets:
        if timed.packet.is_keyframe and tail and _is_idr_picture(timed):
            tail = deque(each._replace(is_unneeded=True) for each in tail)
        is_tail = timed.is_unshown and not timed.packet.is_keyframe
        tail.append(timed)
        while len(tail) > (_MAX_TAIL_PACKETS if is_tail else 0):
            yield tail.popleft()
    yield from tail


def _is_idr_picture(timed: TimedPacket) -> bool:
    """Whether this is an H.264 IDR picture. Frames can refer back past any other keyframe."""
    codec, content = timed.packet.stream.codec_context, bytes(timed.packet)
    if codec.name != "h264":
        return False
    header = codec.extradata or b""
    if len(header) < 5 or header[0] != 1:
        return bool(H264_IDR_START.search(content))
    # In MP4 and Matroska, each NAL unit is preceded by its length.
    length_bytes, at = (header[4] & 3) + 1, 0
    while at + length_bytes < len(content):
        if content[at + length_bytes] & 31 == _IDR_TYPE:
            return True
        at += length_bytes + int.from_bytes(content[at : at + length_bytes])
    return False
