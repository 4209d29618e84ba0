"""A report's measures and sites, as text."""

import math
from collections.abc import Mapping

from pydantic import Field

from endoparse.export.view import wording
from endoparse.export.view.stomach_map import SITE_MARKS, SiteStatus
from endoparse.quality.definitions import (
    MEASURES,
    PROCEDURE_MEASURES,
    SITE_TIMES,
    Unit,
    measure_title,
    measure_unit,
    site_time_name,
)
from endoparse.quality.measure import Measure
from endoparse.record import Record
from endoparse.report import Report
from endoparse.timecode import format_seconds
from endoparse.timeline.labels import PLACES, Procedure, label_title
from endoparse.timeline.timeline import Reason

_HEADLINES = {
    Procedure.COLONOSCOPY: (
        "withdrawal_seconds",
        "cecum_reached",
        "rectal_retroflexion_seen",
        "tool_episodes",
        "procedure_seconds",
    ),
    Procedure.EGD: (
        "procedure_seconds",
        "site_coverage",
        "duodenum_reached",
        "gastric_retroflexion_seen",
        "tool_episodes",
    ),
}
# Guidelines use `withdrawal_seconds`. These are shown beneath it.
_OTHER_WITHDRAWAL_TIMES = (
    "net_withdrawal_seconds",
    "effective_withdrawal_seconds",
    "withdrawal_from_last_cecum_seconds",
)


class MeasureView(Record):
    name: str
    title: str
    is_measured: bool
    # Such as "7:45", "Yes" or "Not measurable".
    value: str
    # The same, followed by the reason if there is no value.
    value_with_reason: str
    description: str
    # To show under the value: why there is none, or else what it means.
    note: str
    # For a headline: its other definitions, to show beneath it in smaller type.
    beneath: list["MeasureView"] = Field(default_factory=list)


class SiteView(Record):
    name: str
    title: str
    status: SiteStatus
    mark: str
    status_text: str
    # The time spent at the site, "Missed", or why that time is unknown.
    detail: str


def format_value(name: str, measure: Measure) -> str:
    if measure.value is None:
        return wording.NOT_MEASURABLE
    if measure.denominator is not None:
        return f"{measure.numerator} of {measure.denominator}"
    if isinstance(measure.value, bool):
        return "Yes" if measure.value else "No"
    if measure_unit(name) is Unit.SECONDS:
        return format_seconds(measure.value)
    if measure_unit(name) is Unit.SHARE:
        # Halves are rounded up, as in a time. Python's own rounding would turn 62.5 into 62.
        return f"{math.floor(100 * measure.value + 0.5 + 1e-9)}%"
    return str(measure.value)


def headline_names(procedure: Procedure, measures: Mapping[str, Measure]) -> list[str]:
    """The measures to read first. A model that lacks some of the 25 sites shows those it has."""
    coverage = measures.get("site_coverage")
    is_coarse = coverage is not None and coverage.reason is Reason.NOT_ASSESSED_BY_MODEL
    swaps = {"site_coverage": "assessed_coverage"} if is_coarse else {}
    # A stored report lacks any measure that was added after it was made.
    return [swaps.get(name, name) for name in _HEADLINES[procedure] if name in measures]


def build_headlines(report: Report, measures: Mapping[str, Measure]) -> list[MeasureView]:
    """`measures` are the report's own, or those that a statement would give it."""
    names = headline_names(report.procedure, measures)
    return [_build_headline(report, name, measures) for name in names]


def build_measure_table(report: Report) -> list[MeasureView]:
    """Every measure but the time at each site, which is shown with the site."""
    # Protobuf does not keep the order of a report's measures, so the declared order is used.
    names = dict.fromkeys([*PROCEDURE_MEASURES[report.procedure], *report.measures])
    return [
        _build_measure(report, name, report.measures[name])
        for name in names
        if name in report.measures and name not in SITE_TIMES
    ]


def build_sites(report: Report) -> list[SiteView]:
    return [_build_site(report, place) for place in PLACES if place in report.sites]


def _build_headline(report: Report, name: str, measures: Mapping[str, Measure]) -> MeasureView:
    headline = _build_measure(report, name, measures[name])
    if name != "withdrawal_seconds" or not headline.is_measured:
        return headline
    others = [each for each in _OTHER_WITHDRAWAL_TIMES if each in measures]
    beneath = [_build_measure(report, each, measures[each]) for each in others]
    note = f"{headline.note}, as in guidelines"
    return headline.model_copy(update={"note": note, "beneath": beneath})


def _build_measure(report: Report, name: str, measure: Measure) -> MeasureView:
    value = format_value(name, measure)
    description = MEASURES[name].description if name in MEASURES else ""
    stated_seconds = report.statements.cecum_at_seconds
    if measure.reason:
        note = wording.REASONS[measure.reason].capitalize()
    elif name == "cecum_reached" and stated_seconds is not None:
        note = f"At {format_seconds(stated_seconds)}, as stated by a person"
    else:
        note = description
    return MeasureView(
        name=name,
        title=measure_title(name),
        is_measured=measure.reason is None,
        value=value,
        value_with_reason=wording.reason_text(measure.reason) if measure.reason else value,
        description=description,
        note=note,
    )


def _build_site(report: Report, place: str) -> SiteView:
    seen, time = report.sites[place], report.measures[site_time_name(place)]
    if seen.value is not None:
        status = SiteStatus.SEEN if seen.value else SiteStatus.MISSED
    elif seen.reason is Reason.NOT_ASSESSED_BY_MODEL:
        status = SiteStatus.UNASSESSED
    else:
        status = SiteStatus.UNKNOWN
    mark, status_text = SITE_MARKS[status]
    if status is SiteStatus.MISSED:
        detail = status_text
    elif time.reason:
        detail = wording.REASONS[time.reason]
    else:
        detail = format_value(site_time_name(place), time)
    return SiteView(
        name=place,
        title=label_title(place),
        status=status,
        mark=mark,
        status_text=status_text,
        detail=detail,
    )
