"""What a reviewer does on the page, and what the store then holds."""

import time
from itertools import permutations

from playwright.sync_api import expect

from tests.shop import column

KAYAKS = "0110"
YACHTS = "110"
WAITING = [
    {"id": f"new {n}", "text": " ".join(words)}
    for n, words in enumerate(permutations(["kayak", "paddle", "river", "rapids"]))
]


def shown(page):
    """Return the id of the document on show, once there is one that can be decided."""
    return page.locator("#case:not([inert]) #shown").text_content()


def press(page, key):
    """Press a key that decides, and return the document's id once that is saved."""
    id = shown(page)
    with page.expect_response("**/review/decide"):
        page.keyboard.press(key)
    expect(page.locator("#saved")).to_contain_text("Saved")
    return id


def decided(store):
    return column(store, "SELECT document FROM decisions WHERE state != 'undone' ORDER BY id")


class HeldRequest:
    """Holds the page's next request to a route, as a slow network would."""

    def __init__(self, page, route):
        self._page = page
        self._held = []
        page.route(f"**/review/{route}*", lambda request: self._held.append(request), times=1)

    def wait(self):
        deadline = time.monotonic() + 30
        while not self._held:
            assert time.monotonic() < deadline, "the page did not make the request"
            self._page.evaluate("0")  # Playwright runs handlers only during one of its calls

    def release(self):
        self.wait()
        self._held[0].continue_()
