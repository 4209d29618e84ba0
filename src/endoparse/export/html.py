"""The report as one printable page that loads nothing from elsewhere."""

import base64
from collections.abc import Mapping

from jinja2 import Environment, PackageLoader, StrictUndefined

from endoparse.export import findings, wording
from endoparse.export.heading import Heading
from endoparse.export.layout import general_measures, subtitle_of, ticks_of, tracks_of, unseen_bars
from endoparse.export.warnings import warnings
from endoparse.quality.measure import Measure
from endoparse.report import Report
from endoparse.timecode import format_seconds
from endoparse.timeline.labels import REGIONS, SITES, WALLS, label_title
from endoparse.timeline.timeline import Reason


def render_html(
    report: Report,
    pictures: Mapping[float, bytes],
    source: str = "",
    *,
    heading: Heading | None = None,
    names_flags: bool = True,
) -> str:
    """`pictures` holds JPEGs by key-frame time. `source` says which recording this is."""
    return _TEMPLATES.get_template("report.html").render(
        report=report,
        subtitle=subtitle_of(report, source),
        heading=heading or Heading(wording.STATUSES[report.status]),
        names_flags=names_flags,
        pictures={at: base64.b64encode(jpeg).decode() for at, jpeg in pictures.items()},
        tracks=tracks_of(report),
        unseen=unseen_bars(report),
        warnings=warnings(report, names_flags=names_flags),
        ticks=ticks_of(report),
        measures=general_measures(report),
        statuses={place: _status(seen) for place, seen in report.sites.items()},
    )


def _status(seen: Measure) -> str:
    if seen.value is not None:
        return "seen" if seen.value else "missed"
    return "unassessed" if seen.reason is Reason.NOT_ASSESSED_BY_MODEL else "unknown"


_TEMPLATES = Environment(
    loader=PackageLoader("endoparse.export"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.globals.update(
    wording=wording, findings=findings, SITES=SITES, REGIONS=REGIONS, WALLS=WALLS
)
_TEMPLATES.filters.update(clock=format_seconds, title_of=label_title)
