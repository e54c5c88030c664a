"""Headless Chromium. Import the fixtures `chromium` and `open_page` into a conftest."""

import shutil
from contextlib import contextmanager
from urllib.parse import urlsplit

import pytest

LAPTOP, TABLET, PORTRAIT = (1440, 900), (1024, 768), (768, 1024)
FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


def find_chromium():
    return next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "chrome"))), None)


@contextmanager
def launch():
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find_chromium(), args=FLAGS)
        try:
            yield browser
        finally:
            browser.close()


def visit(browser, url, problems, size=LAPTOP, **options):
    """A page in a profile of its own. What must never happen on it is added to `problems`."""
    context = browser.new_context(viewport={"width": size[0], "height": size[1]}, **options)
    page, home = context.new_page(), urlsplit(url).netloc

    def requested(request):
        address = urlsplit(request.url)
        if address.scheme not in ("blob", "data") and address.netloc != home:
            problems.append(f"a request to another origin: {request.url}")

    def logged(message):
        # The browser also logs refused requests and lost connections, which tests bring about.
        network = message.text.startswith(("Failed to load resource", "WebSocket connection"))
        if message.type == "error" and not network:
            problems.append(message.text)

    context.on("request", requested)
    page.on("websocket", requested)
    page.on("console", logged)
    page.on("pageerror", lambda error: problems.append(error.stack or str(error)))
    page.goto(url)
    return page


# Not for the whole session: Playwright keeps an event loop running in this thread.
@pytest.fixture(scope="module")
def chromium():
    pytest.importorskip("playwright")
    if not find_chromium():
        pytest.skip("needs chromium on PATH")
    with launch() as browser:
        yield browser


@pytest.fixture
def open_page(chromium):
    """`open_page(url, size=LAPTOP)`. A page error or a request elsewhere fails the test."""
    problems = []
    yield lambda url, **options: visit(chromium, url, problems, **options)
    for context in chromium.contexts:
        context.close()
    assert not problems
