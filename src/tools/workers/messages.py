"""What the client, a fork server and its children say to each other.

For each call the client hands the server two sockets. The channel goes to the child: a `Request` in, a reply out,
both JSON. The leash stays with the server, which kills the child when the client lets go of it, and writes on it
why the child ended.
"""

from typing import Any, Literal, NamedTuple

Pool = Literal["data", "science"]

ORDER_BYTES = 256


class Order(NamedTuple):
    """What the server needs to know of a call. It never sees a payload, so no child inherits another's data."""

    target: str
    memory_mb: int
    disk_mb: int

    def pack(self) -> bytes:
        return f"{self.target} {self.memory_mb} {self.disk_mb}".encode().ljust(ORDER_BYTES)

    @classmethod
    def unpack(cls, data: bytes) -> "Order":
        target, memory_mb, disk_mb = data.decode().split()
        return cls(target, int(memory_mb), int(disk_mb))


class Request(NamedTuple):
    payload: Any
    read: list[str]
    write: str
    timeout: float
    program: bool
