"""Phantoms for tests, and checking a report against a phantom's truth."""

from functools import partial

import pytest

from endoparse.phantom.script import Script, scene
from endoparse.phantom.video import draw_screen
from endoparse.timeline.labels import LABELS, Procedure
from tests.support.oracle import assert_measures, expected_measures

# 40 s, with entry at 4, cecum 10-16, a tool 20-24, retroflexion 29-33 and exit at 36.
SHORT_COLONOSCOPY = Script(
    Procedure.COLONOSCOPY,
    (
        *(scene(4, "outside"), scene(6), scene(6, "cecum"), scene(4), scene(4, "tool"), scene(5)),
        *(scene(4, "rectal_retroflexion"), scene(3), scene(4, "outside")),
    ),
    seed=7,
)


def script_drawer(script, height_px=180):
    return partial(draw_screen, script, height_px=height_px)


def spans_in(report, label):
    return [tuple(segment.span) for segment in report.segments if segment.label == label]


def assert_matches_script(report, script):
    assert report.problem is None
    assert report.gaps == ()
    assert report.duration_seconds == pytest.approx(script.duration_seconds, abs=0.25)
    for label in LABELS[script.procedure]:
        expected = [pytest.approx(span, abs=1) for span in script.spans(label)]
        assert spans_in(report, label) == expected, label
    expected = expected_measures(script.procedure, script.duration_seconds, script.spans)
    assert_measures(report.measures, expected, tolerance_seconds=1, tolerance_share=0.02)


def assert_claims_nothing(report, reason):
    assert report.problem is reason
    assert {segment.label for segment in report.segments} <= {"outside"}
    assert report.key_frames == report.candidates == ()
    assert {measure.reason for measure in report.measures.values()} == {reason}
