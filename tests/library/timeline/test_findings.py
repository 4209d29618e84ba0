"""From probabilities to exams, segments, candidates and key frames."""

from dataclasses import replace

import pytest

from endoparse import Procedure, Reason, Statements
from endoparse.redaction.plan import plan_inside
from endoparse.report import build_report
from endoparse.timeline.labels import get_label
from endoparse.timeline.segments.finding import find_supported_ranges
from endoparse.video.pixels.view import View
from tests.support.phantoms import spans_in
from tests.support.timelines import make_tracks

OUTSIDE = [(0, 10), (290, 300)]


@pytest.fixture
def make_report(phantom):
    def build(tracks, bundle=phantom.bundle, **statements):
        return build_report(tracks, bundle, Procedure.COLONOSCOPY, Statements(**statements), 60)

    return build


def test_the_temporal_network_alone_cannot_claim_a_landmark(make_report):
    tracks = make_tracks(300, outside=OUTSIDE, cecum=[(100, 130)])
    assert make_report(tracks).measures["cecum_reached"].value is True
    tracks.frame["cecum"][:] = 0
    assert make_report(tracks).measures["cecum_reached"].value is False


def test_a_bundle_s_own_label_rests_on_the_temporal_network():
    tracks = make_tracks(300, cecum=[(100, 130)])
    own = replace(
        tracks,
        temporal={"sigmoid_colon": tracks.temporal["cecum"]},
        frame={"sigmoid_colon": 0 * tracks.frame["cecum"]},
        frame_thresholds={"sigmoid_colon": 0.5},
    )
    ranges = find_supported_ranges(own, get_label("sigmoid_colon"), own.recorded)
    assert list(map(own.to_span, ranges)) == [(100, 130)]


def test_a_glimpse_is_not_a_cecum_and_a_flicker_does_not_end_one(make_report):
    tracks = make_tracks(300, outside=OUTSIDE, cecum=[(50, 51), (100, 110), (110.4, 120)])
    assert spans_in(make_report(tracks), "cecum") == [(100, 120)]


def test_nothing_is_found_outside_the_body_or_in_a_gap(make_report):
    tracks = make_tracks(300, outside=OUTSIDE, tool=[(2, 8), (100, 120)], gaps=[(105, 112)])
    assert spans_in(make_report(tracks), "tool") == [(100, 105), (112, 120)]


def test_darkness_after_the_exit_is_not_a_re_insertion(make_report):
    tracks = make_tracks(300, outside=[(0, 10), (200, 210)], uninformative=[(210, 300)])
    assert make_report(tracks).events["exit"].value == 200


@pytest.mark.parametrize(
    ("spans", "expected"),
    [
        ({"outside": [*OUTSIDE, (100, 104.8)]}, ["colonoscopy"]),
        ({"outside": [*OUTSIDE, (100, 105)]}, ["colonoscopy", "colonoscopy"]),
        ({"outside": [*OUTSIDE, (100, 102)], "gaps": [(102, 110)]}, ["colonoscopy"] * 2),
        ({"outside": [(0, 10), (200, 210), (213, 300)]}, ["colonoscopy"] * 2),
        ({"outside": [(0, 10), (200, 270), (273, 300)]}, ["colonoscopy"]),
        ({"outside": [*OUTSIDE, (100, 170)]}, ["colonoscopy", "colonoscopy"]),
        ({"outside": [*OUTSIDE, (100, 110)], "gaps": [(110, 170)]}, ["colonoscopy"] * 2),
        ({"outside": OUTSIDE, "upper_tract": [(10, 80)]}, ["egd", "colonoscopy"]),
        ({"outside": OUTSIDE, "upper_tract": [(100, 130)]}, ["colonoscopy"]),
        ({"outside": [*OUTSIDE, (25, 30)], "upper_tract": [(10, 25)]}, ["egd", "colonoscopy"]),
        ({"outside": OUTSIDE, "upper_tract": [(99, 199)], "tool": [(99, 199)]}, ["colonoscopy"]),
        ({"outside": [(0, 100), (104, 300)]}, []),
        ({"uninformative": [(0, 300)]}, []),
    ],
)
def test_which_exams_are_found(spans, expected, make_report):
    found = make_report(make_tracks(300, **spans)).procedures_found
    assert [each.procedure for each in found] == expected


def test_key_frames_are_the_sharpest_that_are_safely_inside(make_report):
    tracks = make_tracks(300, outside=OUTSIDE, rectal_retroflexion=[(280, 290)], tool=[(10, 12)])
    for at_seconds, sharpness in ((282, 2), (285, 5), (288.4, 9)):
        tracks.signals["sharpness"][round(5 * at_seconds)] = sharpness
    tracks.frame["outside"][5 * 285] = 0.3
    frames = make_report(tracks).key_frames
    assert [(frame.label, frame.at_seconds) for frame in frames] == [("rectal_retroflexion", 282)]


def test_suggested_labels_give_ranked_candidates_and_no_measure(make_report, starter):
    tracks = make_tracks(300, outside=OUTSIDE, cecum=[(60, 70), (100, 130), (200, 210)])
    tracks.temporal["cecum"][300:350] = tracks.frame["cecum"][300:350] = 0.25
    tracks.temporal["cecum"][1000:1050] = 0.7
    report = make_report(tracks, starter.bundle)
    assert report.measures["withdrawal_seconds"].reason is Reason.NEEDS_CONFIRMATION
    assert {segment.basis for segment in report.segments if segment.label == "cecum"} == {
        "suggested"
    }
    assert [(each.rank, each.start_seconds) for each in report.candidates] == [
        (1, 100),
        (2, 200),
        (3, 60),
    ]
    best = report.candidates[0]
    assert best.measures_if_confirmed["withdrawal_seconds"].value == 190
    assert 100 <= best.key_frame.at_seconds < 130

    confirmed = make_report(tracks, starter.bundle, cecum_at_seconds=100)
    assert confirmed.measures.items() >= best.measures_if_confirmed.items()
    assert confirmed.candidates == ()


def test_confirming_one_candidate_leaves_the_others_on_offer(make_report, starter):
    tracks = make_tracks(300, outside=OUTSIDE, cecum=[(60, 70), (100, 130), (200, 210)])
    view = {"label": "cecum", "start_seconds": 100, "end_seconds": 130}

    report = make_report(tracks, starter.bundle, added=[view])

    assert report.measures["withdrawal_seconds"].value == 190
    changes = {each.start_seconds: each.measures_if_confirmed for each in report.candidates}
    assert changes.keys() == {60, 200}
    assert changes[60]["withdrawal_seconds"].value == 230
    assert "withdrawal_seconds" not in changes[200]


@pytest.mark.parametrize(
    ("spans", "statements"),
    [
        ({"gaps": [(97, 100)]}, {}),
        ({"outside": [*OUTSIDE, (99.8, 100)]}, {}),
        (
            {"outside": [*OUTSIDE, (97, 100)]},
            {"removed": [{"label": "outside", "start_seconds": 97, "end_seconds": 100}]},
        ),
        ({"views": [(View.CARD, 99, 100)]}, {}),
    ],
    ids=["gap", "one-sample-exit", "removed-outside-segment", "card"],
)
def test_a_key_frame_is_one_that_redaction_keeps(spans, statements, make_report):
    tracks = make_tracks(300, **{"outside": OUTSIDE} | spans, tool=[(100, 110)])
    tracks.signals["sharpness"][5 * 100 : 5 * 102] = 9

    (frame,) = make_report(tracks, **statements).key_frames

    assert frame.at_seconds == 102
    assert any(start <= 102 < end for start, end in (c.span for c in plan_inside(tracks).cuts))
