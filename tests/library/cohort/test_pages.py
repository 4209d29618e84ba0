"""The summary and feedback pages, and the funnel's limits."""

import math
import re

import numpy as np
import pytest
from scipy import stats

from endoparse import Procedure
from endoparse.cohort.exams import CohortExam
from endoparse.cohort.facts import Facts
from endoparse.cohort.funnel import LEVELS, Funnel
from endoparse.cohort.pages import render_feedback_pages, render_summary_page
from endoparse.cohort.statistics import rate
from endoparse.cohort.view.figures import build_figure
from tests.support.cohorts import ENDOSCOPISTS, cohort_exams, made_up_unit
from tests.support.page import Page

LEFT_OUT = ("Dr Oval", "Dr Arc", "Dr Cone", "Dr Prism", "Dr Helix")
MARKUP = "../<img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def exams():
    return [each for each in cohort_exams(made_up_unit()) if each.endoscopist not in LEFT_OUT]


@pytest.fixture(scope="module")
def feedback(exams):
    return render_feedback_pages(exams)


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize(("count", "target"), [(3, 0.25), (40, 0.95), (200, 0.06), (5000, 0.35)])
def test_a_rate_is_outside_the_funnel_just_when_the_binomial_tail_is_small(count, target, level):
    low, high = Funnel(target, None, 1).limits(count, level)

    yeses, chance, tail = range(count + 1), stats.binom(count, target), (1 - level) / 2
    assert [yes / count < low for yes in yeses] == list(chance.cdf(yeses) < tail)
    assert [yes / count > high for yes in yeses] == list(chance.sf(range(-1, count)) < tail)


def test_a_mean_s_funnel_narrows_with_the_root_of_the_count():
    assert Funnel(360, 100, math.inf).limits(25, 0.95) == pytest.approx((320.8, 399.2), abs=0.01)


def test_the_summary_has_a_line_for_each_person_and_links_that_lead_somewhere(exams, feedback):
    page = Page(render_summary_page(exams))

    assert "Dr Round 190 exams" in page.text
    assert "dr round" not in page.text
    links = {each["href"] for tag, each in page.tags if tag == "a"}
    anchors = {f"#{each['id']}" for _, each in page.tags if "id" in each}
    assert links - anchors == {e.link for e in exams} | {f"feedback/{name}" for name in feedback}
    assert len(feedback) == len(ENDOSCOPISTS) - len(LEFT_OUT)
    assert "Histology is pending. exam" in page.text
    assert "at least 40% (unchecked)" in page.text


def test_a_feedback_page_names_no_colleague_and_no_exam(feedback):
    for html in feedback.values():
        assert sum(name.lower() in html.lower() for name in ENDOSCOPISTS) == 1
        assert "reports/" not in html


def test_three_exams_without_an_adenoma_are_put_down_to_chance(feedback):
    (html,) = (page for name, page in feedback.items() if name.startswith("dr-kite-"))

    assert (
        "Adenoma detection at least 25% 0% Not met 0 of 3 · 95% interval 0% to 56.1% "
        "Chance alone could explain the shortfall"
    ) in Page(html).text


def test_a_few_colleagues_get_no_dots_that_could_be_told_apart(exams, feedback):
    few = [exam for exam in exams if exam.endoscopist in ("Dr Kite", "Dr Wedge", "Dr Torus")]
    dot = 'r="3.5" fill="#aab4bd"'

    assert all(dot in html for html in feedback.values())
    assert not any(dot in html for html in render_feedback_pages(few).values())


def test_names_stay_text_and_make_safe_file_names(exams):
    marked = [exam._replace(endoscopist=MARKUP, title=MARKUP) for exam in exams[:5]]

    ((name, feedback),) = render_feedback_pages(marked).items()

    assert re.fullmatch(r"[\w-]+\.html", name)
    for page in map(Page, (feedback, render_summary_page(marked))):
        assert MARKUP in page.text
        assert not {"img", "script", "link"} & {tag for tag, _ in page.tags}


def test_an_egd_summary_gives_each_site_s_miss_rate():
    exams = cohort_exams(made_up_unit(Procedure.EGD))[:8]
    missed = sum(not exam.facts.values["fundus"] for exam in exams)

    text = Page(render_summary_page(exams)).text

    assert missed
    assert f"Fundus {100 * missed / 8:g}%" in text.partition("How often each site was missed")[2]


def test_a_site_s_miss_rate_opens_the_exams_that_missed_it():
    exams = cohort_exams(made_up_unit(Procedure.EGD))[:8]
    missed = [exam.link for exam in exams if not exam.facts.values["fundus"]]

    row = render_summary_page(exams).partition("<th>Fundus</th>")[2].partition("</tr>")[0]

    # Each exam is listed under everyone, and under its endoscopist.
    assert missed
    assert sorted(re.findall(r'href="([^"]+)"', row)) == sorted(missed * 2)


@pytest.mark.parametrize(
    ("answers", "is_certain", "words"),
    [
        ([0], [False], "1 of 1 unmeasured: 0%, if the indicator applies at all"),
        ([0, 0], [True, False], "1 of 2 unmeasured: 0% in any case"),
        ([1, 0], [True, False], "1 of 2 unmeasured: possibly 50% to 100%"),
        ([math.nan], [False], "1 of 1 unmeasured: possibly 0% to 100%"),
    ],
)
def test_the_bounds_of_an_exam_that_may_not_count(answers, is_certain, words):
    indicator = rate("name", "Title", np.array(answers, float), np.array(is_certain))

    assert build_figure(indicator).bounds == words


def test_exams_with_no_report_and_no_exams_at_all_still_make_a_page():
    failed = [CohortExam(each, Facts(), title="broken.mp4") for each in Procedure]

    assert (
        "analysis failed or has not finished. broken.mp4" in Page(render_summary_page(failed)).text
    )
    assert "There are no exams." in render_summary_page([])
