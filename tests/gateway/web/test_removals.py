"""The Outbox's list of what a person must remove from a PACS."""

from playwright.sync_api import expect

from tests.gateway.web.tab import Tab
from tests.support.pacs import Orthanc
from tests.support.processes import eventually
from tests.support.records import ReviewedProcedure
from tests.support.systems import Serve


def test_a_removal_is_shown_until_an_admin_confirms_it(page, short, tmp_path):
    with (
        Orthanc(tmp_path) as pacs,
        Serve(tmp_path, destinations=[pacs.settings()]) as serve,
        Tab(page, serve.url) as tab,
    ):
        fields = {"patient": {"id": "TEST-1", "family_name": "Mistaken"}, "order_id": "ACC-1"}
        exam = ReviewedProcedure(serve, short.submit(serve, **fields))
        exam.sign()
        exam.settle()
        exam.move_to("TEST-2")
        eventually(lambda: exam.deliveries(state="to_remove"))
        page.set_extra_http_headers({})
        page.goto(f"{serve.url}/#/procedures/{exam.id}")
        expect(tab.text("pacs still holds a withdrawn report")).to_be_visible()

        tab.link("Outbox").last.click()

        card = page.get_by_role("region", name="from pacs by hand")
        for words in ("Mistaken (TEST-1)", "Accession number ACC-1", *pacs.objects()):
            expect(card).to_contain_text(words)
        tab.open("Mark as removed")
        tab.click("Confirm")
        expect(card).to_have_count(0)
        assert [each["state"] for each in exam.deliveries()] == ["delivered"] * 2
