"""An HTTP transport that can only connect to addresses that the guard has checked."""

from __future__ import annotations

import functools
import os
import ssl
from collections.abc import AsyncIterator, Iterable

import httpcore
import httpx

from analyst.tools.web.guard import Guard

_SECONDS_FOR_AN_ADDRESS = 2.0
_CONNECTIONS = 32


@functools.cache
def tls_context() -> ssl.SSLContext:
    """Blocking, the first time: it reads the trusted certificates."""
    own_roots = bool(os.environ.get("SSL_CERT_FILE") or os.environ.get("SSL_CERT_DIR"))
    return ssl.create_default_context() if own_roots else httpx.create_ssl_context(trust_env=False)


class GuardedTransport(httpx.AsyncBaseTransport):
    """The check sits where sockets are opened, so no redirect can miss it, and TLS still verifies the URL's name.

    httpx's own transport takes no network backend. The errors of this one are httpcore's.
    """

    def __init__(self, guard: Guard, tls: ssl.SSLContext) -> None:
        self._pool = httpcore.AsyncConnectionPool(
            tls, max_connections=_CONNECTIONS, keepalive_expiry=5, http2=True, network_backend=_Backend(guard)
        )

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        url, headers, body = request.url, request.headers.raw, await request.aread()
        target = httpcore.URL(scheme=url.raw_scheme, host=url.raw_host, port=url.port, target=url.raw_path)
        response = await self._pool.handle_async_request(
            httpcore.Request(request.method, target, headers=headers, content=body, extensions=request.extensions)
        )
        return httpx.Response(response.status, headers=response.headers, stream=_Body(response))

    async def aclose(self) -> None:
        await self._pool.aclose()


class _Body(httpx.AsyncByteStream):
    def __init__(self, response: httpcore.Response) -> None:
        self._response = response

    def __aiter__(self) -> AsyncIterator[bytes]:
        return self._response.aiter_stream()

    async def aclose(self) -> None:
        await self._response.aclose()


class _Backend(httpcore.AsyncNetworkBackend):
    def __init__(self, guard: Guard) -> None:
        self._guard = guard
        self._network = httpcore.AnyIOBackend()

    async def connect_tcp(
        self,
        host: str,
        port: int,
        timeout: float | None = None,
        local_address: str | None = None,
        socket_options: Iterable[httpcore.SOCKET_OPTION] | None = None,
    ) -> httpcore.AsyncNetworkStream:
        *others, last = await self._guard.resolve(host, port)
        for address in others:
            try:
                return await self._network.connect_tcp(address, port, _SECONDS_FOR_AN_ADDRESS)
            except (httpcore.ConnectError, httpcore.ConnectTimeout):
                continue
        return await self._network.connect_tcp(last, port, timeout)
