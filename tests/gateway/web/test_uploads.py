"""Uploads that are broken off, cancelled, mistyped, resumed and replaced."""

import re
import uuid

import pytest
from playwright.sync_api import expect

from tests.support.phantoms import SHORT_COLONOSCOPY, script_drawer
from tests.support.videos import write

CHUNK_BYTES = 2**23
NOTES = {"name": "notes.mp4", "mimeType": "video/mp4", "buffer": b"not a video"}


@pytest.fixture(scope="module")
def halves(tmp_path_factory):
    """The short colonoscopy in two files, of which the first takes two chunks to send."""
    draw, folder = script_drawer(SHORT_COLONOSCOPY), tmp_path_factory.mktemp("halves")
    first = write(folder / "part9.mp4", draw, 20, rate=5)
    second = write(folder / "part10.mp4", lambda at: draw(at + 20), 20, rate=5)
    padding_bytes = CHUNK_BYTES + 2**20
    with first.open("ab") as file:
        file.write(padding_bytes.to_bytes(4) + b"free" + bytes(padding_bytes - 8))
    return first, second


def sent_offsets(link):
    return [int(re.search(r"bytes (\d+)", call)[1]) for call in link.calls("^PUT")]


def find_procedures(site, unit):
    return site.http.get("/v1/procedures", params={"unit": unit}).json()["procedures"]


def test_parts_go_in_numeric_order_and_on_after_lost_answers(visit, site, halves):
    unit, tab = uuid.uuid4().hex, visit("new")
    link = tab.connection()
    link.lose_response("POST v1/procedures$")
    link.lose_response(f"bytes {CHUNK_BYTES}-")

    tab.field("Video files").set_input_files(halves[::-1])
    tab.field("Model").select_option(index=2)
    tab.field("Unit").fill(unit)
    tab.click("Upload")

    expect(tab.measure("withdrawal_seconds")).to_have_text("0:26")
    assert sent_offsets(link) == [0, CHUNK_BYTES, CHUNK_BYTES, 0]
    assert len(find_procedures(site, unit)) == 1


def test_a_missing_part_is_named_and_nothing_is_measured_across_it(visit, halves, tmp_path):
    later = tmp_path / "part11.mp4"
    later.write_bytes(halves[1].read_bytes())
    tab = visit("new")

    tab.field("Video files").set_input_files([halves[0], later])
    expect(tab.text("Part 10 is missing")).to_be_visible()
    tab.field("Model").select_option(index=2)
    tab.click("Upload")

    # The second figure is what "same exam" would give.
    expect(tab.measure("withdrawal_seconds")).to_have_text(["Not measurable"] * 2)
    expect(tab.page.locator(".notice", has_text="Part 10 is missing")).to_contain_text("at 0:20")


def test_a_running_upload_is_locked_until_it_is_cancelled(visit, site, halves):
    unit, tab = uuid.uuid4().hex, visit("new", key=site.new_key("submit"))
    link = tab.connection()
    link.hold_response("^PUT")
    tab.field("Video files").set_input_files(halves[0])
    tab.field("Unit").fill(unit)
    tab.enter("Patient id", "MISTYPED")
    link.wait_until_held()
    expect(tab.field("Patient id")).to_be_disabled()
    expect(tab.field("Video files")).to_be_disabled()

    tab.click("Cancel upload")

    expect(tab.field("Patient id")).to_be_enabled()
    assert find_procedures(site, unit) == []
    tab.field("Video files").set_input_files(halves[1])
    tab.enter("Patient id", "TEST-5")
    expect(tab.text("The recording was accepted")).to_be_visible()
    assert [each["patient"]["id"] for each in find_procedures(site, unit)] == ["TEST-5"]


def test_refusals_are_in_the_forms_words_and_leave_no_second_procedure(visit, site):
    unit, tab = uuid.uuid4().hex, visit("new")
    tab.expected_failures, problem = {"422"}, tab.page.locator("form .problem")
    tab.field("Video files").set_input_files(NOTES)
    tab.field("Unit").fill(unit)

    tab.enter("Study UID", "abc")
    expect(problem).to_contain_text("Study UID: a study UID is numbers joined by dots")
    tab.field("Study UID").fill("")
    expect(problem).to_be_empty()
    for patient_id in ("TEST-6", "TEST-7"):
        tab.enter("Patient id", patient_id)
        expect(problem).to_contain_text("video")

    [failed] = find_procedures(site, unit)
    assert failed["patient"]["id"] == "TEST-7"
    tab.page.goto(f"{site.url}/#/procedures/{failed['id']}")
    tab.open("Remove…")
    tab.click("Remove")
    expect(tab.page.get_by_role("heading", level=1)).to_have_text("Procedures")
    assert find_procedures(site, unit) == []


@pytest.mark.parametrize("is_same_file", [True, False])
def test_an_abandoned_upload_is_resumed_or_replaced(visit, site, halves, is_same_file):
    procedure_id, content = site.submit(None), halves[0].read_bytes()
    headers = {"Content-Range": f"bytes 0-{2**20 - 1}/{len(content)}"}
    path = f"/v1/procedures/{procedure_id}/recording"
    site.http.put(path, content=content[: 2**20], headers=headers).raise_for_status()
    tab = visit(f"procedures/{procedure_id}")
    link = tab.connection()
    expect(tab.card("Recording")).to_contain_text("1.0 MB of an unfinished upload is stored")

    tab.field("Video files").set_input_files(halves[0 if is_same_file else 1])
    tab.click("Upload")

    expect(tab.measure("cecum_reached")).to_have_text("Yes" if is_same_file else "Not measurable")
    assert sent_offsets(link)[0] == (2**20 if is_same_file else 0)
