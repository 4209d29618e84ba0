"""Uploading a folder with its list."""

import uuid

from playwright.sync_api import expect

from tests.support.cli import invoke
from tests.support.lists import write_distinct_copy, write_tiny_exam
from tests.support.systems import ADMIN_KEY


def test_a_folder_resumes_after_a_reload_and_gets_its_histology_later(visit, site, tmp_path):
    unit, video, table = (
        uuid.uuid4().hex,
        write_tiny_exam(tmp_path / "a.mp4"),
        tmp_path / "list.csv",
    )
    for name in ("may/one.mp4", "two.mp4", "extra.mp4"):
        write_distinct_copy(video, tmp_path / "videos" / name, unit + name)
    rows = [f"one,{unit},<b>1</b>,5,", f"two,{unit},2,not reached,", f"extra,{unit},3,,03/04/2026"]
    table.write_text("\n".join(["video,unit,patient,cecum at,date", *rows]))
    (lesions := tmp_path / "lesions.csv").write_text("video,site,histology\none,cecum,adenoma")
    tab = visit("new")
    status = tab.page.get_by_role("status")

    def choose():
        tab.field("Model").select_option(index=2)
        tab.field("A folder of videos").set_input_files(tmp_path / "videos")
        tab.field("The list (CSV or XLSX)").set_input_files(table)
        expect(status).to_have_text("3 exams: 2 to send, 1 with a problem.")

    tab.click("A folder or a list")
    choose()
    expect(tab.text("list.csv, cell E4 (date): either number")).to_be_visible()
    expect(tab.text("patient <b>1</b>, cecum at 0:05")).to_be_visible()
    assert list(site.client.procedures(unit=unit)) == []
    link = tab.connection()
    link.hold_response("PUT .*/list-entry")
    tab.click("Upload")
    link.wait_until_held()
    tab.page.once("dialog", lambda dialog: dialog.accept())
    tab.page.reload()

    expect(tab.text("An upload was interrupted")).to_be_visible()
    choose()
    tab.connection().lose_response("PUT .*/recording")
    tab.click("Upload")
    expect(status).to_have_text("3 exams: 2 up to date, 1 with a problem.")
    second, first = site.client.procedures(unit=unit)
    assert site.report(first.id).statements.cecum_at_seconds == 5
    assert site.report(second.id).statements.cecum_not_reached == "other"

    # The command finds the procedures that the page made.
    words = ("submit", tmp_path / "videos", "--list", table, "--server", site.url, "--dry-run")
    assert invoke(*words, env={"ENDOPARSE_TOKEN": ADMIN_KEY}).stdout.count("Up to date") == 2

    tab.page.reload()
    tab.field("The lesions, if not a sheet of the list").set_input_files(lesions)
    expect(tab.text("Lesions, histology")).to_be_visible()
    tab.click("Upload")
    expect(status).to_have_text("1 exam: 1 up to date.")
    assert [each.histology for each in site.client.addenda(first.id)] == ["adenoma"]
