"""The one function that runs the graph for HTTP, the command line, MCP and the library."""

import asyncio
import logging
import shutil
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cache

from analyst.agent.errors import describe_crash
from analyst.agent.graph import Graph, build_graph
from analyst.agent.keeping import begin_record, keep_run
from analyst.agent.record import Record
from analyst.agent.run import Run

log = logging.getLogger("analyst.run")


@asynccontextmanager
async def execute(run: Run) -> AsyncIterator[Record]:
    """Give the finished record by the deadline, whatever happens. It is stored after the caller has used it."""
    async with recorded(run):
        run.context.opening = run.state
        work = run.context.spawn(_follow(run))
        # The graph keeps the deadline itself, but on a busy machine it may be slow to say so.
        await asyncio.wait([work], timeout=run.deadline.left)
        if not work.done():
            run.end(f"the deadline of {run.state.deadline:g} s passed first")
        elif error := work.exception():
            log.error("the graph failed", exc_info=error, extra={"run": run.id})
            run.end(f"the run failed with {describe_crash(error)}")
        yield run.record


@asynccontextmanager
async def recorded(run: Run) -> AsyncIterator[None]:
    """Keep the run's record and remove its scratch folder, on every path."""
    begun = asyncio.create_task(asyncio.to_thread(begin_record, run.services.store, run.record))
    try:
        yield
    finally:
        if run.state.status == "running":
            run.end("the run was stopped", interrupted=True)
        await asyncio.shield(_close(run, begun))


async def _follow(run: Run) -> None:
    question = {"question": run.job.question}
    async for mode, chunk in _graph().astream(question, context=run.context, stream_mode=["updates", "custom"]):
        for update in chunk.values() if mode == "updates" else [chunk]:
            run.follow(update)


async def _close(run: Run, begun: asyncio.Task[None]) -> None:
    try:
        await run.context.aclose()
        await begun
        await keep_run(run.services, run.state, run.record)
    finally:
        await asyncio.to_thread(shutil.rmtree, run.state.folder, ignore_errors=True)


@cache
def _graph() -> Graph:
    return build_graph()
