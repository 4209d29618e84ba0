import csv
from collections import defaultdict

import pytest

from endoparse import Reason, RefusedError, Statements
from endoparse.quality.assess import assess
from endoparse.timeline.labels import Kind
from endoparse.timeline.statements.applying import with_statements
from tests.support.timelines import make_timeline

EXAM = {
    "outside": [(0, 10), (700, 720), (990, 1000)],
    "cecum": [(300, 330), (360, 380)],
    "ileum": [(330, 350)],
    "tool": [(500, 520), (530, 540), (800, 810)],
    "uninformative": [(100, 150), (510, 525), (900, 930)],
    "rectal_retroflexion": [(970, 980)],
}
STARTER_KINDS = {"cecum": Kind.SUGGESTED, "ileum": Kind.ABSENT}


def results(timeline):
    measures = assess(timeline).measures
    return {name: each.reason or each.value for name, each in measures.items()}


def test_every_measure_of_a_worked_example():
    assert results(make_timeline(1000, **EXAM)) == {
        "procedure_seconds": 980,
        "insertion_seconds": 290,
        "withdrawal_seconds": 690,
        "withdrawal_from_last_cecum_seconds": 610,
        "net_withdrawal_seconds": 690 - 40 - 10 - 20,
        "effective_withdrawal_seconds": 620 - 30,
        "cecum_reached": True,
        "ileum_reached": True,
        "rectal_retroflexion_seen": True,
        "ileum_seconds": 20,
        "tool_episodes": 2,
        "tool_seconds": 50,
        "reinsertions": 1,
        "informative_fraction": round(865 / 960, 3),
    }


CASES = {
    "cecum not reached": (
        {"cecum": [], "ileum": []},
        {"cecum_reached": False, "withdrawal_seconds": Reason.CECUM_NOT_SEEN},
    ),
    "ileum implies cecum": ({"cecum": []}, {"cecum_reached": True, "insertion_seconds": 320}),
    "starts midway": (
        {"outside": [(990, 1000)]},
        {
            "procedure_seconds": Reason.ENTRY_NOT_RECORDED,
            "withdrawal_seconds": Reason.ENTRY_NOT_RECORDED,
            "withdrawal_from_last_cecum_seconds": 610,
        },
    ),
    "stops midway": (
        {"outside": [(0, 10)], "rectal_retroflexion": []},
        {
            "insertion_seconds": 290,
            "withdrawal_seconds": Reason.EXIT_NOT_RECORDED,
            "rectal_retroflexion_seen": Reason.EXIT_NOT_RECORDED,
            "tool_episodes": Reason.EXIT_NOT_RECORDED,
        },
    ),
    "gap before the cecum": (
        {"gaps": [(200, 210)]},
        {"procedure_seconds": 980, "withdrawal_seconds": Reason.RECORDING_INCOMPLETE},
    ),
    "gap in the withdrawal": (
        {"gaps": [(600, 610)]},
        {
            "withdrawal_seconds": 690,
            "withdrawal_from_last_cecum_seconds": Reason.RECORDING_INCOMPLETE,
            "net_withdrawal_seconds": Reason.RECORDING_INCOMPLETE,
        },
    ),
    "gap long enough for a change of patient": (
        {"gaps": [(600, 690)]},
        {"withdrawal_seconds": Reason.RECORDING_INCOMPLETE, "insertion_seconds": 290},
    ),
    "suggested cecum": (
        {"kinds": STARTER_KINDS, "ileum": []},
        {
            "cecum_reached": Reason.NEEDS_CONFIRMATION,
            "withdrawal_seconds": Reason.NEEDS_CONFIRMATION,
            "ileum_reached": Reason.NOT_ASSESSED_BY_MODEL,
        },
    ),
    "no suggestion is not a no": (
        {"kinds": STARTER_KINDS, "ileum": [], "cecum": []},
        {"cecum_reached": Reason.NEEDS_CONFIRMATION},
    ),
    "suggested tool": (
        {"kinds": {"tool": Kind.SUGGESTED}},
        {"withdrawal_seconds": 690, "net_withdrawal_seconds": Reason.NEEDS_CONFIRMATION},
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_what_is_withheld_and_why(case):
    changes, expected = CASES[case]
    found = results(make_timeline(1000, **EXAM | changes))
    assert {name: found[name] for name in expected} == expected


def stated(**statements):
    timeline = make_timeline(1000, **EXAM | {"ileum": []}, kinds=STARTER_KINDS)
    return results(with_statements(timeline, Statements(**statements)))


def test_withdrawal_times_follow_from_a_stated_cecum():
    found = stated(cecum_at_seconds=310)
    assert found["cecum_reached"] is True
    assert (found["insertion_seconds"], found["withdrawal_seconds"]) == (300, 680)
    assert (found["net_withdrawal_seconds"], found["effective_withdrawal_seconds"]) == (610, 580)
    assert found["withdrawal_from_last_cecum_seconds"] is Reason.NEEDS_CONFIRMATION
    both = stated(cecum_at_seconds=310, cecum_until_seconds=390)
    assert both["withdrawal_from_last_cecum_seconds"] == 600


@pytest.mark.parametrize(
    ("at_seconds", "expected"), [(250, 610), (377, 610), (450, Reason.NEEDS_CONFIRMATION)]
)
def test_a_stated_arrival_alone_is_no_departure(at_seconds, expected):
    timeline = with_statements(make_timeline(1000, **EXAM), Statements(cecum_at_seconds=at_seconds))
    assert results(timeline)["withdrawal_from_last_cecum_seconds"] == expected


@pytest.mark.parametrize("at_seconds", [5, 710, 995, 1000, 5000])
def test_a_cecum_outside_the_body_or_the_recording_is_refused(at_seconds):
    with pytest.raises(RefusedError, match=r"cecum time .* is outside"):
        stated(cecum_at_seconds=at_seconds)


def test_with_altered_anatomy_the_ileum_does_not_imply_a_cecum():
    timeline = make_timeline(1000, **EXAM | {"cecum": []})
    found = results(with_statements(timeline, Statements(altered_anatomy=True)))
    assert (found["cecum_reached"], found["withdrawal_seconds"]) == (Reason.NOT_APPLICABLE, 660)


def test_the_78_real_withdrawals(shared_data):
    """Expected values come from counting the annotated whole seconds, with no span arithmetic."""
    videos = defaultdict(list)
    with (shared_data / "timelines" / "cas_colon_withdrawals.csv").open() as table:
        for row in csv.DictReader(table):
            seconds = range(int(row["start_s"]), int(row["end_s_inclusive"]) + 1)
            videos[row["video"]].append((row["label"], seconds))
    assert len(videos) == 78

    for rows in videos.values():
        inside = {second for _, seconds in rows for second in seconds}
        ileum = {
            second for label, seconds in rows if label == "Terminal_Ileum" for second in seconds
        }
        deep = ileum | {second for label, seconds in rows if label == "Cecum" for second in seconds}
        # The set holds only withdrawals, so each is given 10 s outside and a 290 s insertion.
        end = 300 + max(inside) + 1
        spans = {
            ours: [(300 + s.start, 300 + s.stop) for label, s in rows if label == theirs]
            for ours, theirs in (("cecum", "Cecum"), ("ileum", "Terminal_Ileum"))
        }
        found = results(make_timeline(end + 5, outside=[(0, 10), (end, end + 5)], **spans))
        assert found["withdrawal_seconds"] == len(range(min(deep), max(inside) + 1))
        assert found["withdrawal_from_last_cecum_seconds"] == max(inside) - max(deep)
        assert found["net_withdrawal_seconds"] == found["withdrawal_seconds"]
        assert (found["ileum_seconds"], found["ileum_reached"]) == (len(ileum), bool(ileum))
        assert found["cecum_reached"] is True
