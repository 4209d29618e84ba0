"""Reads a table's times into a video, which a spreadsheet may have taken for times of day."""

import re
from collections.abc import Callable, Iterable
from enum import Enum

from endoparse.lists.table import slug
from endoparse.timecode import format_seconds, parse_seconds

_THREE_PARTS = re.compile(r"(\d+):([0-5]\d):([0-5]\d(?:\.\d+)?)")
_WITH_UNITS = re.compile(
    r"(?:(\d+) ?h ?)?(?:(\d+(?:\.\d+)?) ?(?:m|mins?|minutes?|') ?)?"
    r'(?:(\d+(?:\.\d+)?) ?(?:s|secs?|seconds?|"))?'
)
# Without the video's length, 2:30:00 is taken for 2:30. No exam lasts that long.
_IMPLAUSIBLE_HOURS = 2


class _Habit(Enum):
    HOURS_MINUTES_SECONDS = 1
    # People typed 7:05, and the spreadsheet saved 7:05:00.
    MINUTES_AS_HOURS = 2


def parse_time(text: str) -> float:
    """Read `7:05`, `0:07:05`, `12:07:05 AM`, `7 min 5 s` or seconds, just as it is written."""
    if re.fullmatch(r"[1-9]\d?,\d{3}", text):
        raise ValueError(f"{text!r} could be thousands or a fraction; write it without the comma")
    plain = _normalise(text)
    if plain and (units := _WITH_UNITS.fullmatch(plain)):
        hours, minutes, seconds = (float(each or 0) for each in units.groups())
        return 3600 * hours + 60 * minutes + seconds
    return parse_seconds(plain)


class TimeReader:
    """Reads one column. The video's length, the heading and the other cells settle a doubt."""

    def __init__(self, heading: str, cells: Iterable[str]) -> None:
        words = set(slug(heading).split("_"))
        self._unit_seconds = None
        if words & {"s", "sec", "secs", "seconds"}:
            self._unit_seconds = 1
        elif words & {"min", "mins", "minutes"}:
            self._unit_seconds = 60
        habits = set(filter(None, map(_habit_shown, cells)))
        if not habits and "ss" in words:
            has_hours = words & {"h", "hh"}
            habits = {_Habit.HOURS_MINUTES_SECONDS if has_hours else _Habit.MINUTES_AS_HOURS}
        self._habit = habits.pop() if len(habits) == 1 else None

    def seconds(self, cell: str, video_seconds: Callable[[], float | None]) -> float:
        """`video_seconds` is called only if the cell is in doubt, as it may open the video."""
        seconds, plain = parse_time(cell), _normalise(cell)
        if not seconds:
            return 0
        if re.fullmatch(r"[\d.]+", plain):
            if self._unit_seconds or seconds >= 60:
                return seconds * (self._unit_seconds or 1)
            length_seconds = video_seconds()
            if length_seconds and 60 * seconds > length_seconds and seconds >= 1:
                return seconds
            raise ValueError(
                f"{cell} could be minutes or seconds; write it as M:SS, or add (min) or (s) to "
                "the heading"
            )
        if not _THREE_PARTS.fullmatch(plain) or seconds % 60:
            return seconds
        if length_seconds := video_seconds():
            is_too_late = seconds > length_seconds
        else:
            is_too_late = seconds >= 3600 * _IMPLAUSIBLE_HOURS
        if is_too_late or self._habit is _Habit.MINUTES_AS_HOURS:
            return seconds / 60
        if self._habit is _Habit.HOURS_MINUTES_SECONDS:
            return seconds
        raise ValueError(
            f"{cell} could be {format_seconds(seconds)}, or {format_seconds(seconds / 60)} that "
            f"the spreadsheet took for hours; write {seconds / 60:.0f} min or {seconds / 60:.0f} s"
        )


def _normalise(text: str) -> str:
    plain = " ".join(text.lower().replace(",", ".").split())
    # A spreadsheet may show 0:07:05 as a time of day.
    if clock := re.fullmatch(r"(\d\d?)(:[\d:.]+) ?([ap])m", plain):
        return f"{int(clock[1]) % 12 + 12 * (clock[3] == 'p')}{clock[2]}"
    return plain


def _habit_shown(cell: str) -> _Habit | None:
    if not (found := _THREE_PARTS.fullmatch(_normalise(cell))):
        return None
    if float(found[3]):
        return _Habit.HOURS_MINUTES_SECONDS
    return _Habit.MINUTES_AS_HOURS if int(found[1]) >= _IMPLAUSIBLE_HOURS else None
