"""Deciding where to mask each frame, from what was found in it and in the frames around it.

A network searches every frame, so it also finds very brief overlays. `SteadyEdges` adds lasting
overlays that look like nothing that the network has learned.
"""

import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

import cv2

from endoparse.arrays import Image
from endoparse.models.overlay_detector import detect_overlays
from endoparse.redaction.steady_edges import RATE_HZ, SteadyEdges
from endoparse.video.pixels.screen import Box

# Time is divided into steps of 1 / `RATE_HZ` seconds. All frames in a step have the same mask.
_BoxesByStep = Mapping[int, set[Box]]

# An overlay found in two consecutive steps is masked for this many steps before and after. Glare or
# shadow may hide part of an overlay for a moment, and it may blink, fade or slide into view.
_HOLD_STEPS = 5


@dataclass(frozen=True)
class Overlays:
    # Zero beyond the picture's outline, and under any overlay that is always there.
    clear: Image
    # `brief` boxes are masked for one step before and after, and `held` boxes for `_HOLD_STEPS`.
    brief: _BoxesByStep
    held: _BoxesByStep

    def masked(self, picture: Image, at_seconds: float) -> Image:
        clear = cv2.resize(self.clear, picture.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT)
        step = _step_at(at_seconds)
        for box in _around(self.brief, step, 1) | _around(self.held, step, _HOLD_STEPS):
            box.cut(clear)[:] = 0
        return cv2.bitwise_and(picture, picture, mask=clear)


class OverlayFinder:
    """Finds the overlays of one screen layout. Add every picture that will be shown, in order."""

    def __init__(self) -> None:
        self._edges = SteadyEdges()
        self._last_step: int | None = None
        self._sure: dict[int, set[Box]] = defaultdict(set)
        self._possible: dict[int, set[Box]] = defaultdict(set)

    def add(self, picture: Image, at_seconds: float) -> None:
        step = _step_at(at_seconds)
        if step != self._last_step:
            self._edges.add(picture, at_seconds)
            self._last_step = step
        for box, is_sure in detect_overlays(picture):
            (self._sure if is_sure else self._possible)[step].add(box)

    def overlays(self) -> Overlays:
        brief: dict[int, set[Box]] = defaultdict(set)
        held = {}
        for step, boxes in self._sure.items():
            brief[step] |= boxes
            neighbours = self._sure.get(step - 1, set()) | self._sure.get(step + 1, set())
            held[step] = _touching(boxes, neighbours)
        for step, boxes in self._possible.items():
            brief[step] |= _touching(boxes, _around(self._sure, step, _HOLD_STEPS))
        clear, temporary = self._edges.find_overlays()
        for span, steady in temporary:
            for step in range(_step_at(span.start_seconds), _step_at(span.end_seconds) + 1):
                brief[step].update(steady)
        return Overlays(clear, brief, held)


def _step_at(seconds: float) -> int:
    return math.floor(seconds * RATE_HZ + 1e-6)


def _around(boxes: _BoxesByStep, step: int, steps: int) -> set[Box]:
    return {box for each in range(step - steps, step + steps + 1) for box in boxes.get(each, ())}


def _touching(boxes: set[Box], others: set[Box]) -> set[Box]:
    return {box for box in boxes if any(map(box.overlap, others))}
