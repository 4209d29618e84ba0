"""The connection between a tab and the server, which a test can slow down or break."""

import re

_WRAP_FETCH = """() => {
    if (window.link) return;
    const send = fetch;
    window.link = { faults: [], held: [], calls: [], delayMs: 0 };
    window.fetch = async (url, request = {}) => {
        const range = request.headers?.["Content-Range"] ?? "";
        const call = `${request.method} ${url} ${range}`.trim();
        link.calls.push(call);
        const fault = link.faults.find((each) => each.times && RegExp(each.pattern).test(call));
        if (fault) fault.times -= 1;
        if (fault?.kind === "cut") throw new TypeError("Failed to fetch");
        const response = await send(url, request);
        if (fault?.kind === "lose") throw new TypeError("Failed to fetch");
        await new Promise((resolve, reject) => {
            request.signal?.addEventListener("abort", () => reject(request.signal.reason));
            if (fault?.kind === "hold") link.held.push(resolve);
            else setTimeout(resolve, link.delayMs);
        });
        return response;
    };
}"""


class Link:
    """A pattern is searched for in a call's method, path, query and `Content-Range`."""

    def __init__(self, page):
        self._page = page
        page.evaluate(_WRAP_FETCH)

    def slow_down(self, delay_ms):
        self._page.evaluate("ms => { link.delayMs = ms; }", delay_ms)

    def cut(self, pattern, times=1):
        """The call never reaches the server."""
        self._add("cut", pattern, times)

    def lose_response(self, pattern, times=1):
        self._add("lose", pattern, times)

    def hold_response(self, pattern):
        self._add("hold", pattern, 1)

    def wait_until_held(self):
        self._page.wait_for_function("() => link.held.length")

    def restore(self):
        """Ends every fault, and lets the held responses through."""
        self._page.evaluate("() => { link.faults = []; link.held.splice(0).map((go) => go()); }")

    def calls(self, pattern):
        return [call for call in self._page.evaluate("link.calls") if re.search(pattern, call)]

    def _add(self, kind, pattern, times):
        fault = {"kind": kind, "pattern": pattern, "times": times}
        self._page.evaluate("fault => { link.faults.push(fault); }", fault)
