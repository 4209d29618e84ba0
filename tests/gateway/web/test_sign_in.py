"""Signing in through Keycloak, staying signed in, and signing out."""

import httpx
import pytest
from playwright.sync_api import expect

from endoparse.cohort.names import spelling_id
from tests.gateway.web.tab import Tab
from tests.support.keycloak import Realm, user
from tests.support.processes import free_port
from tests.support.systems import ADMIN_KEY, Serve

# The page renews a token 30 s before it expires, so this makes it renew every 2 s.
SHORT_LIFE_SECONDS = 32
# Makes the server refuse the next call that fits the pattern, as it would with an expired token.
EXPIRE_TOKEN = """pattern => {
    const send = fetch;
    window.fetch = (url, request = {}) => {
        if (!RegExp(pattern).test(`${request.method} ${url}`)) return send(url, request);
        window.fetch = send;
        const headers = { ...request.headers, Authorization: "Bearer expired" };
        return send(url, { ...request, headers });
    };
}"""


@pytest.fixture(scope="module")
def realm(keycloak):
    users = [
        user("reviewer", "Test", "Reviewer", "Endoscopy reviewers"),
        user("endoscopist", "Test", "Endoscopist", "Endoscopists", staff_id="S1"),
        user("nurse", "Test", "Nurse", "Endoscopy rooms"),
        user("operator", "Test", "Operator", "Endoscopy admins"),
    ]
    return Realm(keycloak, users)


@pytest.fixture(scope="module")
def site(tmp_path_factory, realm):
    with Serve(tmp_path_factory.mktemp("site"), admin_key=ADMIN_KEY, **realm.settings) as serve:
        yield serve


@pytest.fixture
def sign_in(page, site, realm):
    """Opens a view as someone who is not signed in, and signs in as the user."""
    with Tab(page, site.url, provider=realm.origin) as tab:
        tab.expected_failures = {"401"}

        def open_view(view, username):
            page.goto(f"{site.url}/#/{view}")
            if username:
                tab.click("Sign in")
                realm.sign_in(page, username)
                expect(tab.button("Sign out")).to_be_visible()
            return tab

        yield open_view
    page.context.clear_cookies()


def test_a_deep_link_survives_signing_in_and_signing_out_ends_the_session(
    sign_in, site, realm, analysed
):
    procedure_id = analysed(patient={"id": "P1"})
    tab = sign_in(f"procedures/{procedure_id}", "reviewer")
    expect(tab.page).to_have_url(f"{site.url}/#/procedures/{procedure_id}")
    tab.page.reload()

    tab.open("Sign…")
    expect(tab.dialog).to_contain_text("You sign as Test Reviewer.")
    tab.click("Sign")
    expect(tab.card("Revisions")).to_contain_text("Signed by Test Reviewer")
    (signed,) = site.rows("report_audit", target=procedure_id, action="report.sign")
    assert signed.actor == f"oidc:{realm.subjects['reviewer']}"

    tab.click("Sign out")
    expect(tab.dialog).to_contain_text("Sign in with your hospital account")
    assert realm.sessions("reviewer") == []
    assert tab.page.evaluate("sessionStorage.length") == 0


def test_the_policy_gains_only_the_token_endpoint(site, realm):
    page, other = (
        httpx.get(f"{site.url}/{path}").headers["Content-Security-Policy"]
        for path in ("", "static/icon.svg")
    )

    token_endpoint = f"{realm.issuer}/protocol/openid-connect/token"
    assert page == other.replace("connect-src 'self'", f"connect-src 'self' {token_endpoint}")
    assert "Apache License" in httpx.get(f"{site.url}/static/vendor/LICENSE.txt").text


def test_a_key_works_while_the_provider_is_down(page, realm, tmp_path):
    down = {"oidc_issuer": f"http://127.0.0.1:{free_port()}", "port": free_port()}
    settings = realm.settings | down | {"admin_key": ADMIN_KEY}
    with Serve(tmp_path, **settings) as serve, Tab(page, serve.url) as tab:
        tab.expected_failures = {"401", "503"}
        page.goto(serve.url)
        expect(tab.dialog).to_contain_text("The identity provider cannot be reached")

        tab.enter("API key or access token", ADMIN_KEY)

        expect(tab.link("Admin")).to_be_visible()


def test_a_live_room_goes_on_while_the_token_is_renewed(sign_in, site, realm, live_frames):
    room = site.submit(None)
    site.send_frames(room, live_frames[:201])
    realm.change(accessTokenLifespan=SHORT_LIFE_SECONDS)
    tab = sign_in(f"live/{room}", "nurse")
    timer = tab.page.locator(".readout .value")

    for _ in "12":
        with tab.page.expect_response(lambda each: each.url.endswith("/token")) as renewal:
            expect(timer).to_be_visible()
        assert renewal.value.ok
    realm.change(accessTokenLifespan=300)
    site.send_frames(room, live_frames[201:251])

    expect(timer).to_have_text("0:15")
    assert sum(url.endswith("/events") for url in tab.urls) == 1


def test_an_upload_goes_on_after_its_token_has_expired(sign_in, short, tmp_path):
    tab = sign_in("new", "nurse")
    tab.field("Video files").set_input_files(short.afresh(tmp_path).video)
    tab.field("Model").select_option(index=2)
    tab.page.evaluate(EXPIRE_TOKEN, "PUT .*/recording")

    tab.click("Upload")

    expect(tab.measure("withdrawal_seconds")).to_have_text("0:26")
    assert sum("/recording?part=1" in url for url in tab.urls) == 2


def test_a_session_that_has_ended_costs_no_edit_and_is_not_taken_over(
    sign_in, site, realm, analysed
):
    procedure_id = analysed()
    tab = sign_in(f"procedures/{procedure_id}", "reviewer")
    tab.expected_failures.add("400")
    tab.enter("Cecum reached at", "8")
    expect(tab.measure("withdrawal_seconds")).to_have_text("0:28")

    def open_popup():
        with tab.page.expect_popup() as opened:
            tab.click("Sign in")
        return opened.value

    realm.end_sessions("reviewer")
    tab.page.evaluate(EXPIRE_TOKEN, "POST .*/revisions$")
    tab.click("Save")
    realm.sign_in(open_popup(), "nurse")
    expect(tab.dialog).to_contain_text("in use by Test Reviewer")
    popup = open_popup()
    # Keycloak first asks for the password of the person who signed in last.
    popup.locator("#reset-login").click()
    realm.sign_in(popup, "reviewer")

    expect(tab.card("Revisions")).to_contain_text("2. Edited by Test Reviewer")
    assert site.client.report(procedure_id).statements.cecum_at_seconds == 8


def test_a_key_still_works_and_a_stale_answer_from_the_provider_is_explained(sign_in, site):
    tab = sign_in("procedures", None)
    tab.page.goto(f"{site.url}/?state=unknown&code=unknown")
    expect(tab.dialog).to_contain_text("The sign-in did not finish")

    tab.text("Use a key").click()
    tab.enter("API key or access token", site.new_key("read", name="reader"))

    expect(tab.page.locator("#caller")).to_contain_text("key:reader")


def test_an_endoscopist_sees_corrects_and_signs_only_their_own_exams(sign_in, site, analysed):
    patient = {"id": "P2", "family_name": "Ownpatient", "birth_date": "1960-01-02"}
    ordered = {"accession_number": "A1", "visit": {"id": "V1"}, "ordering_provider": {"id": "D1"}}
    own = analysed(
        endoscopist="Dr Ownexams", patient=patient, performed_at="2026-03-04T09:30:15", **ordered
    )
    theirs = site.submit(None, endoscopist="Dr Colleague", patient={"family_name": "Otherpatient"})
    tab = sign_in("procedures", "endoscopist")
    tab.expected_failures |= {"403", "404"}
    main = tab.page.locator("main")
    expect(main).to_contain_text("not linked to an endoscopist")
    details = {"name": "Dr Ownexams", "staff_id": "S1"}
    site.http.put(f"/v1/endoscopists/{spelling_id('Dr Ownexams')}", json=details)

    tab.click("Try again")
    expect(main).to_contain_text("Ownpatient")
    expect(main).not_to_contain_text("Otherpatient")
    expect(tab.page.locator("nav a")).to_have_text(
        ["Procedures", "Review queue", "Live", "Quality"]
    )
    tab.link("Quality").click()
    expect(tab.card("Overview")).to_contain_text("Dr Ownexams")
    expect(main).not_to_contain_text("Dr Colleague")
    tab.page.goto(f"{site.url}/#/procedures/{theirs}")
    expect(main).to_contain_text("no such procedure")

    tab.page.goto(f"{site.url}/#/procedures/{own}")
    expect(tab.page.locator(".heading .actions button")).to_have_text(["Change details"])
    tab.open("Change details")
    tab.enter("Indication", "Anaemia")
    expect(tab.dialog).to_be_hidden()
    expect(tab.page.locator(".heading")).to_contain_text("Anaemia")
    tab.open("Sign…")
    tab.click("Sign")
    expect(tab.card("Revisions")).to_contain_text("Signed by Test Endoscopist")


def test_an_admin_makes_links_and_revokes_a_key_and_finds_that_in_the_audit_record(sign_in, site):
    own = site.submit(None, endoscopist="Dr Linked")
    tab = sign_in("access", "operator")
    expect(tab.card("Accounts")).to_contain_text("Test Operator")

    tab.open("New key…")
    tab.enter("Name", "own-figures")
    expect(tab.dialog).to_contain_text("Choose at least one role")
    tab.field("read_own").check()
    tab.click("Create")
    headers = {"Authorization": f"Bearer {tab.field('Secret of own-figures').input_value()}"}
    tab.click("Done")
    tab.open("Link key:own-figures")
    tab.field("Endoscopist").select_option(label="Dr Linked")
    tab.click("Save")
    expect(tab.card("Accounts")).to_contain_text("Dr Linked")
    assert httpx.get(f"{site.url}/v1/procedures/{own}", headers=headers).is_success
    tab.open("Revoke own-figures")
    tab.click("Revoke")
    expect(tab.card("Keys")).not_to_contain_text("own-figures")
    assert httpx.get(f"{site.url}/v1/procedures/{own}", headers=headers).status_code == 401

    tab.link("Audit").click()
    actions = tab.page.locator("td[data-heading=Action]")
    tab.field("Who").select_option(label="Test Operator")
    expect(actions).to_have_text(["key.revoke", "account.link", "account.link", "key.create"])
    tab.field("Who").select_option(label="Anyone")
    tab.enter("Procedure's id or address, or another target", f"{site.url}/#/procedures/{own}")
    expect(actions).to_have_text(["procedure.read", "procedure.create"])
