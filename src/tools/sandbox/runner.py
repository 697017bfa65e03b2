"""The caller's side of a Python program. The program controls its process, so its reply is checked like any input."""

import asyncio
import base64
import stat
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from analyst.tools.errors import ToolError
from analyst.tools.results import HEAD_ROWS, MAX_PIXELS, Frame, Image, Result
from analyst.tools.sql.query import make_scratch, run_query
from analyst.tools.workers import Workers

_PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"


async def run_python(
    workers: Workers,
    code: str,
    *,
    tables: Mapping[str, Path],
    steps: Mapping[str, Result],
    texts: Mapping[str, Path],
    folder: Path,
    timeout: float,
    parameters: Mapping[str, Any] | None = None,
) -> Result:
    """Run `code`, which sets `result`. It can read these tables, steps and texts, and nothing else."""
    deadline = time.monotonic() + timeout
    scratch = await asyncio.to_thread(make_scratch, folder, "python")
    path = scratch / "result.parquet"
    frames = {name: step.frame.path for name, step in steps.items() if step.frame}
    payload = {
        "code": code,
        "parameters": dict(parameters or {}),
        "result": str(path),
        "tables": _absolute(tables),
        "frames": _absolute(frames),
        "texts": _absolute(texts),
        # A longer table is read from its file, and only if the program asks for it.
        "values": {name: step.plain() for name, step in steps.items() if _is_small(step)},
    }
    reply = await workers.call(
        "analyst.tools.sandbox.program:run",
        payload,
        read=[*tables.values(), *frames.values(), *texts.values()],
        write=scratch,
        timeout=timeout,
        pool="science",
        program=True,
    )
    try:
        result = await asyncio.to_thread(_read_reply, reply, path)
    except (ValueError, TypeError, OSError):
        raise ToolError("The program's result could not be read. Set `result`, and leave its files alone.") from None
    if result.frame and result.frame.rows > len(result.frame.head):
        # The caller may open a long table in its own process, so it gets a file that the program did not write.
        copy = await run_query(workers, "FROM result", {"result": path}, folder, timeout=deadline - time.monotonic())
        return Result(result.kind, result.value, copy.frame)
    return result


def _absolute(paths: Mapping[str, Path]) -> dict[str, str]:
    return {name: str(path.absolute()) for name, path in paths.items()}


def _is_small(step: Result) -> bool:
    return step.kind != "table" or step.frame is None or step.frame.rows <= len(step.frame.head)


def _read_reply(reply: Any, path: Path) -> Result:
    match reply:
        case {"kind": "image", "png": str(encoded)}:
            return Result("image", image=_read_image(base64.b64decode(encoded)))
        case {"kind": "table", "frame": frame}:
            return Result("table", frame=_read_frame(frame, path))
        case {"kind": "value", "value": value, "frame": frame}:
            return Result("value", value, None if frame is None else _read_frame(frame, path))
    raise ValueError("not a result")


def _read_image(data: bytes) -> Image:
    """Its size is read from the header: a small file can stand for more pixels than the caller could hold."""
    if not data.startswith(_PNG_SIGNATURE) or data[12:16] != b"IHDR":
        raise ValueError("not a PNG")
    if int.from_bytes(data[16:20]) * int.from_bytes(data[20:24]) > MAX_PIXELS:
        raise ToolError("The figure is too large. Give it a smaller figsize.")
    return Image(data, "png")


def _read_frame(frame: Any, path: Path) -> Frame:
    match frame:
        case {"columns": list(columns), "rows": int(rows), "head": list(head)} if (
            stat.S_ISREG(path.lstat().st_mode)
            and all(isinstance(name, str) for name in columns)
            and len(head) == min(rows, HEAD_ROWS)
            and all(isinstance(row, list) and len(row) == len(columns) for row in head)
        ):
            return Frame(path, columns, rows, head)
    raise ValueError("not a table")
