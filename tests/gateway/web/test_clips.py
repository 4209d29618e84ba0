"""A clip and a still that arrive after signing."""

from playwright.sync_api import expect

from tests.support.clips import Study, receiver, storescu
from tests.support.processes import eventually


def test_a_reviewer_takes_a_late_clip_and_a_late_photo(site, visit, colleague, tmp_path):
    study = Study(tmp_path)
    with receiver(site, tmp_path) as room:
        storescu(room.port, study.clip(8, 40))
        id = study.joined(site, clips=1)[0].id
        colleague.state(id, cecum_at_seconds=3)
        colleague.sign(id)
        storescu(room.port, study.clip(0, 8), study.still(13))

    def waiting():
        found = site.client.waiting_clips(id)
        return found.questions and found.stills_at_seconds

    eventually(waiting, 120)
    tab = visit(f"procedures/{id}")
    expect(tab.text("1 photo arrived after signing")).to_be_visible()
    tab.click("Add to a draft")
    expect(tab.text("Revision 4 is a draft")).to_be_visible()
    tab.open("Join…")
    expect(tab.dialog).to_contain_text("The signed report stays")
    tab.click("Join")

    expect(tab.text("Joined from 2 clips: 0:00–0:08, 0:08–0:40.")).to_be_visible()
    expect(tab.measure("withdrawal_seconds").first).to_have_text("0:25")
    _, draft = study.joined(site, clips=2, stills=1)
    assert draft.stills[0].at_seconds == 13
    visit(f"procedures/{draft.clips[0].id}")
    expect(tab.link("the whole exam")).to_be_visible()
