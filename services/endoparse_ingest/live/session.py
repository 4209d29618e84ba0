"""One connection of live input. Frames are sampled at once, and stored every few seconds."""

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
from endoparse_ingest.jobs.batching import SAMPLER_STATE, pack_samples
from endoparse_ingest.live.live_store import COMMIT_SECONDS, LiveStore, LiveWriter
from endoparse_ingest.live.muxer import LivePacket, Muxer
from endoparse_ingest.live.sample_sender import SampleSender
from endoparse_ingest.media.thumbnails import ThumbnailWriter
from endoparse_runtime.service_context import ServiceContext

_CHUNK_BYTES = 8 * 2**20
# The most video to buffer while the database or the storage is down. Then the connection ends.
_MAX_UNSTORED_BYTES = 128 * 2**20
_TICK_SECONDS = 0.25


class _FrameState(NamedTuple):
    """The state of the session just after one frame."""

    last_frame_seconds: float
    state: SamplerState


class LiveSession:
    def __init__(
        self,
        context: ServiceContext,
        live_store: LiveStore,
        sender: SampleSender,
        writer: LiveWriter,
        thumbnails: ThumbnailWriter,
    ) -> None:
        self._settings, self._supervisor = context.settings, context.supervisor
        self._live_store, self._sender, self._writer = live_store, sender, writer
        self._thumbnails, row = thumbnails, writer.row
        self._run = run = writer.run
        self._origin_seconds: float | None = row.origin_seconds
        # The time of the last stored frame, on the sender's clock.
        self.stored_until_seconds: float | None = row.last_frame_seconds
        state = SAMPLER_STATE.validate_json(row.resume_state or b"{}")
        self._sampler = LiveSampler(state, run.sample_rate_hz, run.side_px, row.recorded_seconds)
        self._muxer: Muxer | None = None
        self._unstored = bytearray()
        # The muxer is one packet behind, so `_unstored` ends at `_written` and not at `_read`.
        self._written: _FrameState | None = None
        self._read: _FrameState | None = None
        self._unsent: list[FramesMessage] = []
        # True if another call finished the recording while this session was still receiving.
        self.was_ended = False

    def record(self, packets: Iterator[LivePacket]) -> Iterator[None]:
        """Record the packets, and yield after each commit. Buffered video is stored at any exit."""
        due_seconds = time.monotonic() + COMMIT_SECONDS
        try:
            for packet in _with_ticks(packets):
                if packet:
                    self._add_packet(packet)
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

    def _add_packet(self, packet: LivePacket) -> None:
        if self._origin_seconds is None:
            self._origin_seconds = packet.at_seconds
        at_seconds = round(packet.at_seconds - self._origin_seconds, 3)
        # Add a second for the frame's own length, or the whole recording could be refused later.
        check_length(at_seconds + 1, self._settings)
        stored_bytes = self._writer.earlier_bytes + self._writer.part_writer.offset_bytes
        check_size(stored_bytes + len(self._unstored) + len(packet.content), self._settings)

        self._muxer, self._written = packet.muxer, self._read
        self._unstored += self._muxer.add(packet.content, at_seconds, packet.is_keyframe)
        for shown_seconds, screen in packet.screens:
            taken = self._sampler.add(round(shown_seconds - self._origin_seconds, 3), screen)
            samples = ((sample, self._sampler.state) for sample in taken)
            for batch in pack_samples(self._run, samples, self._settings.max_message_bytes):
                self._unsent.append(batch.message)
                self._thumbnails.add(batch.thumbnails)
        # With B-frames, the last packet need not hold the latest frame.
        before_seconds = self._read.last_frame_seconds if self._read else packet.at_seconds
        self._read = _FrameState(max(before_seconds, packet.at_seconds), self._sampler.state)
        self._send_samples()

    def _send_samples(self) -> None:
        # Hold samples back until the first frame is stored. Their times count from that frame, and
        # a crash before then would make a later frame the first.
        while self._unsent and self.stored_until_seconds is not None:
            self._sender.offer(self._unsent.pop(0))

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
            return self._live_store.commit(self._writer, b"", is_last=is_last)
        should_continue = self._live_store.commit(
            self._writer,
            bytes(self._unstored),
            is_last=is_last,
            origin_seconds=self._origin_seconds,
            last_frame_seconds=self._written.last_frame_seconds,
            resume_state=SAMPLER_STATE.dump_json(self._written.state),
        )
        self._unstored.clear()
        self.stored_until_seconds = self._written.last_frame_seconds
        self._send_samples()
        self._thumbnails.store(is_last=is_last)
        return should_continue


def _with_ticks(packets: Iterator[LivePacket]) -> Iterator[LivePacket | None]:
    """Yield the packets, and None every quarter second while no packet arrives."""
    waiting: Queue[LivePacket | Exception] = Queue(16)
    is_over = threading.Event()

    def put(item: LivePacket | Exception) -> bool:
        while not is_over.is_set():
            with suppress(Full):
                waiting.put(item, timeout=_TICK_SECONDS)
                return True
        return False

    def read() -> None:
        try:
            while put(next(packets)):
                pass
        except Exception as error:
            put(error)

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
