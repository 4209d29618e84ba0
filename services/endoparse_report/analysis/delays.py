"""How late findings are: for the metrics, and for ingest, which holds files back by it."""

import time
from collections import deque
from collections.abc import Sequence

from endoparse_runtime.messaging.bus import Lane
from endoparse_runtime.monitoring import metrics

_RECENT_SECONDS = 1.0
# Rooms that are very late are heard from in bursts.
_QUIET_SECONDS = 5.0


class Delays:
    def __init__(self) -> None:
        # When live findings were stored, and the longest delay among them.
        self._live: deque[tuple[float, float]] = deque(maxlen=256)

    def note(self, lane: Lane, taken_epoch_seconds: Sequence[float]) -> None:
        delays_seconds = [time.time() - each for each in taken_epoch_seconds]
        for seconds in delays_seconds:
            metrics.DELAY.labels(lane).observe(seconds)
        if lane is Lane.LIVE and delays_seconds:
            self._live.append((time.monotonic(), max(delays_seconds)))

    def live_seconds(self) -> float | None:
        """The longest of late; None while no room is live."""
        noted = list(self._live)
        if not noted or time.monotonic() - noted[-1][0] > _QUIET_SECONDS:
            return None
        return max(seconds for at, seconds in noted if at >= noted[-1][0] - _RECENT_SECONDS)
