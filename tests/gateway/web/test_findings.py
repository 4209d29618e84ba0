import pytest
from playwright.sync_api import expect

POLYP = {"id": "theirs", "at_seconds": 21, "site": "Rectum", "size_mm": 4}


def test_a_persons_findings_are_edited_undone_signed_and_given_histology(visit, analysed, site):
    procedure_id = analysed(patient={"id": "F1"}, age_years=61, had_intervention=False)
    tab = visit(f"procedures/{procedure_id}")
    for segment, score in (("Right", "1"), ("Transverse", "3"), ("Left", "3")):
        tab.field(f"{segment} colon").select_option(score)
    expect(tab.field("Boston total")).to_have_value("7")
    tab.field("Notes").press_sequentially("<b>clock</b>\nlooks calm")
    tab.open("Change the indication")
    tab.field("Category of indication").select_option("screening")
    tab.click("Save details")
    tab.page.get_by_role("button", name="Add a lesion for the tool").click()
    tab.field("Site").fill("Sigmoid colon")
    tab.field("Size in mm").fill("6")
    tab.field("Removal").select_option("cold_snare")
    tab.enter("Time", "soon")
    expect(tab.dialog).to_contain_text("is not a time")
    tab.enter("Time", "0:22")
    expect(tab.dialog).to_have_count(0)
    expect(tab.field("Biopsy or polypectomy")).to_have_value("true")
    expect(tab.page.locator(".offered")).to_have_count(0)
    tab.click("Delete Polyp 1")
    expect(tab.field("Biopsy or polypectomy")).to_have_value("")
    tab.click("Undo")
    tab.click("Go to 0:22")
    tab.click("Use this moment for: Ileocecal valve")

    tab.open("Sign…")
    expect(tab.dialog).to_contain_text("Polyp at 0:22, Sigmoid colon, 6 mm, Cold snare.")
    tab.click("Save and sign")
    tab.open("Enter histology of Polyp 1")
    tab.field("Histology").last.select_option("adenoma")
    tab.click("Add addendum")

    expect(tab.card("Histology")).to_contain_text("Adenoma")
    procedure, stated = site.client.get(procedure_id), site.client.report(procedure_id).statements
    assert (procedure.indication_category, procedure.age_years) == ("screening", 61)
    assert (procedure.report_status, procedure.latest_revision) == ("final", 3)
    assert stated.preparation.segments == {"right": 1, "transverse": 3, "left": 3}
    assert stated.notes == "<b>clock</b>\nlooks calm"
    assert stated.cecum_at_seconds is None
    assert [(each.landmark, each.at_seconds) for each in stated.photographs] == [
        ("ileocecal_valve", 22)
    ]
    (lesion,), (addendum,) = stated.lesions, site.client.addenda(procedure_id)
    assert (addendum.lesion_id, addendum.histology) == (lesion.id, "adenoma")


def test_two_peoples_findings_are_merged_and_a_clash_is_asked(visit, analysed, site, colleague):
    procedure_id = analysed()
    tab = visit(f"procedures/{procedure_id}")
    tab.field("Right colon").select_option("2")
    tab.open("Add one at this moment…")
    tab.enter("Time", "0:30")
    expect(tab.bar).to_contain_text("2 unsaved edits")
    colleague.state(procedure_id, lesions=[POLYP], preparation={"right": 1, "left": 3})
    tab.expected_failures = {"409"}

    tab.click("Save")
    expect(tab.bar).to_contain_text("Polyp at 0:21, Rectum, 4 mm")
    tab.open("Apply my edits")
    expect(tab.dialog).to_contain_text("Clash 1 of 1")
    tab.field("Use mine: Boston score, right: 2").check()
    tab.click("Apply")
    tab.save(3)

    stated = site.client.report(procedure_id).statements
    assert [each.at_seconds for each in stated.lesions] == [21, 30]
    assert stated.preparation.segments == {"right": 2, "transverse": None, "left": 3}


def test_another_systems_findings_are_boxed_confirmed_and_dismissed(visit, analysed, site):
    procedure_id = analysed()
    left, top, right, bottom = site.client.report(procedure_id).storyboard[0].crop
    # The upper left quarter of the endoscope's picture.
    box = {"left": left, "top": top, "right": (left + right) / 2, "bottom": (top + bottom) / 2}
    findings = [{"at_seconds": at, "label": "Polyp", "boxes": [box]} for at in (7, 27)]
    body = {"system": "<i>Detector", "findings": findings}
    site.http.post(f"/v1/procedures/{procedure_id}/external-findings", json=body).raise_for_status()
    tab = visit(f"procedures/{procedure_id}")
    panel = tab.card("Suggested by other systems")
    expect(panel.locator("figure")).to_contain_text(["Insertion<i>Detector", "Withdrawal"])

    tab.click("Go to 0:27")

    expect(panel.locator(".boxes i")).to_have_count(2)
    # The boxes are drawn anew as the video loads, so both are measured in one step.
    picture, drawn = tab.page.wait_for_function(
        """() => {
            const found = [...document.querySelectorAll(".screen :is(.boxes, .boxes i)")];
            const rectangles = found.map((each) => each.getBoundingClientRect());
            const plain = ({ x, y, width, height }) => ({ x, y, width, height });
            const isDrawn = found.length === 2 && rectangles.every((each) => each.width);
            return isDrawn && rectangles.map(plain);
        }"""
    ).json_value()
    quarter = picture | {"width": picture["width"] / 2, "height": picture["height"] / 2}
    assert drawn == pytest.approx(quarter, abs=1)
    tab.click("Dismiss Polyp at 0:07")
    tab.open("Confirm… Polyp at 0:27")
    tab.click("Add")
    tab.save(2)
    found = site.http.get(f"/v1/procedures/{procedure_id}/external-findings").json()["findings"]
    assert [each["state"] for each in found] == ["dismissed", "confirmed"]
    tab.click("Show the 1 dismissed")
    tab.click("Restore Polyp at 0:07")
    expect(tab.button("Dismiss Polyp at 0:07")).to_be_visible()
