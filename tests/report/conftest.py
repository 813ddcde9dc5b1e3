"""A real browser, for the tests of the HTML page."""

import os
import shutil

import pytest
from playwright.sync_api import sync_playwright


@pytest.fixture(scope="module")
def browser():
    wanted = os.environ.get("REPRO_TEST_BROWSER")
    if not (executable := shutil.which(wanted or "chromium")):
        assert not wanted, f"REPRO_TEST_BROWSER: there is no {wanted}"
        pytest.skip("install chromium, or name a browser like it in REPRO_TEST_BROWSER")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable)


@pytest.fixture
def show(browser):
    """Open a project's page. A request, dialog, console message or error fails the test."""
    page, trouble = browser.new_context(offline=True).new_page(), []
    page.on("console", lambda message: trouble.append(message.text))
    page.on("pageerror", trouble.append)
    page.on("dialog", trouble.append)
    page.on("request", lambda r: r.is_navigation_request() or trouble.append(r.url))

    def shown(project):
        page.goto((project.folder / "report.html").as_uri())
        return page

    yield shown
    page.context.close()
    assert not trouble
