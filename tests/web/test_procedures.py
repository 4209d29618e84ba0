"""Getting procedures in, finding and matching them, and what is counted and sent of them."""

import csv
import uuid

from playwright.sync_api import expect

from endoparse.timeline.labels import SITES, title_of
from tests.support.dicom import write_dicom
from tests.support.phantoms import SHORT_COLONOSCOPY, screens_of
from tests.support.processes import eventually
from tests.support.videos import write

MARKUP = "<img src=x onerror=alert(1)><b>Test</b>"
LOSE_THE_SECOND_ANSWER = """() => {
    const send = fetch;
    window.starts = [];
    window.fetch = async (url, request) => {
        const response = await send(url, request);
        const start = request.headers["Content-Range"]?.match(/[0-9]+/)[0];
        if (start && starts.push(Number(start)) === 2) throw new TypeError("Failed to fetch");
        return response;
    };
}"""


def test_parts_go_in_numeric_order_and_on_after_a_broken_connection(visit, site, tmp_path):
    draw, padding_bytes = screens_of(SHORT_COLONOSCOPY), 9 * 2**20
    first = write(tmp_path / "part2.mp4", draw, 20, rate=5)
    second = write(tmp_path / "part10.mp4", lambda at: draw(at + 20), 20, rate=5)
    with first.open("ab") as file:
        file.write(padding_bytes.to_bytes(4) + b"free" + bytes(padding_bytes - 8))
    tab = visit("new")
    tab.page.evaluate(LOSE_THE_SECOND_ANSWER)

    tab.field("Video files").set_input_files([second, first])
    tab.field("Model").select_option(index=2)
    tab.button("Upload").click()

    expect(tab.measure("withdrawal_seconds")).to_have_text("0:26")
    assert tab.page.evaluate("starts") == [0, 2**23, 2**23, 0]


def test_a_file_that_is_no_video_is_refused_in_the_form(visit):
    tab = visit("new")
    tab.expected_failures = {"422"}
    notes = {"name": "notes.mp4", "mimeType": "video/mp4", "buffer": b"not a video"}
    tab.field("Video files").set_input_files(notes)

    tab.button("Upload").click()

    expect(tab.page.locator("form .notice")).to_contain_text("video")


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


def test_the_list_has_pages_and_flags_a_duplicate(visit, site, analysed):
    unit = f"Unit {uuid.uuid4().hex[:6]}"
    analysed()
    analysed(unit=unit, patient={"id": "TEST-1", "family_name": "Placeholder"})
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


def test_a_conflict_is_settled_and_then_the_procedure_is_moved(
    visit, site, analysed, short, tmp_path
):
    video = write_dicom(tmp_path / "exam.dcm", [short.video.read_bytes()])
    typed = {"id": "TEST-9", "family_name": "Mistyped", "given_name": "Other"}
    procedure_id = analysed(video, patient=typed, unit="Day unit")
    tab = visit("match")

    tab.page.get_by_role("row", name="Mistyped").get_by_role("button").click()
    expect(tab.dialog).to_contain_text("TEST-0001")
    tab.button("Use these").last.click()
    tab.button("Save details").click()

    expect(tab.link("Mistyped, Other")).to_be_hidden()
    settled = site.client.get(procedure_id)
    assert (settled.match, settled.patient.id, settled.unit) == ("matched", "TEST-0001", "Day unit")
    tab.page.goto(f"{site.url}/#/procedures/{procedure_id}")
    tab.button("Change details").click()
    expect(tab.text("is withdrawn")).to_be_hidden()
    tab.field("Patient id").fill("TEST-0002")
    expect(tab.text("is withdrawn")).to_be_visible()
    tab.button("Save details").click()
    expect(tab.page.locator(".heading")).to_contain_text("TEST-0002")
    patient = settled.patient.model_copy(update={"id": "TEST-0002"})
    moved = settled.model_copy(update={"patient": patient, "context_etag": "c3"})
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
    tab.link("Quality").click()
    tab.field("Procedure").select_option("egd")
    row = tab.card("How often each site was missed").get_by_role("row", name=title_of(missed[0]))
    expect(row.locator("b").first).to_have_text("100%")


def test_a_parked_delivery_is_replayed_and_another_is_discarded(visit, site, engine, analysed):
    def delivery_of(procedure_id):
        found = site.http.get("/v1/deliveries", params={"procedure_id": procedure_id})
        return found.json()["deliveries"][0]

    eventually(lambda: not site.http.get("/v1/deliveries?state=pending").json()["deliveries"])
    engine.script[:] = ["AR", "AR"]
    replayed, discarded = (analysed(patient={"id": "TEST-3"}) for _ in "12")
    for each in (replayed, discarded):
        site.http.post(f"/v1/procedures/{each}/signatures", json={"etag": "r1"})
    eventually(lambda: {delivery_of(each)["state"] for each in (replayed, discarded)} == {"parked"})
    tab = visit("outbox")

    row = tab.page.get_by_role("row", name=delivery_of(replayed)["control_id"])
    row.get_by_role("button", name="Replay").click()
    expect(row).to_be_hidden()
    tab.button("Discard").click()
    tab.button("Discard").click()

    expect(tab.text("There is no parked delivery")).to_be_visible()
    assert delivery_of(discarded)["state"] == "discarded"
    eventually(lambda: delivery_of(replayed)["state"] == "delivered")
