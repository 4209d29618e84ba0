"""Measures how late findings are, for the metrics and for ingest's throttle."""

import time
from collections import deque
from collections.abc import Sequence

from endoparse_runtime.messaging.bus import Lane
from endoparse_runtime.monitoring import metrics

_RECENT_SECONDS = 1.0
_ON_TIME_SHARE = 0.95
# Rooms count as live for this long after the last live finding, because a very late room's
# findings come in bursts.
_QUIET_SECONDS = 5.0


class DelayTracker:
    def __init__(self) -> None:
        # For each batch of live findings: when it was stored, and its delays.
        self._live: deque[tuple[float, list[float]]] = deque(maxlen=256)

    def observe(self, lane: Lane, taken_epoch_seconds: Sequence[float]) -> None:
        delays_seconds = [time.time() - each for each in taken_epoch_seconds]
        for seconds in delays_seconds:
            metrics.DELAY.labels(lane).observe(seconds)
        if lane is Lane.LIVE and delays_seconds:
            self._live.append((time.monotonic(), delays_seconds))

    def live_seconds(self) -> float | None:
        """Return the delay that 95% of recent live findings kept, or None if no room is live."""
        noted = list(self._live)
        if not noted or time.monotonic() - noted[-1][0] > _QUIET_SECONDS:
            return None
        since_seconds = noted[-1][0] - _RECENT_SECONDS
        recent = sorted(each for at, delays in noted if at >= since_seconds for each in delays)
        return recent[int(_ON_TIME_SHARE * len(recent))]
