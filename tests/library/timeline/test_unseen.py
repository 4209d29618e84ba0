"""What unseen time withholds, and what it must leave alone."""

from dataclasses import replace

import pytest

from endoparse import Procedure, Reason, RefusedError, Statements
from endoparse.export.html import render_html
from endoparse.export.view.report_view import build_view
from endoparse.models.bundle import load_bundle
from endoparse.redaction.plan import plan_inside
from endoparse.report import build_report
from endoparse.video.files.recording import MissingPart
from endoparse.video.pixels.view import View
from tests.support.timelines import make_tracks

EXAM = {"outside": [(0, 20), (280, 300)], "cecum": [(100, 110)], "tool": [(200, 210)]}
BUNDLE = load_bundle("phantom")


def make_report(tracks, procedure=Procedure.COLONOSCOPY, **statements):
    return build_report(tracks, BUNDLE, procedure, Statements(**statements), 60)


def results(report):
    return {name: e.reason or e.value for name, e in (report.events | report.measures).items()}


def freeze(start, end, onset=View.LIVE):
    return [(onset, start, start + 0.2), (View.UNCHANGED, start + 0.2, end)]


CASES = {
    "a photo of the cecum": (
        {"views": freeze(104, 111), "cecum": [(103, 104), (111, 112)]},
        {"cecum_arrival": 103, "tool_episodes": 1, "effective_withdrawal_seconds": 160},
    ),
    "a photo of a glint is no tool": (
        {"views": freeze(50, 55), "tool": [(49.8, 55)]},
        {"tool_episodes": 0},
    ),
    "three photos in a row": (
        {"views": [*freeze(120, 124), *freeze(124.4, 128), *freeze(128.4, 132)]},
        {"tool_episodes": 1, "net_withdrawal_seconds": 170},
    ),
    "a freeze too long for a photo": (
        {"views": freeze(120, 130)},
        {"tool_episodes": Reason.NO_LIVE_VIEW, "withdrawal_seconds": 180},
    ),
    "a saved still of the cecum during insertion": (
        {"views": freeze(50, 54, View.CUT), "cecum": [(50, 54), (100, 110)]},
        {"cecum_arrival": 100},
    ),
    "saved stills paged through after the exit": (
        {
            "views": [each for at in range(283, 288) for each in freeze(at, at + 1, View.CUT)],
            "outside": [(0, 20), (280, 283), (288, 300)],
            "rectal_retroflexion": [(283, 288)],
        },
        {"exit": 280, "reinsertions": 0, "rectal_retroflexion_seen": False},
    ),
    "an endoscope put down at once between two patients": (
        {"views": freeze(150.6, 170), "outside": [*EXAM["outside"], (150, 170)]},
        {"withdrawal_seconds": Reason.MULTIPLE_PROCEDURES},
    ),
    "a loose cable": (
        {"views": [(View.BLACK, start, start + 3.6) for start in (120, 124, 128)]},
        {"tool_episodes": Reason.NO_LIVE_VIEW},
    ),
    "a brief break during insertion": (
        {"gaps": [(50, 54)]},
        {"withdrawal_seconds": 180, "tool_episodes": 1, "informative_fraction": 0.985},
    ),
    "a long break during insertion": (
        {"gaps": [(50, 56)]},
        {"withdrawal_seconds": Reason.RECORDING_INCOMPLETE, "procedure_seconds": 260},
    ),
    "frames that fade into a card are no exit": (
        {"views": [(View.CARD, 150, 154)], "outside": [*EXAM["outside"], (149.4, 154.6)]},
        {"withdrawal_seconds": 180},
    ),
    "an exit that is briefly hidden": (
        {"views": [(View.WHITE, 277, 281)]},
        {"exit": 279, "tool_episodes": 1},
    ),
    "an exit that a photo hides for too long": (
        {"views": freeze(274, 280)},
        {"exit": Reason.NO_LIVE_VIEW},
    ),
    "a blur after a hidden exit": (
        {"views": [(View.CARD, 250, 277)], "uninformative": [(277, 280)]},
        {"exit": Reason.NO_LIVE_VIEW},
    ),
    "switched off 5 s after the exit, and on 5 s before the entry": (
        {"gaps": [(0, 15), (285, 300)]},
        {"procedure_seconds": 260, "tool_episodes": 1, "informative_fraction": 1},
    ),
    "switched off 3 s after the exit": (
        {"gaps": [(283, 300)]},
        {"exit": Reason.RECORDING_INCOMPLETE, "insertion_seconds": 80},
    ),
    "switched on 3 s before the entry": (
        {"views": [(View.CARD, 0, 17)]},
        {"entry": Reason.NO_LIVE_VIEW, "exit": 280},
    ),
    "a cecum after a minute of black may be another patient's": (
        {"views": [(View.BLACK, 35, 95)]},
        {"cecum_reached": Reason.NO_LIVE_VIEW, "procedure_seconds": Reason.NO_LIVE_VIEW},
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_what_is_withheld(case):
    changes, expected = CASES[case]
    found = results(make_report(make_tracks(300, **EXAM | changes)))
    assert {name: found[name] for name in expected} == expected


def test_an_egd_keeps_its_coverage_when_the_feed_is_switched_off_after_the_exit():
    sites = {"upper_tract": [(20, 250)], "esophagus": [(20, 30)], "pylorus": [(100, 110)]}
    tracks = make_tracks(300, outside=[(0, 20), (250, 261)], gaps=[(261, 300)], **sites)

    report = make_report(tracks, Procedure.EGD)

    assert report.measures["site_coverage"].numerator == 2
    assert build_view(report).warnings == []


def test_only_a_freeze_of_the_live_view_inside_the_body_is_a_photo():
    views = [*freeze(5, 8), *freeze(50, 53), *freeze(60, 63, View.CUT), *freeze(70, 71)]
    tracks = make_tracks(300, **EXAM, views=views)

    report = make_report(tracks)

    assert [each.span for each in report.photos] == [(50, 53)]
    assert [(each.kind, *each.span) for each in report.no_view] == [
        ("frozen", 5, 8),
        ("frozen", 60, 63),
    ]
    assert [cut.span for cut in plan_inside(tracks).cuts] == [(22, 57.8), (65, 277.8)]
    page = render_html(report, {})
    assert 'title="Photo 0:50–0:53"' in page
    assert 'title="Frozen picture 1:00–1:03"' in page


def test_no_picture_crosses_a_minute_with_no_live_view_until_a_person_says_same_exam():
    tracks = make_tracks(300, **EXAM, views=[(View.CARD, 120, 180)])

    unconfirmed, joined = make_report(tracks), make_report(tracks, same_exam=True)

    assert [frame.label for frame in unconfirmed.key_frames] == ["cecum"]
    assert [frame.label for frame in joined.key_frames] == ["cecum", "tool"]
    assert results(unconfirmed)["withdrawal_seconds"] is Reason.NO_LIVE_VIEW
    assert unconfirmed.measures_if_same_exam == joined.measures
    assert (
        '"same exam". That gives: withdrawal time 3:00' in build_view(unconfirmed).warnings[-1].text
    )


@pytest.mark.parametrize(("away", "is_offered"), [((150, 160), True), ((130, 195), False)])
def test_same_exam_joins_two_stays_and_is_offered_if_they_are_close(away, is_offered):
    tracks = make_tracks(300, **EXAM | {"outside": [*EXAM["outside"], away]})

    split, joined = make_report(tracks), make_report(tracks, same_exam=True)

    assert (split.problem, split.key_frames) == (Reason.MULTIPLE_PROCEDURES, ())
    assert split.measures_if_same_exam == (joined.measures if is_offered else {})
    assert (results(joined)["withdrawal_seconds"], results(joined)["reinsertions"]) == (180, 1)


def test_same_exam_does_not_join_an_egd_to_a_colonoscopy():
    outside = [*EXAM["outside"], (60, 70)]
    tracks = make_tracks(300, **EXAM | {"outside": outside}, upper_tract=[(20, 60)])

    assert make_report(tracks).measures_if_same_exam == {}
    assert make_report(tracks, same_exam=True).problem is Reason.MULTIPLE_PROCEDURES


def test_a_missing_part_is_named_and_no_statement_bridges_it():
    tracks = make_tracks(300, **EXAM, gaps=[(120, 180)])
    tracks = replace(tracks, missing_parts=(MissingPart(2, 119.9),))

    report = make_report(tracks, same_exam=True)

    assert results(report)["withdrawal_seconds"] is Reason.RECORDING_INCOMPLETE
    assert results(report)["insertion_seconds"] == 80
    assert (
        build_view(report)
        .warnings[0]
        .text.startswith("Part 2 is missing from the recording at 2:00")
    )


def test_a_cecum_cannot_be_stated_in_the_unseen_time_after_the_exit():
    tracks = make_tracks(300, **EXAM, views=freeze(288, 300, View.CUT))
    with pytest.raises(RefusedError, match="outside the body"):
        make_report(tracks, cecum_at_seconds=290)
