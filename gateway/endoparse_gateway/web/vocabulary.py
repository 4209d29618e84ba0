"""The library's words and its stomach map, so that the page reads as the printed report does."""

from functools import cache
from typing import Any, get_args
from xml.etree import ElementTree

from jinja2 import Environment, PackageLoader

from endoparse.context import Extent, Sex
from endoparse.dates import time_zone_name
from endoparse.export import wording
from endoparse.quality.assess import assess
from endoparse.timecode import format_seconds
from endoparse.timeline.labels import LABELS, REGIONS, SITES, WALLS, Procedure, label_title
from endoparse.timeline.spans import Span
from endoparse.timeline.timeline import Reason, Timeline
from endoparse_api.resources import CLIP_SECONDS


@cache
def vocabulary() -> dict[str, Any]:
    # An assessment names every measure, even where there is nothing to measure.
    blanks = [assess(Timeline(p, Span(0, 1), {}, problem=Reason.NOT_ENDOSCOPY)) for p in Procedure]
    return {
        "procedures": wording.PROCEDURE_TITLES,
        "statuses": wording.STATUSES,
        "reasons": wording.REASONS,
        "why_not_reached": wording.WHY_NOT_REACHED,
        "no_view": wording.NO_VIEW,
        "headlines": wording.HEADLINES,
        "labels": {label: label_title(label) for labels in LABELS.values() for label in labels},
        "measures": {
            name: {
                "title": wording.measure_title(name),
                "definition": wording.measure_definition(name),
            }
            for blank in blanks
            for name in blank.measures
        },
        "choices": {"sex": get_args(Sex), "intended_extent": list(Extent)},
        "time_zone": time_zone_name(),
        "clip_seconds": CLIP_SECONDS,
        "sites": SITES,
        "regions": REGIONS,
        "walls": WALLS,
        "stomach_map": _stomach_map(),
    }


def _stomach_map() -> list[Any]:
    """The printed report's drawing, with no site marked."""
    templates = Environment(loader=PackageLoader("endoparse.export"), autoescape=True)
    templates.filters.update(clock=format_seconds, title_of=label_title)
    statuses = dict.fromkeys(SITES, "unassessed")
    section = templates.get_template("stomach.html").render(statuses=statuses, WALLS=WALLS)
    return _tree(next(ElementTree.fromstring(section).iter("svg")))


def _tree(element: ElementTree.Element) -> list[Any]:
    """Tag, attributes, text and children, since the page's policy lets it parse no markup."""
    return [element.tag, element.attrib, (element.text or "").strip(), *map(_tree, element)]
