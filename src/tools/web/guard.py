"""The rule on which addresses may be fetched."""

from __future__ import annotations

import asyncio
import socket
from collections.abc import Sequence
from ipaddress import IPv4Address, IPv6Address, IPv6Network, ip_address
from urllib.parse import urlsplit

from analyst.tools.errors import ToolError

_PORTS = {"http": 80, "https": 443}
_NAT64 = IPv6Network("64:ff9b::/96")
_UNICAST = IPv6Network("2000::/3")
_IETF_PROTOCOLS = b"\xc0\x00\x00"  # 192.0.0.0/24, part of which older Pythons call global


def is_public(address: str) -> bool:
    """Whether an IP address is on the open internet. One that wraps an IPv4 address is judged by that.

    >>> is_public("93.184.216.34"), is_public("10.0.0.1"), is_public("::ffff:127.0.0.1")
    (True, False, False)
    """
    ip = ip_address(address)
    if isinstance(ip, IPv6Address):
        wrapped = IPv4Address(ip.packed[-4:]) if ip in _NAT64 else ip.ipv4_mapped or ip.sixtofour
        if wrapped is None:
            return ip in _UNICAST and ip.is_global and ip.teredo is None
        ip = wrapped
    return ip.is_global and not ip.is_multicast and not ip.packed.startswith(_IETF_PROTOCOLS)


class Guard:
    """Lets through public addresses, and the hosts that were allowed by name: `host` or `host:port`."""

    def __init__(self, allow_hosts: Sequence[str] = ()) -> None:
        self._allowed = {_host_and_port(entry) for entry in allow_hosts}

    def allows(self, host: str, port: int) -> bool:
        """Whether the host is excused from the address rule."""
        name = _plain(host)
        return (name, None) in self._allowed or (name, port) in self._allowed

    def for_page(self, url: str) -> Guard:
        """The guard for a page's own requests. A public page's scripts must not read the allowed private hosts."""
        parts = urlsplit(url)
        return self if self.allows(parts.hostname or "", parts.port or _PORTS.get(parts.scheme, 0)) else Guard()

    async def resolve(self, host: str, port: int) -> list[str]:
        """The host's addresses, checked. Connect to these and not to the name, whose answer may change."""
        try:
            addresses = await lookup(host, port)
        except (OSError, UnicodeError):
            raise ToolError(f"the host {host} was not found; check the URL and the network") from None
        if not self.allows(host, port) and not all(map(is_public, addresses)):
            entry = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
            raise ToolError(f"{host} is a private or local address; to fetch it, add {entry} to ANALYST_ALLOW_HOSTS")
        return addresses


async def lookup(host: str, port: int) -> list[str]:
    found = await asyncio.get_running_loop().getaddrinfo(host, port, type=socket.SOCK_STREAM)
    # IPv4 first: many containers have an IPv6 address and no route.
    return sorted(dict.fromkeys(str(entry[4][0]) for entry in found), key=lambda address: ":" in address)


def _host_and_port(entry: str) -> tuple[str, int | None]:
    host, _, port = entry.strip().rpartition(":")
    if host and port.isdecimal() and (":" not in host or host.endswith("]")):
        return _plain(host), int(port)
    return _plain(entry), None


def _plain(host: str) -> str:
    return host.strip().strip("[]").rstrip(".").lower()
