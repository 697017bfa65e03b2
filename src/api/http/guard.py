"""Who may call: the bearer token, and the checks that keep another web site from using a user's browser."""

import hashlib
import hmac
import ipaddress
from fnmatch import fnmatchcase
from urllib.parse import urlsplit

from fastapi import Request, Response
from starlette.datastructures import Headers

from analyst.agent.settings import Settings
from analyst.api.http.refusals import refusal


def is_public(request: Request) -> bool:
    path = request.scope["path"]
    return request.method in ("GET", "HEAD") and (path in ("/", "/healthz") or path.startswith("/static/"))


def objection(request: Request, settings: Settings) -> Response | None:
    if is_public(request):
        return None
    headers, token = request.headers, settings.api_token
    if token and not _bears(headers, token.get_secret_value()):
        detail = "This needs the service's token. Send the header: Authorization: Bearer <ANALYST_API_TOKEN>"
        return refusal(401, detail, {"WWW-Authenticate": "Bearer"})
    if _is_cross_site(headers, settings.server_names):
        return refusal(403, "Requests from another web site are refused. Use this service's own page, or a program.")
    if not token and _may_be_rebound(request, settings.server_names):
        name = _hostname(headers.get("host", ""))
        return refusal(
            403,
            f"This server listens on loopback with no token, and does not answer to the name {name!r}. To reach it "
            f"through a tunnel or a proxy, start it with ANALYST_SERVER_NAMES={name} or with an ANALYST_API_TOKEN.",
        )
    return None


def is_loopback(host: str) -> bool:
    """
    >>> [is_loopback(host) for host in ("localhost", "::1", "::ffff:127.0.0.1", "0.0.0.0", "example.org")]
    [True, True, True, False, False]
    """
    address = _address(host.removeprefix("::ffff:"))
    return address.is_loopback if address else host == "localhost" or host.endswith(".localhost")


def _bears(headers: Headers, token: str) -> bool:
    """Digests are compared, so that the time taken tells nothing of the token, its length included."""
    scheme, _, given = headers.get("authorization", "").partition(" ")
    digests = (hashlib.sha256(secret).digest() for secret in (given.strip().encode("latin-1"), token.strip().encode()))
    return hmac.compare_digest(*digests) and scheme.lower() == "bearer"


def _is_cross_site(headers: Headers, names: list[str]) -> bool:
    """A browser says so itself over HTTPS and on localhost. Elsewhere its Origin must be the host that it called."""
    if site := headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    if "origin" not in headers:
        return False
    origin = headers["origin"].lower().partition("://")[2]
    called = [headers.get(name, "").lower().partition(",")[0].strip() for name in ("host", "x-forwarded-host")]
    # A proxy may replace Host. A wildcard does not count here: its other names belong to other people.
    return not origin or origin not in (*called, *(name.lower() for name in names))


def _may_be_rebound(request: Request, names: list[str]) -> bool:
    """A site that points its own name at 127.0.0.1 is same-origin to the browser. Only Host gives it away."""
    headers, (listening, _) = request.headers, request.scope.get("server") or ("", 0)
    host = _hostname(headers.get("host", "localhost"))
    if not is_loopback(listening) or is_loopback(host) or _address(host):
        return False
    if any(fnmatchcase(host, _hostname(name)) for name in names):
        return False
    # Such a site is on plain HTTP, where it can neither add Sec-Fetch-Site nor post without Origin.
    is_no_such_site = "sec-fetch-site" in headers or (request.method == "POST" and "origin" not in headers)
    return not (is_no_such_site and ("x-forwarded-for" in headers or "forwarded" in headers))


def _hostname(host: str) -> str:
    try:
        return (urlsplit(f"//{host}").hostname or "").rstrip(".")
    except ValueError:
        return ""


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None
