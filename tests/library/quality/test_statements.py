"""How a reviewer's statements change the measures."""

import pytest

from endoparse import Procedure, RefusedError, Request, Statements
from endoparse.models.bundle import load_bundle
from endoparse.quality.assess import assess
from endoparse.report import build_report
from endoparse.timeline.labels import Kind
from endoparse.timeline.statements.applying import with_statements
from tests.support.timelines import make_timeline, make_tracks

WHOLE = {"outside": [(0, 10), (500, 510)], "cecum": [(100, 130)], "tool": [(200, 230)]}
UNSURE = dict.fromkeys(("cecum", "ileum", "tool"), Kind.SUGGESTED)


def mark(label, start, end):
    return {"label": label, "start_seconds": start, "end_seconds": end}


def measured(timeline, **statements):
    measures = assess(with_statements(timeline, Statements(**statements))).measures
    return {name: each.reason or each.value for name, each in measures.items()}


@pytest.mark.parametrize(
    ("timeline", "statements", "expected"),
    [
        pytest.param(
            make_timeline(510, kinds=UNSURE, outside=[(0, 10)], cecum=[(100, 130)]),
            {"cecum_not_reached": "looping"},
            {
                "cecum_reached": False,
                "ileum_reached": False,
                "withdrawal_seconds": "cecum_not_seen",
            },
            id="not reached, though the exit is missing",
        ),
        pytest.param(
            make_timeline(510, **WHOLE),
            {"cecum_not_reached": "obstruction", "altered_anatomy": True},
            {
                "cecum_reached": False,
                "insertion_seconds": "cecum_not_seen",
                "procedure_seconds": 490,
            },
            id="not reached, against the model",
        ),
        pytest.param(
            make_timeline(400, cecum=[(100, 130)]),
            {"entry_seconds": -90, "exit_seconds": 480, "cecum_at_seconds": 100},
            {
                "procedure_seconds": 570,
                "withdrawal_seconds": 380,
                "net_withdrawal_seconds": "recording_incomplete",
                "tool_episodes": "recording_incomplete",
                "ileum_reached": "recording_incomplete",
            },
            id="entry and exit beyond the recording give times, and no counts",
        ),
        pytest.param(
            make_timeline(400, cecum=[(100, 130)], outside=[(390, 400)]),
            {"entry_seconds": -90},
            {"withdrawal_seconds": "recording_incomplete"},
            id="the cecum may have come before the recording",
        ),
        pytest.param(
            make_timeline(400, cecum=[(100, 130)], outside=[(390, 400)]),
            {"entry_seconds": 0},
            {"withdrawal_seconds": 290, "tool_episodes": 0},
            id="a recording that starts at the entry misses nothing",
        ),
        pytest.param(
            make_timeline(520, gaps=[(400, 520)], outside=[(0, 10)], cecum=[(100, 130)]),
            {"exit_seconds": 450},
            {"withdrawal_seconds": 350, "tool_seconds": "recording_incomplete"},
            id="an exit within the gap that ends a silent stream",
        ),
        pytest.param(
            make_timeline(510, gaps=[(200, 300)], outside=[(0, 10)], cecum=[(100, 130)]),
            {"exit_seconds": 520},
            {"withdrawal_seconds": "recording_incomplete"},
            id="a long gap in the middle is still not bridged",
        ),
        pytest.param(
            make_timeline(510, **WHOLE),
            {"removed": [mark("tool", 200, 230)], "added": [mark("tool", 300, 310)]},
            {"tool_seconds": 10, "net_withdrawal_seconds": 390},
            id="a moved segment",
        ),
        pytest.param(
            make_timeline(510, **WHOLE),
            {"added": [mark("outside", 90, 140)]},
            {"reinsertions": 1, "cecum_reached": False},
            id="nothing is seen while outside",
        ),
        pytest.param(
            make_timeline(510, kinds=UNSURE, **WHOLE),
            {"added": [mark("tool", 300, 310), mark("ileum", 110, 120)]},
            {"tool_episodes": "needs_confirmation", "ileum_reached": True},
            id="one mark gives a yes, and no count",
        ),
        pytest.param(
            make_timeline(510, kinds=UNSURE, **WHOLE),
            {"added": [mark("tool", 300, 310)], "checked": ["tool", "ileum"]},
            {"tool_episodes": 1, "tool_seconds": 10, "ileum_reached": False},
            id="a checked label gives counts, without its suggestions",
        ),
        pytest.param(
            make_timeline(510, kinds=UNSURE, **WHOLE),
            {"added": [mark("cecum", 150, 160), mark("cecum", 110, 120)]},
            {"cecum_reached": True, "withdrawal_seconds": 390},
            id="the first cecum that is drawn on its track is the arrival",
        ),
        pytest.param(
            make_timeline(510, **WHOLE),
            {"added": [mark("ileum", 8, 14)]},
            {"withdrawal_seconds": 490, "procedure_seconds": 490},
            id="a mark that starts just before the entry counts from the entry",
        ),
    ],
)
def test_measures(timeline, statements, expected):
    found = measured(timeline, **statements)

    assert {name: found[name] for name in expected} == expected
    once = with_statements(timeline, Statements(**statements))
    assert with_statements(once, once.statements) == once


@pytest.mark.parametrize(
    ("statements", "words"),
    [
        ({"entry_seconds": 50}, "entry cannot be after 0:10"),
        ({"exit_seconds": 450}, "exit cannot be before 8:20"),
        ({"exit_seconds": 99 * 60}, "exit cannot be after 8:20"),
        ({"entry_seconds": 2}, "entry cannot be before 0:10"),
        ({"added": [mark("ileum", 502, 508)]}, "lies outside the body"),
        (
            {"added": [mark("ileum", 90, 95)], "cecum_at_seconds": 100},
            "before the cecum is reached",
        ),
        ({"added": [mark("tool", 505, 520)]}, "beyond what was analysed"),
        ({"added": [mark("tool", 290, 305)]}, "runs into a gap"),
    ],
)
def test_a_statement_that_the_video_contradicts_is_refused(statements, words):
    with pytest.raises(RefusedError, match=words):
        measured(make_timeline(510, gaps=[(300, 310)], **WHOLE), **statements)


@pytest.mark.parametrize("reached", [{"cecum_at_seconds": 5}, {"added": [mark("ileum", 5, 9)]}])
def test_the_cecum_cannot_be_both_reached_and_not(reached):
    with pytest.raises(ValueError, match="both"):
        Request(Procedure.COLONOSCOPY, statements=Statements(cecum_not_reached="other", **reached))


def test_another_model_changes_no_label_that_a_person_has_checked():
    bundle, outside = load_bundle("phantom"), [(0, 10), (190, 200)]
    first = make_tracks(200, outside=outside, tool=[(50, 60), (90, 95)], cecum=[(30, 40)])
    second = make_tracks(200, outside=outside, tool=[(120, 150)], cecum=[(20, 40)])
    stated = Statements(checked=["tool"], removed=[mark("tool", 90, 95)])
    checked = build_report(first, bundle, Procedure.COLONOSCOPY, stated, 60)

    kept = checked.statements_for_another_model()
    again = build_report(second, bundle, Procedure.COLONOSCOPY, kept, 60)

    assert again.measures["tool_seconds"].value == checked.measures["tool_seconds"].value == 10
    assert again.events["cecum_arrival"].value == 20


def test_a_model_that_finds_no_endoscopy_loses_no_statement():
    tracks = make_tracks(200, outside=[(0, 10), (190, 200)], tool=[(50, 60)], cecum=[(30, 40)])

    def analysed(tracks, stated):
        return build_report(tracks, load_bundle("phantom"), Procedure.COLONOSCOPY, stated, 60)

    checked = analysed(tracks, Statements(checked=["cecum", "tool"]))
    lost = analysed(make_tracks(200, outside=[(0, 200)]), checked.statements_for_another_model())
    again = analysed(tracks, lost.statements_for_another_model())

    assert lost.problem == "not_endoscopy"
    assert again.measures == checked.measures
    assert again.measures["tool_episodes"].value == 1


def test_a_dismissed_candidate_is_not_offered_again():
    tracks = make_tracks(200, outside=[(0, 10), (190, 200)], cecum=[(50, 60), (100, 110)])

    def offered(**statements):
        bundle, stated = load_bundle("starter"), Statements(**statements)
        report = build_report(tracks, bundle, Procedure.COLONOSCOPY, stated, 60)
        return sorted(each.start_seconds for each in report.candidates if each.label == "cecum")

    assert offered() == [50, 100]
    assert offered(removed=[mark("cecum", 50, 60)]) == [100]
    assert offered(cecum_not_reached="other") == []


@pytest.mark.parametrize(
    ("statements", "words"),
    [
        ({"exit_seconds": 450, "cecum_at_seconds": 500}, "after the exit"),
        (
            {"exit_seconds": 450, "cecum_at_seconds": 99, "cecum_until_seconds": 500},
            "after the exit",
        ),
        ({"entry_seconds": 40, "cecum_at_seconds": 20}, "before the entry"),
    ],
)
def test_times_within_gaps_must_still_be_in_order(statements, words):
    with pytest.raises(RefusedError, match=words):
        measured(make_timeline(520, gaps=[(0, 50), (400, 520)]), **statements)


def make_report(tracks, max_outside_seconds=60, **statements):
    bundle, stated = load_bundle("starter"), Statements(**statements)
    return build_report(tracks, bundle, Procedure.COLONOSCOPY, stated, max_outside_seconds)


def test_no_candidate_starts_within_a_mark_that_ends_between_two_samples():
    tracks = make_tracks(510, outside=WHOLE["outside"], cecum=[(90, 110)])

    report = make_report(tracks, added=[mark("outside", 90, 100.1)])

    assert [each.start_seconds for each in report.candidates] == [100.2]


def test_a_checked_cecum_beside_a_gap_holds_for_another_model():
    tracks = make_tracks(510, outside=WHOLE["outside"], gaps=[(101, 110)])
    first = make_report(tracks, cecum_at_seconds=100, checked=["cecum"])

    again = make_report(tracks, **dict(first.statements_for_another_model()))

    assert again.measures["withdrawal_seconds"].value == 400


def test_a_gap_as_long_as_the_time_outside_that_ends_an_exam_is_not_bridged():
    tracks = make_tracks(510, outside=WHOLE["outside"], gaps=[(200, 245)])

    measures = [make_report(tracks, limit).measures["procedure_seconds"] for limit in (60, 30)]

    assert [each.reason or each.value for each in measures] == [490, "recording_incomplete"]
