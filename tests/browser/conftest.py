import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.installations import PASSWORD, Installation

expect.set_options(timeout=120_000)


@pytest.fixture(scope="module")
def chromium():
    preferred = os.environ.get("CHROMIUM", "chromium-headless-shell")
    names = [preferred, "chromium", "chromium-browser", "google-chrome"]
    program = next(filter(None, map(shutil.which, names)), None)
    if program is None:
        pytest.skip("needs Chromium on PATH, or its path in CHROMIUM")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=["--disable-quic"])
        yield browser
        browser.close()


@pytest.fixture(scope="module")
def demo(chromium, tmp_path_factory):
    """One running demo for the module. Tests in it keep to their own orders."""
    with Installation(tmp_path_factory.mktemp("demo")) as installation:
        installation.start()
        yield installation


@pytest.fixture
def sign_in(chromium, demo):
    """Opens a browser of one's own. A script error or a CSP violation fails the test."""
    contexts, errors = [], []

    def note(message):
        # Chromium and htmx log each 4xx reply, and tests ask for those on purpose.
        expected = ("Failed to load resource", "Response Status Error Code 4")
        if message.type == "error" and not message.text.startswith(expected):
            errors.append(message.text)

    def open_as(username, **options):
        contexts.append(chromium.new_context(base_url=demo.url, **options))
        page = contexts[-1].new_page()
        page.on("console", note)
        page.on("pageerror", errors.append)
        page.goto("/")
        page.get_by_label("Username").fill(username)
        page.get_by_label("Password").fill(PASSWORD)
        page.get_by_role("button", name="Sign in").click()
        expect(page.get_by_role("heading", name="Inbox")).to_be_visible()
        return page

    yield open_as
    for context in contexts:
        context.close()
    assert errors == []
