"""One figure in words: its value and verdict, and how far to trust them."""

from dataclasses import dataclass

from endoparse.cohort.funnel import LEVELS, Funnel
from endoparse.cohort.statistics import Indicator, Range, Verdict
from endoparse.cohort.view.wording import range_text, value_text

# A figure over fewer measured exams than this is marked, and is not coloured in a table.
MIN_EXAMS = 10
_VERDICTS = {
    Verdict.MET: ("Met", "good"),
    Verdict.NOT_MET: ("Not met", "bad"),
    Verdict.OPEN: ("Open", "doubt"),
}


@dataclass(frozen=True)
class Figure:
    indicator: str
    eligible: int
    # None if no exam is measured.
    value: str | None
    verdict: str | None
    # "good", "bad", "doubt" or "plain".
    tone: str
    # Such as "87 of 90", or "Mean of 90".
    count: str | None
    interval: str | None
    unmeasured: int
    bounds: str | None
    # Whether chance could explain a value under the target.
    chance: str | None
    # For a table with no room for `chance`: whether the value stands out, or rests on little.
    is_low_outlier: bool
    has_few_exams: bool


def build_figure(each: Indicator, funnel: Funnel | None = None) -> Figure:
    unit, target, unmeasured = each.unit, each.target, each.eligible - each.measured
    verdict, tone = _VERDICTS[each.verdict] if each.verdict else (None, "plain")
    count = "Mean" if each.numerator is None else each.numerator
    bounds, below = None, limits_below(each, funnel) if funnel else 0
    if each.bounds and unmeasured:
        bounds = f"{unmeasured} of {each.eligible} unmeasured: {_bounds_text(each, each.bounds)}"
    return Figure(
        indicator=each.name,
        eligible=each.eligible,
        value=None if each.value is None else value_text(each.value, unit, target),
        verdict=verdict,
        tone=tone,
        count=f"{count} of {each.measured}" if each.measured else None,
        interval=f"95% interval {range_text(each.interval, unit, target)}"
        if each.interval
        else None,
        unmeasured=unmeasured,
        bounds=bounds,
        chance=_chance_text(each, below) if funnel else None,
        is_low_outlier=below > 0,
        has_few_exams=0 < each.measured < MIN_EXAMS,
    )


def limits_below(each: Indicator, funnel: Funnel) -> int:
    """How many of the funnel's two lower limits the value is below."""
    if each.value is None:
        return 0
    return sum(each.value < funnel.limits(each.measured, level)[0] for level in LEVELS)


def _bounds_text(each: Indicator, bounds: Range) -> str:
    """An exam whose value is known is still unmeasured if the indicator may not apply to it."""
    low = value_text(bounds.low, each.unit, each.target)
    if bounds.high is None or low != value_text(bounds.high, each.unit, each.target):
        return f"possibly {range_text(bounds, each.unit, each.target)}"
    return f"{low} in any case" if each.measured else f"{low}, if the indicator applies at all"


def _chance_text(each: Indicator, below: int) -> str | None:
    if below:
        return f"Below the funnel's {LEVELS[below - 1] * 100:g}% limit"
    if each.verdict is Verdict.NOT_MET:
        return "Chance alone could explain the shortfall"
    return None
