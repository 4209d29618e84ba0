"""The findings of REAL-Colon's 60 colonoscopies, loaded as lists, give the rates that they hold.

The findings are real. The videos are phantoms, and the indications and endoscopists are made up.
"""

import re
from itertools import cycle

import pytest

from tests.support.checkout import SHARED_DATA, require
from tests.support.cli import invoke
from tests.support.lists import read_rows, write_distinct_copy, write_tiny_exam

# One worker analyses the 60 exams once.
pytestmark = pytest.mark.xdist_group("real-findings")

EXAMS = SHARED_DATA / "findings" / "real_colon_procedures.csv"
LESIONS = SHARED_DATA / "findings" / "real_colon_lesions.csv"
COUNTED, EXCLUDED = ("Screening", "Surveillance", "Diagnostic"), ("FIT+", "IBD", "Lynch syndrome")
CLASSES = {
    "adenoma_detection": {"AD"},
    "serrated_lesion_detection": {"SSL"},
    "polyp_detection": {"AD", "SSL", "TSA", "HP", "OTHER"},
}


@pytest.fixture(scope="module")
def exams():
    """Each exam's row, with the classes of its lesions, an indication and an endoscopist."""
    require(EXAMS.exists(), "the real findings are not in ../shared/data")
    rows, lesions = read_rows(EXAMS), read_rows(LESIONS)
    for row, indication in zip(rows, cycle((*COUNTED, *COUNTED, *EXCLUDED, "", "see the letter"))):
        name = row["unique_video_name"]
        own = [each["histology_class"] for each in lesions if each["unique_video_name"] == name]
        row |= {"classes": own, "indication": indication, "endoscopist": f"Centre {name[:3]}"}
    assert (len(rows), len(lesions)) == (60, 132)
    return rows


@pytest.fixture(scope="module")
def out(exams, tmp_path_factory):
    """The lesions file is read as it was published. The list has two more columns."""
    folder = tmp_path_factory.mktemp("real")
    video = write_tiny_exam(folder / "tiny.mp4")
    for name in (row["unique_video_name"] for row in exams):
        write_distinct_copy(video, folder / "videos" / f"{name}.mp4", name)
    added = ["Indication,Endoscopist", *(f"{e['indication']},{e['endoscopist']}" for e in exams)]
    lines = map(",".join, zip(EXAMS.read_text().splitlines(), added, strict=True))
    (folder / "list.csv").write_text("\n".join(lines))
    tables = ("--list", folder / "list.csv", "--lesions", LESIONS)
    options = ("--out", folder / "out", "--model", "phantom", "--guideline", "acg_asge_2024")
    assert invoke("analyze", folder / "videos", *tables, *options).exit_code == 0
    return folder / "out"


def shown_figures(out, indicator):
    """From the summary page, by line: the count, the measured, the unmeasured and the bounds."""
    page, figures = (out / "summary.html").read_text(), {}
    for line in re.findall(rf'<tr id="{indicator}-.*?</tr>', page, re.DOTALL):
        title = re.search(r"([^>]+)</th>", line)[1]
        found, measured = re.search(r">(\d+) of (\d+) ·", line).groups()
        line = re.sub(r"([\d.]+%) in any case", r"possibly \1 to \1", line)
        unknown = re.search(r"(\d+) of \d+ unmeasured: possibly ([\d.]+)% to ([\d.]+)%", line)
        figures[title] = (
            int(found),
            int(measured),
            *map(float, unknown.groups() if unknown else ()),
        )
    return figures


def by_line(exams):
    names = sorted({row["endoscopist"] for row in exams})
    return {"Everyone": exams} | {n: [e for e in exams if e["endoscopist"] == n] for n in names}


def expected_figure(known, unknown, may_add, may_fail):
    """`known` are yes and no. Of the unknown exams, so many may be a yes, and so many a no."""
    found, measured = sum(known), len(known)
    bounds = (found / (measured + may_fail), (found + may_add) / (measured + may_add))
    more = (unknown, *(100 * each for each in bounds)) if unknown else ()
    return pytest.approx((found, measured, *more), abs=0.06)


@pytest.mark.parametrize("indicator", CLASSES)
def test_the_detection_rates_are_those_of_the_tables(indicator, exams, out):
    expected = {}
    for title, rows in by_line(exams).items():
        known, unknown = [], []
        for row in rows:
            if int(row["age"]) >= 45 and row["indication"] not in EXCLUDED:
                is_found = bool(CLASSES[indicator] & set(row["classes"]))
                (known if row["indication"] in COUNTED else unknown).append(is_found)
        expected[title] = expected_figure(known, len(unknown), sum(unknown), unknown.count(False))
    assert shown_figures(out, indicator) == expected


def test_only_a_total_of_8_or_more_shows_that_the_preparation_was_adequate(exams, out):
    expected = {}
    for title, rows in by_line(exams).items():
        totals = [float(row["bbps"]) for row in rows]
        known = [each >= 8 for each in totals if not 6 <= each < 8]
        unknown = len(totals) - len(known)
        expected[title] = expected_figure(known, unknown, unknown, unknown)
    assert shown_figures(out, "adequate_preparation") == expected


def test_each_exam_has_its_own_findings_in_the_table(exams, out):
    for exam, row in zip(exams, read_rows(out / "procedures.csv"), strict=True):
        assert row["video"] == f"{exam['unique_video_name']}.mp4"
        assert (row["age_years"], float(row["preparation_total"])) == (
            exam["age"],
            float(exam["bbps"]),
        )
        assert int(row["polyps"]) == sum(each != "NO POLYP" for each in exam["classes"])
        assert row["adenoma_found"] == str("AD" in exam["classes"]).lower()
        assert row["had_intervention"] == str(bool(exam["classes"])).lower()
        assert row["histology_pending"] == "0"
