from playwright.sync_api import expect


def test_a_preview_plays_until_the_full_clip_arrives_at_the_same_time(visit, analysed):
    tab = visit(f"procedures/{analysed()}")
    video, note, held = tab.page.locator("video"), tab.page.locator(".preview-note"), []
    tab.page.route("**/clips/2", lambda route: held.append(route))
    expect(video).to_have_js_property("readyState", 4)

    with tab.page.expect_request("**/clips/2"):
        tab.page.mouse.click(*tab.point_at("ileum", 25))
    expect(note).to_have_text("Preview. Full detail is loading…")
    at_seconds, preview = video.evaluate("video => [video.currentTime, video.src]")
    held[0].continue_()
    tab.page.unroute("**/clips/2")

    expect(note).to_be_empty()
    expect(video).to_have_js_property("currentTime", at_seconds)
    assert video.evaluate("video => video.src") != preview
    expect(tab.page.locator(".screen canvas")).to_be_hidden()

    tab.field("Speed").select_option("4")
    tab.button("Play").click()
    expect(note).to_have_text("Preview. Pause for full detail.")
