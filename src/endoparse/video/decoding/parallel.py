"""Decoding several groups of pictures of one H.264 stream at once, each with its own decoder.

FFmpeg's own threads work on consecutive frames. Where a reference B-frame has been left out, they
wait for the frame before it to be finished, so one decoder then uses little more than one core.
"""

import threading
from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from queue import SimpleQueue
from typing import NamedTuple

from av.video.stream import VideoStream

from endoparse.video.decoding.decoder import Decoder, TimedFrame
from endoparse.video.decoding.packets import TimedPacket

# The number does not grow with the cores, because a pod on a large node sees them all but has the
# same limit on memory.
_DECODERS = 2
# Two decoders of 4K video would take over 1 GB.
_MAX_FRAME_PX = 2048 * 1280
# How far a decoder may work ahead of the reader. This is 32 frames of 1080p.
_MAX_WAITING_PX = 32 * 1920 * 1080
# A longer group is given to its decoder in pieces, so that it is not read into memory whole.
_MAX_PIECE_BYTES = 16 * 2**20
# Emptying a decoder idles its threads, so short groups stay together.
_MIN_GROUP_PACKETS = 8


class _Piece(NamedTuple):
    packets: list[TimedPacket]
    # No later packet depends on these.
    ends_group: bool


class _Job:
    """One piece, whose frames one thread decodes and another reads."""

    def __init__(self, piece: _Piece, decoder: Decoder, thread: ThreadPoolExecutor) -> None:
        self._frames: SimpleQueue[TimedFrame | None] = SimpleQueue()
        self._changed = threading.Condition()
        self._waiting_px, self._is_cancelled = 0, False
        self._future: Future[None] = thread.submit(self._decode, piece, decoder)
        self._future.add_done_callback(lambda _: self._frames.put(None))

    def frames(self) -> Iterator[TimedFrame]:
        while timed := self._frames.get():
            with self._changed:
                self._waiting_px -= timed.frame.width * timed.frame.height
                self._changed.notify()
            yield timed
        self._future.result()

    def cancel(self) -> None:
        with self._changed:
            self._is_cancelled = True
            self._changed.notify()

    def _decode(self, piece: _Piece, decoder: Decoder) -> None:
        for timed in decoder.decode_all(piece.packets, is_last=piece.ends_group):
            with self._changed:
                self._changed.wait_for(
                    lambda: self._waiting_px < _MAX_WAITING_PX or self._is_cancelled
                )
                if self._is_cancelled:
                    return
                self._waiting_px += timed.frame.width * timed.frame.height
            self._frames.put(timed)


def is_worth_decoding_in_parallel(stream: VideoStream) -> bool:
    return stream.codec_context.has_b_frames and stream.width * stream.height <= _MAX_FRAME_PX


def decode_in_parallel(
    packets: Iterator[TimedPacket], first: Decoder, open_decoder: Callable[[], Decoder]
) -> Generator[TimedFrame]:
    """The frames that `first` alone would give. `open_decoder` is called for each further one."""
    decoders = [first]
    jobs: deque[_Job] = deque()
    with ExitStack() as stack:
        threads = [stack.enter_context(ThreadPoolExecutor(1, "decode")) for _ in range(_DECODERS)]
        try:
            turn = 0
            for piece in _pieces(packets):
                if turn == len(decoders):
                    decoders.append(open_decoder())
                jobs.append(_Job(piece, decoders[turn], threads[turn]))
                turn = (turn + piece.ends_group) % _DECODERS
                if len(jobs) > _DECODERS:
                    yield from jobs[0].frames()
                    jobs.popleft()
            while jobs:
                yield from jobs[0].frames()
                jobs.popleft()
        finally:
            for job in jobs:
                job.cancel()


def _pieces(packets: Iterator[TimedPacket]) -> Iterator[_Piece]:
    piece: list[TimedPacket] = []
    size_bytes, have_parameters_changed = 0, False
    for timed in packets:
        header = timed.header
        # A decoder knows only the parameter sets in the container's header, and those it has seen.
        is_start = (
            header is not None
            and header.is_idr
            and (header.has_parameters or not have_parameters_changed)
            and len(piece) >= _MIN_GROUP_PACKETS
        )
        if is_start or size_bytes > _MAX_PIECE_BYTES:
            yield _Piece(piece, is_start)
            piece, size_bytes = [], 0
        piece.append(timed)
        size_bytes += timed.packet.size
        have_parameters_changed |= header is None or header.has_parameters
    yield _Piece(piece, True)
