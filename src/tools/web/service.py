"""The way in to the web tools. It is light to import: httpx and Playwright load on first use."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING
from uuid import uuid4

from tools import readers
from tools.catalog import Attachment, Catalog, Problem
from tools.errors import ToolError
from tools.web.guard import Guard

if TYPE_CHECKING:
    from tools.web.fetcher import Fetcher
    from tools.workers import Workers

MENTION_PATIENCE = 5.0


class Web:
    def __init__(self, *, allow_hosts: Sequence[str], max_bytes: int, contact: str | None, chromium: str | None):
        self.guard = Guard(allow_hosts)
        self._max_bytes = max_bytes
        self._contact = contact

    async def fetcher(self) -> Fetcher:
        """A guarded HTTP client with connections and cookies of its own. The caller closes it."""

        def build() -> Fetcher:
            from tools.web.fetcher import Fetcher

            return Fetcher(self.guard, max_bytes=self._max_bytes, contact=self._contact)

        return await asyncio.to_thread(build)

    async def load(
        self, workers: Workers, url: str, prefix: str, folder: Path, *, question: str, timeout: float
    ) -> Catalog:
        end = time.monotonic() + timeout
        path = folder / f"page-{uuid4().hex}"
        try:
            async with await self.fetcher() as fetcher:
                reply = await fetcher.download(url, path, timeout=timeout, patience=MENTION_PATIENCE)
        except ToolError as error:
            return Catalog(problems=[Problem(source=url, cause=str(error))])
        return await readers.load_page(
            workers,
            Attachment(name=url, path=path),
            prefix,
            folder,
            question=question,
            timeout=end - time.monotonic(),
            content_type=reply.content_type,
        )

    async def aclose(self) -> None:
        pass
