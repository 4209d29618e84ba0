from playwright.sync_api import expect

from endoparse import Procedure
from endoparse.phantom.script import Script, scene
from tests.support.phantoms import script_drawer
from tests.support.processes import eventually
from tests.support.videos import encode_jpegs


def test_the_timer_follows_the_frames_and_stands_still_when_they_stop(visit, site, live_frames):
    room = site.submit(None, unit="Room 1", patient={"family_name": "Placeholder"})
    site.send_frames(room, live_frames[:201])
    tab = visit("live")
    timer, status = tab.page.locator(".readout .value"), tab.page.locator(".feed-status")
    # The test moves the page's clock, so that a slow machine cannot make the data stale.
    tab.page.evaluate("() => { window.nowMs = 0; performance.now = () => nowMs; }")

    tab.page.locator(f"a[href='#/live/{room}']").click()
    expect(timer).to_have_text("0:10")
    expect(status).to_have_text("Waiting for data")
    tab.page.evaluate("nowMs += 2000")
    site.send_frames(room, live_frames[201:251])
    expect(timer).to_have_text("0:15")
    expect(status).to_have_text("Live")
    tab.page.evaluate("nowMs += 8000")
    expect(status).to_contain_text("Not live")
    expect(timer).to_have_text("0:15")
    expect(tab.page.locator("body")).not_to_contain_text("Placeholder")

    tab.button("Finish recording").click()
    tab.button("Finish").click()
    expect(status).to_have_text("Ended")


def test_insertion_is_no_failure_and_a_dead_feed_is_listed_as_one(visit, site, live_frames):
    room = site.submit(None)
    site.send_frames(room, live_frames[:91])
    tab = visit(f"live/{room}")
    expect(tab.page.locator(".readout")).to_contain_text("Time since entry0:05")
    expect(tab.page.locator(".readout")).not_to_contain_text("not seen")

    eventually(lambda: site.client.get(room).progress.idle_seconds > 5)
    tab.link("Live").click()
    row = tab.page.get_by_role("row").filter(has=tab.page.locator(f"[href='#/live/{room}']"))

    expect(row).to_contain_text("No data for")


def test_a_suggested_cecum_starts_no_withdrawal_timer(visit, site, live_frames):
    room = site.submit(None, model="unsure")
    site.send_frames(room, live_frames[:201])

    tab = visit(f"live/{room}")

    expect(tab.page.locator(".readout .value")).to_have_text("0:10?")
    expect(tab.page.locator(".readout h2")).to_have_text("Since a possible cecum")


def test_a_pedal_starts_the_timer_at_its_own_time_over_a_broken_link(visit, site, live_frames):
    room = site.submit(None, model="unsure")
    site.send_frames(room, live_frames[:71])
    tab = visit("live")
    timer, status = tab.page.locator(".readout .value"), tab.page.locator(".pedal [role=status]")
    tab.page.evaluate("() => { window.nowMs = 0; performance.now = () => nowMs; }")
    link = tab.connection()
    tab.page.locator(f"a[href='#/live/{room}']").click()
    expect(tab.text("Recording 0:07")).to_be_visible()
    tab.button("Cecum reached").dblclick()
    expect(status).to_have_text("Stated at 0:07")
    tab.click("Undo")
    expect(tab.page.locator(".readout h2")).to_have_text("Time since entry")

    link.cut("/cecum$", times=1000)
    tab.page.evaluate("nowMs += 2000")
    tab.page.keyboard.down("F9")
    expect(status).to_have_text("Sending 0:09…")
    site.send_frames(room, live_frames[71:201])
    tab.press("F9", "c")
    link.restore()

    expect(timer).to_have_text("0:11")
    tab.page.reload()
    expect(timer).to_have_text("0:11")
    expect(status).to_have_text("Stated at 0:09")
    tab.click("Finish recording")
    tab.click("Finish")
    assert site.report(room).statements.cecum_at_seconds == 9


def test_the_stomach_map_fills_in(visit, site):
    sites = ("esophagus", "cardia_i", "antrum_a")
    scenes = (scene(3, "outside"), *(scene(4, each) for each in sites))
    draw = script_drawer(Script(Procedure.EGD, scenes))
    times_seconds = [n / 5 for n in range(75)]
    frames = list(zip(times_seconds, encode_jpegs(draw, times_seconds), strict=True))
    room = site.submit(None, "egd")
    site.send_frames(room, frames[:34])
    tab = visit(f"live/{room}")
    expect(tab.page.locator(".readout .value")).to_have_text("1 of 25")

    site.send_frames(room, frames[34:])

    expect(tab.page.locator(".readout .value")).to_have_text("3 of 25")
    seen = tab.page.locator(".site.seen").evaluate_all("all => all.map(s => s.dataset.site)")
    assert sorted(seen) == sorted(sites)


def test_a_camera_must_be_one_of_the_operators(visit):
    tab = visit("new")
    tab.expected_failures = {"422"}
    tab.field("Video from").select_option("A live camera")

    tab.enter("Camera", "room-9")

    expect(tab.page.locator("form .notice")).to_contain_text("ENDOPARSE_RTSP_SOURCES")
