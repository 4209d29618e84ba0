"""Which files a row's `video` names."""

import pytest

from endoparse.lists.matching import match_list
from tests.support.lists import csv_file

FILES = [
    *("007.MP4", "Exam 2.1.avi", "cafe\u0301.mov", "x.mp4", "x.avi", "top.mp4", "may/top.mp4"),
    *("may/1.mp4", "june/1.mp4", "long_part10.mp4", "long_part9.mp4", "Thumbs.db", ".hidden/y.mp4"),
]


@pytest.mark.parametrize(
    ("cell", "parts"),
    [
        ("7", ["007.MP4"]),
        ("exam_2.1", ["Exam 2.1.avi"]),
        ("CAFÉ.mp4", ["cafe\u0301.mov"]),
        ("X.AVI", ["x.avi"]),
        ("./top", ["top.mp4"]),
        ("D:\\Videos\\May\\1.mp4", ["may/1.mp4"]),
        ("long", ["long_part9.mp4", "long_part10.mp4"]),
        ("long_part9.mp4", ["long_part9.mp4", "long_part10.mp4"]),
        ("june/1 + 007", ["june/1.mp4", "007.MP4"]),
        ("july/1.mp4", []),
        ("y", []),
    ],
)
def test_a_name_finds_its_files(cell, parts):
    (entry,) = match_list(FILES, csv_file(f"video,unit\n{cell},A")).entries
    assert (list(entry.parts), entry.problem) == (parts, None)


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        ("x", "this fits x.avi and x.mp4"),
        ("1", "this fits june/1.mp4 and may/1.mp4"),
        ("007 + gone", "no video is called gone"),
        ("", "this is empty"),
    ],
)
def test_a_doubtful_name_finds_none(cell, message):
    (entry,) = match_list(FILES, csv_file(f"video,unit\n{cell},A")).entries
    assert entry.parts == ()
    assert f"cell A2 (video): {message}" in entry.problem


def test_without_a_list_each_recording_is_an_exam():
    entries = match_list(["a_1.mp4", "a_2.mp4", "b part1.ts", "b part2.ts", "c.pdf"], None).entries
    assert [len(each.parts) for each in entries] == [1, 1, 2]


def test_two_rows_may_share_a_video_only_with_separate_ranges():
    rows = "video,from,to,procedure\na,,5:00,EGD\na,5:00,,\nb,,,\nB.mp4,,,"
    lesions = csv_file("video,time,size\na,7:00,5")
    matched = match_list(["a.mp4", "b.mp4", "c.mp4"], csv_file(rows), lesions)
    egd, colonoscopy, *repeats = matched.entries
    assert (egd.procedure, egd.to_seconds, egd.exam.statements.lesions) == ("egd", 300, ())
    assert (colonoscopy.procedure, len(colonoscopy.exam.statements.lesions)) == ("colonoscopy", 1)
    assert ["names the same video" in each.problem for each in repeats] == [True, True]
    assert matched.unlisted_videos == ("c.mp4",)
