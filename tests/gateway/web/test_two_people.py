"""A person acts only on what they saw, whatever a colleague or the network does meanwhile."""

import pytest
from playwright.sync_api import expect

ANNA = {"id": "TEST-A", "family_name": "Anna"}
BERT = {"id": "TEST-B", "family_name": "Bert"}


@pytest.fixture
def opened(visit, analysed):
    """Gives a tab that shows a new report of Anna's, and the procedure's id."""

    def open_report(**fields):
        procedure_id = analysed(**{"patient": ANNA} | fields)
        tab = visit(f"procedures/{procedure_id}")
        expect(tab.button("Sign…")).to_be_visible()
        return tab, procedure_id

    return open_report


def test_a_signature_is_refused_if_the_patient_changed_behind_its_dialog(opened, site):
    tab, procedure_id = opened()
    tab.expected_failures, link = {"409"}, tab.connection()
    tab.open("Sign…")
    expect(tab.dialog).to_contain_text("Anna (TEST-A)")
    link.hold_response(f"GET .*{procedure_id}$")

    tab.click("Sign")
    link.wait_until_held()
    site.client.patch_context(procedure_id, patient=BERT)
    link.restore()

    expect(tab.bar).to_contain_text("Patient id: TEST-A → TEST-B")
    expect(tab.toast).to_contain_text("Nothing was done")
    assert site.client.get(procedure_id).report_status == "preliminary"
    tab.click("Show it as it is now")
    expect(tab.toast).to_be_empty()
    tab.open("Sign…")
    expect(tab.dialog).to_contain_text("Bert (TEST-B)")


def test_an_outdated_page_neither_splits_nor_downloads(opened, site, colleague):
    tab, procedure_id = opened()
    tab.expected_failures = {"409"}
    tab.open("Split…")
    tab.field("End").first.fill("0:18")
    tab.press("Tab")
    colleague.sign(procedure_id)

    tab.click("Split")

    expect(tab.bar).to_contain_text("Revision 2: Signed by key:colleague")
    assert not site.client.get(procedure_id).is_split
    tab.click("Show it as it is now")
    tab.open("Split…")
    expect(tab.dialog).to_contain_text("The report that key:colleague signed is withdrawn")
    expect(tab.dialog).to_contain_text("Edits and any signature are left behind")
    tab.click("Cancel")
    colleague.state(procedure_id, cecum_at_seconds=8)
    colleague.sign(procedure_id)
    tab.click("HTML")
    expect(tab.bar).to_contain_text("Cecum reached at 0:08")
    assert not [url for url in tab.urls if "format=" in url]
    tab.click("Show it as it is now")
    expect(tab.card("Revisions").get_by_role("listitem").nth(2)).to_contain_text("Superseded")
    assert b'<p class="value">0:28</p>' in tab.download("HTML")


def test_a_colleagues_statements_are_shown_and_each_clash_is_settled(opened, site, colleague):
    tab, procedure_id = opened(model="unsure")
    tab.expected_failures = {"409"}
    tab.click("Confirm Cecum 0:10–0:16")
    tab.field("Biopsy or polypectomy").select_option("One was done")
    tab.field("Tool: checked throughout").click()
    expect(tab.bar).to_contain_text("3 unsaved edits")
    theirs = {"cecum_not_reached": "looping", "had_intervention": False, "altered_anatomy": True}
    colleague.state(procedure_id, **theirs)
    colleague.sign(procedure_id)

    tab.click("Save")

    expect(tab.bar).to_contain_text("Cecum not reached, because of looping")
    expect(tab.bar).to_contain_text("Revision 3: Signed by key:colleague")
    tab.click("Apply my edits")
    expect(tab.dialog.get_by_role("group")).to_have_count(2)
    expect(tab.dialog.get_by_role("radio", checked=True)).to_have_count(0)
    tab.field("Keep theirs: Cecum not reached, because of looping").check()
    tab.field("Use mine: Biopsy or polypectomy: one was done").check()
    tab.click("Apply")
    tab.save(4)
    stated = site.client.report(procedure_id, revision=4).statements
    mine = {"had_intervention": True, "checked": ("tool",)}
    assert stated.model_dump(exclude_defaults=True) == theirs | mine


def test_details_are_saved_after_a_colleagues_and_cannot_be_cancelled_midway(opened, site):
    tab, procedure_id = opened(unit="Day unit")
    tab.expected_failures, link = {"409"}, tab.connection()
    tab.enter("Cecum reached at", "8")
    tab.open("Change details")
    tab.field("Patient id").fill("TEST-B")
    site.client.patch_context(procedure_id, unit="Ward 2")
    tab.click("Save details")
    expect(tab.dialog).to_contain_text("Unit: Day unit → Ward 2")

    link.hold_response("PUT")
    tab.click("Save details")
    link.wait_until_held()
    tab.press("Escape", "Escape")

    expect(tab.button("Cancel")).to_be_disabled()
    link.restore()
    expect(tab.page.locator(".heading")).to_contain_text("TEST-B")
    tab.save(2)
    saved = site.client.get(procedure_id)
    assert (saved.patient.id, saved.unit) == ("TEST-B", "Ward 2")

    link.lose_response("PUT")
    tab.open("Change details")
    tab.enter("Patient id", "TEST-C")
    expect(tab.dialog).to_contain_text("cannot be reached")
    tab.click("Cancel")
    expect(tab.bar).to_contain_text("TEST-B → TEST-C")


def test_a_lost_answer_is_not_taken_for_a_colleagues_change(opened, site):
    tab, procedure_id = opened()
    tab.expected_failures, link = {"409"}, tab.connection()
    tab.enter("Cecum reached at", "8")
    link.lose_response("POST .*/revisions$", times=2)

    tab.click("Save")
    expect(tab.toast).to_contain_text("cannot be reached")
    tab.field("Biopsy or polypectomy").select_option("None was done")

    expect(tab.bar).to_contain_text("1 unsaved edit · Biopsy")
    link.lose_response("POST .*/signatures")
    tab.open("Sign…")
    tab.click("Save and sign")
    expect(tab.bar).to_contain_text("Revision 4 · Final")
    expect(tab.toast).to_be_empty()
    stated = site.client.report(procedure_id).statements
    assert (stated.cecum_at_seconds, stated.had_intervention) == (8, False)


def test_a_signature_that_never_left_is_not_sent_later_unasked(opened, site):
    tab, procedure_id = opened()
    tab.connection().cut("POST .*/signatures")
    tab.open("Sign…")
    tab.click("Sign")
    expect(tab.dialog).to_contain_text("cannot be reached")

    tab.click("Cancel")
    tab.enter("Cecum reached at", "8")
    tab.save(2)

    assert site.client.get(procedure_id).report_status == "preliminary"
