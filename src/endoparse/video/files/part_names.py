"""Finding the counter in the names of a recording's parts, to notice a missing part.

File names may identify a patient, so this module passes on only the counters.
"""

import re
from collections.abc import Sequence
from itertools import pairwise
from pathlib import PurePath
from typing import NamedTuple

MAX_COUNTER = 999_999
# Numbers that lie further apart than this are ids, not counters.
MAX_COUNTER_STEP = 100

_DATE = re.compile(
    r"""(?<!\d)(?:
        (?:19|20)\d\d ([-_./ ]?) (?:0\d|1[0-2]) \1 [0-3]\d  # 2026-03-04, 20260304
      | (?:19|20)\d\d ([-./]) \d\d? \2 \d\d?                # 2026-3-4
      | \d\d? ([-_./ ]) \d\d? \3 (?:19|20)\d\d              # 4.3.2026
    )(?!\d)""",
    re.VERBOSE,
)
# `_TIME` is applied after each date has been replaced by "@".
_TIME = re.compile(
    r"""(?<!\d)(?:
        (?: \d\d ([-_.:]) \d\d \1 \d\d | \d ([-.:]) \d\d \2 \d\d  # 09-30-00, 9.30.00, 04-03-26
          | (?!0000)\d{6,} | (?<=@.)\d{6}                         # 093000, seconds since 1970
        ) (?: [.,]\d+ | [-_][1-9]\d\d )?                          # and milliseconds
      | \d\d?h\d\d (?:m\d\d)?                                     # 9h30
      | \d+ (?=[ ]?(?:ms|s|sec|m|min|h|am|pm)(?![a-z]))           # 300s, 5min
    )(?!\d)""",
    re.VERBOSE,
)
# 0930 and 09-30 may be a time or a counter. 0003 is a counter far more often than a time.
_HOUR_AND_MINUTE = re.compile(
    r"""(?<!\d)(?:
        (?: 0[1-9] | 1\d | 2[0-3] | [6-9] )
      | (?<![a-su-z]) (?: [01]\d[-_.:] | 2[0-3][-_.:] | \d[-.:] )
    )[0-5]\d$""",
    re.VERBOSE,
)
_MINUTE = re.compile(r"[-_.:][0-5]\d(?!\d)")
_PART_WORD = re.compile(r"(?<![a-z])(?:part|pt|seg|segment|chunk|teil|partie|parte)[-_.# ]*$")
_CAMERA_PREFIX = re.compile(r"(?<![a-z])(?:img|dsc|mvi|mov|dji)_?$")


class _Number(NamedTuple):
    """A number within a name, and the text on each side of it."""

    before: str
    digits: str
    after: str

    @property
    def value(self) -> int:
        return int(self.digits)

    @property
    def may_be_a_time(self) -> bool:
        is_clock_like = _HOUR_AND_MINUTE.search(self.before + self.digits)
        is_hour = re.fullmatch("[01]?[0-9]|2[0-3]", self.digits) and _MINUTE.match(self.after)
        return bool(is_clock_like or is_hour) and not _CAMERA_PREFIX.search(self.before)


def find_counters(paths: Sequence[PurePath]) -> list[int | None]:
    """Each part's counter: 1 and 3 for `part1.mp4` and `part3.mp4`. All None if there is none.

    Dates and times are ignored, because they jump between parts even when no part is missing.
    """
    names = [path.name if path.suffix[1:].isdecimal() else path.stem for path in paths]
    if len(set(names)) == 1:
        names = [path.parent.name for path in paths]
    names = [_TIME.sub("@", _DATE.sub("@", name.casefold())) for name in names]
    counter = _counter(names) or _counter_after_an_unnumbered_first(names)
    return [*counter] if counter else [None] * len(paths)


def split_counter(path: PurePath) -> tuple[str, int] | None:
    """For one file: what its name shares with the recorder's other files, and its counter.

    The counter is the number after a word such as "part", or else the last number.
    """
    name = path.name if path.suffix[1:].isdecimal() else path.stem
    name = _TIME.sub("@", _DATE.sub("@", name.casefold()))
    numbers = _find_numbers(name)
    found = [each for each in numbers if _PART_WORD.search(each.before)][-1:] or numbers[-1:]
    if not found or found[0].value > MAX_COUNTER:
        return None
    return f"{found[0].before}#{found[0].after}", found[0].value


def missing_before(counters: Sequence[int | None]) -> list[tuple[int, ...]]:
    """For each part, the counters that are missing between the previous part and this one."""
    missing: list[tuple[int, ...]] = [()]
    for earlier, later in pairwise(counters):
        if earlier is None or later is None or later - earlier > MAX_COUNTER_STEP:
            missing.append(())
        else:
            missing.append(tuple(n for n in range(earlier + 1, later) if n not in counters))
    return missing


def _find_numbers(name: str) -> list[_Number]:
    return [
        _Number(name[: at.start()], at[0], name[at.end() :]) for at in re.finditer("[0-9]+", name)
    ]


def _counter(names: Sequence[str]) -> list[int] | None:
    numbers = [_find_numbers(name) for name in names]
    after_part_word = [[n for n in each if _PART_WORD.search(n.before)][-1:] for each in numbers]
    for candidates in (after_part_word, numbers):
        for series in zip(*candidates, strict=False):
            if _is_counter(series):
                return [number.value for number in series]
    return None


def _is_counter(series: Sequence[_Number]) -> bool:
    """Whether the numbers count the parts. `series` has one number from each name."""
    values = [number.value for number in series]
    steps = [later - earlier for earlier, later in pairwise(sorted(values))]
    if not steps or not all(0 < step <= MAX_COUNTER_STEP for step in steps):
        return False
    if max(values) > MAX_COUNTER:
        return False
    if all(_PART_WORD.search(number.before) for number in series) and max(values) < 100:
        return True
    if len({re.sub("[0-9]+", "0", number.before) for number in series}) > 1:
        return False
    if min(values) == 1:
        return True
    # Names such as 0, 5, 10 and 0, 30, 60 give each part's start in minutes or seconds.
    is_elapsed_time = all(value % 5 == 0 for value in values)
    is_clock_time = all(number.may_be_a_time for number in series)
    return not is_elapsed_time and not is_clock_time


def _counter_after_an_unnumbered_first(names: Sequence[str]) -> list[int] | None:
    """Some recorders write `exam`, `exam (2)`, `exam (3)`."""
    if len(names) < 2:
        return None
    later = re.compile(re.escape(names[0]) + r"[-_.( ]+(?:part|pt)?[-_ ]?([0-9]{1,3})\)?")
    values = [int(found[1]) for name in names[1:] if (found := later.fullmatch(name))]
    if len(values) < len(names) - 1:
        return None
    return [0 if 1 in values else 1, *values]
