"""Calculating all the events, measures and sites of a timeline."""

from collections.abc import Mapping
from functools import partial
from typing import NamedTuple

from endoparse.quality.colonoscopy import ColonoscopyMeasures
from endoparse.quality.definitions import COLONOSCOPY_MEASURES, EGD_MEASURES
from endoparse.quality.egd import EgdMeasures
from endoparse.quality.measure import Calculation, Measure, try_measure
from endoparse.timeline.labels import PLACES, Procedure
from endoparse.timeline.timeline import Timeline


class Assessment(NamedTuple):
    # When each event happened, in seconds from the first frame.
    events: dict[str, Measure]
    measures: dict[str, Measure]
    # Whether each upper-GI site and region was seen.
    sites: dict[str, Measure]


def assess(timeline: Timeline) -> Assessment:
    def calculate(calculations: Mapping[str, Calculation]) -> dict[str, Measure]:
        if timeline.problem:
            return dict.fromkeys(calculations, Measure(value=None, reason=timeline.problem))
        return {name: try_measure(calculation) for name, calculation in calculations.items()}

    if timeline.procedure is Procedure.COLONOSCOPY:
        colon = ColonoscopyMeasures(timeline)
        measures = {each.name: partial(each.calculate, colon) for each in COLONOSCOPY_MEASURES}
        return Assessment(calculate(colon.events()), calculate(measures), {})
    egd = EgdMeasures(timeline)
    measures = {each.name: partial(each.calculate, egd) for each in EGD_MEASURES}
    sites = {place: partial(egd.place_seen, place) for place in PLACES}
    return Assessment(calculate(egd.events()), calculate(measures), calculate(sites))
