"""What all the runs of a process share: the connections to the provider, and what its models will not take."""

from __future__ import annotations

import asyncio
import threading
from collections import defaultdict
from contextlib import suppress
from typing import TYPE_CHECKING

from analyst.agent.job import Deadline
from analyst.agent.model.address import read_address
from analyst.agent.model.faults import Fault
from analyst.agent.model.model import Model
from analyst.agent.model.quirks import Quirk
from analyst.agent.model.retries import Patience
from analyst.agent.record import Call
from analyst.agent.settings import Settings
from analyst.tools.tokens import load_encoding

if TYPE_CHECKING:
    from analyst.agent.model.endpoint import Endpoint


class Provider:
    def __init__(self, settings: Settings, patience: Patience | None = None) -> None:
        self.settings = settings
        self.patience = patience or Patience()
        self.quirks: defaultdict[str, set[Quirk]] = defaultdict(set)
        self._endpoint: Endpoint | None = None
        self._opening = threading.Lock()

    def for_run(self, deadline: Deadline, calls: list[Call]) -> Model:
        """`deadline` is the last moment at which a reply is of use. Each request is appended to `calls`."""
        return Model(self, deadline, calls)

    async def warm(self) -> None:
        """Load the libraries ahead of the first call. Nothing is sent, and a bad setting is left for that call."""
        if self.settings.has_model:
            with suppress(Fault):
                await self.endpoint()

    async def endpoint(self) -> Endpoint:
        return self._endpoint or await asyncio.to_thread(self._open)

    async def aclose(self) -> None:
        endpoint, self._endpoint = self._endpoint, None
        if endpoint:
            await endpoint.aclose()

    def _open(self) -> Endpoint:
        settings = self.settings
        address = read_address(settings)
        load_encoding()
        with self._opening:
            from analyst.agent.model.endpoint import Endpoint

            if self._endpoint is None:
                models = {name for name in (settings.model, settings.repair_model, settings.fallback_model) if name}
                self._endpoint = Endpoint(address, models, self.patience.connect)
            return self._endpoint
