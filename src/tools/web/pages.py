"""Pages as files in a run's folder: fetched, surveyed, and rendered where they need it."""

from __future__ import annotations

import asyncio
import codecs
import re
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING
from uuid import uuid4

from pydantic import BaseModel

if TYPE_CHECKING:
    from analyst.tools.web.browser import Browser
    from analyst.tools.web.fetcher import Fetcher, Response
    from analyst.tools.web.tab import Tab
    from analyst.tools.workers import Workers

_MARKUP = re.compile(rb"<(!doctype html|html|head|body|meta|title|table|div|script|ul|h1|p)[\s>]", re.I)
_AS_BROWSERS_READ = {"iso8859-1": "cp1252", "ascii": "cp1252", "gb2312": "gb18030", "shift_jis": "cp932"}


class Survey(BaseModel):
    unfilled: bool = False
    """A script has yet to put the data there."""
    next: str | None = None
    button: bool = False
    """It has a next or load-more control that only a browser can press."""
    scrolls: bool = False
    links: list[str] = []
    digest: str = ""
    """Of its visible text."""


@dataclass
class Page:
    url: str
    path: Path
    content_type: str
    is_html: bool
    reply: Response | None = None
    """None for a page that the browser rendered."""


@dataclass
class Visit:
    """What one load or scrape works with. `end` is on the monotonic clock."""

    workers: Workers
    fetcher: Fetcher
    folder: Path
    end: float
    browser: Callable[[], Awaitable[Browser]]
    fetcher_for_page: Callable[[str], Awaitable[Fetcher]]

    @property
    def left(self) -> float:
        return max(self.end - time.monotonic(), 0)

    async def fetch(self, url: str, first_reply: float) -> Page:
        path = self._new_path()
        reply = await self.fetcher.download(url, path, timeout=self.left, first_reply=first_reply)
        is_html = await asyncio.to_thread(_settle_markup, path, reply.content_type)
        return Page(reply.url, path, "text/html" if is_html else reply.content_type, is_html, reply)

    async def survey(self, page: Page, links: str | None = None) -> Survey:
        """With `links`, it also lists the links whose address contains that text."""
        if not page.is_html:
            return Survey()
        payload = {"path": str(page.path), "url": page.url} | ({} if links is None else {"links": links})
        found = await self.workers.call(
            "analyst.tools.web.survey:survey", payload, read=[page.path], write=self.folder, timeout=self.left
        )
        return Survey.model_validate(found)

    @asynccontextmanager
    async def render(self, page: Page) -> AsyncIterator[Tab]:
        """A browser tab that shows a fetched page."""
        browser = await self.browser()
        body = await asyncio.to_thread(page.path.read_bytes)
        fetched = page.reply and replace(page.reply, body=body, redirected=False)
        async with await self.fetcher_for_page(page.url) as fetcher, browser.tab(fetcher) as tab:
            await tab.open(page.url, fetched)
            yield tab

    async def snapshot(self, tab: Tab) -> Page:
        path = self._new_path()
        await tab.save(path)
        return Page(tab.url, path, "text/html", is_html=True)

    def _new_path(self) -> Path:
        return self.folder / f"page-{uuid4().hex}"


def _settle_markup(path: Path, content_type: str) -> bool:
    """Whether a download is a web page. If only its header tells its encoding, it is saved again as UTF-8."""
    with path.open("rb") as file:
        start = file.read(4096).removeprefix(codecs.BOM_UTF8).lstrip()
    declared = "html" in content_type.lower()
    opens_with_tag = start.startswith(b"<") and (declared or not start.startswith(b"<?xml"))
    if not (_MARKUP.search(start) and (opens_with_tag or declared) and not start.startswith((b"{", b"["))):
        return declared and opens_with_tag and not start.startswith(b"<?xml")
    if charset := re.search(r"charset=[\"']?([\w-]+)", content_type, re.I):
        data = path.read_bytes()
        try:
            data.decode()
        except UnicodeDecodeError:
            with suppress(LookupError, UnicodeError):
                codec = codecs.lookup(charset[1]).name
                path.write_bytes(data.decode(_AS_BROWSERS_READ.get(codec, codec)).encode("utf-8-sig"))
    return True
