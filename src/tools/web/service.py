"""The way in to the web tools. It is light to import: httpx and Playwright load on first use, off the event loop."""

from __future__ import annotations

import asyncio
import importlib
import time
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from analyst.tools.catalog import Catalog, Problem, Table
from analyst.tools.chromium import find_chromium
from analyst.tools.errors import ToolError
from analyst.tools.web.guard import Guard
from analyst.tools.web.loading import load
from analyst.tools.web.pages import Visit
from analyst.tools.web.wanted import Wanted

if TYPE_CHECKING:
    from analyst.tools.web.browser import Browser
    from analyst.tools.web.fetcher import Fetcher
    from analyst.tools.workers import Workers


class Web:
    """One for the process. Runs share its browser, and nothing else."""

    def __init__(self, *, allow_hosts: Sequence[str], max_bytes: int, contact: str | None, chromium: str | None):
        self.allow_hosts = list(allow_hosts)
        self.max_bytes = max_bytes
        self.contact = contact
        self.guard = Guard(allow_hosts)
        self._chromium = chromium
        self._browser: Browser | None = None

    async def load(
        self, workers: Workers, url: str, prefix: str, folder: Path, *, question: str, timeout: float
    ) -> Catalog:
        """Whatever a URL holds, with its tables named `<prefix>_table1` and on. A failure is a Problem."""
        end = time.monotonic() + timeout
        try:
            async with await self.fetcher() as fetcher:
                return await load(
                    Visit(workers, fetcher, folder, end, self.browser, self.fetcher), url, prefix, question
                )
        except ToolError as error:
            return Catalog(problems=[Problem(source=url, cause=str(error))])

    async def scrape(
        self,
        workers: Workers,
        url: str,
        folder: Path,
        *,
        name: str,
        follow: Literal["none", "next", "links"],
        links: str,
        table: str,
        pages: int,
        question: str,
        timeout: float,
    ) -> tuple[Table, list[str]]:
        """One table over the pages that `url` leads to, and warnings of whatever it lacks."""
        wanted = Wanted(name=name, follow=follow, links=links, table=table, pages=pages, question=question)
        end = time.monotonic() + timeout
        try:
            async with await self.fetcher() as fetcher:
                from analyst.tools.web.scraping import scrape  # light, now that the fetcher has loaded httpx

                return await scrape(Visit(workers, fetcher, folder, end, self.browser, self.fetcher), url, wanted)
        except ToolError as error:
            raise ToolError(f"Could not scrape {url}: {error}") from None

    async def fetcher(self, for_page: str | None = None) -> Fetcher:
        """A guarded HTTP client with connections and cookies of its own. The caller closes it."""

        def build() -> Fetcher:
            from analyst.tools.web.fetcher import Fetcher

            guard = self.guard.for_page(for_page) if for_page else self.guard
            return Fetcher(guard, max_bytes=self.max_bytes, contact=self.contact)

        return await asyncio.to_thread(build)

    async def browser(self) -> Browser:
        if self._browser is None:
            executable = await asyncio.to_thread(find_chromium, self._chromium)
            if executable is None:
                raise ToolError("there is no Chromium to run the page's scripts; install it, or set ANALYST_CHROMIUM")
            module = await asyncio.to_thread(importlib.import_module, "analyst.tools.web.browser")
            self._browser = self._browser or module.Browser(executable)
        return self._browser

    async def aclose(self) -> None:
        if self._browser:
            await self._browser.aclose()
