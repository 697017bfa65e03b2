"""One Chromium, and a tab on the real service for each test."""

from contextlib import AsyncExitStack

import pytest
from playwright.async_api import async_playwright, expect

from analyst.tools.chromium import find_chromium, launch_flags
from tests.support.needs import need_chromium
from tests.support.page import Tab
from tests.support.service import serving

PATIENCE_MS = 60_000


@pytest.fixture(scope="module")
async def browser():
    need_chromium()
    expect.set_options(timeout=PATIENCE_MS)
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=find_chromium(None), args=launch_flags())
        # Each service has a port, and so an origin and storage, of its own. A new context would only cost time.
        context = await browser.new_context(permissions=["clipboard-read", "clipboard-write"], reduced_motion="reduce")
        context.set_default_timeout(PATIENCE_MS)
        yield context
        await browser.close()


@pytest.fixture
async def visit(browser, make_services):
    """Open the page of a service with these settings. The test fails if the browser complains of anything."""
    tabs = []
    async with AsyncExitStack() as stack:

        async def open_tab(**settings):
            service = await stack.enter_async_context(serving(make_services(**settings)))
            tab = Tab(await stack.enter_async_context(await browser.new_page()), service)
            _watch(tab)
            tabs.append(tab)
            await tab.page.goto(service.url)
            return tab

        yield open_tab
    assert [complaint for tab in tabs for complaint in tab.complaints] == []


def _watch(tab):
    def logged(message):
        # The browser logs every refused request, which some tests cause. A missing static file is always a fault.
        refused = message.text.startswith("Failed to load resource") and "/static/" not in message.location["url"]
        if message.type == "error" and not refused:
            tab.complaints.append(message.text)

    tab.page.on("console", logged)
    tab.page.on("pageerror", lambda error: tab.complaints.append(str(error)))
