import re
import uuid

import pytest
from playwright.sync_api import expect

from tests.support.page import Page
from tests.support.phantoms import spans_in
from tests.support.processes import eventually

BRIGHTEST = """video => {
    const canvas = new OffscreenCanvas(16, 16).getContext("2d");
    canvas.drawImage(video, 0, 0, 16, 16);
    const pixels = canvas.getImageData(0, 0, 16, 16).data;
    const isShown = video.readyState >= 2 && !video.seeking;
    return isShown ? Math.max(...pixels.filter((_, index) => index % 4 < 3)) : null;
}"""


def near(*spans):
    return [pytest.approx(span, abs=0.5) for span in spans]


def test_upload_confirm_the_cecum_sign_and_see_withdrawal_time(visit, site, short, tmp_path):
    unit, tab = f"Unit {uuid.uuid4().hex[:6]}", visit("new")
    tab.field("Video files").set_input_files(short.afresh(tmp_path).video)
    typed = {"Patient id": "TEST-77", "Family name": "Placeholder", "Unit": unit}
    for label, text in (typed | {"Performed": "2026-05-04T23:30"}).items():
        tab.field(label).fill(text)
    tab.button("Upload").click()

    expect(tab.measure("withdrawal_seconds")).to_have_text("Not measurable")
    expect(tab.measure("cecum_reached")).to_have_text("Not measurable")
    expect(tab.segments("cecum")).to_have_accessible_name(re.compile("only suggested"))
    expect(tab.card("To confirm").locator("img")).to_be_visible()
    tab.button("Confirm Cecum 0:10–0:16").click()
    expect(tab.measure("withdrawal_seconds")).to_have_text("0:26")
    tab.field("Biopsy or polypectomy").select_option("None was done")
    tab.button("Sign…").click()
    expect(tab.dialog).to_contain_text("Placeholder (TEST-77)")
    expect(tab.page.locator(".heading")).to_contain_text("2026-05-04 23:30")
    tab.button("Save and sign").click()

    expect(tab.card("Revisions")).to_contain_text("3. Signed by admin")
    procedure_id = tab.page.url.rpartition("/")[2]
    report = site.client.report(procedure_id)
    assert report.status == "final"
    assert report.measures["withdrawal_seconds"].value == pytest.approx(26, abs=0.5)
    assert site.client.get(procedure_id).performed_at.isoformat() == "2026-05-04T23:30:00+05:30"
    assert b'<p class="value">0:26</p>' in tab.download("HTML")
    assert tab.download("HL7").startswith(b"MSH|")
    kept = tab.page.evaluate("JSON.stringify([document.title, localStorage, sessionStorage])")
    addresses = [url for url in tab.urls if url.startswith("http")]
    assert not re.search("TEST-77|Placeholder", " ".join([kept, tab.page.url, *addresses]))

    tab.link("Quality").click()
    tab.field("Group by").select_option("Unit")
    for end in ("From", "To"):
        tab.field(end).fill("2026-05-04")
    row = tab.card("Overview").get_by_role("row", name=unit)
    expect(row).to_contain_text(re.compile(r"0:26\s*Not met"))
    for end in ("To", "From"):
        tab.field(end).fill("2026-05-05")
    expect(tab.text("0 exams")).to_be_visible()


def test_the_page_and_the_html_report_show_the_same_text(visit, site, analysed, colleague):
    procedure_id = analysed()
    # 12 of the 32 s inside the body leave a share of 0.625, which can be rounded either way.
    blurred = {"label": "uninformative", "start_seconds": 17, "end_seconds": 29}
    colleague.state(procedure_id, added=[blurred], had_intervention=False)
    assert site.client.report(procedure_id).measures["informative_fraction"].value == 0.625
    printed = Page(site.client.export(procedure_id, "html").decode()).text

    tab = visit(f"procedures/{procedure_id}", key=site.new_key("read"))

    rows = tab.card("All measures").locator("tbody tr")
    expect(rows.filter(has_text=re.compile("^Informative frames")).locator("b")).to_have_text("63%")
    shown = [" ".join(row.locator("th, b").all_text_contents()) for row in rows.all()]
    shown += tab.card("Stated by a person").locator("p").all_text_contents()
    assert "A person stated that no biopsy or polypectomy was done." in shown
    assert [text for text in shown if text not in printed] == []


def test_the_video_follows_the_timeline_and_hides_the_outside_until_asked(visit, analysed):
    tab = visit(f"procedures/{analysed()}")
    video, position = tab.page.locator("video"), tab.page.get_by_role("slider")

    eventually(lambda: video.evaluate(BRIGHTEST) is not None)
    assert video.evaluate(BRIGHTEST) < 30
    assert not [url for url in tab.urls if "whole-clips" in url]
    tab.field("Show outside frames").check()
    eventually(lambda: (video.evaluate(BRIGHTEST) or 0) > 30)

    with tab.page.expect_response(re.compile(r"/whole-clips/2\b")):
        tab.page.mouse.click(*tab.point_at("ileum", 18.5))
    eventually(lambda: video.evaluate("v => v.currentTime") == pytest.approx(8.5, abs=0.15))
    tab.button("Play").click()
    eventually(lambda: float(position.get_attribute("aria-valuenow")) > 20.5)
    tab.button("Pause").click()
    at_seconds = float(position.get_attribute("aria-valuenow"))
    assert video.evaluate("v => v.currentTime") == pytest.approx(at_seconds % 10, abs=1)


def test_segments_are_moved_added_and_removed_by_keyboard(visit, site, analysed):
    procedure_id = analysed()
    tab = visit(f"procedures/{procedure_id}")

    tab.segments("tool").focus()
    tab.press("Enter", "Shift+ArrowRight", "Shift+ArrowRight", "l", "l", "]")
    expect(tab.segments("tool")).to_have_accessible_name("Tool 0:22–0:30, stated by a person")
    expect(tab.segments("tool")).to_be_focused()
    tab.press("Tab", "Tab", "Delete")
    expect(tab.measure("rectal_retroflexion_seen")).to_have_text("No")
    tab.press("Home", "l", "i", "ArrowRight", "ArrowRight", "o", "a")
    expect(tab.segments("tool")).to_have_count(2)
    tab.press("c")
    expect(tab.measure("withdrawal_seconds")).to_have_text("0:29")
    tab.press("z")
    expect(tab.measure("withdrawal_seconds")).to_have_text("0:26")
    tab.save(2)

    report = site.client.report(procedure_id)
    assert spans_in(report, "tool") == near((5, 7), (22, 30))
    assert spans_in(report, "rectal_retroflexion") == []


def test_segments_are_moved_resized_and_drawn_by_mouse(visit, site, analysed):
    procedure_id = analysed(model="unsure")
    tab = visit(f"procedures/{procedure_id}")

    tab.drag("cecum", 13, 20)
    tab.drag("tool", 22, 25)
    expect(tab.segments("tool")).to_have_accessible_name(re.compile("0:23–0:27"))
    tab.drag("tool", 26.85, 28)
    expect(tab.segments("tool")).to_have_accessible_name(re.compile("0:23–0:28"))
    tab.drag("uninformative", 9, 6)
    expect(tab.segments("uninformative")).to_have_count(1)
    tab.save(2)

    report = site.client.report(procedure_id)
    assert spans_in(report, "tool") + spans_in(report, "uninformative") == near((23, 28), (6, 9))
    assert report.measures["cecum_reached"].reason == "needs_confirmation"


def test_statements_change_the_measures_and_a_refused_one_is_dropped(visit, site, analysed):
    procedure_id = analysed(model="unsure", from_seconds=8)
    tab = visit(f"procedures/{procedure_id}")
    tab.expected_failures = {"422"}

    expect(tab.measure("procedure_seconds")).to_have_text("Not measurable")
    tab.enter("Entry at", "0:20")
    expect(tab.card("Your statements")).to_contain_text("The entry cannot be after 0:08")
    expect(tab.button("Undo")).to_be_disabled()
    tab.enter("Entry at", "-1:00")
    expect(tab.measure("procedure_seconds")).to_have_text("1:36")
    tab.button("Cecum is here").click()
    expect(tab.measure("withdrawal_seconds")).to_have_text("0:28")
    tab.field("Cecum not reached, because of").select_option("Looping")
    expect(tab.measure("cecum_reached")).to_have_text("No")
    tab.field("Tool: checked throughout").click()
    tab.save(2)

    stated = site.client.report(procedure_id).statements.model_dump(exclude_defaults=True)
    assert stated == {"entry_seconds": -60, "cecum_not_reached": "looping", "checked": ("tool",)}


def test_a_stale_edit_is_refused_and_can_be_put_on_the_newer_revision(visit, site, analysed):
    procedure_id = analysed()
    tab = visit(f"procedures/{procedure_id}")
    tab.expected_failures = {"409"}
    tab.enter("Cecum reached at", "0:08")
    expect(tab.measure("withdrawal_seconds")).to_have_text("0:28")
    theirs = {"etag": "r1", "statements": {"had_intervention": True}}
    site.http.post(f"/v1/procedures/{procedure_id}/revisions", json=theirs).raise_for_status()

    tab.button("Save").click()

    expect(tab.bar).to_contain_text("Revision 2: Edited by admin")
    assert site.client.get(procedure_id).latest_revision == 2
    tab.button("Apply my edits").click()
    tab.save(3)
    stated = site.client.report(procedure_id).statements
    assert (stated.cecum_at_seconds, stated.had_intervention) == (8, True)


def test_edits_to_a_signed_report_are_guarded_and_then_wait_as_a_draft(visit, site, analysed):
    procedure_id = analysed()
    site.http.post(f"/v1/procedures/{procedure_id}/signatures", json={"etag": "r1"})
    tab = visit(f"procedures/{procedure_id}")
    expect(tab.button("Sign…")).to_be_disabled()
    tab.enter("Cecum reached at", "8")

    with tab.page.expect_event("dialog") as asked:
        tab.page.once("dialog", lambda question: question.dismiss())
        tab.link("Quality").click()
    assert "not saved" in asked.value.message
    tab.save(3)

    expect(tab.page).to_have_url(re.compile(procedure_id))
    expect(tab.text("Revision 3 is a draft")).to_contain_text("the report is revision 2")
    assert b'<p class="value">0:26</p>' in tab.download("HTML")
    tab.expected_failures = {"409"}
    assert tab.download("Redacted video")[4:8] == b"ftyp"
    tab.open("Discard draft…")
    tab.click("Discard draft")
    expect(tab.bar).to_contain_text("Revision 2 · Final")
    expect(tab.measure("withdrawal_seconds")).to_have_text("0:26")
    assert site.client.get(procedure_id).latest_revision == 2


def test_a_recording_is_split_at_the_playhead(visit, site, analysed):
    whole = analysed()
    tab = visit(f"procedures/{whole}")
    tab.open("Split…")
    expect(tab.field("End").first).to_have_value("")
    tab.field("End").first.fill("0")
    tab.click("Split")
    expect(tab.dialog).to_contain_text("0:00–0:00 must end after it starts")
    tab.click("Cancel")
    tab.page.mouse.click(*tab.point_at("ileum", 18))

    tab.open("Split…")
    expect(tab.dialog).to_contain_text("withdrawn")
    tab.click("Another exam")
    tab.button("Remove").last.click()
    tab.click("Split")

    tab.link("Exam 2").click()
    expect(tab.page.locator(".player .time")).to_have_text("0:18 / 0:40")
    expect(tab.page.locator(".heading")).to_contain_text("No patient id")
    made = site.http.get("/v1/procedures").json()["procedures"]
    ranges = [(p["from_seconds"], p["to_seconds"]) for p in made if p["split_from"] == whole]
    assert sorted(ranges) == near((0, 18), (18, 40))


def test_an_exam_is_excluded_with_a_reason_and_restored(visit, site, analysed):
    procedure_id = analysed()
    tab = visit(f"procedures/{procedure_id}")

    tab.open("Exclude…")
    tab.enter("Reason", "A test of the camera")

    expect(tab.text("Excluded by admin")).to_contain_text("A test of the camera")
    expect(tab.button("Sign…")).to_be_hidden()
    assert site.client.get(procedure_id).exclusion.reason == "A test of the camera"
    tab.open("Restore…")
    tab.click("Restore")
    expect(tab.button("Sign…")).to_be_enabled()
