"""Ask questions about data from Python.

The work is done in one child process that stays warm between calls. Nothing of it is imported here, so a program's
own `tools`, `agent` or `api` module is never in its way.
"""

import asyncio
import tempfile
import time
from collections.abc import Mapping
from concurrent.futures import Future
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from analyst._engine import submit
from analyst._errors import BadRequest
from analyst._request import make_request
from analyst._result import Evidence, Result, parse_result

if TYPE_CHECKING:
    from langgraph.types import Checkpointer

    from analyst.agent.graph import Graph

__all__ = ["BadRequest", "Evidence", "Result", "ask", "ask_async", "graph"]


def ask(
    question: str | PathLike[str],
    *data: Any,
    plan: Mapping[str, Any] | str | PathLike[str] | None = None,
    schema: Mapping[str, Any] | str | PathLike[str] | None = None,
    deadline: float | None = None,
    offline: bool = False,
    workspace: str | PathLike[str] | None = None,
) -> Result:
    """Answer `question` from `data`. It may be called from any thread, and in a notebook.

    Args:
        question: The text, with any URLs to read, or a `Path` to a file of questions.
        data: Paths of files or folders, DataFrames, lists of these, or dicts of a table's name to one.
        plan: A saved plan, such as an earlier `Result.plan`, or its path. It runs in place of planning.
        schema: A JSON Schema for the answer, or its path.
        deadline: Seconds from this call to its return. Whatever is finished by then is the answer.
        offline: Fetch no data. A configured model is still called.
        workspace: A folder whose `in/` is read, and under whose `out/` deliverables are written.

    Raises:
        BadRequest: An argument or a setting cannot be used. A question that cannot be answered raises nothing:
            see `Result.status` and `Result.reasons`.
    """
    started = time.monotonic()
    with tempfile.TemporaryDirectory(prefix="analyst-frames-") as folder:
        request = make_request(question, data, plan, schema, deadline, offline, workspace, started, Path(folder))
        reply: Future[Any] = Future()
        try:
            submit(request, reply)
            return parse_result(reply.result())
        finally:
            reply.cancel()


async def ask_async(
    question: str | PathLike[str],
    *data: Any,
    plan: Mapping[str, Any] | str | PathLike[str] | None = None,
    schema: Mapping[str, Any] | str | PathLike[str] | None = None,
    deadline: float | None = None,
    offline: bool = False,
    workspace: str | PathLike[str] | None = None,
) -> Result:
    """`ask` without blocking the event loop. Cancelling it stops the run."""
    started = time.monotonic()
    with tempfile.TemporaryDirectory(prefix="analyst-frames-", ignore_cleanup_errors=True) as folder:
        request = await asyncio.to_thread(
            make_request, question, data, plan, schema, deadline, offline, workspace, started, Path(folder)
        )
        reply: Future[Any] = Future()
        try:
            await asyncio.to_thread(submit, request, reply)
            return parse_result(await asyncio.wrap_future(reply))
        finally:
            reply.cancel()


def graph(checkpointer: "Checkpointer" = None) -> "Graph":
    """The compiled LangGraph graph. Its input is `question` and `files` (paths), and its final state has `answer`."""
    from analyst.agent.graph import build_graph

    return build_graph(checkpointer)
