"""A funnel plot's control limits: how far chance alone moves a figure from its true value.

Spiegelhalter, Funnel plots for comparing institutional performance (2005), gives the method.
"""

import math
from statistics import NormalDist
from typing import NamedTuple, Self

import numpy as np

from endoparse.cohort.statistics import Indicator
from endoparse.quality.definitions import Unit

# The share of figures that each pair of limits holds, the narrower pair first.
LEVELS = (0.95, 0.998)


class Funnel(NamedTuple):
    centre: float
    # Of single exams' values. None for a rate.
    standard_deviation: float | None
    maximum: float

    @classmethod
    def around(cls, everyone: Indicator) -> Self | None:
        """Around the target, or everyone's value if there is none. None if too little is known."""
        centre = everyone.value if everyone.target is None else everyone.target
        if centre is None or not everyone.measured:
            return None
        is_rate = everyone.numerator is not None
        if not (0 < centre < 1 if is_rate else everyone.standard_deviation):
            return None
        maximum = 1.0 if everyone.unit == Unit.SHARE else math.inf
        return cls(centre, everyone.standard_deviation, maximum)

    def limits(self, count: int, level: float) -> tuple[float, float]:
        """The lower and upper limit for a figure over `count` exams."""
        low, high = (self._quantile(count, (1 + sign * level) / 2) for sign in (-1, 1))
        return max(0.0, low), min(self.maximum, high)

    def _quantile(self, count: int, share: float) -> float:
        if self.standard_deviation is None:
            return _binomial_quantile(count, self.centre, share) / count
        return NormalDist(self.centre, self.standard_deviation / math.sqrt(count)).inv_cdf(share)


def _binomial_quantile(count: int, chance: float, share: float) -> float:
    """Interpolated between whole numbers, so that the limits are smooth and never too narrow.

    The normal approximation would flag too many people, since targets such as 95% are near an end.
    """
    steps = np.arange(count)
    log_ratios = np.log((count - steps) / (steps + 1)) + math.log(chance / (1 - chance))
    masses = np.exp(count * math.log1p(-chance) + np.append(0, np.cumsum(log_ratios)))
    cumulative = np.cumsum(masses)
    first = min(int(np.searchsorted(cumulative, share)), count)
    quantile = first - float((cumulative[first] - share) / masses[first])
    # A count of `first` is not unusually high, so the upper limit lies above it and not below.
    return quantile + 1 if share > 0.5 else quantile
