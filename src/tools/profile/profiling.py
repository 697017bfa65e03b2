"""Profile a Parquet file in a worker."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from analyst.tools.catalog import Table

if TYPE_CHECKING:
    from analyst.tools.workers import Workers


async def profile_parquet(
    workers: Workers, name: str, path: Path, folder: Path, *, question: str, timeout: float
) -> Table:
    payload = {"name": name, "path": str(path), "folder": str(folder), "question": question}
    found = await workers.call(
        "analyst.tools.profile.measures:run", payload, read=[path], write=folder, timeout=timeout
    )
    return Table.model_validate(found).model_copy(update={"path": path, "raw_path": None})
