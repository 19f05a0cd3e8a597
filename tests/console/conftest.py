"""Chromium, and a real API whose cameras show what a test tells them to."""

import contextlib
import tempfile

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.console.scenes import Site
from tests.support.processes import program
from tests.support.redis import SECRET_KEY, RedisServer
from tests.support.service import ADMIN_KEY, serving

FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
PATIENCE_MS = 60_000
REPORT_VIOLATIONS = """
addEventListener("securitypolicyviolation", (event) =>
  reportError(new Error(`CSP: ${event.violatedDirective} ${event.blockedURI}`)));
"""

expect.set_options(timeout=PATIENCE_MS)


@pytest.fixture(scope="package")
def browser():
    path = program("chromium", "chromium-browser", "google-chrome")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=FLAGS)
        yield browser
        browser.close()


@pytest.fixture
def tab(browser):
    """`tab(url)` gives a blank page. The test fails if a script throws in it, it breaks the content
    security policy, or it asks for anything from another origin than `url`."""
    faults, contexts = [], []

    def open_tab(url, **options):
        options = {"viewport": {"width": 1440, "height": 900}, "locale": "en-GB"} | options
        context = browser.new_context(base_url=url, **options)
        contexts.append(context)
        context.set_default_timeout(PATIENCE_MS)
        context.add_init_script(REPORT_VIOLATIONS)
        own = (f"{url.rstrip('/')}/", "data:", "blob:")
        context.on("request", lambda sent: sent.url.startswith(own) or faults.append(sent.url))
        context.on("weberror", lambda thrown: faults.append(thrown.error.stack or thrown.error))
        return context.new_page()

    yield open_tab
    for context in contexts:
        context.close()
    assert faults == []


@pytest.fixture(scope="package")
def shared_site(tmp_path_factory):
    with contextlib.ExitStack() as stack:
        redis = RedisServer(stack.enter_context(tempfile.TemporaryDirectory(prefix="cw-")))
        redis.start()
        stack.callback(redis.kill)
        stack.callback(redis.client.close)
        folder = tmp_path_factory.mktemp("console")
        settings = {"redis_url": redis.url, "secret_key": SECRET_KEY}
        served = stack.enter_context(serving(folder, command="api", **settings))
        yield stack.enter_context(Site(served, redis.url))


@pytest.fixture
def site(shared_site):
    """It starts each test with no camera, webhook, silence or named key."""
    yield shared_site
    shared_site.clear()


@pytest.fixture
def console(site, tab):
    """`console("alerts", role="viewer")` gives that page, signed in."""

    def open_console(address="", role=None, before=None, **options):
        page = tab(site.url, **options)
        key = site.key(role) if role else ADMIN_KEY
        assert page.request.post("/session", data={"key": key}).ok
        if before:
            before(page)
        page.goto(f"/#/{address}")
        return page

    return open_console
