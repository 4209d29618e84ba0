"""A stated cecum time that a later model puts outside the body."""

import pytest

from endoparse import Procedure, RefusedError, Statements
from endoparse.export.html import render_html
from endoparse.models.bundle import load_bundle
from endoparse.report import build_report
from tests.support.timelines import make_tracks

# The person's cecum is at 1:40, where this model sees the outside of the body.
TRACKS = make_tracks(300, outside=[(0, 10), (95, 105), (290, 300)], cecum=[(150, 160)])
OUTSIDE = {"label": "outside", "start_seconds": 95, "end_seconds": 105}


def rebuild(accepted, **changes):
    accepted = Statements(same_exam=True, **accepted)
    statements = Statements(**dict(accepted) | changes)
    return build_report(
        TRACKS, load_bundle("phantom"), Procedure.COLONOSCOPY, statements, 60, accepted
    )


@pytest.mark.parametrize(
    "stated", [{"cecum_at_seconds": 100}, {"cecum_at_seconds": 80, "cecum_until_seconds": 100}]
)
def test_the_statement_is_kept_and_nothing_is_measured_by_it(stated):
    report = rebuild(stated)

    assert report.statements.model_dump(include=set(stated)) == stated
    for name in ("cecum_reached", "withdrawal_seconds"):
        assert report.measures[name].reason == "needs_confirmation"
    assert "puts a stated cecum time outside the body" in render_html(report, {})


def test_the_statement_counts_again_once_the_outside_segment_is_removed():
    report = rebuild({"cecum_at_seconds": 100}, removed=[OUTSIDE])

    assert report.measures["withdrawal_seconds"].value == pytest.approx(190, abs=0.5)
    assert "puts a stated cecum time outside" not in render_html(report, {})


@pytest.mark.parametrize(
    ("accepted", "changes"),
    [
        ({"cecum_at_seconds": 100}, {"cecum_at_seconds": 101}),
        ({"cecum_at_seconds": 100}, {"added": [OUTSIDE]}),
    ],
)
def test_a_person_cannot_make_the_same_contradiction(accepted, changes):
    with pytest.raises(RefusedError, match="outside the body"):
        rebuild(accepted, **changes)
