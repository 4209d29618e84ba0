"""Measures how late findings are, for the metrics and for ingest's throttle."""

import time
from collections import deque
from collections.abc import Sequence

from endoparse_runtime.messaging.bus import Lane
from endoparse_runtime.monitoring import metrics

_RECENT_SECONDS = 1.0
# Rooms count as live for this long after the last live finding, because a very late room's
# findings come in bursts.
_QUIET_SECONDS = 5.0


class DelayTracker:
    def __init__(self) -> None:
        # For each batch of live findings: when it was stored, and the longest delay in it.
        self._live: deque[tuple[float, float]] = deque(maxlen=256)

    def observe(self, lane: Lane, taken_epoch_seconds: Sequence[float]) -> None:
        delays_seconds = [time.time() - each for each in taken_epoch_seconds]
        for seconds in delays_seconds:
            metrics.DELAY.labels(lane).observe(seconds)
        if lane is Lane.LIVE and delays_seconds:
            self._live.append((time.monotonic(), max(delays_seconds)))

    def live_seconds(self) -> float | None:
        """Return the longest recent delay of a live room, or None if no room is live."""
        noted = list(self._live)
        if not noted or time.monotonic() - noted[-1][0] > _QUIET_SECONDS:
            return None
        return max(seconds for at, seconds in noted if at >= noted[-1][0] - _RECENT_SECONDS)
