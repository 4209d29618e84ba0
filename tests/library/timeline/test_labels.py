"""A label's declaration decides its segments and its pictures."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from endoparse import Procedure, Statements
from endoparse.models.bundle import BundleInfo
from endoparse.models.manifest import Manifest
from endoparse.report import build_report
from endoparse.timeline.labels import BUILT_IN, SITES
from endoparse.timeline.segments.rule import SegmentRule
from tests.support.timelines import make_tracks

POLYPS = [(50, 55), (60, 64), (150, 160), (220, 225)]


def with_polyp(bundle, like="tool", **changes):
    """The bundle with a custom label that has the scores of another."""
    manifest = bundle.manifest.model_dump(mode="json")
    manifest["labels"]["polyp"] = manifest["labels"][like] | changes
    manifest["encoder"]["groups"].append(["polyp"])
    manifest["temporal"]["colonoscopy"]["labels"].append("polyp")
    return BundleInfo(Manifest.model_validate(manifest), bundle.digest)


def polyp_report(bundle, statements=None, tracks=None):
    tracks = tracks or make_tracks(300, outside=[(0, 10), (290, 300)], polyp=POLYPS)
    return build_report(tracks, bundle, Procedure.COLONOSCOPY, statements or Statements(), 60)


@pytest.mark.parametrize(
    ("changes", "pictured_seconds"),
    [({}, [50]), ({"type": "episode"}, [50, 150, 220]), ({"type": "state"}, [])],
)
def test_a_custom_label_is_pictured_as_its_type_says(changes, pictured_seconds, phantom):
    report = polyp_report(with_polyp(phantom.bundle, **changes))
    assert [each.span for each in report.segments if each.label == "polyp"] == POLYPS
    assert [(each.label, each.at_seconds) for each in report.key_frames] == [
        ("polyp", at_seconds) for at_seconds in pictured_seconds
    ]


def test_a_suggested_episode_has_a_candidate_with_a_picture_for_each_time(phantom):
    weak = {"training_examples": 20}
    bundle = with_polyp(phantom.bundle, type="episode", kind="suggested", evidence=weak)
    report = polyp_report(bundle)
    polyps = [each for each in report.candidates if each.label == "polyp"]
    assert sorted(each.span for each in polyps if each.key_frame) == POLYPS
    assert report.key_frames == ()


def test_a_custom_episode_is_not_reported_from_the_order_of_events_alone(phantom):
    tracks = make_tracks(300, outside=[(0, 10), (290, 300)], polyp=POLYPS)
    tracks.frame["polyp"][5 * 100 :] = 0
    report = polyp_report(with_polyp(phantom.bundle, type="episode"), tracks=tracks)
    assert [each.span for each in report.segments if each.label == "polyp"] == POLYPS[:2]


def test_a_bundle_cannot_change_the_type_of_a_built_in_label(phantom):
    manifest = phantom.bundle.manifest.model_dump(mode="json")
    manifest["labels"]["cecum"]["type"] = "episode"
    with pytest.raises(ValidationError, match="cecum is a built-in label"):
        Manifest.model_validate(manifest)


def test_every_region_is_made_of_the_25_sites():
    assert len(SITES) == 25
    assert {site for label in BUILT_IN.values() for site in label.sites} < set(SITES)


@given(
    st.lists(st.sampled_from(["no", "likely", "supported"]), max_size=60),
    st.builds(SegmentRule, st.integers(0, 3), st.integers(0, 6), st.integers(0, 3)),
)
def test_the_segment_rule_finds_the_same_segments_live_as_at_the_end(answers, rule):
    likely, supported = np.array(answers, str) != "no", np.array(answers, str) == "supported"
    streak, stop_by_start = None, {}
    for index in range(len(answers)):
        streak = rule.advance(streak, index, likely[index], supported[index])
        if streak and rule.accepts(streak):
            stop_by_start[streak.first_index] = streak.last_index + 1
    assert rule.find_ranges(likely, supported, np.ones_like(likely)) == list(stop_by_start.items())
