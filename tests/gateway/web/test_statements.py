"""What a reviewer types, clicks and confirms is kept, with slow answers and unhurried clicks."""

import re

import pytest
from playwright.sync_api import expect

from endoparse import Procedure
from endoparse.phantom.script import Script, scene
from tests.support.phantoms import script_drawer, spans_in
from tests.support.videos import write


@pytest.fixture(scope="module")
def two_views(tmp_path_factory):
    """The cecum at 0:07 and, in a separate visit, at 0:28. The exit is at 0:36."""
    scenes = [scene(3, "outside"), scene(4), scene(4, "cecum"), scene(17), scene(4, "cecum")]
    script = Script(Procedure.COLONOSCOPY, (*scenes, scene(4), scene(3, "outside")), seed=7)
    video = tmp_path_factory.mktemp("two-views") / "exam.mp4"
    return write(video, script_drawer(script), script.duration_seconds, rate=5)


@pytest.mark.parametrize("delay_ms", [0, 400], ids=["during the press", "after the click"])
def test_a_typed_time_is_saved_and_signed_by_one_click(visit, site, analysed, delay_ms):
    procedure_id = analysed()
    tab = visit(f"procedures/{procedure_id}")
    tab.field("Cecum reached at").fill("8")
    tab.connection().slow_down(delay_ms)

    tab.save(2)
    tab.field("Cecum reached at").fill("9")
    tab.click("Sign…")

    expect(tab.dialog).to_contain_text("Cecum reached at 0:09")
    expect(tab.dialog.locator("[data-measure=withdrawal_seconds] .value")).to_have_text("0:27")
    assert site.client.report(procedure_id).statements.cecum_at_seconds == 8


def test_nothing_is_signed_past_a_time_that_was_refused_or_not_applied(visit, analysed):
    tab = visit(f"procedures/{analysed()}")
    tab.expected_failures = {"422"}
    tab.field("Cecum reached at").fill("0:38")
    tab.connection().slow_down(250)

    def assert_refused(text):
        tab.click("Sign…")
        expect(tab.toast).to_contain_text(text)
        expect(tab.dialog).to_have_count(0)

    assert_refused("outside the body")
    expect(tab.card("Your statements")).to_contain_text("outside the body")
    tab.field("Cecum reached at").fill("soon")
    assert_refused('Cecum reached at "soon" has not been accepted')
    tab.press("Escape")
    tab.field("Start").fill("0:05")
    assert_refused("has not been added")
    tab.field("Start").fill("")
    tab.segments("tool").click()
    tab.field("End").last.fill("0:26")
    assert_refused("has not been applied")
    tab.click("Move")
    tab.click("Sign…")
    expect(tab.button("Save and sign")).to_be_visible()


def test_shortcut_keys_act_on_the_video_and_leave_a_focused_list_alone(visit, analysed):
    tab = visit(f"procedures/{analysed()}")
    tab.field("Biopsy or polypectomy").focus()

    tab.press("l", "o", "n", "ArrowRight")

    expect(tab.field("End")).to_have_value("0:05")
    expect(tab.field("Biopsy or polypectomy")).to_have_value("")
    expect(tab.button("Undo")).to_be_disabled()


def test_a_double_click_dismisses_one_suggestion(visit, site, analysed, two_views):
    procedure_id = analysed(two_views, model="unsure")
    tab = visit(f"procedures/{procedure_id}")
    dismiss = tab.page.get_by_role("button", name="Dismiss")
    expect(dismiss).to_have_count(2)

    dismiss.first.click(delay=100)
    expect(tab.bar).to_contain_text("1 unsaved edit")
    tab.page.mouse.down(click_count=2)
    tab.page.mouse.up(click_count=2)
    tab.save(2)

    assert len(site.client.report(procedure_id).statements.removed) == 1


def test_the_first_of_two_confirmed_views_of_the_cecum_is_the_arrival(
    visit, site, analysed, two_views
):
    procedure_id = analysed(two_views, model="unsure")
    tab = visit(f"procedures/{procedure_id}")
    views = tab.page.get_by_role("button", name=re.compile("^Cecum.*stated by a person"))

    for order in (("0:28", "0:07"), ("0:07", "0:28")):
        tab.press("z", "z")
        expect(views).to_have_count(0)
        for count, start in enumerate(order, 1):
            tab.page.get_by_role("button", name=f"Confirm Cecum {start}").click(delay=200)
            expect(views).to_have_count(count)
        expect(tab.measure("withdrawal_seconds")).to_have_text("0:29")
    tab.save(2)

    expected = [pytest.approx(span, abs=0.5) for span in ((7, 11), (28, 32))]
    assert spans_in(site.client.report(procedure_id), "cecum") == expected


def test_clearing_a_cecum_that_was_resized_leaves_nothing_reached(visit, analysed):
    tab = visit(f"procedures/{analysed(model='unsure')}")
    tab.click("Confirm Cecum 0:10–0:16")
    expect(tab.measure("cecum_reached")).to_have_text("Yes")
    tab.drag("cecum", 15.9, 18)
    expect(tab.segments("cecum")).to_have_accessible_name(re.compile("0:10–0:18"))

    tab.enter("Cecum reached at", "")

    expect(tab.measure("cecum_reached")).to_have_text("Not measurable")
