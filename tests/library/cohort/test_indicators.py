import csv
import io
from datetime import date
from itertools import product
from statistics import fmean
from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from endoparse import Procedure
from endoparse.cohort import statistics
from endoparse.cohort.csv_files import figures_csv
from endoparse.cohort.exams import Cohort, CohortExam
from endoparse.cohort.facts import Facts
from endoparse.cohort.guidelines import Guideline
from endoparse.cohort.indicators import compute_exam_values
from endoparse.cohort.summary import QualityFilters
from endoparse.cohort.table import compute_rows, group_exams
from endoparse.context import Extent, IndicationCategory
from endoparse.quality.definitions import Unit
from endoparse.timeline.labels import SITES


def exam(extent=None, *, signed=False, intervention=None, **values):
    facts = Facts(is_signed=signed, had_intervention=intervention, values=values)
    return CohortExam(Procedure.COLONOSCOPY, facts, extent)


def by_name(procedure, exams, guideline=Guideline.ESGE):
    cohort = Cohort(procedure, exams)
    found = [each.indicator(cohort.positions) for each in compute_exam_values(cohort, guideline)]
    return {each.name: each for each in found}


class ExamValue(NamedTuple):
    value: float | None
    is_certain: bool = True


def columns(exam_values):
    values, is_certain = zip(*exam_values, strict=True)
    return np.array(values, float), np.array(is_certain)


def rate(exam_values):
    return statistics.rate("", "", *columns(exam_values))


def mean(exam_values, unit):
    return statistics.mean("", "", *columns(exam_values), unit)


@given(st.integers(0, 40), st.integers(1, 40))
def test_a_rates_interval_is_wilsons(yes, no):
    found = rate([ExamValue(True)] * yes + [ExamValue(False)] * no).interval

    expected = stats.binomtest(yes, yes + no).proportion_ci(method="wilson")
    assert (found.low, found.high) == pytest.approx(tuple(expected), abs=1e-6)


@pytest.mark.parametrize("count", [*range(2, 15), 100])
def test_a_means_interval_is_students(count):
    values = [1000 + number**2 % 7 for number in range(count)]

    found = mean(list(map(ExamValue, values)), Unit.SECONDS).interval

    low, high = stats.t.interval(0.95, count - 1, fmean(values), stats.sem(values))
    assert found.high - found.low == pytest.approx(high - low, rel=1e-3)


@given(
    st.lists(
        st.builds(ExamValue, st.none() | st.floats(0, 1), st.booleans()), min_size=1, max_size=6
    )
)
def test_a_means_bounds_are_the_extremes_of_all_that_could_be_true(exam_values):
    options = [
        [[value] for value in ([0, 1] if each.value is None else [each.value])]
        + [[]] * (not each.is_certain)
        for each in exam_values
    ]
    worlds = [[value for chosen in world for value in chosen] for world in product(*options)]
    means = [fmean(world) for world in worlds if world]

    found = mean(exam_values, Unit.SHARE).bounds

    assert (found.low, found.high) == pytest.approx((min(means), max(means)))


@pytest.mark.parametrize(
    ("yes", "no", "unknown", "verdict"),
    [(9, 1, 0, "met"), (9, 0, 1, "met"), (8, 0, 2, "open"), (7, 2, 1, "not_met"), (0, 0, 0, None)],
)
def test_there_is_no_verdict_while_the_unmeasured_could_change_it(yes, no, unknown, verdict):
    exams = [exam(cecum_reached=True)] * yes + [exam(cecum_reached=False)] * no + [exam()] * unknown

    assert by_name(Procedure.COLONOSCOPY, exams)["cecal_intubation"].verdict == verdict


def test_mean_withdrawal_is_over_complete_exams_known_to_be_normal():
    reached = {"cecum_reached": True}
    exams = [
        exam(intervention=False, withdrawal_seconds=400, **reached),
        exam(intervention=False, withdrawal_seconds=500, **reached),
        exam(intervention=True, withdrawal_seconds=2000, **reached),
        exam(withdrawal_seconds=900, **reached),
        exam(intervention=False, cecum_reached=False),
        exam(Extent.SIGMOID, intervention=False, cecum_reached=False),
    ]

    found = by_name(Procedure.COLONOSCOPY, exams)

    withdrawal = found["withdrawal_seconds"]
    assert (withdrawal.value, withdrawal.measured, withdrawal.eligible) == (450, 2, 3)
    assert (withdrawal.bounds.low, withdrawal.bounds.high, withdrawal.verdict) == (450, 600, "met")
    assert (
        by_name(Procedure.COLONOSCOPY, exams, Guideline.ACG_ASGE_2024)[withdrawal.name].verdict
        == "open"
    )
    assert (found["cecal_intubation"].numerator, found["cecal_intubation"].eligible) == (4, 5)


def normal(seconds, born=None, on=None):
    one = exam(intervention=False, cecum_reached=True, withdrawal_seconds=seconds)
    return one._replace(birth_date=born, performed_on=on)


def test_acg_asge_counts_withdrawal_only_from_the_age_of_45():
    born = date(1981, 3, 4)
    exams = [
        normal(500, born, date(2026, 3, 4)),
        normal(100, born, date(2026, 3, 3)),
        normal(100, date(date.today().year - 20, 1, 1)),
        # These three may or may not count.
        normal(600, born),
        normal(600, None, date(2026, 3, 4)),
        normal(600, born, date(1970, 8, 23)),
    ]

    found = by_name(Procedure.COLONOSCOPY, exams, Guideline.ACG_ASGE_2024)["withdrawal_seconds"]

    assert (found.value, found.measured, found.eligible, found.verdict) == (500, 1, 4, "met")
    assert by_name(Procedure.COLONOSCOPY, exams)["withdrawal_seconds"].measured == 6


@pytest.mark.parametrize("seconds", [100, 900])
def test_with_nothing_measured_the_verdict_is_open(seconds):
    unstated = exam(cecum_reached=True, withdrawal_seconds=seconds)

    found = by_name(Procedure.COLONOSCOPY, [unstated])["withdrawal_seconds"]

    assert (found.value, found.verdict) == (None, "open")


@pytest.mark.parametrize(
    ("times", "verdict"), [((359.6,), "not_met"), ((350.0, 367.8, 361.4, 360.8), "met")]
)
def test_a_mean_is_judged_as_it_is_and_not_as_it_rounds(times, verdict):
    found = by_name(Procedure.COLONOSCOPY, list(map(normal, times)))

    assert found["withdrawal_seconds"].verdict == verdict


def test_a_rates_bounds_allow_for_exams_that_may_not_count():
    certain = [ExamValue(True), ExamValue(False), ExamValue(None)]
    uncertain = [ExamValue(True, False), ExamValue(False, False), ExamValue(None, False)]

    found = rate(certain + uncertain)

    assert (found.value, found.measured, found.eligible) == (0.5, 2, 6)
    assert (found.bounds.low, found.bounds.high) == (1 / 5, 4 / 5)


@pytest.mark.parametrize(
    ("age", "indication", "acg_asge", "esge", "uk"),
    [
        (44, "screening", "no", "no", "yes"),
        (45, "screening", "yes", "no", "yes"),
        (50, "surveillance", "yes", "yes", "yes"),
        (50, "diagnostic", "yes", "yes", "yes"),
        (60, "positive_screening_test", "no", "yes", "yes"),
        (60, "inflammatory_bowel_disease", "no", "yes", "yes"),
        (60, "genetic_syndrome", "no", "yes", "yes"),
        (None, "known_neoplasm", "no", "maybe", "yes"),
        (None, "screening", "maybe", "maybe", "yes"),
        (60, None, "maybe", "yes", "yes"),
        (30, None, "no", "no", "yes"),
    ],
)
def test_which_exams_count_toward_each_guideline_s_detection_rates(
    age, indication, acg_asge, esge, uk
):
    one = exam(polyps=1, adenoma_found=True, serrated_lesion_found=False)._replace(
        stated_age_years=age, indication_category=indication and IndicationCategory(indication)
    )
    counts = {"no": (0, 0), "maybe": (1, 0), "yes": (1, 1)}

    for guideline, expected in zip(Guideline, (acg_asge, esge, uk), strict=True):
        found = by_name(Procedure.COLONOSCOPY, [one], guideline)
        for name in ("adenoma_detection", "serrated_lesion_detection", "polyp_detection"):
            assert (found[name].eligible, found[name].measured) == counts[expected], guideline


@pytest.mark.parametrize(
    ("name", "targets", "unchecked"),
    [
        ("adenoma_detection", [0.35, 0.25, 0.15], [False, True, True]),
        ("serrated_lesion_detection", [0.06, None, None], [False, True, False]),
        ("polyp_detection", [None, 0.4, None], [False, True, False]),
        ("adequate_preparation", [0.9, 0.9, 0.9], [False, False, True]),
    ],
)
def test_a_target_or_age_limit_that_is_unchecked_says_so(name, targets, unchecked):
    found = [by_name(Procedure.COLONOSCOPY, [], guideline)[name] for guideline in Guideline]

    assert [each.target for each in found] == targets
    assert ["not been checked" in (each.note or "") for each in found] == unchecked


def test_net_withdrawal_and_photographs_are_over_complete_exams():
    exams = [
        exam(intervention=True, cecum_reached=True, net_withdrawal_seconds=400),
        exam(cecum_reached=True, net_withdrawal_seconds=500, cecum_photographed=False),
        exam(cecum_photographed=True),
        exam(cecum_reached=False),
    ]

    found = by_name(Procedure.COLONOSCOPY, exams)

    net, photographs = found["net_withdrawal_seconds"], found["cecal_photo_documentation"]
    assert (net.value, net.measured, net.eligible) == (450, 2, 3)
    assert (photographs.value, photographs.measured, photographs.eligible) == (0.5, 2, 3)


def test_esge_s_seven_minutes_apply_to_each_egd():
    exams = [exam(procedure_seconds=seconds) for seconds in [240] * 7 + [420, 900, 1380]]

    found = by_name(Procedure.EGD, exams)

    share, average = found["procedure_of_7_minutes"], found["procedure_seconds"]
    assert (share.value, share.target, share.verdict) == (0.3, 0.9, "not_met")
    assert (average.value, average.verdict) == (438, None)


def test_the_upper_gi_tables():
    everywhere = dict.fromkeys(SITES, True)
    exams = [
        exam(**everywhere, procedure_seconds=480, fundus_seconds=30, informative_fraction=0.5),
        exam(**everywhere | {"fundus": False}, procedure_seconds=300, fundus_seconds=0),
        exam(esophagus=True),
    ]

    found = by_name(Procedure.EGD, exams)

    values = {name: (each.value, each.measured) for name, each in found.items()}
    assert values["fundus_missed"] == values["every_site_seen"] == (0.5, 2)
    assert values["esophagus_missed"] == (0, 3)
    assert (values["procedure_seconds"], values["complete_procedure_seconds"]) == (
        (390, 2),
        (480, 1),
    )
    assert (values["fundus_seconds"], values["informative_fraction"]) == ((15, 2), (0.5, 1))
    assert found["procedure_seconds"].bounds.high is None


@pytest.mark.parametrize(
    ("name", "cell"),
    [
        ("=1+1", "'=1+1"),
        ("@SUM(A1)", "'@SUM(A1)"),
        ("a;-2+3", "a;'-2+3"),
        ('Ward "B", 2-West', 'Ward "B", 2-West'),
    ],
)
def test_a_groups_name_stays_text_in_csv(name, cell):
    cohort = Cohort(Procedure.COLONOSCOPY, [exam(signed=True), exam()])
    rows = compute_rows(cohort, group_exams([name, name], {}), Guideline.ESGE)
    filters = QualityFilters(procedure="colonoscopy", guideline="esge", unit=name)

    lines = list(csv.DictReader(io.StringIO(figures_csv(rows, filters))))

    assert {(line["filter_unit"], line["guideline"]) for line in lines} == {(cell, "esge")}
    assert {line["group"] for line in lines} == {cell}
    assert [(row.review, row.exams) for row in rows] == [
        ("all", 2),
        ("signed", 1),
        ("unreviewed", 1),
    ]
