"""Saves an evaluation as JSON, and as a self-contained HTML page with plots."""

import base64
from collections.abc import Mapping
from pathlib import Path

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from endoparse.export.view import wording
from endoparse.models.bundle import served_name
from endoparse.quality.definitions import measure_title
from endoparse.timecode import format_seconds
from endoparse.timeline.labels import label_title
from endoparse_training.evaluation.evaluation import Evaluation
from endoparse_training.evaluation.intervals import Estimate

_MAX_TIMELINES = 40


def save_evaluation(
    evaluation: Evaluation, folder: Path, maps: Mapping[str, list[bytes]] | None = None
) -> Path:
    """Returns the page's path. The file name is unique to the bundle and the data."""
    page = (
        folder / f"{served_name(evaluation.model, evaluation.digest)}-{evaluation.scored_on}.html"
    )
    text = _TEMPLATES.get_template("evaluation.html").render(
        evaluation=evaluation,
        timelines=evaluation.videos[:_MAX_TIMELINES],
        maps={k: [base64.b64encode(j).decode() for j in each] for k, each in (maps or {}).items()},
    )
    page.write_text(text, encoding="utf-8")
    page.with_suffix(".json").write_text(evaluation.model_dump_json(indent=1), encoding="utf-8")
    return page


def estimate_text(estimate: Estimate, scale: float = 100) -> str:
    """As a percentage, unless `scale` says otherwise."""
    value = f"{scale * estimate.value:.1f}"
    if estimate.low is None or estimate.high is None:
        return value
    return f"{value} ({scale * estimate.low:.1f}–{scale * estimate.high:.1f})"


_TEMPLATES = Environment(
    # The page shares the report's style sheet.
    loader=ChoiceLoader([PackageLoader("endoparse_training"), PackageLoader("endoparse.export")]),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.globals.update(wording=wording)
_TEMPLATES.filters.update(
    clock=format_seconds,
    label_title=label_title,
    estimate=estimate_text,
    measure_title=measure_title,
)
