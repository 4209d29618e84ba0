"""Rates and means, each with bounds that allow for the exams that could not be measured."""

import math
from enum import StrEnum

import numpy as np

from endoparse.arrays import Mask
from endoparse.cohort.exams import Column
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
    # Of the measured values of a mean.
    standard_deviation: float | None = None

    def with_target(self, target: Target) -> "Indicator":
        minimum = target.minimum
        verdict = None if minimum is None else self._verdict(minimum - _ROUNDING_ERROR)
        judged = {"target": minimum, "verdict": verdict, "note": target.note}
        return self.model_copy(update=judged)

    def _verdict(self, minimum: float) -> Verdict | None:
        if not self.bounds:
            return None
        # The bounds assume that at least one exam counts, which is not known here.
        if not self.measured:
            return Verdict.OPEN
        if self.bounds.low >= minimum:
            return Verdict.MET
        is_short = self.bounds.high is not None and self.bounds.high < minimum
        return Verdict.NOT_MET if is_short else Verdict.OPEN


def rate(name: str, title: str, answers: Column, is_certain: Mask) -> Indicator:
    """`is_certain` is false where it is not known whether the exam belongs in the rate at all."""
    known = answers[is_certain & ~np.isnan(answers)]
    yes, measured = int(known.sum()), len(known)
    return Indicator(
        name=name,
        title=title,
        unit=Unit.SHARE,
        eligible=len(answers),
        measured=measured,
        numerator=yes,
        value=yes / measured if measured else None,
        interval=_wilson(yes, measured) if measured else None,
        bounds=_bounds(answers, is_certain, 1.0),
    )


def mean(name: str, title: str, values: Column, is_certain: Mask, unit: Unit) -> Indicator:
    known = values[is_certain & ~np.isnan(values)]
    maximum = 1.0 if unit is Unit.SHARE else math.inf
    middle = math.fsum(known) / len(known) if len(known) else None
    deviation = float(known.std(ddof=1)) if len(known) > 1 else None
    interval = None
    if middle is not None and deviation is not None:
        half = _student(len(known) - 1) * deviation / math.sqrt(len(known))
        interval = Range(low=max(0.0, middle - half), high=min(maximum, middle + half))
    return Indicator(
        name=name,
        title=title,
        unit=unit,
        eligible=len(values),
        measured=len(known),
        numerator=None,
        value=middle,
        interval=interval,
        bounds=_bounds(values, is_certain, maximum),
        standard_deviation=deviation,
    )


def _wilson(yes: int, count: int) -> Range:
    middle = (yes + _Z_95**2 / 2) / (count + _Z_95**2)
    half = _Z_95 * math.sqrt(yes * (count - yes) / count + _Z_95**2 / 4) / (count + _Z_95**2)
    return Range(low=max(0.0, middle - half), high=min(1.0, middle + half))


def _student(freedom: int) -> float:
    if freedom <= len(_T_95):
        return _T_95[freedom - 1]
    # Beyond the table, the Cornish-Fisher expansion is good to three figures.
    z = _Z_95
    return z + (z**3 + z) / (4 * freedom) + (5 * z**5 + 16 * z**3 + 3 * z) / (96 * freedom**2)


def _bounds(values: Column, is_certain: Mask, maximum: float) -> Range | None:
    def possible_means(unknown: float, step: int) -> Column:
        """With `unknown` for each missing value, as the uncertain exams join in sorted order."""
        filled = np.where(np.isnan(values), unknown, values)
        certain, uncertain = filled[is_certain], np.sort(filled[~is_certain])[::step]
        totals = np.cumsum(np.append(certain.sum(), uncertain))
        counts = len(certain) + np.arange(len(totals))
        means: Column = totals[counts > 0] / counts[counts > 0]
        return means

    if not len(values):
        return None
    low, high = float(possible_means(0.0, 1).min()), float(possible_means(maximum, -1).max())
    return Range(low=low, high=high if math.isfinite(high) else None)
