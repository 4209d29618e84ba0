"""The order of clips, the time between them, and which files are joined unasked."""

from pathlib import PurePath

import pytest

from endoparse.timeline.clips import Clip, ClipMove, combine_statements
from endoparse.timeline.spans import Span
from endoparse.timeline.timeline import Mark, Statements
from endoparse.video.files.part_names import split_counter
from endoparse_report.clips.arranging import Arrival, arrange, put_in_order
from endoparse_report.clips.judging import judge
from endoparse_report.clips.relatives import Analysed
from endoparse_report.tables import ProcedureRow


@pytest.mark.parametrize(
    ("clocks_seconds", "expected"),
    [
        ([100, 110], [0, 10]),
        ([130, 100], [0, 30]),
        # Times are given to the second, and what that leaves over does not add up.
        ([100, 109, 120], [0, 10, 20]),
        ([100, 111.5, 123], [0, 10, 23]),
        # Equal times, no time, an overlap and a long pause all leave the gap unknown.
        ([100, 100], [0, "70?"]),
        ([100, None], [0, "70?"]),
        ([100, 104], [0, "70?"]),
        ([100, 9000, 9020], [0, "70?", 90]),
    ],
)
def test_where_clips_of_ten_seconds_start(clocks_seconds, expected):
    arrivals = [Arrival(str(n), "study", n, 10, n, at) for n, at in enumerate(clocks_seconds)]

    clips = arrange(put_in_order(arrivals).arrivals)

    starts = [f"{c.start_seconds:g}?" if c.follows_unknown_gap else c.start_seconds for c in clips]
    assert starts == expected


@pytest.mark.parametrize(
    ("source", "first", "second", "expected"),
    [
        # Each clip is a range of the phantom, its number, its clock and its patient.
        ("numbered_files", ((5, 15), 1, 0, None), ((15, 25), 2, 10, None), None),
        ("numbered_files", ((5, 15), 1, 0, None), ((15, 25), 2, 0, None), "timestamps_break"),
        ("numbered_files", ((5, 15), 1, 0, None), ((15, 25), 2, 90, None), "timestamps_break"),
        ("numbered_files", ((30, 40), 1, 0, None), ((15, 25), 2, 10, None), "outside"),
        ("numbered_files", ((5, 15), 1, 0, None), ((0, 10), 2, 10, None), "outside"),
        ("numbered_files", ((30, 40), 1, 0, None), ((0, 10), 2, 10, None), "unrelated"),
        ("numbered_files", ((5, 15), 1, 0, "A"), ((15, 25), 2, 10, "B"), "details_differ"),
        ("study", ((5, 15), None, 0, "A"), ((15, 25), None, 600, "A"), None),
        ("study", ((5, 15), 1, 0, None), ((15, 25), 2, 10, None), "details_differ"),
        ("study", ((5, 15), 1, None, "A"), ((15, 25), 1, None, "A"), "order_unknown"),
        ("study", ((5, 15), 1, 0, "A"), ((15, 25), 2, 3, "A"), "overlap"),
        ("study", ((5, 15), 1, 0, "A"), ((15, 25), 2, 7200, "A"), "far_apart"),
    ],
)
def test_when_a_person_is_asked(short, source, first, second, expected):
    def analysed(sequence, span, number, clock_seconds, patient_id):
        id, fields = str(sequence), {"patient": {"id": patient_id}}
        row = ProcedureRow(id=id, patient_id=patient_id, fields=fields, recorded_contexts=[])
        clip = Clip(id=id, start_seconds=span[0], end_seconds=span[1])
        arrival = Arrival(id, source, sequence, 10, number, clock_seconds)
        return Analysed(row, short.report, (clip,), (arrival,))

    verdict = judge(analysed(1, *first), analysed(2, *second))

    assert (verdict.why_asked if verdict else "unrelated") == expected


def clips(**spans):
    return [Clip(id=id, start_seconds=a, end_seconds=b) for id, (a, b) in spans.items()]


def test_statements_move_with_their_clips_and_claim_nothing_of_a_new_one():
    move = ClipMove(
        clips(a=(0, 10), c=(70, 80)), clips(z=(0, 5), a=(5, 15), b=(15, 25), c=(25, 35))
    )
    stated = Statements(
        entry_seconds=-30,
        cecum_at_seconds=4,
        exit_seconds=95,
        lesions=[{"id": "1", "at_seconds": 72}, {"id": "2"}],
        removed=[Mark(label="tool", start_seconds=0, end_seconds=80)],
        checked=["tool"],
    )

    moved = move.statements(stated, [Span(0, 35)])

    assert (moved.entry_seconds, moved.cecum_at_seconds, moved.exit_seconds) == (None, 9, 50)
    assert [each.at_seconds for each in moved.lesions] == [27, None]
    assert ([each.span for each in moved.removed], moved.checked) == ([(5, 15), (25, 35)], ())


def test_both_clips_keep_their_lesions_and_notes():
    first = Statements(lesions=[{"id": "1"}], notes="One", cecum_at_seconds=4)
    second = Statements(lesions=[{"id": "1", "size_mm": 5}], notes="Two", cecum_at_seconds=9)

    both = combine_statements(first, second)

    assert [(each.id, each.size_mm) for each in both.lesions] == [("1", None), ("1+", 5)]
    assert (both.notes, both.cecum_at_seconds) == ("One\nTwo", 4)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("VID0007.mp4", ("vid#", 7)),
        ("room2_2026-03-04_093000_003.ts", ("room2_@_@_#", 3)),
        ("part2_of_5.mp4", ("part#_of_5", 2)),
        ("20260304_093000.mp4", None),
    ],
)
def test_the_counter_of_one_file(name, expected):
    assert split_counter(PurePath(name)) == expected
