"""Stretches with no live view, photos, and recordings that may hold two patients."""

import numpy as np
from playwright.sync_api import expect

from endoparse import Procedure
from endoparse.phantom.script import Script, scene
from tests.support.phantoms import SHORT_COLONOSCOPY, script_drawer
from tests.support.videos import encode_jpegs, write


def test_the_timeline_shows_a_photo_and_a_lost_view(visit, analysed, tmp_path):
    live = script_drawer(SHORT_COLONOSCOPY)

    def draw(at_seconds):
        if at_seconds >= 28:
            return np.zeros_like(live(0))
        return live(12 if 12 <= at_seconds < 15 else at_seconds)

    tab = visit(f"procedures/{analysed(write(tmp_path / 'exam.mp4', draw, 40, rate=5))}")

    expect(tab.text("There is no live view at 0:28–0:40")).to_be_visible()
    expect(tab.page.get_by_title("Black screen 0:28–0:40").first).to_be_visible()
    tab.click("Photo at 0:12")
    position = tab.page.get_by_role("slider").get_attribute("aria-valuenow")
    assert 12 < float(position) < 15


def test_same_exam_is_one_step_beside_its_figures_and_can_be_taken_back(
    visit, site, analysed, tmp_path
):
    out = scene(3, "outside")
    scenes = (out, scene(5), scene(5, "cecum"), scene(4), scene(7, "outside"), scene(10), out)
    script = Script(Procedure.COLONOSCOPY, scenes, seed=7)
    video = write(tmp_path / "exam.mp4", script_drawer(script), script.duration_seconds, rate=5)
    procedure_id = analysed(video, unit=tmp_path.name)
    tab = visit("procedures")
    tab.enter("Unit", tmp_path.name)
    expect(tab.page.locator("tbody tr")).to_have_count(1)
    expect(tab.page.locator("tbody .badge").first).to_have_text("Several exams?")
    tab.link("No patient").click()
    question = tab.card("One patient or two?")
    expect(question.locator("[data-measure=withdrawal_seconds] .value")).to_have_text("0:26")
    expect(question.get_by_role("button")).to_have_text(["Same exam", "Split…"])

    tab.click("Same exam")

    expect(tab.bar).to_contain_text("Revision 2 ·")
    expect(tab.measure("withdrawal_seconds")).to_have_text("0:26")
    assert site.client.report(procedure_id).statements.same_exam
    tab.field("Same exam throughout").click()
    expect(question).to_be_visible()
    tab.click("Save")
    expect(tab.card("Revisions")).to_contain_text("3. Edited")
    assert site.client.get(procedure_id).problem == "multiple_procedures"


def test_the_room_says_that_there_is_no_live_view(visit, site, live_frames):
    black = np.zeros_like(script_drawer(SHORT_COLONOSCOPY)(0))
    [jpeg] = encode_jpegs(lambda _: black, [0])
    room = site.submit(None)
    site.send_frames(room, live_frames[:150] + [(at, jpeg) for at, _ in live_frames[150:230]])

    tab = visit(f"live/{room}")

    expect(tab.page.locator(".situation")).to_contain_text("No live view: Black screen")
