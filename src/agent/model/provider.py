"""What all the runs of a process share: the connections to the provider, and what its models will not take."""

import asyncio
import threading
from contextlib import suppress

from analyst.agent.call import Call
from analyst.agent.deadline import Deadline
from analyst.agent.model.address import read_address
from analyst.agent.model.faults import Fault
from analyst.agent.model.memory import QuirkMemory
from analyst.agent.model.model import Connection, Model
from analyst.agent.model.retries import Backoff
from analyst.agent.settings import Settings
from analyst.tools.tokens import load_encoding


class Provider:
    def __init__(self, settings: Settings, backoff: Backoff | None = None) -> None:
        self.settings = settings
        self._backoff = backoff or Backoff()
        self._connection: Connection | None = None
        self._opening = threading.Lock()

    def for_run(self, deadline: Deadline, calls: list[Call]) -> Model:
        """`deadline` is the last moment at which a reply is of use. Each request is appended to `calls`."""
        return Model(self.settings, self.connect, self._backoff, deadline, calls)

    async def warm(self) -> None:
        """Load the libraries ahead of the first call. Nothing is sent, and a bad setting is left for that call."""
        if self.settings.has_model:
            with suppress(Fault):
                await self.connect()

    async def connect(self) -> Connection:
        return self._connection or await asyncio.to_thread(self._open)

    async def aclose(self) -> None:
        connection, self._connection = self._connection, None
        if connection:
            await connection.endpoint.aclose()

    def _open(self) -> Connection:
        settings = self.settings
        address = read_address(settings)
        load_encoding()
        with self._opening:
            from analyst.agent.model.endpoint import Endpoint

            if self._connection is None:
                models = {name for name in (settings.model, settings.repair_model, settings.fallback_model) if name}
                scope = f"{address.url} {address.api_version or ''} {settings.reasoning_effort or ''}"
                memory = QuirkMemory(settings.home / "model-quirks.json", scope)
                self._connection = Connection(address, Endpoint(address, models), memory)
            return self._connection
