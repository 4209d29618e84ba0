"""Rates and means, each with bounds that allow for the exams that could not be measured."""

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
# Rounding in a sum of floats can leave a mean just short of a target that it equals.
_ROUNDING_ERROR = 1e-9


class Verdict(StrEnum):
    MET = "met"
    NOT_MET = "not_met"
    # The unmeasured exams could change the verdict, or no exam was measured.
    OPEN = "open"


class Range(Record):
    low: float
    # None if there is no upper limit.
    high: float | None


class Indicator(Record):
    name: str
    title: str
    # "share" or "seconds".
    unit: str
    # Exams that the indicator may apply to.
    eligible: int
    # Exams that the indicator is known to apply to, and whose value is known.
    measured: int
    numerator: int | None
    # The value over the measured exams, and its 95% confidence interval.
    value: float | None
    interval: Range | None
    # The lowest and highest value over all eligible exams, whatever the unmeasured values are.
    bounds: Range | None
    target: float | None = None
    verdict: Verdict | None = None
    # What a reader should know about the target.
    note: str | None = None

    def with_target(self, target: Target) -> "Indicator":
        verdict = self._verdict(target.minimum - _ROUNDING_ERROR)
        judged = {"target": target.minimum, "verdict": verdict, "note": target.note}
        return self.model_copy(update=judged)

    def _verdict(self, minimum: float) -> Verdict | None:
        if not self.bounds:
            return None
        # The bounds of a mean assume that at least one exam counts, which is not known here.
        if not self.measured:
            return Verdict.OPEN
        if self.bounds.low >= minimum:
            return Verdict.MET
        is_short = self.bounds.high is not None and self.bounds.high < minimum
        return Verdict.NOT_MET if is_short else Verdict.OPEN


class ExamValue(NamedTuple):
    """One exam's contribution to a mean."""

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


def mean(name: str, title: str, exam_values: Sequence[ExamValue], unit: Unit) -> Indicator:
    values = [each.value for each in exam_values if each.is_certain and each.value is not None]
    maximum = 1.0 if unit is Unit.SHARE else math.inf
    return Indicator(
        name=name,
        title=title,
        unit=unit,
        eligible=len(exam_values),
        measured=len(values),
        numerator=None,
        value=fmean(values) if values else None,
        interval=_student(values, maximum) if len(values) > 1 else None,
        bounds=_mean_bounds(exam_values, maximum) if exam_values else None,
    )


def _wilson(yes: int, count: int) -> Range:
    middle = (yes + _Z_95**2 / 2) / (count + _Z_95**2)
    half = _Z_95 * math.sqrt(yes * (count - yes) / count + _Z_95**2 / 4) / (count + _Z_95**2)
    return Range(low=max(0.0, middle - half), high=min(1.0, middle + half))


def _student(values: Sequence[float], maximum: float) -> Range:
    freedom, z = len(values) - 1, _Z_95
    # Beyond the table, the Cornish-Fisher expansion is good to three figures.
    series = z + (z**3 + z) / (4 * freedom) + (5 * z**5 + 16 * z**3 + 3 * z) / (96 * freedom**2)
    t = _T_95[freedom - 1] if freedom <= len(_T_95) else series
    middle, half = fmean(values), t * stdev(values) / math.sqrt(len(values))
    return Range(low=max(0.0, middle - half), high=min(maximum, middle + half))


def _mean_bounds(exam_values: Sequence[ExamValue], maximum: float) -> Range:
    def extreme(unknown: float, sign: int) -> float:
        """The highest (`sign` 1) or lowest (-1) mean, with `unknown` for each missing value.

        Uncertain exams are included, most extreme first, while they pull the mean that way.
        """
        filled = [(unknown if r.value is None else r.value, r.is_certain) for r in exam_values]
        certain = [value for value, is_certain in filled if is_certain]
        total, count = sum(certain), len(certain)
        for value in sorted((v for v, is_certain in filled if not is_certain), reverse=sign > 0):
            if count and sign * value <= sign * total / count:
                break
            total, count = total + value, count + 1
        return total / count

    high = extreme(maximum, 1)
    return Range(low=extreme(0.0, -1), high=high if math.isfinite(high) else None)
