"""All the measures of a timeline."""

from typing import NamedTuple

from endoparse.quality.colonoscopy import ColonoscopyMeasures
from endoparse.quality.egd import EgdMeasures
from endoparse.quality.measure import Calculation, Measure, try_measure
from endoparse.timeline.labels import Procedure
from endoparse.timeline.timeline import Timeline


class Assessment(NamedTuple):
    # When each event happened, in seconds from the first frame.
    events: dict[str, Measure]
    measures: dict[str, Measure]
    # Whether each upper-GI site and region was seen.
    sites: dict[str, Measure]


def assess(timeline: Timeline) -> Assessment:
    exam = (
        ColonoscopyMeasures(timeline)
        if timeline.procedure is Procedure.COLONOSCOPY
        else EgdMeasures(timeline)
    )

    def results(calculations: dict[str, Calculation]) -> dict[str, Measure]:
        if timeline.problem:
            return dict.fromkeys(calculations, Measure(value=None, reason=timeline.problem))
        return {name: try_measure(calculate) for name, calculate in calculations.items()}

    return Assessment(results(exam.events()), results(exam.measures()), results(exam.sites()))
