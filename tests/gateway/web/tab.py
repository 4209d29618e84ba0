"""A browser tab with a user's actions. It records errors, and requests to other sites."""

import re
from pathlib import Path

from playwright.sync_api import expect

from tests.gateway.web.link import Link

# How long a person holds the mouse button down.
PRESS_MS = 200
_FAILED_CALL = re.compile(r"Failed to load resource: .* status of (\d+)")


class Tab:
    def __init__(self, page, origin, provider=None):
        self.page, self.urls, self.errors = page, [], []
        # The browser logs each failed call. A test lists here the statuses that it provokes.
        self.expected_failures = set()
        self._own = (f"{origin}/", f"blob:{origin}/", "data:")
        self._own += (f"{provider}/",) if provider else ()
        self._listeners = {
            "request": lambda request: self.urls.append(request.url),
            "pageerror": lambda error: self.errors.append(str(error)),
            "console": lambda line: line.type == "error" and self.errors.append(line.text),
        }

    def __enter__(self):
        for event, listener in self._listeners.items():
            self.page.on(event, listener)
        return self

    def __exit__(self, *_):
        """Blanks the page for the next test, which is much faster than opening a new window."""
        if self.urls:
            self.page.evaluate("sessionStorage.clear()")
        for event, listener in self._listeners.items():
            self.page.remove_listener(event, listener)
        self.page.goto("about:blank")
        self.assert_clean()

    def assert_clean(self):
        assert [url for url in self.urls if not url.startswith(self._own)] == []
        failures = [_FAILED_CALL.match(error) for error in self.errors]
        assert [e for e, found in zip(self.errors, failures, strict=True) if not found] == []
        assert {found[1] for found in failures} == self.expected_failures

    @property
    def dialog(self):
        return self.page.get_by_role("dialog")

    @property
    def toast(self):
        return self.page.locator("#toast")

    @property
    def bar(self):
        """The bar at the foot of a report, for saving, signing and a colleague's changes."""
        return self.page.locator(".signing")

    def connection(self):
        return Link(self.page)

    def click(self, name):
        self.button(name).click(delay=PRESS_MS)

    def open(self, name):
        """Clicks a button whose dialog comes once the server has answered."""
        self.click(name)
        expect(self.dialog).to_be_visible()

    def save(self, revision):
        self.click("Save")
        expect(self.bar).to_contain_text(f"Revision {revision} ·")

    def button(self, name):
        return self._in_front(self.page.get_by_role("button", name=name, exact=True))

    def field(self, label):
        return self._in_front(self.page.get_by_label(label, exact=True))

    def link(self, name):
        return self.page.get_by_role("link", name=name, exact=True)

    def text(self, text):
        return self.page.get_by_text(text)

    def card(self, title):
        return self.page.get_by_role("region", name=title, exact=True)

    def measure(self, name):
        return self.page.locator(f"main [data-measure={name}] .value")

    def segments(self, label):
        return self.page.locator(f"button.bar[data-label={label}]")

    def enter(self, label, text):
        self.field(label).fill(text)
        self.field(label).press("Enter")

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)

    def download(self, name):
        with self.page.expect_download() as started:
            self.button(name).click()
        return Path(started.value.path()).read_bytes()

    def point_at(self, label, at_seconds, duration_seconds=40):
        """Where this moment lies on the label's track."""
        track = self.page.locator(f".track[data-label={label}]")
        track.evaluate("track => track.scrollIntoView({block: 'center'})")
        box = track.bounding_box()
        return box["x"] + box["width"] * at_seconds / duration_seconds, box["y"] + box["height"] / 2

    def drag(self, label, from_seconds, to_seconds):
        self.page.mouse.move(*self.point_at(label, from_seconds))
        self.page.mouse.down()
        self.page.mouse.move(*self.point_at(label, to_seconds), steps=3)
        self.page.mouse.up()

    def _in_front(self, found):
        """An open dialog covers the rest of the page."""
        return found.and_(self.page.locator("dialog *, body:not(:has(dialog)) *"))
