from playwright.sync_api import expect


def test_a_picture_opens_a_finer_strip_and_that_the_video(visit, analysed, site):
    procedure_id = analysed()
    frames = site.client.report(procedure_id).storyboard
    tab = visit(f"procedures/{procedure_id}")
    tiles, strip = tab.page.locator(".storyboard > .frame"), tab.page.locator(".strip .frame")
    expect(tiles.locator("img")).to_have_count(len(frames))

    tiles.nth(3).click()

    expect(strip.first).to_be_visible()
    times_seconds = strip.evaluate_all("tiles => tiles.map(tile => tile.at_seconds)")
    assert times_seconds == list(range(round(frames[2].at_seconds), round(frames[4].at_seconds)))
    strip.last.click()
    tab.page.wait_for_function(
        "at => document.querySelector('video').currentTime === at % 10", arg=times_seconds[-1]
    )
    tab.press("c")
    expect(tab.bar).to_contain_text(f"Cecum reached at 0:{times_seconds[-1]:02}")


def test_hovering_shows_a_picture_but_none_outside_the_body(visit, analysed):
    tab = visit(f"procedures/{analysed()}")
    hover = tab.page.locator(".hover")

    tab.page.mouse.move(*tab.point_at("tool", 22))
    expect(hover).to_have_text("0:22")
    expect(hover.locator("img")).to_be_visible()
    tab.page.mouse.move(*tab.point_at("tool", 2))
    expect(hover).to_have_text("0:02")
    expect(hover.locator("img")).to_have_count(0)

    tab.drag("outside", 20, 25)
    expect(tab.bar).to_contain_text("1 unsaved edit")
    tab.page.mouse.move(*tab.point_at("tool", 23))
    expect(hover).to_have_text("0:23")
    expect(hover.locator("img")).to_have_count(0)
    tab.press("z")
