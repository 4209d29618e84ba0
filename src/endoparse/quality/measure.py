"""A measure: a value, or the reason why there is none."""

from collections.abc import Callable
from typing import NamedTuple, Self, TypeAlias

from pydantic import model_validator

from endoparse.record import Record, optional
from endoparse.timeline.timeline import Reason


class Measure(Record):
    value: bool | int | float | None
    reason: Reason | None = optional()
    # These two are set for a share of things that were counted.
    numerator: int | None = optional()
    denominator: int | None = optional()

    @model_validator(mode="after")
    def _has_value_or_reason(self) -> Self:
        if (self.value is None) == (self.reason is None):
            raise ValueError("a measure has either a value or a reason")
        return self


class NotMeasurableError(Exception):
    """Any step of a calculation may raise this, to withhold every measure that needs the step."""

    def __init__(self, reason: Reason) -> None:
        self.reason = reason


class Count(NamedTuple):
    numerator: int
    denominator: int


Value: TypeAlias = bool | int | float | Count
Calculation: TypeAlias = Callable[[], Value]


def try_measure(calculate: Calculation) -> Measure:
    try:
        value = calculate()
    except NotMeasurableError as error:
        return Measure(value=None, reason=error.reason)
    if isinstance(value, Count):
        return Measure(value=round(value.numerator / value.denominator, 3), **value._asdict())
    return Measure(value=round(value, 3) if isinstance(value, float) else value)
