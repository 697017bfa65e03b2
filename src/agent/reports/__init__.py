"""Runs as reports. `export` writes a stored run, with the earlier turns of its conversation, in a worker."""

from __future__ import annotations

import asyncio
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING

from analyst.agent.errors import BadRequest
from analyst.tools.errors import ToolError
from analyst.tools.reports import FORMATS

if TYPE_CHECKING:
    from analyst.agent.services import Services
    from analyst.agent.store import Store

__all__ = ["FORMATS", "export"]


async def export(services: Services, run_id: str, format: str, *, timeout: float) -> bytes:
    """Raises `BadRequest` for an unknown format or run, and for a report that cannot be written within its limits."""
    if format not in FORMATS:
        raise BadRequest(f"A run cannot be exported as {format[:40]!r}. The formats are {', '.join(FORMATS)}.")
    folders = await asyncio.to_thread(_conversation, services.store, run_id)
    with tempfile.TemporaryDirectory(prefix="analyst-export-") as scratch:
        target = Path(scratch, "report")
        payload = {"folders": list(map(str, folders)), "format": format, "target": str(target)}
        try:
            await services.workers.call(
                "analyst.agent.reports.stored:write_stored", payload, read=folders, write=Path(scratch), timeout=timeout
            )
        except ToolError as error:
            raise BadRequest(f"The run was not exported as {format}. {error}") from None
        return await asyncio.to_thread(target.read_bytes)


def _conversation(store: Store, run_id: str) -> list[Path]:
    """The folders of the run and of its earlier turns that are still kept, oldest first."""
    record = store.load(run_id)
    folders: list[Path] = []
    if record is None:
        raise BadRequest(f"There is no run {run_id[:40]!r}. It may have expired.")
    if record.status == "running":
        raise BadRequest("The run has not finished. Export it when it has.")
    while record and (folder := (store.folder / record.id).absolute()) not in folders:
        folders.insert(0, folder)
        record = store.load(record.after or "")
    return folders
