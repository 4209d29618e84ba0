import httpx
from playwright.sync_api import expect

from tests.support.problems import assert_problem

CREDENTIAL = "API key or access token"


def test_only_the_pages_files_need_no_credential(site):
    with httpx.Client(base_url=site.url) as stranger:
        assert "default-src 'none'" in stranger.get("/").headers["Content-Security-Policy"]
        assert stranger.get("/static/js/main.js").is_success
        assert_problem(stranger.get("/static/%2e%2e/routes.py"), 404, "NOT_FOUND")
        for path in ("/page/caller", "/page/wording"):
            assert_problem(stranger.get(path), 401, "UNAUTHENTICATED")


def test_a_reader_signs_in_is_offered_only_reading_and_signs_out(visit, site, analysed):
    key = site.new_key("read", name="reader")
    tab = visit(f"procedures/{analysed(model='unsure')}", key=None)
    tab.expected_failures = {"401"}

    tab.enter(CREDENTIAL, "not-a-key")
    expect(tab.dialog).to_contain_text("That was not accepted")
    tab.enter(CREDENTIAL, key)
    expect(tab.card("To confirm")).to_be_visible()
    tab.page.reload()

    expect(tab.card("To confirm")).to_be_visible()
    expect(tab.page.locator("nav a")).to_have_text(
        ["Procedures", "To match", "Live", "Quality", "Models"]
    )
    actions = tab.page.locator("main .actions button")
    expect(actions).to_have_text(["HTML", "PDF", "FHIR", "HL7"])
    assert tab.page.locator("video, main input").count() == 0
    tab.button("Sign out").click()
    expect(tab.field(CREDENTIAL)).to_be_visible()
    assert tab.page.evaluate("sessionStorage.length") == 0


def test_a_credential_that_runs_out_costs_no_edit(visit, site, analysed):
    key, procedure_id = site.new_key("read", "review", name="reviewer"), analysed()
    tab = visit(f"procedures/{procedure_id}", key=None)
    tab.expected_failures = {"401"}
    tab.enter(CREDENTIAL, key)
    expect(tab.dialog).to_be_hidden()
    tab.enter("Cecum reached at", "8")
    expect(tab.measure("withdrawal_seconds")).to_have_text("0:28")
    expect(tab.field("Show outside frames")).to_be_hidden()

    tab.page.evaluate("sessionStorage.setItem(sessionStorage.key(0), 'run-out')")
    # Fetching a clip may have raised the dialog already, which then covers the button.
    tab.page.locator("[data-key=Save]").dispatch_event("click")
    tab.enter(CREDENTIAL, site.token)
    expect(tab.dialog).to_contain_text("in use by key:reviewer")
    tab.enter(CREDENTIAL, key)

    expect(tab.card("Revisions")).to_contain_text("2. Edited by key:reviewer")
    assert site.client.report(procedure_id).statements.cecum_at_seconds == 8


def test_someone_who_may_only_submit_gets_a_receipt(visit, site, short):
    tab = visit("procedures", key=site.new_key("submit", name="recorder"))
    tab.field("Video files").set_input_files(short.video)

    tab.button("Upload").click()

    expect(tab.text("The recording was accepted")).to_be_visible()
    expect(tab.page.locator("nav a")).to_have_text(["Upload"])
