"""The words and the drawing that the page needs outside a report, such as in the room view."""

from functools import cache
from typing import Any, get_args

from endoparse.context import Extent, IndicationCategory, Sex
from endoparse.dates import time_zone_name
from endoparse.export.view import finding_words, wording
from endoparse.export.view.stomach_map import SITE_MARKS, WALLS_LEGEND, draw_stomach_map
from endoparse.quality.definitions import MEASURES
from endoparse.timeline.clinical import LANDMARKS_BY_PROCEDURE
from endoparse.timeline.labels import BUILT_IN, EPISODE_PAUSE_SECONDS, REGIONS, SITES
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
        "choices": {
            "sex": get_args(Sex),
            "intended_extent": list(Extent),
            "indication_category": list(IndicationCategory),
        },
        "indications": finding_words.INDICATIONS,
        "landmarks": finding_words.LANDMARKS,
        "procedure_landmarks": LANDMARKS_BY_PROCEDURE,
        "lesion_kinds": finding_words.LESION_KINDS,
        "removals": finding_words.REMOVALS,
        "histology": finding_words.HISTOLOGY,
        "phases": finding_words.PHASES,
        "episode_pause_seconds": EPISODE_PAUSE_SECONDS,
        "time_zone": time_zone_name(),
        "clip_seconds": CLIP_SECONDS,
        "sites": SITES,
        "regions": REGIONS,
        "site_marks": SITE_MARKS,
        "walls_legend": WALLS_LEGEND,
        "stomach_map": draw_stomach_map({}),
    }
