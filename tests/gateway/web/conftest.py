import json
import os
import shutil

import httpx
import pytest
from playwright.sync_api import expect, sync_playwright

from endoparse.models.bundle import MANIFEST_NAME, load_bundle
from tests.gateway.web.tab import Tab
from tests.support.checkout import require
from tests.support.processes import Process, free_port
from tests.support.receivers import MllpReceiver
from tests.support.systems import ADMIN_KEY, Serve

# This only catches a hang. It is not a speed goal.
TIMEOUT_MS = 60_000
expect.set_options(timeout=TIMEOUT_MS)


def unsure_bundle(folder):
    """The phantom bundle, but with no whole procedures behind it, so its cecum is suggested."""
    shutil.copytree(load_bundle("phantom").folder, folder)
    manifest = json.loads((folder / MANIFEST_NAME).read_text()) | {"name": "unsure"}
    for label in ("cecum", "ileum"):
        manifest["labels"][label]["kind"] = "suggested"
        manifest["labels"][label]["evidence"]["whole_procedures"] = None
    (folder / MANIFEST_NAME).write_text(json.dumps(manifest))
    return folder


@pytest.fixture(scope="package")
def engine():
    with MllpReceiver() as receiver:
        yield receiver


@pytest.fixture(scope="package")
def site(tmp_path_factory, engine):
    """A server that asks for credentials, and whose default model only suggests the cecum."""
    folder = tmp_path_factory.mktemp("site")
    models = f"{unsure_bundle(folder / 'unsure')},phantom"
    destinations = [engine.settings(when="signed")]
    settings = {"models": models, "destinations": destinations, "time_zone": "Asia/Kolkata"}
    with Serve(folder, admin_key=ADMIN_KEY, **settings) as serve:
        yield serve


@pytest.fixture(scope="package")
def chromium(tmp_path_factory):
    require(path := shutil.which("chromium"), "run `make servers` first")
    folder, port = tmp_path_factory.mktemp("chromium"), free_port()
    command = [path, "--headless", "--no-first-run", "--hide-scrollbars"]
    command += [f"--user-data-dir={folder / 'profile'}"]
    unwanted = ("gpu", "quic", "background-networking", "component-update", "sync", "dev-shm-usage")
    command += [f"--disable-{each}" for each in unwanted]
    command += ["--no-sandbox"] if os.geteuid() == 0 else []
    with Process([*command, f"--remote-debugging-port={port}"], folder / "log", port) as process:
        yield process


@pytest.fixture(scope="module")
def page(chromium):
    """Scoped to a module, because Playwright's event loop would interfere with other tests."""
    with sync_playwright() as playwright:
        address = f"http://127.0.0.1:{chromium.port}"
        browser = playwright.chromium.connect_over_cdp(address, is_local=True)
        size = {"width": 1280, "height": 800}
        with browser.new_context(viewport=size, timezone_id="America/Lima") as context:
            context.set_default_timeout(TIMEOUT_MS)
            yield context.new_page()


@pytest.fixture
def visit(page, site):
    """Opens a view as if a proxy added this key. The tab is checked for errors at the end."""
    with Tab(page, site.url) as tab:

        def open_view(view, key=ADMIN_KEY):
            page.set_extra_http_headers({"Authorization": f"Bearer {key}"} if key else {})
            page.goto(f"{site.url}/#/{view}")
            return tab

        yield open_view


@pytest.fixture
def analysed(site, short, tmp_path):
    """Submits a video, by default a short exam, and returns its id once it has a report."""

    def submit(video=None, **fields):
        procedure_id = site.submit(video or short.afresh(tmp_path).video, **fields)
        site.report(procedure_id)
        return procedure_id

    return submit


class Colleague:
    """Another reviewer, who works through the API on whatever is the latest revision."""

    def __init__(self, http):
        self._http = http

    def state(self, procedure_id, **statements):
        self._post(procedure_id, "revisions", statements=statements)

    def sign(self, procedure_id):
        self._post(procedure_id, "signatures")

    def _post(self, procedure_id, collection, **body):
        path = f"/v1/procedures/{procedure_id}"
        body["etag"] = self._http.get(path).json()["etag"]
        self._http.post(f"{path}/{collection}", json=body).raise_for_status()


@pytest.fixture(scope="package")
def colleague(site):
    headers = {"Authorization": f"Bearer {site.new_key('read', 'review', name='colleague')}"}
    with httpx.Client(base_url=site.url, headers=headers, timeout=TIMEOUT_MS / 1000) as http:
        yield Colleague(http)
