"""Starts a process's background threads, retries their work during outages, and stops them."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from tenacity import RetryCallState, Retrying, retry_if_exception, wait_exponential

from endoparse_runtime.errors import Stopping, is_outage
from endoparse_runtime.monitoring import metrics

T = TypeVar("T")
_log = logging.getLogger(__name__)


class Supervisor:
    def __init__(self) -> None:
        self._stopping = threading.Event()
        self._threads: set[threading.Thread] = set()

    @property
    def is_stopping(self) -> bool:
        return self._stopping.is_set()

    def stop(self) -> None:
        self._stopping.set()

    def pause(self, seconds: float | None = 0) -> None:
        """Sleep, forever if `seconds` is None. Raises `Stopping` once the process has to stop."""
        if self._stopping.wait(seconds):
            raise Stopping

    def retry_on_outage(self, call: Callable[[], T]) -> T:
        """Repeat the call, with growing pauses, for as long as it raises an outage."""
        return Retrying(
            retry=retry_if_exception(is_outage),
            wait=wait_exponential(0.1, max=2),
            sleep=self.pause,
            before_sleep=_record_outage,
        )(call)

    def spawn(self, name: str, work: Callable[[], object]) -> None:
        def run() -> None:
            try:
                with suppress(Stopping):
                    work()
            except Exception:
                _log.exception("%s failed", name)
            finally:
                self._threads.discard(thread)

        thread = threading.Thread(target=run, name=name, daemon=True)
        thread.start()
        self._threads.add(thread)

    def repeat(self, name: str, step: Callable[[], object], idle_seconds: float) -> None:
        """Call `step` in a loop on a new thread. Pause if it fails or returns a false value."""

        def loop() -> None:
            while not self.is_stopping:
                try:
                    self.pause(0 if self.retry_on_outage(step) else idle_seconds)
                except Exception:
                    _log.exception("%s failed, and will be tried again", name)
                    self.pause(max(idle_seconds, 1))

        self.spawn(name, loop)

    def join(self, timeout_seconds: float) -> None:
        deadline = time.monotonic() + timeout_seconds
        for thread in list(self._threads):
            thread.join(max(0, deadline - time.monotonic()))


def _record_outage(state: RetryCallState) -> None:
    metrics.OUTAGES.inc()
    if state.outcome and state.attempt_number % 30 == 1:
        _log.warning("waiting: %s", state.outcome.exception())
