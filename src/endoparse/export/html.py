"""The report as one printable page that loads nothing from elsewhere."""

import base64
from collections.abc import Mapping

from jinja2 import Environment, PackageLoader, StrictUndefined

from endoparse.export.view.advice import Advice
from endoparse.export.view.heading import Heading
from endoparse.export.view.report_view import build_view
from endoparse.export.view.stomach_map import SITE_MARKS, WALLS_LEGEND, draw_stomach_map
from endoparse.report import Report

_TEMPLATES = Environment(
    loader=PackageLoader("endoparse.export"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.globals.update(SITE_MARKS=SITE_MARKS, WALLS_LEGEND=WALLS_LEGEND)


def render_html(
    report: Report,
    pictures: Mapping[float, bytes],
    source: str = "",
    *,
    heading: Heading | None = None,
    advice: Advice | None = None,
) -> str:
    """`pictures` holds JPEGs by key-frame time. `source` names the recording."""
    view = build_view(report, source, heading, advice)
    return _TEMPLATES.get_template("report.html").render(
        view=view,
        pictures={at: base64.b64encode(jpeg).decode() for at, jpeg in pictures.items()},
        stomach_map=draw_stomach_map({site.name: site.status for site in view.sites}),
    )
