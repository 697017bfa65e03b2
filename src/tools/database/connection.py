"""What each driver's module provides, and the messages that they share."""

from collections.abc import Iterator, Mapping
from typing import Literal, Protocol

from analyst.tools.database.scans import Relation
from analyst.tools.database.urls import Address, without_secrets
from analyst.tools.errors import ToolError

CONNECT_SECONDS = 10

Cause = Literal["login", "unreachable", "refused", "rights", "dropped", "timeout", "write", "other"]

_MESSAGES: dict[Cause, str] = {
    "login": "The user name or password for {address} is wrong.",
    "unreachable": "No server could be reached for {address}. Check the host, the port and the network.",
    "refused": "The server refused to open {address}.",
    "rights": "The user {address.user} has no right to read this from {address}. Ask its owner to grant SELECT.",
    "dropped": "The connection to {address} was dropped. No answer is given from part of the data: try again.",
    "timeout": "A query on {address} was stopped before it finished.",
    "write": "A view in {address} tries to change something, and the connection is read-only.",
    "other": "A query on {address} failed.",
}


class Connection(Protocol):
    """A session that is in one read-only transaction, in UTC, for all its life. Every failure is a ToolError."""

    operations: Mapping[str, str]

    def quote(self, name: str) -> str: ...

    def text(self, value: str) -> str:
        """A string literal."""

    def sample_clause(self, relation: Relation, rows: int) -> str:
        """What makes a scan read about so many rows from all over a table, if the server can."""

    def relations(self) -> list[Relation]:
        """Those that the user can name without a schema come first."""

    def lines(self, sql: str, seconds: float) -> Iterator[bytes | memoryview]:
        """Each row as a line of CSV, in which NULL is an empty cell without quotes."""

    def cancel(self) -> None:
        """Stop the running statement on the server, from any thread."""

    def close(self) -> None: ...


def failure(cause: Cause, address: Address, said: object) -> ToolError:
    detail = without_secrets(str(said)).strip().partition("\n")[0][:300]
    return ToolError(f"{_MESSAGES[cause].format(address=address)} ({detail})")
