"""Sends live samples from a queue, so that a slow bus never delays the recording."""

import time
from contextlib import suppress
from queue import Empty, Full, Queue

from endoparse_api.errors import ApiError
from endoparse_api.v1.pipeline_pb2 import FramesMessage
from endoparse_runtime.messaging.bus import FRAMES, Bus, Lane
from endoparse_runtime.monitoring import metrics

_MAX_WAITING_MESSAGES = 256
# The samples of all rooms are sent together, so that they share requests and transactions in the
# later services. The tick is just under one sample period at 5 Hz, so a single room never waits.
_TICK_SECONDS = 0.18


class SampleSender:
    """Drops the samples that it cannot send. The run's job resends them from the recording."""

    def __init__(self, bus: Bus) -> None:
        self._bus = bus
        self._waiting: Queue[FramesMessage] = Queue(_MAX_WAITING_MESSAGES)
        self._due_seconds = 0.0

    def offer(self, message: FramesMessage) -> None:
        try:
            self._waiting.put_nowait(message)
        except Full:
            metrics.DROPPED.labels(FRAMES.name, "unsent").inc()

    def step(self) -> bool:
        with suppress(Empty):
            messages = [self._waiting.get(timeout=0.5)]
            time.sleep(max(0, self._due_seconds - time.monotonic()))
            self._due_seconds = time.monotonic() + _TICK_SECONDS
            messages += [self._waiting.get_nowait() for _ in range(self._waiting.qsize())]
            try:
                self._bus.send(FRAMES, Lane.LIVE, messages)
            except ApiError:
                metrics.DROPPED.labels(FRAMES.name, "unsent").inc(len(messages))
            else:
                count = sum(len(each.batch.samples.recorded) for each in messages)
                metrics.SAMPLES.labels("ingest", Lane.LIVE).inc(count)
        return True
