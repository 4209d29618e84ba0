"""The Quality view: its filters, the exams behind a figure, and the roster."""

import csv
import re

import pytest
from playwright.sync_api import expect

from tests.support.cohorts import delete_exams, made_up_unit, store_exams

UNIT = "Audit & Co"


@pytest.fixture(scope="module", autouse=True)
def exams(site):
    """Dr Round and Dr Square, and one exam under another spelling of Dr Square."""
    made_up = list(made_up_unit(units=[UNIT]))[:350]
    fields, facts = made_up.pop()
    made_up.append((fields.model_copy(update={"endoscopist": "Square, B."}), facts))
    ids = store_exams(site.database, made_up)
    yield made_up
    delete_exams(site.database, ids)


def test_filters_survive_a_reload_and_a_figure_opens_its_exams(visit, exams):
    answers = [
        facts.values.get("cecum_reached")
        for fields, facts in exams
        if "round" in fields.endoscopist.lower() and fields.indication_category == "screening"
    ]
    tab = visit("quality")
    tab.field("Unit").select_option(UNIT)
    tab.field("Indication").select_option("Screening")
    tab.field("Endoscopist").select_option("Dr Round")

    tab.page.reload()

    expect(tab.page.locator(".counts")).to_contain_text(f"{len(answers)} exams")
    expect(tab.field("Unit")).to_have_value(UNIT)
    card = tab.card("Cecal intubation")
    expect(card.get_by_role("img", name="Funnel plot")).to_be_visible()
    row = card.get_by_role("row", name="Dr Round")
    expect(row.get_by_role("img", name="By month")).to_be_visible()
    assert "feedback for Dr Round" in tab.download("Feedback page for Dr Round").decode()

    row.get_by_role("link").click()

    rows = tab.page.locator(".exams tbody tr")
    expect(rows).to_have_count(25)
    expect(rows.filter(has_text="The cecum was not reached.")).to_have_count(answers.count(False))
    expect(rows.first).to_contain_text("Lowers the figure")
    lines = list(csv.DictReader(tab.download("Export exams").decode("utf-8-sig").splitlines()))
    assert [line["filter_indication_category"] for line in lines] == ["screening"] * len(answers)
    tab.click("Next")
    expect(tab.text("Page 2")).to_be_visible()
    expect(rows.first).to_contain_text(re.compile(r"Measured\s*Yes\s*\d+:\d\d"))

    tab.page.reload()
    tab.link("Back to the summary").click()
    expect(tab.field("Indication")).to_have_value("screening")


def test_a_likely_match_is_merged_and_parted_again(visit):
    tab = visit("quality")
    tab.link("Check the names").click()

    tab.open("Merge Square, B. into Dr Square")
    tab.click("Merge")
    expect(tab.button("Undo the merge of Square, B.")).to_be_visible()
    tab.link("Back to the summary").click()

    expect(tab.card("Overview").get_by_role("row", name="Dr Square")).to_contain_text("160 exams")
    tab.link("Endoscopists").click()
    tab.click("Undo the merge of Square, B.")
    expect(tab.button("Merge Square, B. into Dr Square")).to_be_visible()


def test_a_reader_sees_the_roster_but_cannot_change_it(visit, site):
    tab = visit("quality?part=roster", site.new_key("read"))

    expect(tab.card("Roster")).to_contain_text("Dr Round (190 procedures)")
    expect(tab.page.locator("main button")).to_have_count(0)
