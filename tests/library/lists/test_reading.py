"""Lists as spreadsheets and people save them."""

from datetime import date, datetime, time, timedelta

import pytest

from endoparse.lists.matching import match_list
from endoparse.lists.table import TableError, TableFile
from tests.support.lists import csv_file, workbook


def read(file, lesions=None, video_seconds=None):
    file = csv_file(file) if isinstance(file, str) else file
    lesions = lesions and csv_file(lesions, "lesions.csv")
    return match_list(["a.mp4", "b.mp4"], file, lesions, video_seconds=lambda *_: video_seconds)


def first_exam(*arguments, **options):
    entry = read(*arguments, **options).entries[0]
    assert entry.problem is None
    return entry.exam


def column(heading, *cells):
    rows = [f'{video},"{cell}"' for video, cell in zip("ab", cells, strict=False)]
    return "\n".join([f"video,{heading}", *rows])


HEADINGS = ["video", "patient", "date", "cecum at", "BBPS"]
DAY = datetime(2026, 3, 24)


@pytest.mark.parametrize(
    "file",
    [
        "video,patient,date,cecum at,preparation\na.mp4,007,2026-03-24,7:05,7.5",
        "\ufeffsep=;\r\nVideo;MRN;Date;Caecum at;BBPS\r\nA;007;24.03.2026;07:05:00;7,5\r\n;;;;",
        "Videos\n\nFile name\tPatientID\tDate\tcecum_at\tBoston\nA.AVI\t007\t3/24/26\t425\t7.5\n",
        'A, B\nVideo,Patient #,Date,Cecum at (m:ss),Prep\na,="007",24-Mar-26,7:05:00 AM,7.5/9',
        "video,patient,date,cecum at,bbps\nD:\\May\\a.mp4,'007,46105,7 min 5 s,7.5\nTotal,,,,7.5",
        workbook({"A": [["Audit"], [], HEADINGS, ["a", "007", DAY, time(7, 5), 7.5]]}),
        workbook(
            {"Read me": [["Ask the unit"]], "A": [HEADINGS, ["a", "007", DAY, time(0, 7, 5), 7.5]]}
        ),
        workbook({"A": [HEADINGS, ["a", 7, DAY, time(7, 5), 7.5]]}, {"B2": "000", "D2": "h:mm"}),
    ],
)
def test_each_way_of_saving_it_reads_the_same(file):
    (entry,) = read(file).entries
    context, stated = entry.exam.context, entry.exam.statements
    assert (entry.problem, entry.parts) == (None, ("a.mp4",))
    assert (context.patient_id, context.performed_at.date()) == ("007", DAY.date())
    assert (stated.cecum_at_seconds, stated.preparation.total) == (425, 7.5)


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        (column("date", "03/04/2026", "24/04/2026"), date(2026, 4, 3)),
        (column("date", "03/04/2026", "04/24/2026"), date(2026, 3, 4)),
        (column("Date (MM/DD/YYYY)", "03/04/2026"), date(2026, 3, 4)),
        (column("date", "3.4.2026 14:30"), date(2026, 4, 3)),
        (column("date", "04/04/2026"), date(2026, 4, 4)),
        (column("date", "March 4th, 2026 2:30 PM"), date(2026, 3, 4)),
        (column("date", "2026/3/4"), date(2026, 3, 4)),
        ("video,date,born\na,03/04/2026,31/12/60", date(2026, 4, 3)),
    ],
)
def test_a_clue_settles_the_order_of_day_and_month(table, expected):
    assert first_exam(table).context.performed_at.date() == expected


@pytest.mark.parametrize(
    ("table", "video_seconds", "expected"),
    [
        (column("cecum at", "25:30:00"), None, 1530),
        (workbook({"A": [["video", "cecum at"], ["a", timedelta(hours=25.5)]]}), None, 1530),
        (column("cecum at", "0:20:00"), 60, 20),
        (column("cecum at", "0:20:00", "0:07:05"), 1800, 1200),
        (column("cecum at", "1:30:00", "7:05:00"), None, 90),
        (column("cecum at (min)", "7,5"), None, 450),
        (column("cecum at (s)", "20"), None, 20),
        (column("cecum at", "20"), 60, 20),
    ],
)
def test_a_clue_settles_a_time(table, video_seconds, expected):
    assert first_exam(table, video_seconds=video_seconds).statements.cecum_at_seconds == expected


@pytest.mark.parametrize(
    ("heading", "cell", "message"),
    [
        ("date", "03/04/2026", "either number could be the month"),
        ("date", "31/04/2026", "not a real date"),
        ("birth date", "2999-01-01", "in the future"),
        ("birth date", "1960", "not a real date"),
        ("cecum at", "0:20:00", "write 20 min or 20 s"),
        ("cecum at", "7.05", "minutes or seconds"),
        ("cecum at", "soon", "is not a time"),
        ("patient", "1.23457E+11", "has rounded this id"),
        ("patient", "#N/A", "shows an error"),
        ("age", "200", "at most 130"),
        ("preparation", "10", "at most 9"),
        ("preparation", "9 (2+2+2)", "do not add up"),
        ("procedure", "ERCP", "write colonoscopy, sigmoidoscopy or EGD"),
        ("intervention", "perhaps", "write yes or no"),
        ("indication category", "anaemia", "write screening, surveillance"),
    ],
)
def test_a_doubtful_cell_is_named_and_stops_no_other_row(heading, cell, message):
    bad, good = read(column(heading, cell, ""), video_seconds=1800).entries
    assert bad.problem.startswith(f"list.csv, cell B2 ({heading}): ")
    assert message in bad.problem
    assert good.problem is None


def test_dates_that_a_spreadsheet_converted_only_in_part_are_refused():
    rows = [["video", "date"], ["a", datetime(2026, 3, 4)], ["b", "13/04/2026"]]
    swapped, plain = read(workbook({"A": rows})).entries
    assert "cell B2 (date): the spreadsheet may have swapped" in swapped.problem
    assert plain.exam.context.performed_at.date() == date(2026, 4, 13)


def test_a_cell_merged_over_rows_holds_for_each():
    rows = [["video", "endoscopist"], ["a", "Dr Round"], ["b"]]
    entries = read(workbook({"A": rows}, merged=["B2:B3"])).entries
    assert [each.exam.context.endoscopist for each in entries] == ["Dr Round"] * 2


@pytest.mark.parametrize(
    ("cell", "category"),
    [
        ("Screening colonoscopy", "screening"),
        ("FIT+", "positive_screening_test"),
        ("positive_screening_test", "positive_screening_test"),
        ("Crohn's disease", "inflammatory_bowel_disease"),
        ("FIT", None),
        ("screening?", None),
        ("screening, after a positive FIT", None),
    ],
)
def test_a_category_is_never_guessed_from_free_text(cell, category):
    context = first_exam(column("indication", cell)).context
    assert (context.indication, context.indication_category) == (cell, category)


def test_the_cecum_may_not_have_been_reached():
    entries = read(column("cecum at", "Not reached", "not reached (poor prep)")).entries
    reasons = [each.exam.statements.cecum_not_reached for each in entries]
    assert reasons == ["other", "poor_preparation"]


@pytest.mark.parametrize(
    "table",
    [
        column("BBPS", "1+3+2"),
        column("BBPS", "6 (1, 3, 2)"),
        "video,BBPS (left),BBPS (right),BBPS (transverse),BBPS\na,2,1,3,6",
    ],
)
def test_boston_segments_go_from_right_to_left(table):
    preparation = first_exam(table).statements.preparation
    assert (preparation.right, preparation.transverse, preparation.left) == (1, 3, 2)


LESIONS = "video,site,size (cm),histology\nb,sigmoid,0.5,Tubular adenoma (LGD)\nB.mp4,,,pending"


def test_lesions_come_in_a_file_or_a_sheet():
    rows = [line.split(",") for line in LESIONS.splitlines()]
    in_sheet = read(workbook({"Sheet2": rows, "Sheet1": [["video"], ["b"]]})).entries[0].exam
    assert in_sheet == first_exam("video\nb", LESIONS)
    assert [each.size_mm for each in in_sheet.statements.lesions] == [5, None]
    assert [(each.lesion_id, each.histology) for each in in_sheet.results] == [("1", "adenoma")]


@pytest.mark.parametrize(
    ("table", "lesions", "count", "had_intervention"),
    [
        ("video\na", None, 0, None),
        ("video\na\nb", LESIONS, 0, False),
        ("video\na\nb", "video,site,histology", 0, None),
        (column("intervention", "yes", ""), LESIONS, 0, True),
        (column("procedure", "EGD", ""), LESIONS, 0, None),
        (column("polyps", "", ""), LESIONS, 0, None),
        (column("polyps", "0"), None, 0, False),
        (column("polyps", "2", ""), LESIONS, 2, True),
    ],
)
def test_what_a_video_with_no_lesion_row_means(table, lesions, count, had_intervention):
    exam = first_exam(table, lesions)
    stated = exam.statements
    assert (len(stated.lesions), stated.had_intervention) == (count, had_intervention)
    assert exam.results == ()


def test_a_lesion_without_a_video_puts_the_one_above_in_doubt():
    first, second = read("video\na\nb", "video,histology\na,HP\n,adenoma\nb,HP").entries
    assert first.problem.startswith("lesions.csv, cell A3 (video): this is empty")
    assert second.problem is None


def test_a_doubtful_lesion_stops_its_exam_and_a_stray_one_is_reported():
    matched = read("video\na\nb", "video,histology\na,adenoma?\nc,adenoma")
    assert matched.entries[0].problem.startswith("lesions.csv, cell B2 (histology): write adenoma")
    assert matched.entries[1].problem is None
    assert matched.problems == (
        "lesions.csv, cell A3 (video): no row of the list names this video",
    )


@pytest.mark.parametrize(
    ("file", "message"),
    [
        (csv_file("name,patient\na,1"), 'no heading row with a column "video"'),
        (csv_file("video,date,Date\na,,"), "columns B and C have the same heading"),
        (csv_file('video,notes\na,"open\nb,x'), "row 2: a quotation mark is never closed"),
        (TableFile("list.csv", "video\né".encode("cp1252")), "CSV UTF-8"),
        (TableFile("list.xls", b"\xd0\xcf\x11\xe0"), "save it as .xlsx"),
        (TableFile("list.xlsx", workbook({"A": []}).content[:999]), "is damaged"),
    ],
)
def test_an_unusable_file_is_refused_whole(file, message):
    with pytest.raises(TableError, match=message):
        read(file)
