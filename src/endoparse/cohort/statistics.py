"""A rate or a mean, which never hides the exams that could not be measured."""

import math
from collections.abc import Sequence
from enum import StrEnum
from statistics import fmean, stdev
from typing import NamedTuple

from endoparse.cohort.guidelines import Target
from endoparse.quality.definitions import Unit
from endoparse.record import Record

_Z_95 = 1.959964
# Student's t for a two-sided 95% interval, by degrees of freedom from 1.
_T_95 = (12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365, 2.306, 2.262, 2.228)
# A sum of floats can leave a mean that equals its target a little short of it.
_ROUNDING_ERROR = 1e-9


class Verdict(StrEnum):
    MET = "met"
    NOT_MET = "not_met"
    # The unmeasured exams could change it, or no exam was measured.
    OPEN = "open"


class Range(Record):
    low: float
    # None where nothing limits it.
    high: float | None


class Indicator(Record):
    name: str
    title: str
    # "share" or "seconds".
    unit: str
    # Exams that the indicator may apply to.
    eligible: int
    # Those that it is known to apply to, and whose value is known.
    measured: int
    numerator: int | None
    # Over the measured exams, with its 95% interval.
    value: float | None
    interval: Range | None
    # What the value over all eligible exams could be, whatever the unmeasured ones hold.
    bounds: Range | None
    target: float | None = None
    verdict: Verdict | None = None
    # What a reader should know about the target.
    note: str | None = None

    def against(self, target: Target) -> "Indicator":
        verdict = self._verdict(target.least - _ROUNDING_ERROR)
        judged = {"target": target.least, "verdict": verdict, "note": target.note}
        return self.model_copy(update=judged)

    def _verdict(self, least: float) -> Verdict | None:
        if not self.bounds:
            return None
        # The bounds of a mean assume that some exam counts, which is then not known.
        if not self.measured:
            return Verdict.OPEN
        if self.bounds.low >= least:
            return Verdict.MET
        is_short = self.bounds.high is not None and self.bounds.high < least
        return Verdict.NOT_MET if is_short else Verdict.OPEN


class ExamValue(NamedTuple):
    """One exam's part in a mean."""

    value: float | None
    # False if it is not known whether this exam belongs in the mean at all.
    is_certain: bool = True


def rate(name: str, title: str, answers: Sequence[bool | None]) -> Indicator:
    yes, unknown, count = answers.count(True), answers.count(None), len(answers)
    measured = count - unknown
    return Indicator(
        name=name,
        title=title,
        unit=Unit.SHARE,
        eligible=count,
        measured=measured,
        numerator=yes,
        value=yes / measured if measured else None,
        interval=_wilson(yes, measured) if measured else None,
        bounds=Range(low=yes / count, high=(yes + unknown) / count) if count else None,
    )


def mean(name: str, title: str, readings: Sequence[ExamValue], unit: Unit) -> Indicator:
    values = [each.value for each in readings if each.is_certain and each.value is not None]
    most = 1.0 if unit is Unit.SHARE else math.inf
    return Indicator(
        name=name,
        title=title,
        unit=unit,
        eligible=len(readings),
        measured=len(values),
        numerator=None,
        value=fmean(values) if values else None,
        interval=_student(values, most) if len(values) > 1 else None,
        bounds=_mean_bounds(readings, most) if readings else None,
    )


def _wilson(yes: int, count: int) -> Range:
    middle = (yes + _Z_95**2 / 2) / (count + _Z_95**2)
    half = _Z_95 * math.sqrt(yes * (count - yes) / count + _Z_95**2 / 4) / (count + _Z_95**2)
    return Range(low=max(0.0, middle - half), high=min(1.0, middle + half))


def _student(values: Sequence[float], most: float) -> Range:
    freedom, z = len(values) - 1, _Z_95
    # Beyond the table, the Cornish-Fisher expansion is good to three figures.
    series = z + (z**3 + z) / (4 * freedom) + (5 * z**5 + 16 * z**3 + 3 * z) / (96 * freedom**2)
    t = _T_95[freedom - 1] if freedom <= len(_T_95) else series
    middle, half = fmean(values), t * stdev(values) / math.sqrt(len(values))
    return Range(low=max(0.0, middle - half), high=min(most, middle + half))


def _mean_bounds(readings: Sequence[ExamValue], most: float) -> Range:
    def extreme(unknown: float, sign: int) -> float:
        """Takes in each doubtful exam that pulls the mean this way, the furthest first."""
        filled = [(unknown if r.value is None else r.value, r.is_certain) for r in readings]
        certain = [value for value, is_certain in filled if is_certain]
        total, count = sum(certain), len(certain)
        for value in sorted((v for v, is_certain in filled if not is_certain), reverse=sign > 0):
            if count and sign * value <= sign * total / count:
                break
            total, count = total + value, count + 1
        return total / count

    high = extreme(most, 1)
    return Range(low=extreme(0.0, -1), high=high if math.isfinite(high) else None)
