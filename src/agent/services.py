"""What outlives a run: workers, browsers, model clients and the store. Each starts when it is first used."""

from __future__ import annotations

import asyncio
import importlib
from functools import cached_property
from typing import TYPE_CHECKING, Self

from analyst.agent.settings import Settings
from analyst.agent.store import Store
from analyst.tools.chromium import find_chromium
from analyst.tools.workers import Workers

if TYPE_CHECKING:
    from analyst.agent.model import Provider
    from analyst.tools.charts import Charts
    from analyst.tools.web import Web

_LOADED_ON_USE = (
    "sqlglot.dialects.duckdb",
    "analyst.tools.charts",
    "analyst.agent.planners.builtin",
    "analyst.agent.documents",
    "analyst.tools.charts.fit",
)


class Services:
    def __init__(self, settings: Settings | None = None, workers: Workers | None = None) -> None:
        """`workers` may be shared, or already starting so that their start overlaps the caller's imports."""
        self.settings = settings or Settings()
        self.workers = workers or Workers(
            memory_mb=self.settings.memory_mb, unconfined_python=self.settings.unconfined_python
        )
        self.store = Store(self.settings.home / "runs", self.settings.keep_days, self.settings.keep_mb)

    @cached_property
    def _chromium(self) -> str | None:
        return find_chromium(self.settings.chromium)

    @cached_property
    def charts(self) -> Charts:
        from analyst.tools.charts import Charts

        return Charts(self.workers, chromium=self._chromium)

    @cached_property
    def web(self) -> Web:
        from analyst.tools.web import Web

        return Web(
            allow_hosts=self.settings.allow_hosts,
            max_bytes=self.settings.max_fetch_mb * 2**20,
            contact=self.settings.web_contact,
            chromium=self.settings.chromium,
        )

    @cached_property
    def provider(self) -> Provider:
        from analyst.agent.model import Provider

        return Provider(self.settings)

    async def warm(self) -> None:
        """Start everything now, so that a server's first request does not wait for it."""
        self.workers.start("data", "science")
        await asyncio.to_thread(self.load)
        self.charts.start()
        if self.settings.has_model:
            await self.provider.warm()

    def load(self) -> None:
        """Whatever would block the event loop at its first use."""
        _ = self._chromium
        for module in _LOADED_ON_USE:
            importlib.import_module(module)

    async def close_clients(self) -> None:
        """Close the browsers and connections, and leave the workers."""
        started = [vars(self)[name] for name in ("charts", "web", "provider") if name in vars(self)]
        await asyncio.gather(*(service.aclose() for service in started), return_exceptions=True)

    async def aclose(self) -> None:
        await self.close_clients()
        await self.workers.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()
