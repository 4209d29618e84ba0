from pathlib import PurePath

import pytest

from endoparse.video.files.part_names import find_counters, missing_before


def missing(names):
    counters = find_counters([PurePath(name) for name in names.split("|")])
    return [number for numbers in missing_before(counters) for number in numbers]


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ("part1.mp4|part3.mp4", [2]),
        ("part1|part2|part5|part7", [3, 4, 6]),
        ("Part 9.MP4|part 11.mkv", [10]),
        ("part5.mp4|part10.mp4", [6, 7, 8, 9]),
        ("part1of3.mp4|part3of3.mp4", [2]),
        ("part1_insertion.mp4|part3_withdrawal_take2.mp4", [2]),
        ("01_insertion.mp4|03_withdrawal.mp4", [2]),
        ("0.ts|2.ts", [1]),
        ("00001.MTS|00003.MTS", [2]),
        ("000002.mp4|000004.mp4", [3]),
        ("rec0002.avi|rec0004.avi", [3]),
        ("rec_0002.avi|rec_0004.avi", [3]),
        ("VTS_01_1.VOB|VTS_01_3.VOB", [2]),
        ("exam_01_01.mp4|exam_01_03.mp4", [2]),
        ("IMG_0931.MOV|IMG_0933.MOV", [932]),
        ("exam.ts.001|exam.ts.003", [2]),
        ("exam.mp4|exam (3).mp4", [2]),
        ("exam.mp4|exam_1.mp4|exam_3.mp4", [2]),
        ("part1/video.mp4|part3/video.mp4", [2]),
        ("MRN4711_room2_002.mp4|MRN4711_room2_004.mp4", [3]),
        ("12345678_1.mp4|12345678_3.mp4", [2]),
        ("exam_20260304_1.mp4|exam_20260304_3.mp4", [2]),
        ("2026-03-04_02.mp4|2026-03-04_04.mp4", [3]),
        ("20260304_0001.mp4|20260304_0003.mp4", [2]),
        ("20260304_0002.mp4|20260304_0004.mp4", [3]),
        ("exam_20260304_093000_002.mp4|exam_20260304_094011_004.mp4", [3]),
        ("2026-03-04_09-30-00_01.mp4|2026-03-04_09-40-00_03.mp4", [2]),
        ("2026-03-04_09-30_01.mp4|2026-03-04_09-42_03.mp4", [2]),
        ("20260304_0930_1.mp4|20260304_0942_3.mp4", [2]),
        ("001_20260304T093000.mp4|003_20260304T094000.mp4", [2]),
        ("1772616600_part1.mp4|1772617200_part3.mp4", [2]),
    ],
)
def test_a_counter_shows_which_parts_are_missing(names, expected):
    assert missing(names) == expected


@pytest.mark.parametrize(
    "names",
    [
        "part1.mp4",
        "part1.mp4|part2.mp4|part3.mp4",
        "part2.mp4|part3.mp4",
        "part1.mp4|part3.mp4|part2.mp4",
        "insertion.mp4|withdrawal.mp4",
        "exam.mp4|exam (2).mp4",
        "exam_20260304_093000.mp4|exam_20260304_093020.mp4",
        "exam_20260304_000100.mp4|exam_20260304_000122.mp4",
        "exam_20260304_0931.mp4|exam_20260304_0934.mp4",
        "part_0931.mp4|part_0934.mp4",
        "VID0931.mp4|VID0934.mp4",
        "exam_930.mp4|exam_942.mp4",
        "exam_20260304093001.mp4|exam_20260304093043.mp4",
        "exam_20260304.mp4|exam_20260306.mp4",
        "2026-03-01.mp4|2026-03-03.mp4",
        "1.3.2026.mp4|3.3.2026.mp4",
        "09-30-01.mp4|09-30-43.mp4",
        "09-01-00.mp4|09-04-00.mp4",
        "9.30.01 AM.mov|9.30.43 AM.mov",
        "09-31.mp4|09-34.mp4",
        "09-31.mp4|11-04.mp4",
        "exam 9.31.mp4|exam 9.34.mp4",
        "09h31m02s.mp4|09h34m07s.mp4",
        "2026_03_04_09_30_01.mp4|2026_03_04_09_30_43.mp4",
        "2026-03-04T09:30:01Z.mp4|2026-03-04T09:30:43Z.mp4",
        "093000_123.mp4|094000_187.mp4",
        "09-30-00.012.mp4|09-40-00.087.mp4",
        "1772616601.mp4|1772616643.mp4",
        "exam_0.mp4|exam_30.mp4|exam_60.mp4",
        "exam_0s.mp4|exam_42s.mp4",
        "exam_48213.mp4|exam_51877.mp4",
        "20260304_093000_1.mp4|20260304_094000_2.mp4",
        "20260304_0931_1.mp4|20260304_0934_2.mp4",
    ],
)
def test_dates_times_and_whole_series_show_nothing_missing(names):
    assert missing(names) == []
