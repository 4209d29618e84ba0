"""The report as one printable page that loads nothing from elsewhere."""

import base64
from collections.abc import Mapping
from typing import NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined

from endoparse.export import wording
from endoparse.export.heading import Heading
from endoparse.quality.measure import Measure
from endoparse.report import Report
from endoparse.timecode import format_seconds
from endoparse.timeline.labels import REGIONS, SITES, WALLS, Kind, title_of
from endoparse.timeline.timeline import Reason, Segment

_TICK_STEPS_SECONDS = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 1200, 1800, 3600)
_MAX_TICKS = 9


class _Track(NamedTuple):
    label: str
    kind: Kind
    segments: list[Segment]


def render_html(
    report: Report,
    pictures: Mapping[float, bytes],
    source: str = "",
    *,
    heading: Heading | None = None,
    names_flags: bool = True,
) -> str:
    """`pictures` holds JPEGs by key-frame time. `source` says which recording this is."""
    site_measures = {f"{place}_seconds" for place in report.sites}
    return _TEMPLATES.get_template("report.html").render(
        report=report,
        source=source,
        heading=heading or Heading(wording.STATUSES[report.status]),
        names_flags=names_flags,
        pictures={at: base64.b64encode(jpeg).decode() for at, jpeg in pictures.items()},
        tracks=tracks_of(report),
        ticks=ticks_of(report),
        measures={k: each for k, each in report.measures.items() if k not in site_measures},
        statuses={place: _status(seen) for place, seen in report.sites.items()},
    )


def tracks_of(report: Report) -> list[_Track]:
    tracks = [
        _Track(label, kind, [segment for segment in report.segments if segment.label == label])
        for label, kind in report.model.kinds.items()
    ]
    return [each for each in tracks if each.segments or not _is_idle(each, report)]


def _is_idle(track: _Track, report: Report) -> bool:
    """An empty track says "looked for and not seen", so it must not stand for anything else."""
    return track.kind is Kind.ABSENT or report.problem is not None


def ticks_of(report: Report) -> list[int]:
    shortest_seconds = report.duration_seconds / _MAX_TICKS
    step = next((each for each in _TICK_STEPS_SECONDS if each >= shortest_seconds), 7200)
    end_seconds = report.start_seconds + report.duration_seconds
    return [at for at in range(0, int(end_seconds) + 1, step) if at >= report.start_seconds]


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
_TEMPLATES.globals.update(wording=wording, SITES=SITES, REGIONS=REGIONS, WALLS=WALLS)
_TEMPLATES.filters.update(clock=format_seconds, title_of=title_of)
