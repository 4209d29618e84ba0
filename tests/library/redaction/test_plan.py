from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from endoparse.redaction.plan import Plan, plan_everything, plan_inside
from endoparse.timeline.spans import Span
from endoparse.timeline.tracks import OUTSIDE_MARGIN_SECONDS
from endoparse.video.pixels.screen import Box
from tests.support.timelines import make_tracks

ENDS = [(0, 10), (90, 100)]


def cut_spans(plan):
    return [tuple(cut.span) for cut in plan.cuts]


@pytest.mark.parametrize(
    ("spans", "expected"),
    [
        ({}, [(12, 87.8)]),
        ({"outside": [*ENDS, (50, 50.2)]}, [(12, 47.8), (52.2, 87.8)]),
        ({"gaps": [(50, 55)]}, [(12, 47.8), (57, 87.8)]),
        ({"uninformative": [(10, 20), (50, 55)]}, [(22, 87.8)]),
        ({"outside": [(0, 100)]}, []),
    ],
    ids=["plain", "one-sample", "gap", "blur-at-the-entry", "never-inside"],
)
def test_what_is_kept(spans, expected):
    assert cut_spans(plan_inside(make_tracks(100, **{"outside": ENDS} | spans))) == expected


@pytest.mark.parametrize("network", ["frame", "temporal"])
def test_either_network_s_outside_probability_drops_the_frames_around_a_sample(network):
    tracks = make_tracks(100, outside=ENDS)
    getattr(tracks, network)["outside"][250] = 0.15
    assert cut_spans(plan_inside(tracks)) == [(12, 49.8), (50.2, 87.8)]


def test_a_reviewer_s_outside_segment_counts():
    plan = plan_inside(make_tracks(100, outside=ENDS), [Span(40, 45), Span(200, 210)])
    assert cut_spans(plan) == [(12, 37.8), (47, 87.8)]


def test_a_crop_that_held_the_panel_is_never_used():
    tracks, large, small = make_tracks(100), Box(0.25, 0, 1, 1), Box(0.5, 0.25, 1, 0.75)
    # The whole screen until something is lit, and then a change of layout at 50 s.
    tracks.crops[5:250], tracks.crops[250:] = large, small
    cuts = [(*cut.span, cut.crop) for cut in plan_inside(tracks).cuts]
    assert cuts == [(1, 48.8, large), (50, 99.8, small)]
    assert cut_spans(plan_everything(tracks)) == [(0, 50), (50, 100)]


def test_a_plan_survives_json_and_counts_from_the_first_frame():
    plan = plan_inside(replace(make_tracks(100, outside=ENDS), analysed=Span(60, 160)))
    assert cut_spans(plan) == [(72, 147.8)]
    assert Plan.model_validate_json(plan.model_dump_json()) == plan


@given(st.lists(st.tuples(st.floats(0, 95), st.floats(0.5, 4)), min_size=1, max_size=5))
def test_no_cut_comes_near_an_excursion(excursions):
    spans = [(start, start + seconds) for start, seconds in excursions]
    sampled = [tuple(np.ceil(np.multiply(span, 5)) / 5) for span in spans]
    for cut in plan_inside(make_tracks(100, outside=sampled)).cuts:
        for start, end in spans:
            apart_seconds = max(cut.start_seconds - end, start - cut.end_seconds)
            assert apart_seconds >= OUTSIDE_MARGIN_SECONDS - 1e-6
