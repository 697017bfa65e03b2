"""Guarded HTTP requests, bounded in time and in decoded size."""

from __future__ import annotations

import asyncio
import zlib
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path
from typing import Self

import httpcore
import httpx
from h2.exceptions import H2Error

from analyst.tools.errors import ToolError
from analyst.tools.retry_after import seconds_to_wait
from analyst.tools.web.guard import Guard
from analyst.tools.web.transport import GuardedTransport, tls_context

AGENT = "data-analyst-agent"
MAX_REDIRECTS = 10
FIRST_REPLY_SECONDS = 20.0
"""Seconds that a server may take to start its reply, or stay silent in the middle of it."""
SLOWEST = 10_000
"""Bytes a second. Each byte that arrives earns time at this rate, so a flowing download goes on and a trickle ends."""
_CHUNK = 1 << 20
_BODY_GRACE = 2.0
_BUSY = (429, 502, 503, 504)
_BROKEN = (httpcore.NetworkError, httpcore.ProtocolError, H2Error, httpx.HTTPError, httpx.InvalidURL, zlib.error)

Sink = Callable[[bytes], Awaitable[object]]


@dataclass(frozen=True)
class Response:
    url: str
    """Where the redirects ended."""
    status: int
    headers: httpx.Headers
    body: bytes = b""
    redirected: bool = False
    gave_contact: bool = True

    @property
    def content_type(self) -> str:
        return str(self.headers.get("content-type", ""))

    def pause(self, retries: int) -> float | None:
        """The seconds to wait before asking a busy server again. None if it is not busy."""
        if self.status not in _BUSY:
            return None
        asked = seconds_to_wait(self.headers.get("retry-after", ""))
        return 0.5 * 2.0**retries if asked is None else asked


class StatusError(ToolError):
    """The server answered, but not with the page."""

    def __init__(self, reply: Response) -> None:
        remedies = ["save the page in a browser and attach it"] if reply.status in (401, 403) else []
        if reply.status in (403, 429) and not reply.gave_contact:
            remedies.insert(0, "set ANALYST_CONTACT to your email address or URL, as sites such as Wikipedia require")
        advice = f"; {', or '.join(remedies)}" if remedies else ""
        super().__init__(f"the server answered {reply.status} {httpx.codes.get_reason_phrase(reply.status)}{advice}")
        self.reply = reply


class Fetcher:
    """Connections and cookies for one job. Building one blocks briefly, so `Web.fetcher` does it in a thread."""

    def __init__(self, guard: Guard, *, max_bytes: int, contact: str | None) -> None:
        self.max_bytes = max_bytes
        self._has_contact = bool(contact)
        contact = (contact or "no contact given").encode("ascii", "ignore").decode()
        self.user_agent = f"{AGENT}/{version(AGENT)} ({' '.join(contact.split())})"
        self._client = httpx.AsyncClient(
            transport=GuardedTransport(guard, tls_context()),
            headers={"User-Agent": self.user_agent, "Accept-Encoding": "gzip"},
            timeout=httpx.Timeout(None, read=FIRST_REPLY_SECONDS),
            trust_env=False,
        )

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    async def aclose(self) -> None:
        await self._client.aclose()

    async def request(
        self,
        url: str,
        *,
        timeout: float,
        method: str = "GET",
        headers: Mapping[str, str] | None = None,
        content: bytes | None = None,
        limit: int | None = None,
    ) -> Response:
        """The reply in memory, whatever its status."""
        sent = httpx.Headers(headers)
        if method == "HEAD" or "range" in sent:
            sent["Accept-Encoding"] = "identity"  # lengths and ranges must count the file's own bytes
        chunks: list[bytes] = []

        async def keep(chunk: bytes) -> None:
            chunks.append(chunk)

        request = self._build(method, url, sent, content)
        reply = await self._transfer(
            request, keep, self.max_bytes if limit is None else limit, timeout, FIRST_REPLY_SECONDS
        )
        return replace(reply, body=b"".join(chunks))

    async def download(
        self, url: str, path: Path, *, timeout: float, first_reply: float = FIRST_REPLY_SECONDS
    ) -> Response:
        """Stream a successful reply's body to `path`."""
        request = self._build("GET", url, None, None)
        with await asyncio.to_thread(path.open, "wb") as file:
            reply = await self._transfer(
                request, lambda chunk: asyncio.to_thread(file.write, chunk), self.max_bytes, timeout, first_reply
            )
        if not httpx.codes.is_success(reply.status):
            raise StatusError(reply)
        return reply

    def _build(self, method: str, url: str, headers: httpx.Headers | None, content: bytes | None) -> httpx.Request:
        try:
            return self._client.build_request(method, url, headers=headers, content=content)
        except (httpx.InvalidURL, ValueError) as error:
            raise ToolError(f"the URL is not valid: {error}") from None

    async def _transfer(
        self, request: httpx.Request, sink: Sink, limit: int, timeout: float, first_reply: float
    ) -> Response:
        now = asyncio.get_running_loop().time
        end = now() + timeout
        late = f"the server did not answer within {min(first_reply, timeout):.3g} seconds"
        try:
            async with asyncio.timeout(min(first_reply, timeout)) as timer:
                response = await self._send(request)
                late = "the download was too slow to finish in time; attach the file instead"
                grace, size = now() + max(first_reply, _BODY_GRACE), 0
                try:
                    timer.reschedule(min(end, grace))
                    if request.method != "HEAD":
                        _check_size(_declared_size(response), limit)
                    async for chunk in _decoded(response):
                        size += len(chunk)
                        _check_size(size, limit)
                        timer.reschedule(min(end, grace + response.num_bytes_downloaded / SLOWEST))
                        await sink(chunk)
                finally:
                    await response.aclose()
        except (TimeoutError, httpcore.TimeoutException):
            raise ToolError(late) from None
        except httpcore.ConnectError as error:
            raise ToolError(f"could not connect to the server: {error}") from None
        except (*_BROKEN, OSError, UnicodeError) as error:
            raise ToolError(f"the reply was broken or cut short: {error or type(error).__name__}") from None
        moved = response.request is not request
        return Response(str(response.url), response.status_code, response.headers, b"", moved, self._has_contact)

    async def _send(self, request: httpx.Request) -> httpx.Response:
        # httpx would read each redirect's body into memory, however large.
        for _ in range(MAX_REDIRECTS + 1):
            url = request.url
            if url.scheme not in ("http", "https") or not url.host or not 0 <= (url.port or 0) <= 65535:
                raise ToolError(f"only http and https URLs with a valid host are fetched, and {url} is not one")
            response = await self._client.send(request, stream=True)
            if response.next_request is None:
                return response
            await response.aclose()
            request = response.next_request
        raise ToolError(f"the server redirected more than {MAX_REDIRECTS} times")


def _declared_size(response: httpx.Response) -> int:
    length = response.headers.get("content-length", "")
    return int(length) if length.isdecimal() else 0


def _check_size(size: int, limit: int) -> None:
    if size > limit:
        raise ToolError(f"the download is larger than the limit of {limit / 2**20:.3g} MB (ANALYST_MAX_FETCH_MB)")


async def _decoded(response: httpx.Response) -> AsyncIterator[bytes]:
    """The body in bounded pieces. httpx's own decoders inflate without a bound, and through any number of layers."""
    coding = response.headers.get("content-encoding", "").strip().lower()
    if coding not in ("gzip", "x-gzip", "deflate"):
        if "," in coding or coding in ("br", "zstd", "compress"):
            raise ToolError(f"the server sent an encoding that was not asked for ({coding})")
        async for data in response.aiter_raw():
            yield data
        return
    inflater = None
    async for data in response.aiter_raw():
        while data:
            if inflater is None or inflater.eof:
                headless = coding == "deflate" and data[0] & 0x0F != zlib.DEFLATED
                inflater = zlib.decompressobj(-zlib.MAX_WBITS if headless else zlib.MAX_WBITS | 32)
            yield inflater.decompress(data, _CHUNK)
            data = inflater.unused_data if inflater.eof else inflater.unconsumed_tail
    if inflater is not None:
        yield inflater.flush()
        if not inflater.eof:
            raise zlib.error("the compressed data ends early")
