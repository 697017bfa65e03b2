"""One warm Chromium with no network of its own, started on first use and replaced if it dies."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator, Awaitable
from contextlib import asynccontextmanager, suppress

from playwright import async_api as playwright

from analyst.tools.chromium import browser_environment, is_root, launch_flags
from analyst.tools.errors import ToolError
from analyst.tools.web.fetcher import Fetcher
from analyst.tools.web.tab import Tab

_TABS = 3
_SECONDS_TO_START = 30
_SECONDS_TO_CLOSE = 5
# Every request is answered by `Tab`, through the guard. Whatever interception misses (a prefetch, a socket opened in
# a worker) is sent to a proxy whose name cannot be resolved, so it fails inside the browser.
_NO_NETWORK = (
    "--proxy-server=http://no-network.invalid",
    "--proxy-bypass-list=<-loopback>",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--dns-prefetch-disable",
    "--no-pings",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
)
_HEAP = "--js-flags=--max-old-space-size=512"
_WITHOUT_SOCKETS = """
for (const name of ["RTCPeerConnection", "webkitRTCPeerConnection", "WebTransport", "SharedWorker"]) delete self[name];
"""


class Browser:
    def __init__(self, executable: str) -> None:
        self._executable = executable
        self._driver: playwright.Playwright | None = None
        self._starting: asyncio.Task[playwright.Browser] | None = None
        self._tabs = asyncio.Semaphore(_TABS)
        self._leftovers: set[asyncio.Task[None]] = set()

    @asynccontextmanager
    async def tab(self, fetcher: Fetcher) -> AsyncIterator[Tab]:
        """A page in a context of its own, whose requests `fetcher` makes. Leaving ends both."""
        async with self._tabs:
            try:
                async with self._context(fetcher.user_agent) as context:
                    await context.add_init_script(_WITHOUT_SOCKETS)
                    tab = Tab(await context.new_page(), fetcher)
                    await context.route("**/*", tab.answer)
                    try:
                        yield tab
                    finally:
                        await tab.stop()
            except playwright.Error as error:
                raise ToolError(f"the browser failed on the page: {_first_line(error)}") from None

    async def aclose(self) -> None:
        starting, self._starting = self._starting, None
        if starting:
            with suppress(ToolError):
                await _briefly((await starting).close())
        driver, self._driver = self._driver, None
        if driver:
            await _briefly(driver.stop())

    @asynccontextmanager
    async def _context(self, user_agent: str) -> AsyncIterator[playwright.BrowserContext]:
        opening = asyncio.create_task(self._open(user_agent))
        try:
            yield await asyncio.shield(opening)
        finally:
            if opening.done():
                await asyncio.shield(_close(opening))
            else:  # the caller was cancelled, and should not wait for a browser that it will not use
                self._leftovers.add(closing := asyncio.create_task(_close(opening)))
                closing.add_done_callback(self._leftovers.discard)

    async def _open(self, user_agent: str) -> playwright.BrowserContext:
        async def new_context() -> playwright.BrowserContext:
            browser = await self._running()
            return await browser.new_context(user_agent=user_agent, service_workers="block", accept_downloads=False)

        try:
            return await new_context()
        except playwright.Error:  # it had died, and that is known only now
            return await new_context()

    async def _running(self) -> playwright.Browser:
        starting = self._starting
        if starting is None or (starting.done() and (starting.exception() or not starting.result().is_connected())):
            starting = self._starting = asyncio.create_task(self._start())
        return await starting

    async def _start(self) -> playwright.Browser:
        if self._driver:  # it may be the driver that died
            await _briefly(self._driver.stop())
        try:
            self._driver = await playwright.async_playwright().start()
            return await self._driver.chromium.launch(
                executable_path=self._executable,
                args=[*launch_flags(), *_NO_NETWORK, _HEAP],
                env={**browser_environment()},
                chromium_sandbox=not is_root(),
                timeout=_SECONDS_TO_START * 1000,
                handle_sigint=False,
            )
        except (playwright.Error, OSError) as error:
            raise ToolError(f"Chromium would not start ({_first_line(error)}); run `analyst doctor`") from None


async def _close(opening: Awaitable[playwright.BrowserContext]) -> None:
    with suppress(ToolError, playwright.Error):
        await _briefly((await opening).close())


async def _briefly(closing: Awaitable[None]) -> None:
    # Once its driver is gone, Playwright raises plain Exceptions, or never answers.
    with suppress(Exception):
        await asyncio.wait_for(closing, _SECONDS_TO_CLOSE)


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0][:200]
