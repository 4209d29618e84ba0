import uuid

import pytest
from playwright.sync_api import expect

from tests.support.processes import eventually

# The short exam has its cecum at 10 s and its exit at 36 s. The queue starts with the newest exam.


@pytest.fixture
def queue(analysed, visit):
    """Submits exams to a unit of their own, and opens that unit's queue."""

    def open_queue(*exams):
        unit = uuid.uuid4().hex[:8]
        ids = [analysed(unit=unit, **each) for each in reversed(exams)][::-1]
        tab = visit("queue")
        tab.enter("Unit", unit)
        return tab, ids

    return open_queue


def patient(name, **more):
    return {"patient": {"id": f"Q-{name}", "family_name": name}, **more}


def expect_exam(tab, name):
    expect(tab.page.locator(".heading h1")).to_have_text(name)


def sign(tab):
    expect(tab.button("Sign")).to_be_enabled()
    tab.press("Enter")


def signed(site, procedure_id):
    eventually(lambda: site.client.get(procedure_id).report_status == "final")
    return site.client.report(procedure_id)


def test_three_exams_are_signed_from_the_keyboard_and_no_key_reaches_the_next(queue, site):
    tab, (first, second, third) = queue(
        patient("First", model="unsure"), patient("Second"), patient("Third")
    )
    expect_exam(tab, "First")
    expect(tab.text("3 to review")).to_be_visible()
    areas = tab.page.evaluate(
        "[...document.querySelectorAll('.choice')].map(t => t.offsetWidth * t.offsetHeight)"
    )
    assert len(areas) >= 3
    assert min(areas) > 0.98 * max(areas)
    # The next exam is loaded ahead. Asking for the title lets Playwright deliver its events.
    eventually(lambda: tab.page.title() and any(f"{second}/pictures" in u for u in tab.urls))

    tab.press("Enter", "1", "1", "n")
    expect(tab.measure("withdrawal_seconds")).to_have_text("0:26")
    expect(tab.card("Question")).to_contain_text("First (Q-First)")
    tab.page.keyboard.down("Enter")
    expect_exam(tab, "Second")
    tab.press("x", "2", "y")
    expect(tab.button("Sign")).to_be_enabled()
    tab.page.keyboard.down("Enter")
    tab.page.keyboard.up("Enter")
    tab.press("Backspace", "n")
    sign(tab)
    tab.press("Enter")
    expect_exam(tab, "Third")
    tab.press("u", "u", "d")
    sign(tab)

    expect(tab.text("No exam that matches these filters waits")).to_be_visible()
    stated = signed(site, first).statements
    assert (stated.cecum_at_seconds, stated.had_intervention) == (pytest.approx(10, abs=0.5), False)
    stated = signed(site, second).statements
    assert (stated.cecum_not_reached, stated.had_intervention) == ("obstruction", False)
    # This model reports the cecum, which "cannot tell" must neither confirm nor deny.
    report = signed(site, third)
    assert report.statements.cecum_uncertain
    assert report.measures["cecum_reached"].value is None
    assert report.measures["withdrawal_seconds"].value is None


def test_a_moment_from_the_storyboard_is_signed_once_over_a_broken_link(queue, site):
    tab, (exam,) = queue(patient("Only", model="unsure"))
    expect_exam(tab, "Only")
    link = tab.connection()

    tab.press("ArrowRight", "ArrowRight", "Enter")
    expect(tab.page.locator(".strip .frame:focus")).to_be_visible()
    tab.press("ArrowRight", "Enter")
    expect(tab.page.locator("video")).to_have_js_property("readyState", 4)
    at_seconds = tab.page.locator(".strip .frame:focus").evaluate("tile => tile.at_seconds")
    link.cut(":preview", times=2)
    tab.press("c", "n")
    expect(tab.card("Question")).to_contain_text("cannot be reached")
    tab.click("Try again")
    link.lose_response("signatures")
    expect(tab.measure("withdrawal_seconds")).to_have_text(f"0:{36 - round(at_seconds)}")
    sign(tab)

    expect(tab.text("1 signed")).to_be_visible()
    assert signed(site, exam).statements.cecum_at_seconds == at_seconds
    assert [each.origin for each in site.client.revisions(exam)] == [
        "analysis",
        "edit",
        "signature",
    ]


def test_two_reviewers_sign_only_what_they_saw_and_part_ways(queue, site, colleague):
    names = ("Changed", "Taken", "Near", "Far")
    tab, (changed, taken, near, _) = queue(*map(patient, names))
    expect_exam(tab, "Changed")
    tab.press("1", "n")
    expect(tab.button("Sign")).to_be_enabled()
    colleague.state(changed, altered_anatomy=True)

    tab.press("Enter")

    expect(tab.card("Question")).to_contain_text("Altered anatomy")
    assert site.client.get(changed).report_status == "preliminary"
    tab.click("Answer again")
    expect(tab.button("Not reached")).to_be_visible()
    tab.press("s")
    expect_exam(tab, "Taken")
    tab.press("1", "n")
    expect(tab.button("Sign")).to_be_enabled()
    colleague.sign(taken)
    colleague.sign(near)
    tab.press("Enter")
    expect(tab.card("Question")).to_contain_text("Signed by key:colleague")
    tab.click("Next exam")
    expect_exam(tab, "Far")
    tab.press("s")
    expect(tab.text("skipped 2 exams")).to_be_visible()
    tab.press("r")
    expect(tab.button("Not reached")).to_be_visible()
    assert site.client.report(taken).statements.had_intervention is None


def test_an_egd_has_no_cecum_and_problems_and_duplicates_are_left_out(queue, short, egd, tmp_path):
    video = short.afresh(tmp_path).video
    tab, _ = queue(
        patient("Copy", video=video),
        patient("Mislabelled", procedure="egd"),
        {"video": egd.afresh(tmp_path).video, "procedure": "egd", "to_seconds": 20},
        patient("Copy", video=video),
    )
    expect_exam(tab, "No patient")
    expect(tab.card("Question")).to_contain_text("Was anything removed?")
    tab.press("y")
    expect(tab.button("Sign")).to_be_enabled()
    tab.press("k")
    expect(tab.button("Pause")).to_be_visible()
    expect(tab.card("Question")).to_contain_text("not sent until it is matched")
    sign(tab)
    expect_exam(tab, "Copy")

    tab.press("s")

    left_out = tab.card("Left out of the queue").get_by_role("listitem")
    expect(left_out).to_contain_text(["Duplicate", "Other procedure"])
