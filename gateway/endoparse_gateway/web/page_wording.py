"""The words and the drawing that the page needs outside a report, such as in the room view."""

from functools import cache
from typing import Any, get_args

from endoparse.context import Extent, Sex
from endoparse.dates import time_zone_name
from endoparse.export.view import wording
from endoparse.export.view.stomach_map import SITE_MARKS, WALLS_LEGEND, draw_stomach_map
from endoparse.quality.definitions import MEASURES
from endoparse.timeline.labels import BUILT_IN, REGIONS, SITES
from endoparse_api.resources.media import CLIP_SECONDS


@cache
def build_wording() -> dict[str, Any]:
    return {
        "procedures": wording.PROCEDURE_TITLES,
        "statuses": wording.STATUSES,
        "reasons": wording.REASONS,
        "not_measurable": wording.NOT_MEASURABLE,
        "why_not_reached": wording.WHY_NOT_REACHED,
        "no_view": wording.NO_VIEW,
        "labels": {name: label.title for name, label in BUILT_IN.items()},
        "measures": {name: measure.title for name, measure in MEASURES.items()},
        "choices": {"sex": get_args(Sex), "intended_extent": list(Extent)},
        "time_zone": time_zone_name(),
        "clip_seconds": CLIP_SECONDS,
        "sites": SITES,
        "regions": REGIONS,
        "site_marks": SITE_MARKS,
        "walls_legend": WALLS_LEGEND,
        "stomach_map": draw_stomach_map({}),
    }
