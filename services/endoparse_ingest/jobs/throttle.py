"""Holding files back while live rooms are late.

The lanes keep a room from queueing behind files, but both take the same cores and the same encoder.
"""

import math
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass

from endoparse_runtime.monitoring import metrics

_LOOK_SECONDS = 0.5
# Files never stop altogether, whatever is wrong with the rooms.
_LONGEST_STEP_SECONDS = 2.0
_STARTING_STEP_SECONDS = 0.5
_LEAST_LATE_STEP_SECONDS = 0.05
_SHORTEST_STEP_SECONDS = 0.002
_SLOWING, _QUICKENING = 3.0, 1.15
_FORGETTING_SECONDS = 10.0


@dataclass
class Brake:
    # The time to leave between two samples of files.
    step_seconds: float = 0.0
    _heard_seconds: float = -math.inf

    def adjust(self, are_rooms_late: bool | None, now_seconds: float) -> None:
        """None means that no room is live, as far as one replica of report knows."""
        has_lost_touch = now_seconds - self._heard_seconds > _FORGETTING_SECONDS
        if are_rooms_late is None:
            self.step_seconds = 0.0 if has_lost_touch else self.step_seconds
            return
        self._heard_seconds = now_seconds
        if has_lost_touch:
            # Rooms with little to spare would take long to make up for a fast start.
            self.step_seconds = _STARTING_STEP_SECONDS
        elif are_rooms_late:
            slower_seconds = max(self.step_seconds * _SLOWING, _LEAST_LATE_STEP_SECONDS)
            self.step_seconds = min(slower_seconds, _LONGEST_STEP_SECONDS)
        else:
            quicker_seconds = self.step_seconds / _QUICKENING
            self.step_seconds = quicker_seconds if quicker_seconds > _SHORTEST_STEP_SECONDS else 0.0


class Throttle:
    """One for all of a replica's files."""

    def __init__(
        self, are_rooms_late: Callable[[], bool | None], pause: Callable[[float], None]
    ) -> None:
        self._are_rooms_late, self._pause = are_rooms_late, pause
        self._brake, self._turn = Brake(), threading.Lock()
        self._looked_seconds = self._taken_seconds = -math.inf

    def wait(self) -> None:
        """Call once for each sample."""
        with self._turn:
            if time.monotonic() - self._looked_seconds >= _LOOK_SECONDS:
                self._brake.adjust(self._are_rooms_late(), time.monotonic())
                self._looked_seconds = time.monotonic()
            now = time.monotonic()
            self._taken_seconds = max(now, self._taken_seconds + self._brake.step_seconds)
            held_seconds = self._taken_seconds - now
        metrics.HELD_BACK.inc(held_seconds)
        self._pause(held_seconds)
