"""A page in the browser: its requests, made for it under the guard, and what it shows once it has settled."""

from __future__ import annotations

import asyncio
import html
import json
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from urllib.parse import urldefrag, urlsplit

from playwright import async_api as playwright

from analyst.tools.errors import ToolError
from analyst.tools.web.fetcher import Fetcher, Response, StatusError
from analyst.tools.web.urls import NEXT_LABEL

MAX_REQUESTS = 300
MAX_BYTES = 50 * 2**20
"""Both are for one view: the first load, or one turn of the page."""
SECONDS_TO_SETTLE = 15.0
_AT_ONCE = 6
_QUIET, _QUIET_IF_UNFILLED, _POLL = 0.3, 3.0, 0.05
_DATA = ("xhr", "fetch")
_NEEDED = (*_DATA, "document", "script", "stylesheet", "other")
_NOT_SENT = ("host", "connection", "content-length", "accept-encoding", "user-agent", "transfer-encoding")
_NOT_RETURNED = ("connection", "content-length", "content-encoding", "transfer-encoding", "alt-svc", "link")

_LOOK = """() => {
  const text = document.body?.innerText ?? "";
  let hash = text.length;
  for (let at = 0; at < text.length; at++) hash = (hash * 31 + text.charCodeAt(at)) | 0;
  const bare = [...document.querySelectorAll("table")].some(table => !table.querySelector("td"));
  const hollow = !!document.querySelector(":is(div, ul, ol, main, section)[id]:empty");
  return [hash, !text.trim() || bare || /^\\s*(loading|please wait)\\b.{0,20}$/im.test(text), hollow];
}"""
_PRESS = """pattern => {
  const wanted = new RegExp(pattern, "i");
  const labels = node => [node.innerText, node.value, node.ariaLabel, node.title, node.rel];
  const usable = node => node.checkVisibility() && !node.closest(
    ":disabled, .disabled, [aria-disabled=true], [class*=carousel], [class*=slider]");
  const controls = [...document.querySelectorAll("button, a, [role=button], [onclick], input[type=button]")];
  const control = controls.find(node => labels(node).some(text => wanted.test(`${text ?? ""}`.trim())) && usable(node));
  if (control) control.click(); else scrollTo(0, document.documentElement.scrollHeight);
  return !!control;
}"""


class Tab:
    def __init__(self, page: playwright.Page, fetcher: Fetcher) -> None:
        self.warnings: list[str] = []
        """Reasons to think that what the page shows is not all of its data."""
        self._page = page
        self._fetcher = fetcher
        self._slots = asyncio.Semaphore(_AT_ONCE)
        self._fetching: set[asyncio.Task[Response]] = set()
        self._stopped = False
        self._requests = self._bytes = 0
        self._last_reply = 0.0
        self._json: list[Response] = []
        self._held: Response | None = None
        self._failure: ToolError | None = None

    @property
    def url(self) -> str:
        return self._page.url

    async def open(self, url: str, fetched: Response | None = None) -> None:
        """Go to a page, which need not be fetched again if the caller has it, and wait for its data."""
        self._begin()
        self._held = fetched
        with suppress(playwright.Error):
            await self._page.goto(url, wait_until="commit", timeout=0)
        await self._settle(None, first=fetched is not None)

    async def advance(self) -> bool:
        """Press the page's next or load-more control, else scroll to its end. Returns whether it then showed more."""
        self._begin()
        before, _, _ = await self._page.evaluate(_LOOK)
        pressed = await self._page.evaluate(_PRESS, NEXT_LABEL.pattern)
        return bool(await self._settle(before if pressed else None) != before)

    async def save(self, path: Path) -> None:
        """Write the page as it now stands, with its frames, and the JSON that it fetched as data blocks."""
        if await self._page.evaluate("document.documentElement.outerHTML.length") > MAX_BYTES:
            raise ToolError(f"the rendered page is larger than {MAX_BYTES >> 20} MB")
        parts = [await self._page.content()]
        for frame in self._page.main_frame.child_frames:
            with suppress(playwright.Error, TimeoutError):
                parts.append(await asyncio.wait_for(frame.inner_html("body"), 1) if frame.url[:4] == "http" else "")
        await asyncio.to_thread(_write, path, parts, self._json)

    async def answer(self, route: playwright.Route) -> None:
        """Make one of the page's requests for it. The browser itself can reach nothing."""
        request = route.request
        with suppress(playwright.Error):  # the page may have moved on
            if self._stopped or request.resource_type not in _NEEDED:
                return await route.abort()
            whole_page = request.is_navigation_request() and request.frame == self._page.main_frame
            self._fetching.add(fetching := asyncio.create_task(self._fetch(request)))
            try:
                await asyncio.wait([fetching])
                if not fetching.cancelled():
                    await self._deliver(route, fetching.result(), whole_page=whole_page)
            except ToolError as error:
                if whole_page:
                    self._failure = error
                elif request.resource_type in _DATA:
                    self._warn(f"the page asked for {request.url[:200]} and did not get it: {error}")
                await route.abort()
            finally:
                self._fetching.discard(fetching)
                self._last_reply = time.monotonic()
        return None

    async def stop(self) -> None:
        self._stopped = True
        for fetching in self._fetching:
            fetching.cancel()
        await asyncio.gather(*self._fetching, return_exceptions=True)

    def _begin(self) -> None:
        self._requests = self._bytes = 0
        self._json, self._failure = [], None

    def _warn(self, text: str) -> None:
        if text not in self.warnings and len(self.warnings) < 3:
            self.warnings.append(text)

    async def _fetch(self, request: playwright.Request) -> Response:
        if self._held and request.is_navigation_request() and request.url == urldefrag(self._held.url).url:
            held, self._held = self._held, None
            return held
        self._requests += 1
        if self._requests > MAX_REQUESTS:
            raise ToolError(f"a page may make {MAX_REQUESTS} requests")
        asked = (await request.all_headers()).items()
        headers = {name: value for name, value in asked if name not in _NOT_SENT and value.isascii()}
        async with self._slots:
            if self._bytes >= MAX_BYTES:
                raise ToolError(f"a page may fetch {MAX_BYTES >> 20} MB")
            reply = await self._fetcher.request(
                request.url,
                method=request.method,
                headers=headers,
                content=request.post_data_buffer,
                limit=min(MAX_BYTES - self._bytes, self._fetcher.max_bytes),
                timeout=SECONDS_TO_SETTLE,
            )
        self._bytes += len(reply.body)
        return reply

    async def _deliver(self, route: playwright.Route, reply: Response, *, whole_page: bool) -> None:
        request = route.request
        if whole_page and reply.status >= 400:
            raise StatusError(reply)
        if whole_page and reply.redirected:
            # The browser would follow a real redirect by itself, unseen. It must still learn the page's address.
            self._held = replace(reply, redirected=False)
            target = json.dumps(reply.url).replace("<", "\\u003c")
            return await route.fulfill(content_type="text/html", body=f"<script>location.replace({target})</script>")
        if request.resource_type in _DATA and reply.status >= 400:
            self._warn(f"the page asked for {request.url[:200]} and did not get it: {StatusError(reply)}")
        elif request.resource_type in _DATA and "json" in reply.content_type:
            self._json.append(reply)
        headers = {name: value for name, value in reply.headers.items() if name not in _NOT_RETURNED}
        if cookies := reply.headers.get_list("set-cookie"):
            headers["set-cookie"] = "\n".join(cookies)
        return await route.fulfill(status=reply.status, headers=headers, body=reply.body)

    async def _settle(self, stale: int | None, *, first: bool = False) -> int | None:
        """Wait until nothing is being fetched and the text stands still; for longer if it looks unfilled or stale."""
        seen: int | None = None
        changed = started = time.monotonic()
        while (now := time.monotonic()) < started + SECONDS_TO_SETTLE:
            if self._failure:
                raise self._failure
            try:
                text, unfilled, hollow = await self._page.evaluate(_LOOK)
            except playwright.Error as error:
                if "navigat" not in str(error):
                    raise
                text, unfilled, hollow = None, True, False
            if text != seen or self._fetching:
                seen, changed = text, now
            quiet = _QUIET_IF_UNFILLED if unfilled or text == stale or (first and hollow) else _QUIET
            if now - changed >= quiet and now - self._last_reply >= _QUIET:
                return seen
            await asyncio.sleep(_POLL)
        self._warn(
            f"the page was still loading or changing after {SECONDS_TO_SETTLE:g} seconds, and was read as it stood"
        )
        return seen


def _write(path: Path, parts: list[str], fetched: list[Response]) -> None:
    for reply in fetched:
        data = reply.body.decode("utf-8-sig", "replace").replace("<", "\\u003c")
        parts.append(f'<script type="application/json" id="{html.escape(urlsplit(reply.url).path)}">{data}</script>')
    path.write_bytes("".join(parts).encode(errors="replace"))
