"""Slows the decoding of files while the findings of live rooms are late.

Separate lanes keep a live room from queueing behind files, but the two lanes still share the cores
and the encoder.
"""

import math
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass

from endoparse_runtime.monitoring import metrics

_CHECK_SECONDS = 0.5
# Files make progress however late the rooms are. At this interval they cost the encoder about half
# as much as one room, so slowing them further would hardly help the rooms.
_MAX_INTERVAL_SECONDS = 0.35
_MIN_LATE_INTERVAL_SECONDS = 0.05
_MIN_INTERVAL_SECONDS = 0.002
# These apply for each second, not for each check. One late moment shows in every check for a
# second, and a file that is held back makes few checks.
_GROW_FACTOR, _SHRINK_FACTOR = 3.0, 1.3
_NO_ROOMS_AFTER_SECONDS = 10.0
# Slowed files send a batch only every few seconds, and the rooms are on time between batches.
# Files speed up only once the rooms have been on time for longer than that.
_ON_TIME_SECONDS = 4.0


@dataclass
class SampleInterval:
    """The time to leave between two samples of files. It grows fast and shrinks slowly."""

    seconds: float = 0.0
    _room_seen_seconds: float = -math.inf
    _late_seconds: float = -math.inf

    def adjust(self, are_rooms_late: bool | None, now_seconds: float) -> None:
        """`are_rooms_late` is None if the report replica that answered knows of no live room."""
        elapsed_seconds = now_seconds - self._room_seen_seconds
        had_no_rooms = elapsed_seconds > _NO_ROOMS_AFTER_SECONDS
        if are_rooms_late is None:
            self.seconds = 0.0 if had_no_rooms else self.seconds
            return
        self._room_seen_seconds = now_seconds
        self._late_seconds = now_seconds if are_rooms_late else self._late_seconds
        if had_no_rooms:
            # Start files slowly: a live room that falls behind takes long to catch up.
            self.seconds = _MAX_INTERVAL_SECONDS
        elif are_rooms_late:
            # An answer describes only the last second.
            factor = _GROW_FACTOR ** min(elapsed_seconds, 1.0)
            slower_seconds = max(self.seconds * factor, _MIN_LATE_INTERVAL_SECONDS)
            self.seconds = min(slower_seconds, _MAX_INTERVAL_SECONDS)
        elif now_seconds - self._late_seconds > _ON_TIME_SECONDS:
            quicker_seconds = self.seconds / _SHRINK_FACTOR**elapsed_seconds
            self.seconds = quicker_seconds if quicker_seconds > _MIN_INTERVAL_SECONDS else 0.0


class Throttle:
    """All the file jobs of one replica share one throttle."""

    def __init__(
        self, are_rooms_late: Callable[[], bool | None], pause: Callable[[float], None]
    ) -> None:
        self._are_rooms_late, self._pause = are_rooms_late, pause
        self._interval, self._lock = SampleInterval(), threading.Lock()
        self._checked_seconds = self._next_sample_seconds = -math.inf

    def wait(self) -> None:
        """Wait until the next sample of a file may be sent."""
        with self._lock:
            if time.monotonic() - self._checked_seconds >= _CHECK_SECONDS:
                self._interval.adjust(self._are_rooms_late(), time.monotonic())
                self._checked_seconds = time.monotonic()
            now = time.monotonic()
            self._next_sample_seconds = max(now, self._next_sample_seconds + self._interval.seconds)
            wait_seconds = self._next_sample_seconds - now
        metrics.HELD_BACK.inc(wait_seconds)
        self._pause(wait_seconds)
