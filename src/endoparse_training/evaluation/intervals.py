"""95% confidence intervals. Whole patients are resampled, as their frames are not independent."""

from typing import Self, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.stats import binomtest

from endoparse.record import Record

Doubles: TypeAlias = NDArray[np.float64]

_RESAMPLES = 1000


class Estimate(Record):
    value: float
    # The bounds are None if there is only one patient.
    low: float | None
    high: float | None


def resamples(patients: int) -> Doubles:
    """Bootstrap weights, resample x patient. Row 0 is the original data, with every weight 1."""
    draws = _RESAMPLES if patients > 1 else 0
    counts = np.random.default_rng(0).multinomial(patients, [1 / patients] * patients, draws)
    return np.vstack([np.ones(patients), counts])


def ratio(numerators: Doubles, denominators: Doubles, otherwise: float = np.nan) -> Doubles:
    result = np.full(np.shape(numerators), otherwise, float)
    np.divide(numerators, denominators, out=result, where=denominators > 0)
    return result


def estimate(values: Doubles) -> Estimate:
    """`values` has a score for each row of `resamples`, or NaN where the score is undefined."""
    drawn = values[1:][~np.isnan(values[1:])]
    low, high = np.percentile(drawn, [2.5, 97.5]).round(4).tolist() if drawn.size else (None, None)
    return Estimate(value=round(float(values[0]), 4), low=low, high=high)


class Rate(Record):
    """A proportion with a Clopper-Pearson interval. A bootstrap's would have no width at zero."""

    count: int
    total: int
    share: Estimate | None

    @classmethod
    def from_flags(cls, happened: list[bool]) -> Self:
        count, total, share = sum(happened), len(happened), None
        if total:
            low, high = binomtest(count, total).proportion_ci()
            share = Estimate(value=round(count / total, 4), low=round(low, 4), high=round(high, 4))
        return cls(count=count, total=total, share=share)
