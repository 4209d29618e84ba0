"""One connection of live input: sample it at once, and store it every few seconds."""

import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from queue import Empty, Full, Queue
from typing import NamedTuple

from endoparse.video.files.limits import check_length, check_size
from endoparse.video.samples.from_live import LiveSampler
from endoparse.video.samples.sampler import SamplerState
from endoparse_api.errors import ApiError
from endoparse_api.v1.pipeline_pb2 import FramesMessage
from endoparse_ingest.jobs.batching import SAMPLER_STATE, messages_of
from endoparse_ingest.live.live_store import COMMIT_SECONDS, Hold, Ledger
from endoparse_ingest.live.muxer import Arrival, Muxer
from endoparse_ingest.live.sample_sender import Outlet
from endoparse_runtime.service_context import ServiceContext

_CHUNK_BYTES = 8 * 2**20
# Held in memory while the database or the storage is down, before the connection is given up.
_MAX_UNSTORED_BYTES = 128 * 2**20
_TICK_SECONDS = 0.25


class _Mark(NamedTuple):
    """What is known once a frame has been read."""

    last_frame_seconds: float
    state: SamplerState


class Session:
    def __init__(self, context: ServiceContext, ledger: Ledger, outlet: Outlet, hold: Hold) -> None:
        self._settings, self._supervisor = context.settings, context.supervisor
        self._ledger, self._outlet, self._hold = ledger, outlet, hold
        row = hold.row
        self._run = run = hold.run
        self._origin_seconds: float | None = row.origin_seconds
        # On the sender's clock.
        self.stored_until_seconds: float | None = row.last_frame_seconds
        state = SAMPLER_STATE.validate_json(row.resume_state or b"{}")
        self._sampling = LiveSampler(state, run.sample_rate_hz, run.side_px, row.recorded_seconds)
        self._muxer: Muxer | None = None
        self._unstored = bytearray()
        # The muxer runs a packet behind, so `_unstored` reaches only to the first of these.
        self._written: _Mark | None = None
        self._read: _Mark | None = None
        self._unsent: list[FramesMessage] = []
        # Whether the recording was finished from elsewhere, while frames might still have come.
        self.was_ended = False

    def run(self, arrivals: Iterator[Arrival]) -> Iterator[None]:
        """Yields after each commit. However it ends, what has come is stored if it can be."""
        due_seconds = time.monotonic() + COMMIT_SECONDS
        try:
            for arrival in _ticking(arrivals):
                if arrival:
                    self._take(arrival)
                is_first = self._written is not None and self.stored_until_seconds is None
                if (
                    is_first
                    or time.monotonic() >= due_seconds
                    or len(self._unstored) > _CHUNK_BYTES
                ):
                    due_seconds = time.monotonic() + COMMIT_SECONDS
                    self.was_ended = not self._commit_if_possible()
                    if self.was_ended:
                        break
                    yield
                self._supervisor.pause()
        finally:
            if self._muxer:
                self._unstored += self._muxer.close()
            self._written = self._read
            self._commit(is_last=True)
        yield

    def _take(self, arrival: Arrival) -> None:
        if self._origin_seconds is None:
            self._origin_seconds = arrival.at_seconds
        at_seconds = round(arrival.at_seconds - self._origin_seconds, 3)
        # With room for the frame's own length, lest the whole recording be refused later.
        check_length(at_seconds + 1, self._settings)
        stored_bytes = self._hold.earlier_bytes + self._hold.writer.offset_bytes
        check_size(stored_bytes + len(self._unstored) + len(arrival.content), self._settings)

        self._muxer, self._written = arrival.muxer, self._read
        self._unstored += self._muxer.add(arrival.content, at_seconds, arrival.is_keyframe)
        for shown_seconds, screen in arrival.screens:
            taken = self._sampling.add(round(shown_seconds - self._origin_seconds, 3), screen)
            samples = ((sample, self._sampling.state) for sample in taken)
            self._unsent += messages_of(self._run, samples, self._settings.max_message_bytes)
        # With B-frames, the last packet need not hold the latest frame.
        before_seconds = self._read.last_frame_seconds if self._read else arrival.at_seconds
        self._read = _Mark(max(before_seconds, arrival.at_seconds), self._sampling.state)
        self._offer()

    def _offer(self) -> None:
        # Until a first frame is stored, a crash would move the origin that samples count from.
        while self._unsent and self.stored_until_seconds is not None:
            self._outlet.offer(self._unsent.pop(0))

    def _commit_if_possible(self) -> bool:
        try:
            return self._commit(is_last=False)
        except ApiError as error:
            has_room = (
                self.stored_until_seconds is not None and len(self._unstored) < _MAX_UNSTORED_BYTES
            )
            if error.is_outage and has_room:
                return True
            raise

    def _commit(self, *, is_last: bool) -> bool:
        if self._written is None:
            return self._ledger.commit(self._hold, b"", is_last=is_last)
        goes_on = self._ledger.commit(
            self._hold,
            bytes(self._unstored),
            is_last=is_last,
            origin_seconds=self._origin_seconds,
            last_frame_seconds=self._written.last_frame_seconds,
            resume_state=SAMPLER_STATE.dump_json(self._written.state),
        )
        self._unstored.clear()
        self.stored_until_seconds = self._written.last_frame_seconds
        self._offer()
        return goes_on


def _ticking(arrivals: Iterator[Arrival]) -> Iterator[Arrival | None]:
    """The arrivals, read on another thread so that a silence still yields None now and then."""
    waiting: Queue[Arrival | Exception] = Queue(16)
    is_over = threading.Event()

    def hand_over(item: Arrival | Exception) -> bool:
        while not is_over.is_set():
            with suppress(Full):
                waiting.put(item, timeout=_TICK_SECONDS)
                return True
        return False

    def read() -> None:
        try:
            while hand_over(next(arrivals)):
                pass
        except Exception as error:
            hand_over(error)

    threading.Thread(target=read, name="live-input", daemon=True).start()
    try:
        while True:
            try:
                item = waiting.get(timeout=_TICK_SECONDS)
            except Empty:
                yield None
                continue
            if isinstance(item, StopIteration):
                return
            if isinstance(item, Exception):
                raise item
            yield item
    finally:
        is_over.set()
