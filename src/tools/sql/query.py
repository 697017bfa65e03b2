"""The caller's side of a query."""

import asyncio
import uuid
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from analyst.tools.errors import ToolError
from analyst.tools.results import Doubt, Frame, Result
from analyst.tools.workers import Workers

Pruned = dict[str, dict[str, list[Any]]]
"""For each table whose file holds only some of its partitions: every value of each partition column."""


async def run_query(
    workers: Workers,
    sql: str,
    tables: Mapping[str, Path],
    folder: Path,
    *,
    timeout: float,
    pruned: Pruned | None = None,
    parameters: Mapping[str, Any] | None = None,
) -> Result:
    """Run one read-only query over Parquet files, known by their names in `tables`. A failure is a ToolError."""
    scratch = await asyncio.to_thread(make_scratch, folder, "sql")
    path = scratch / "result.parquet"
    payload = {
        "sql": sql,
        "tables": {name: str(file.absolute()) for name, file in tables.items()},
        "result": str(path),
        "timeout": timeout,
        "pruned": pruned or {},
        "parameters": dict(parameters or {}),
    }
    reply = await workers.call(
        "analyst.tools.sql.execution:execute", payload, read=list(tables.values()), write=scratch, timeout=timeout
    )
    frame = Frame(path, reply["columns"], reply["rows"], reply["head"])
    return Result("table", frame=frame, warnings=reply["warnings"], doubts=[Doubt(*each) for each in reply["doubts"]])


def make_scratch(folder: Path, prefix: str) -> Path:
    """An empty folder for one step. Whatever a step can write it can destroy, so it holds nothing else."""
    scratch = folder.absolute() / f"{prefix}-{uuid.uuid4().hex[:12]}"
    try:
        scratch.mkdir(parents=True)
    except OSError as error:
        raise ToolError(f"There is no room for the step's result: {error.strerror}.") from error
    return scratch
