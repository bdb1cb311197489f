import shutil
import socket
from contextlib import ExitStack, contextmanager
from threading import Thread

import pytest
import uvicorn
from playwright.sync_api import expect, sync_playwright

from cosimdb.server import create_app
from tests.server.browser.clerk import WAITING

OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
expect.set_options(timeout=30_000)


@pytest.fixture(scope="package")
def browser():
    if not shutil.which("chromium"):
        pytest.skip("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE)


@contextmanager
def _hosted(app):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        server = uvicorn.Server(uvicorn.Config(app, log_config=None, ws="none"))
        thread = Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}/"
        finally:
            server.should_exit = True
            thread.join()


@pytest.fixture
def host():
    """Serves a store from a thread of this process, and gives the address."""
    with ExitStack() as stack:
        yield lambda store, **options: stack.enter_context(_hosted(create_app(store, **options)))


@pytest.fixture
def visit(browser, host):
    """Opens a page in a browser of its own, as another person would, and types a reviewer's name.

    Fails its test on a script error, a breach of the CSP, an outside request or injected markup.
    """
    pages = []
    faults = []

    def check_message(message):
        if "Content Security" in message.text:
            faults.append(message.text)

    def visit(address, place="", width=1280, reviewer="Ann"):
        def check_request(request):
            if address not in request.url:
                faults.append(request.url)

        context = browser.new_context(base_url=address, viewport={"width": width, "height": 720})
        # Any route turns interception on. Turned on later, it now and then misses the next request.
        context.route("**/never-requested", lambda route: route.abort())
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", check_message)
        page.on("request", check_request)
        pages.append(page)
        page.goto(f"/{place}")
        if reviewer and page.is_visible("#reviewer"):
            page.fill("#reviewer", reviewer)
            page.keyboard.press("Enter")
        return page

    yield visit
    images = [page.locator("img").count() for page in pages]
    for page in pages:
        page.context.close()
    assert (faults, sum(images)) == ([], 0)


@pytest.fixture
def inbox(own_shop):
    """A store in which four documents need a label."""
    own_shop.ingest(WAITING[:4], unlabelled=True)
    return own_shop
