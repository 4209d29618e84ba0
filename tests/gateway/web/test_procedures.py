"""Finding and matching procedures, and what is counted and sent of them."""

import csv
import re
import uuid

import pytest
from playwright.sync_api import expect

from endoparse.timeline.labels import SITES, label_title
from tests.support.dicom import write_dicom
from tests.support.processes import eventually

MARKUP = "<img src=x onerror=alert(1)><b>Test</b>"


def test_markup_and_formulas_stay_text(visit, analysed, short, tmp_path):
    context = {"patient": {"id": MARKUP, "family_name": MARKUP}, "endoscopist": MARKUP}
    analysed(short.afresh(tmp_path).video, unit="=1+1", **context)
    tab = visit("procedures")
    elements = tab.page.locator("main img[src=x], main b:text-is('Test')")

    tab.enter("Search", "<IMG")
    expect(tab.page.locator("tbody tr")).to_have_count(1)
    tab.link(MARKUP).click()
    expect(tab.page.get_by_role("heading", level=1)).to_have_text(MARKUP)
    expect(tab.measure("withdrawal_seconds")).to_be_visible()
    assert elements.count() == 0
    tab.link("Quality").click()
    tab.field("Group by").select_option("Endoscopist")
    expect(tab.card("Cecal intubation")).to_contain_text(MARKUP)
    assert elements.count() == 0

    tab.field("Group by").select_option("Unit")
    rows = csv.DictReader(tab.download("Export CSV").decode("utf-8-sig").splitlines())
    assert {row["group"] for row in rows if "1+1" in row["group"]} == {"'=1+1"}


def test_the_list_has_pages_and_flags_a_duplicate(visit, site, analysed, short, tmp_path):
    unit = f"Unit {uuid.uuid4().hex[:6]}"
    video, patient = short.afresh(tmp_path).video, {"id": "TEST-1", "family_name": "Placeholder"}
    analysed(video, patient=patient)
    analysed(video, unit=unit, patient=patient)
    for _ in range(25):
        site.submit(None, unit=unit, patient={"id": "TEST-2"})
    tab = visit("procedures")

    tab.enter("Unit", unit)
    expect(tab.page.get_by_role("row", name=unit)).to_have_count(25)
    expect(tab.page.locator(".list")).not_to_have_attribute("aria-busy", "true")
    tab.button("Older").click()

    expect(tab.page.locator("tbody tr")).to_have_count(1)
    expect(tab.page.locator("tbody tr")).to_contain_text("Duplicate")
    expect(tab.button("Older")).to_be_disabled()

    tab.connection().cut("search")
    tab.enter("Search", "someone else")
    expect(tab.page.locator(".list")).to_have_text("The server cannot be reached.Try again")
    tab.click("Try again")
    expect(tab.page.locator(".list")).to_have_text("No procedure matches.")


def test_the_list_is_busy_until_a_search_succeeds_or_fails(visit):
    tab = visit("procedures")
    results = tab.page.locator(".list")
    expect(results).not_to_be_empty()
    link = tab.connection()

    link.hold_response("search")
    tab.enter("Search", "nobody")
    link.wait_until_held()
    expect(results).to_have_attribute("aria-busy", "true")
    link.restore()
    expect(results).to_have_text("No procedure matches.")
    assert results.get_attribute("aria-busy") is None

    link.cut("search")
    tab.enter("Search", "somebody")
    expect(results).to_contain_text("cannot be reached")
    assert results.get_attribute("aria-busy") is None


def test_matching_the_last_row_of_a_page_goes_back_to_the_page_before(visit, site):
    for _ in range(26):
        site.submit(None)
    waiting = site.http.get("/v1/procedures?is_matched=false&page_size=500").json()["procedures"]
    for each in waiting[26:]:
        site.client.delete(each["id"])
    tab = visit("match")
    tab.click("Older")
    expect(tab.text("Page 2")).to_be_visible()

    tab.open("Match to a patient")
    tab.enter("Patient id", "TEST-4")

    expect(tab.page.locator("tbody tr")).to_have_count(25)


@pytest.mark.parametrize("is_first_erased", [False, True])
def test_the_same_video_under_a_second_patient_is_held_until_confirmed(
    visit, site, analysed, short, tmp_path, is_first_erased
):
    video = short.afresh(tmp_path).video
    first = analysed(video, patient={"id": "TEST-8", "family_name": "First"})
    second = analysed(video, patient={"id": "TEST-9", "family_name": "Second"})
    tab = visit(f"procedures/{second}")
    expect(tab.link("another patient")).to_be_visible()

    if is_first_erased:
        site.client.delete(first)
        tab.expected_failures = {"404"}

    tab.open("Settle the conflict")
    words = "has been erased" if is_first_erased else "First (TEST-8). If that is wrong, move"
    expect(tab.dialog).to_contain_text(words)
    tab.click("Save details")

    expect(tab.button("Change details")).to_be_visible()


def test_a_conflict_is_settled_and_then_the_procedure_is_moved(
    visit, site, analysed, short, tmp_path
):
    video = write_dicom(
        tmp_path / "exam.dcm", [short.afresh(tmp_path).video.read_bytes()], IssuerOfPatientID=None
    )
    typed = {"id": "TEST-9", "family_name": "Mistyped", "authority": "WARD"}
    procedure_id = analysed(video, patient=typed, unit="Day unit", indication="Screening")
    tab = visit("match")

    tab.page.get_by_role("row", name="Mistyped").get_by_role("button").click()
    expect(tab.dialog).to_contain_text("TEST-0001")
    tab.button("Use these").last.click()
    expect(tab.dialog).to_contain_text("Kept as submitted: Id issued by")
    tab.button("Save details").click()

    expect(tab.link("Mistyped")).to_be_hidden()
    settled = site.client.get(procedure_id)
    assert (settled.match, settled.patient.id, settled.unit) == ("matched", "TEST-0001", "Day unit")
    assert (settled.indication, settled.patient.authority) == ("Screening", "WARD")
    tab.page.goto(f"{site.url}/#/procedures/{procedure_id}")
    tab.open("Change details")
    expect(tab.text("is withdrawn")).to_be_hidden()
    tab.field("Patient id").fill("TEST-0002")
    expect(tab.text("is withdrawn")).to_be_visible()
    tab.button("Save details").click()
    expect(tab.page.locator(".heading")).to_contain_text("TEST-0002")
    patient = settled.patient.model_copy(update={"id": "TEST-0002"})
    moved = settled.model_copy(update={"patient": patient, "context_etag": "c3", "etag": "r1.c3"})
    assert site.client.get(procedure_id) == moved


def test_an_unmeasured_exam_leaves_bounds_and_an_open_verdict(visit, analysed, short, tmp_path):
    unit = f"Unit {uuid.uuid4().hex[:6]}"
    for model in ("phantom", "unsure"):
        analysed(short.afresh(tmp_path).video, model=model, unit=unit)
    tab = visit("quality")

    tab.field("Group by").select_option("Unit")
    tab.field("Guideline").select_option("ACG/ASGE 2024")

    expect(tab.card("Cecal intubation")).to_contain_text("at least 95%")
    cell = tab.card("Cecal intubation").get_by_role("row", name=unit).get_by_role("cell").first
    expect(cell.locator(".figure > *")).to_have_text(
        [
            "100%Open",
            "1 of 1 · 95% interval 20.7% to 100%",
            "1 of 2 unmeasured: possibly 50% to 100%",
        ]
    )


def test_the_missed_sites_of_an_egd_are_on_its_map_and_in_the_cohort(visit, site, egd):
    procedure_id = egd.submit(site)
    seen = site.report(procedure_id).sites
    missed = [name for name in SITES if seen[name].value is False]
    tab = visit(f"procedures/{procedure_id}")

    expect(tab.measure("site_coverage")).to_have_text(f"{25 - len(missed)} of 25")
    on_map = tab.page.locator(".site.missed").evaluate_all("all => all.map(s => s.dataset.site)")
    assert sorted(on_map) == sorted(missed)
    tab.page.goto(f"{site.url}/#/live/{procedure_id}")
    expect(tab.page.locator(".feed-status")).to_have_text("Ended")
    expect(tab.page.locator(".readout .value")).to_have_text(re.compile(r"^\d\d of 25"))
    for part in (".readout .value", ".situation", ".stomach"):
        expect(tab.page.locator(part)).to_be_in_viewport(ratio=1)
    tab.link("Quality").click()
    tab.field("Procedure").select_option("egd")
    row = tab.card("How often each site was missed").get_by_role("row", name=label_title(missed[0]))
    expect(row.locator("b").first).to_have_text("100%")


def test_a_figure_under_its_target_is_not_rounded_up_to_it(visit, analysed, colleague):
    unit = f"Unit {uuid.uuid4().hex[:6]}"
    procedure_id = analysed(unit=unit, to_seconds=30)
    colleague.state(procedure_id, cecum_at_seconds=10, exit_seconds=369.6, had_intervention=False)
    tab = visit("quality")

    tab.field("Group by").select_option("Unit")

    row = tab.card("Mean withdrawal time, normal exams").get_by_role("row", name=unit)
    expect(row.get_by_role("cell").first).to_contain_text("5:59Not met")


def test_parked_deliveries_are_shown_replayed_and_discarded(
    visit, site, engine, analysed, colleague
):
    def states():
        found = site.http.get("/v1/deliveries", params={"procedure_id": procedure_id})
        return [each["state"] for each in found.json()["deliveries"]]

    eventually(lambda: not site.http.get("/v1/deliveries?state=pending").json()["deliveries"])
    engine.script[:] = ["AE", "AE", "AA", "AE"]
    procedure_id = analysed(patient={"id": "TEST-3", "family_name": "Mistaken"})
    colleague.sign(procedure_id)
    eventually(lambda: states() == ["parked"])
    tab = visit(f"procedures/{procedure_id}")
    expect(tab.text("Revision 2 has not reached engine")).to_be_visible()
    tab.link("Outbox").last.click()
    row = tab.page.get_by_role("row", name="Mistaken (TEST-3)")

    tab.click("Replay")
    expect(tab.toast).to_contain_text("refused it again")
    expect(row).to_contain_text("Parked")
    tab.click("Replay")
    expect(tab.text("Revision 2 was delivered to engine")).to_be_visible()
    expect(tab.toast).to_be_empty()

    site.client.patch_context(procedure_id, patient={"id": "TEST-30", "family_name": "Right"})
    eventually(lambda: states() == ["parked", "delivered"])
    tab.click("Refresh")
    row.get_by_role("button", name="Discard").click()
    expect(tab.dialog).to_contain_text("engine will keep the result that this withdraws")
    tab.click("Discard")
    expect(tab.text("There is no parked delivery")).to_be_visible()
    assert states() == ["discarded", "delivered"]


def test_the_withdrawal_of_an_erased_procedure_can_be_replayed(
    visit, site, engine, analysed, colleague
):
    def deliveries(state):
        query = {"procedure_id": procedure_id, "state": state}
        return site.http.get("/v1/deliveries", params=query).json()["deliveries"]

    eventually(lambda: not site.http.get("/v1/deliveries?state=pending").json()["deliveries"])
    engine.script[:] = ["AA", "AE"]
    procedure_id = analysed(patient={"id": "TEST-3"})
    colleague.sign(procedure_id)
    eventually(lambda: deliveries("delivered"))
    site.client.patch_context(procedure_id, patient={"id": "TEST-30"})
    eventually(lambda: deliveries("parked"))
    site.client.delete(procedure_id)
    tab = visit("outbox")
    tab.expected_failures = {"404"}

    tab.click("Replay")

    expect(tab.text("was delivered to engine")).to_be_visible()
