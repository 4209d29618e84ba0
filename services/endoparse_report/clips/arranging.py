"""Puts clips in order, and works out the time between them."""

import math
from collections.abc import Collection, Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

from endoparse.timeline.clips import Clip
from endoparse.video.decoding.reader import MAX_HOLD_SECONDS
from endoparse.video.files.recording import MISSING_PART_SECONDS
from endoparse_api.resources.clips import ClipSource

# Headers give times to the second, so two clips that touch may seem to overlap by this much.
_SLACK_SECONDS = 2.0
# Clips further apart than this may be two exams, or a clock may have been set meanwhile.
MAX_GAP_SECONDS = 1800.0


class Arrival(NamedTuple):
    """A clip as it arrived, before it has a place."""

    id: str
    source: str
    sequence: int
    seconds: float
    number: int | None = None
    clock_seconds: float | None = None
    replaces: tuple[str, ...] = ()


class Order(NamedTuple):
    arrivals: list[Arrival]
    # False if nothing but the order of arrival decided it.
    is_known: bool


def put_in_order(arrivals: Iterable[Arrival]) -> Order:
    """A study's clips go by time, or else by number. Shorter versions of a file are left out."""
    by_age = sorted(arrivals, key=lambda each: each.sequence)
    replaced = {id for each in by_age for id in each.replaces}
    kept = [each for each in by_age if each.id not in replaced]
    # Some recorders give every clip the time of the study. A file's clock may restart.
    by_time = [each.clock_seconds if each.source == ClipSource.STUDY else None for each in kept]
    for keys in (by_time, [each.number for each in kept]):
        if len(set(keys) - {None}) == len(kept):
            return Order([each for _, each in sorted(zip(keys, kept, strict=True))], True)
    return Order(kept, False)


def stated_gap_seconds(earlier: Arrival, later: Arrival) -> float | None:
    """The time between two clips by their clocks. It is negative if they overlap."""
    start_seconds, next_seconds = earlier.clock_seconds, later.clock_seconds
    if start_seconds is None or next_seconds is None or next_seconds <= start_seconds:
        return None
    gap_seconds = round(next_seconds - start_seconds - earlier.seconds, 3)
    return 0 if -_SLACK_SECONDS <= gap_seconds < 0 else gap_seconds


def trusted_gap_seconds(earlier: Arrival, later: Arrival) -> float | None:
    gap_seconds = stated_gap_seconds(earlier, later)
    return gap_seconds if gap_seconds is not None and 0 <= gap_seconds <= MAX_GAP_SECONDS else None


def touching_pairs(clips: Sequence[Clip]) -> set[tuple[str, str]]:
    return {(a.id, b.id) for a, b in pairwise(clips) if a.end_seconds == b.start_seconds}


def arrange(ordered: Sequence[Arrival], unbroken: Collection[tuple[str, str]] = ()) -> list[Clip]:
    """Place the clips. `unbroken` are pairs of ids with no time between them, if no clock says."""
    clips = [_place(ordered[0], 0)]
    # Each start is counted from the first clip on the same clock, so that roundings do not add up.
    clock_start_seconds = 0.0
    for earlier, later in pairwise(ordered):
        end_seconds = clips[-1].end_seconds
        if trusted_gap_seconds(earlier, later) is None:
            has_break = all((earlier.id, id) not in unbroken for id in (later.id, *later.replaces))
            start_seconds = (
                math.ceil(end_seconds + MISSING_PART_SECONDS) if has_break else end_seconds
            )
            clips.append(_place(later, start_seconds, follows_unknown_gap=has_break))
            clock_start_seconds = start_seconds
            continue
        clock_start_seconds += (later.clock_seconds or 0) - (earlier.clock_seconds or 0)
        if later.source == ClipSource.NUMBERED_FILES:
            start_seconds = max(end_seconds, clock_start_seconds)
            clips.append(_place(later, start_seconds, continues_timestamps=True))
        # A shorter hole would show as a frozen picture, and count as a photo.
        elif clock_start_seconds - end_seconds > MAX_HOLD_SECONDS:
            clips.append(_place(later, math.ceil(round(clock_start_seconds, 2))))
        else:
            clips.append(_place(later, end_seconds))
    return clips


def _place(arrival: Arrival, start_seconds: float, **how: bool) -> Clip:
    return Clip(
        id=arrival.id,
        start_seconds=round(start_seconds, 3),
        end_seconds=round(start_seconds + arrival.seconds, 3),
        replaces=arrival.replaces,
        **how,
    )
