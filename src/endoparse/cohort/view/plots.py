"""Funnel plots and trends, as trees of SVG elements that need no style sheet."""

import calendar
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, Self, TypeAlias

import numpy as np

from endoparse.cohort.funnel import LEVELS, Funnel
from endoparse.cohort.statistics import Indicator
from endoparse.cohort.summary import MonthValue
from endoparse.cohort.view.wording import counted, value_text
from endoparse.export.view.stomach_map import Element
from endoparse.quality.definitions import Unit

_Attributes: TypeAlias = dict[str, str | float]

# The report's colours.
_INK, _QUIET, _LINE, _GREY = "#17212b", "#586572", "#d8dee4", "#aab4bd"
_BLUE, _RED, _AMBER = "#1f6f8b", "#b03420", "#b9770a"
_TONES = {"bad": _RED, "doubt": _AMBER, "plain": _BLUE}
_BANDS = ("#d5e7ee", "#ebf3f6")
_WIDTH, _HEIGHT = 480, 215
# A month with fewer measured exams than this is drawn hollow.
MIN_MONTH_EXAMS = 5
_TICK_STEPS = {
    Unit.SHARE: (0.01, 0.02, 0.05, 0.1, 0.2, 0.25),
    Unit.SECONDS: (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 1800, 3600),
}


class Dot(NamedTuple):
    measured: int
    value: float
    # Both are empty for a colleague on a feedback page.
    mark: str = ""
    tooltip: str = ""
    tone: str = "plain"


class _Axis(NamedTuple):
    """Maps the values from `low` to `high` onto the coordinates from `start` to `end`."""

    low: float
    high: float
    start: float
    end: float

    def __call__(self, value: float) -> float:
        share = (min(max(value, self.low), self.high) - self.low) / (self.high - self.low)
        return round(self.start + share * (self.end - self.start), 1)


class Scale(NamedTuple):
    """A range of values that starts and ends on a tick."""

    low: float
    high: float
    step: float

    @classmethod
    def covering(cls, values: Iterable[float], indicator: Indicator) -> Self:
        """Covers the values and the indicator's target."""
        shown = [*values, *([] if indicator.target is None else [indicator.target])]
        is_share = indicator.unit == Unit.SHARE
        margin = max(0.05 * (max(shown) - min(shown)), 0.02 if is_share else 2)
        low, high = max(0, min(shown) - margin), max(shown) + margin
        high = min(high, 1) if is_share else high
        steps = _TICK_STEPS[Unit(indicator.unit)]
        step = next((each for each in steps if (high - low) / each <= 5), (high - low) / 5)
        return cls(step * np.floor(low / step + 1e-9), step * np.ceil(high / step - 1e-9), step)

    @property
    def ticks(self) -> list[float]:
        return [float(each) for each in np.arange(self.low, self.high + self.step / 2, self.step)]


def draw_funnel(funnel: Funnel, dots: Sequence[Dot], everyone: Indicator) -> Element:
    most = max(5, *(dot.measured for dot in dots))
    last = round(1.08 * most) + 1
    values = [funnel.centre, *funnel.limits(most, LEVELS[-1]), *(dot.value for dot in dots)]
    scale = Scale.covering(values, everyone)
    x, y = (
        _Axis(-0.03 * last, last, 46, _WIDTH - 10),
        _Axis(scale.low, scale.high, _HEIGHT - 40, 14),
    )
    counts = sorted({round(each) for each in np.geomspace(1, last, 48)})

    def band(level: float, colour: str) -> Element:
        limits = [(count, *funnel.limits(count, level)) for count in counts]
        corners = [(n, low) for n, low, _ in limits] + [(n, high) for n, _, high in limits[::-1]]
        points = " ".join(f"{x(count)},{y(value)}" for count, value in corners)
        return Element("polygon", {"points": points, "fill": colour})

    step = next(m * 10**e for e in range(9) for m in (1, 2, 5) if last / (m * 10**e) <= 6)
    return _svg(
        f"Funnel plot: {everyone.title}",
        (_WIDTH, _HEIGHT),
        *reversed([band(level, colour) for level, colour in zip(LEVELS, _BANDS, strict=True)]),
        *_grid(scale, x, y, everyone.unit),
        _level_line(x, y(funnel.centre), is_target=everyone.target is not None),
        *(_text(x(count), _HEIGHT - 20, str(count)) for count in range(0, last + 1, step)),
        _text((x.start + x.end) / 2, _HEIGHT - 4, "Measured exams"),
        *(_funnel_dot(dot, x, y) for dot in sorted(dots, key=lambda dot: bool(dot.mark))),
    )


def draw_trend(
    months: Sequence[str],
    values: Sequence[MonthValue],
    indicator: Indicator,
    behind: Sequence[MonthValue] = (),
) -> Element:
    """`behind` is drawn in grey, for comparison."""
    scale = Scale.covering((each.value for each in (*values, *behind)), indicator)
    x = _Axis(-0.5, len(months) - 0.5, 46, _WIDTH - 10)
    y = _Axis(scale.low, scale.high, _HEIGHT - 40, 14)
    labels, year_shown = [], None
    for index in range(0, len(months), (len(months) + 11) // 12):
        year, month = months[index].split("-")
        labels.append(_text(x(index), _HEIGHT - 20, calendar.month_abbr[int(month)]))
        if year != year_shown:
            labels.append(_text(x(index), _HEIGHT - 4, year_shown := year))
    return _svg(
        f"By month: {indicator.title}",
        (_WIDTH, _HEIGHT),
        *_grid(scale, x, y, indicator.unit),
        *_target_line(indicator, x, y),
        *labels,
        *_series(months, behind, indicator, (x, y), _GREY, 2),
        *_series(months, values, indicator, (x, y), _BLUE, 3.5),
    )


def draw_sparkline(
    months: Sequence[str], values: Sequence[MonthValue], indicator: Indicator, scale: Scale
) -> Element:
    """A small trend with no axes. The lines of one table share a `scale`."""
    x, y = _Axis(-0.5, len(months) - 0.5, 0, 200), _Axis(scale.low, scale.high, 35, 3)
    return _svg(
        f"By month: {indicator.title}",
        (200, 38),
        *_target_line(indicator, x, y),
        *_series(months, values, indicator, (x, y), _BLUE, 2),
    )


def _series(
    months: Sequence[str],
    values: Sequence[MonthValue],
    indicator: Indicator,
    axes: tuple[_Axis, _Axis],
    colour: str,
    radius: float,
) -> Iterator[Element]:
    (x, y), path, dots, previous = axes, "", [], 0
    for each in values:
        at_x, at_y = x(months.index(each.month)), y(each.value)
        number = 12 * int(each.month[:4]) + int(each.month[5:])
        # The line breaks at a month with nothing measured.
        path, previous = f"{path}{'L' if number == previous + 1 else 'M'}{at_x} {at_y}", number
        text = value_text(each.value, indicator.unit, indicator.target)
        tooltip = Element("title", {}, f"{each.month}: {text}, {counted(each.measured, 'exam')}")
        fill = colour if each.measured >= MIN_MONTH_EXAMS else "#fff"
        shape: _Attributes = {"cx": at_x, "cy": at_y, "r": radius, "fill": fill, "stroke": colour}
        dots.append(Element("circle", shape, "", (tooltip,)))
    if path:
        line: _Attributes = {
            "d": path,
            "fill": "none",
            "stroke": colour,
            "stroke-width": radius / 2,
        }
        yield Element("path", line)
    yield from dots


def _funnel_dot(dot: Dot, x: _Axis, y: _Axis) -> Element:
    at = {"cx": x(dot.measured), "cy": y(dot.value)}
    if not dot.mark:
        return Element("circle", {**at, "r": 3.5, "fill": _GREY})
    radius = 8 if len(dot.mark) <= 2 else 13
    circle = Element("circle", {**at, "r": radius, "fill": _TONES[dot.tone], "stroke": "#fff"})
    style: _Attributes = {
        "fill": "#fff",
        "font-size": 9.5,
        "font-weight": 700,
        "text-anchor": "middle",
    }
    mark = Element("text", {"x": at["cx"], "y": round(at["cy"] + 3.4, 1), **style}, dot.mark)
    return Element("g", {}, "", (Element("title", {}, dot.tooltip), circle, mark))


def _grid(scale: Scale, x: _Axis, y: _Axis, unit: str) -> Iterator[Element]:
    for tick in scale.ticks:
        yield Element("path", {"d": f"M{x.start} {y(tick)}H{x.end}", "stroke": _LINE})
        yield _text(x.start - 8, y(tick) + 4, value_text(tick, unit), "end")


def _target_line(indicator: Indicator, x: _Axis, y: _Axis) -> list[Element]:
    target = indicator.target
    return [] if target is None else [_level_line(x, y(target), is_target=True)]


def _level_line(x: _Axis, at_y: float, *, is_target: bool) -> Element:
    style = {"stroke": _INK, "stroke-dasharray": "4 3"} if is_target else {"stroke": _QUIET}
    return Element("path", {"d": f"M{x.start} {at_y}H{x.end}", "stroke-width": 0.8, **style})


def _text(x: float, y: float, text: str, anchor: str = "middle") -> Element:
    return Element("text", {"x": x, "y": round(y, 1), "text-anchor": anchor}, text)


def _svg(label: str, size: tuple[int, int], *children: Element) -> Element:
    attributes = {"viewBox": f"0 0 {size[0]} {size[1]}", "role": "img", "aria-label": label}
    return Element("svg", {**attributes, "font-size": 11, "fill": _QUIET}, "", children)
