"""What every request passes through: the clock, the guard, the security headers, the log and the count."""

import logging
import time

from fastapi import Request
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from analyst.agent.settings import Settings
from analyst.api.http.guard import is_public, objection
from analyst.api.http.metrics import Metrics

log = logging.getLogger("analyst.http")

_EVERY_REPLY = {
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
}
_DATA_REPLY = {"Cache-Control": "no-store", "Content-Security-Policy": "default-src 'none'; sandbox"}
_POLLED = ("/healthz", "/metrics")


class RequestMiddleware:
    def __init__(self, app: ASGIApp, settings: Settings, metrics: Metrics) -> None:
        self._app, self._settings, self._metrics = app, settings, metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        request, status = Request(scope), 500
        request.state.arrived, request.state.run = time.monotonic(), None

        async def marked(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status, headers = message["status"], MutableHeaders(scope=message)
                for name, value in (_EVERY_REPLY if is_public(request) else _EVERY_REPLY | _DATA_REPLY).items():
                    headers.setdefault(name, value)
            await send(message)

        try:
            await (objection(request, self._settings) or self._app)(scope, receive, marked)
        finally:
            self._note(request, status)

    def _note(self, request: Request, status: int) -> None:
        """The route's template stands for the path, which is the caller's text."""
        route = getattr(request.scope.get("route"), "path", "other")
        self._metrics.requests.labels(route, status).inc()
        seconds = round(time.monotonic() - request.state.arrived, 3)
        facts = {"run": request.state.run, "method": request.method, "route": route, "status": status}
        log.log(logging.DEBUG if route in _POLLED else logging.INFO, "request", extra=facts | {"seconds": seconds})
