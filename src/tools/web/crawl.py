"""A polite, bounded walk from one page along its pagination or its links."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Callable
from urllib.parse import urljoin

from protego import Protego

from analyst.tools.errors import ToolError
from analyst.tools.web.fetcher import AGENT, FIRST_REPLY_SECONDS, StatusError
from analyst.tools.web.pages import Page, Survey, Visit
from analyst.tools.web.urls import site

MAX_PAGES = 500
AT_ONCE = 3
DELAY = 0.1
"""Seconds between the starts of two requests, unless robots.txt asks for more."""
_RETRIES = 2
_ROBOTS_BYTES = 2**20
_FAILURES_SHOWN = 3

_Keep = Callable[[Page, Survey], bool]


class Crawl:
    """Pages are kept as they arrive, so that what was read by the deadline is there when a walk is cancelled."""

    def __init__(self, visit: Visit, limit: int) -> None:
        self._visit = visit
        self._limit = min(limit, MAX_PAGES)
        self._pages: dict[int, Page] = {}
        self._warnings: list[str] = []
        self._failures: list[str] = []
        self._site = ""
        self._robots: Protego | None = None
        self._not_before = 0.0
        self._turns = asyncio.Lock()
        self.followed_links = False

    @property
    def pages(self) -> list[Page]:
        return [self._pages[place] for place in sorted(self._pages)]

    @property
    def warnings(self) -> list[str]:
        failed = f"{len(self._failures)} of the pages could not be read, so the table is incomplete: "
        failures = [failed + "; ".join(self._failures[:_FAILURES_SHOWN])] if self._failures else []
        return list(dict.fromkeys(self._warnings)) + failures

    async def walk(self, url: str, follow: str, links: str) -> None:
        """Raises ToolError if the first page cannot be read. Later failures become warnings."""
        try:
            async with asyncio.timeout(self._visit.left):
                first = await self._fetch(url)
                self._site = site(first.url)
                if follow == "links" and first.is_html:
                    await self._follow_links(first, links)
                elif follow == "next":
                    await self._paginate(first, self._pages)
                else:
                    self._pages[0], survey = await self._filled(first)
                    if survey.next or survey.button:
                        self._warnings.append("the page leads on to a next page, which was not read (follow: next)")
        except TimeoutError:
            if not self._pages:
                raise ToolError("time ran out before a page was read") from None
            self._warnings.append(f"time ran out after {len(self._pages)} pages, so the table is incomplete")

    async def _paginate(self, page: Page, into: dict[int, Page], links: str | None = None) -> list[str]:
        """Put a page and those after it in `into`. Returns the wanted links of them all."""
        urls, digests, found = {page.url}, set[str](), list[str]()

        def keep(page: Page, survey: Survey) -> bool:
            """Whether to go on: past its last page, a site may show that page again, or the first."""
            if survey.digest in digests:
                return False
            if len(into) == self._limit:
                return self._stop_at_limit()
            digests.add(survey.digest)
            into[len(into)] = page
            found.extend(survey.links)
            return True

        url = page.url
        try:
            while True:
                survey = await self._visit.survey(page, links)
                if survey.unfilled or survey.button or (survey.scrolls and not survey.next):
                    survey = await self._turn_in_browser(page, survey, keep, links, first=not into)
                elif not keep(page, survey):
                    break
                if not survey.next or survey.next in urls:
                    break
                if len(into) == self._limit:
                    self._stop_at_limit()
                    break
                urls.add(url := survey.next)
                page = await self._follow(url)
        except ToolError as error:
            if not into:
                raise
            self._warnings.append(f"stopped after {len(into)} pages, so the table is incomplete: {url}: {error}")
        return list(dict.fromkeys(found))

    async def _turn_in_browser(
        self, page: Page, served: Survey, keep: _Keep, links: str | None, *, first: bool
    ) -> Survey:
        """Keep each view that the page's own controls lead to. Returns the last one's survey."""
        try:
            await self._visit.browser()
        except ToolError as error:
            if not served.unfilled:
                keep(page, served)
            if served.unfilled or served.button:
                raise
            if first:  # after numbered pages, a script that watches scrolling is for something else
                self._warnings.append(f"the page may show more as it is scrolled, and {error}")
            return served
        async with self._visit.render(page) as tab:
            while True:
                view = await self._visit.snapshot(tab)
                survey = await self._visit.survey(view, links)
                self._warnings += tab.warnings
                if not keep(view, survey):
                    return Survey()
                if survey.next:
                    return survey
                await self._take_turn()
                if not await tab.advance():
                    self._warnings += tab.warnings
                    return survey

    async def _follow_links(self, first: Page, words: str) -> None:
        listing: dict[int, Page] = {}
        links = await self._paginate(first, listing, words)
        listed = {page.url for page in listing.values()}
        links = [link for link in links if link not in listed]
        if not links:
            if len(listing) == 1:
                wanted = f" whose address contains {words!r}" if words else ""
                raise ToolError(f"the page has no links{wanted} on the same site")
            self._pages = listing  # the links that were meant are its page numbers
            return
        self.followed_links = True
        if len(links) > self._limit:
            self._warnings.append(f"only {self._limit} of {len(links)} links were followed, so the table is incomplete")
        queue = enumerate(links[: self._limit])

        async def work() -> None:
            for place, link in queue:
                try:
                    self._pages[place], _ = await self._filled(await self._follow(link))
                except ToolError as error:
                    self._failures.append(f"{link}: {error}")

        async with asyncio.TaskGroup() as group:
            for _ in range(AT_ONCE):
                group.create_task(work())
        if not self._pages:
            raise ToolError(f"none of its links could be read: {self._failures[0]}")

    async def _filled(self, page: Page) -> tuple[Page, Survey]:
        survey = await self._visit.survey(page)
        if not survey.unfilled:
            return page, survey
        async with self._visit.render(page) as tab:
            page = await self._visit.snapshot(tab)
            self._warnings += tab.warnings
        return page, await self._visit.survey(page)

    def _stop_at_limit(self) -> bool:
        self._warnings.append(
            f"stopped at the limit of {self._limit} pages with more to come, so the table is incomplete"
        )
        return False

    async def _follow(self, url: str) -> Page:
        if site(url) != self._site:
            raise ToolError("it is on another site")
        async with self._turns:
            self._robots = self._robots or await self._read_robots(url)
        if not self._robots.can_fetch(url, AGENT):
            raise ToolError("the site's robots.txt asks programs not to fetch it")
        page = await self._fetch(url)
        if site(page.url) != self._site or not page.is_html:
            raise ToolError("it redirects to another site" if page.is_html else "it is not a web page")
        return page

    async def _read_robots(self, url: str) -> Protego:
        reply = await self._visit.fetcher.request(
            urljoin(url, "/robots.txt"), timeout=FIRST_REPLY_SECONDS, limit=_ROBOTS_BYTES
        )
        if reply.status >= 500:
            raise ToolError(f"the site's robots.txt could not be read ({reply.status})")
        text = reply.body.decode("utf-8-sig", "replace") if reply.status == 200 else ""
        return await asyncio.to_thread(Protego.parse, text)

    async def _fetch(self, url: str, attempt: int = 0) -> Page:
        await self._take_turn()
        try:
            return await self._visit.fetch(url, FIRST_REPLY_SECONDS)
        except StatusError as error:
            if (wait := error.reply.pause(attempt)) is None:
                raise
            self._not_before = max(self._not_before, time.monotonic() + wait)
            if attempt == _RETRIES:
                raise
        return await self._fetch(url, attempt + 1)

    async def _take_turn(self) -> None:
        async with self._turns:
            while (wait := self._not_before - time.monotonic()) > 0:
                if wait > max(self._visit.left, 1):
                    raise ToolError(f"the site asks for a pause of {wait:.0f} seconds, and there is no time for it")
                await asyncio.sleep(wait)
            asked = self._robots.crawl_delay(AGENT) if self._robots else None
            self._not_before = time.monotonic() + max(DELAY, asked or 0)
