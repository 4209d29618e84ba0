"""Renders a simulated procedure as a video file, analyses it, and measures the report's errors."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from endoparse.analysis import Analyzer, Request
from endoparse.arrays import Image
from endoparse.phantom.video import write_video
from endoparse.report import Report
from endoparse.timeline.labels import (
    CECUM,
    EPISODE_PAUSE_SECONDS,
    OUTSIDE,
    RECTAL_RETROFLEXION,
    TOOL,
    Procedure,
)
from endoparse.timeline.spans import Span, union
from endoparse.timeline.timeline import Basis, Statements
from endoparse_training.pictures.overlays import add_mask
from endoparse_training.recipes import SAMPLE_RATE_HZ
from endoparse_training.simulation.animation import animate_still
from endoparse_training.simulation.plan import Plan

_RETROFLEXION = {Procedure.COLONOSCOPY: RECTAL_RETROFLEXION, Procedure.EGD: "stomach_retroflexion"}


class Trial(NamedTuple):
    report: Report
    # For each type of event, the error of each true occurrence. A missed one has an infinite error.
    errors_seconds: dict[str, list[float]]
    # For each type of event, how many were reported where there was none.
    false_events: dict[str, int]


def film_plan(plan: Plan, side_px: int, rng: Generator) -> Iterator[Image]:
    """Every sample of the procedure, behind one endoscope's mask."""
    mask = add_mask(np.ones((side_px, side_px, 1), np.uint8), rng).reshape(side_px, side_px, 1)
    for shown in plan.shown_stills:
        for frame in animate_still(
            shown.still.picture, shown.condition, shown.samples, side_px, rng
        ):
            yield frame * mask


def run_trial(analyzer: Analyzer, plan: Plan, video: Path, rng: Generator) -> Trial:
    """The true cecum time is supplied as `--cecum-at` would supply it, with `--same-exam`."""
    write_video(film_plan(plan, 288, rng), video, SAMPLE_RATE_HZ)
    cecum = plan.spans(CECUM)
    statements = Statements(cecum_at_seconds=cecum[0][0] if cecum else None, same_exam=True)
    report = analyzer.run([video], Request(plan.procedure, statements=statements)).report

    def error(true_seconds: float, found: bool | float | None) -> list[float]:
        return [math.inf if found is None else abs(found - true_seconds)]

    entry_seconds, exit_seconds = plan.spans(OUTSIDE)[0][1], plan.spans(OUTSIDE)[-1][0]
    errors = {
        "entry": error(entry_seconds, report.events["entry"].value),
        "exit": error(exit_seconds, report.events["exit"].value),
    }
    if cecum:
        withdrawal = report.measures["withdrawal_seconds"]
        errors["withdrawal time"] = error(exit_seconds - cecum[0][0], withdrawal.value)
    false_events = {}
    for name, label in (("tool episode", TOOL), ("retroflexion", _RETROFLEXION[plan.procedure])):
        true = union((Span(*span) for span in plan.spans(label)), EPISODE_PAUSE_SECONDS)
        claimed = [s.span for s in report.segments if s.label == label and s.basis is Basis.MODEL]
        found = union(claimed, EPISODE_PAUSE_SECONDS)
        errors[name] = [_edge_error_seconds(span, found) for span in true]
        false_events[name] = sum(not any(map(span.overlaps, true)) for span in found)
    return Trial(report, errors, false_events)


def _edge_error_seconds(true: Span, found: list[Span]) -> float:
    """The worse of the start's and the end's error, for the nearest thing found."""
    return min(
        (max(abs(start - true.start_seconds), abs(end - true.end_seconds)) for start, end in found),
        default=math.inf,
    )
