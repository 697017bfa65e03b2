"""The one function that runs the graph for every way in, under the deadline, and what follows a run."""

import asyncio
import logging
import shutil
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cache

from analyst.agent.artefacts import collect_artefacts
from analyst.agent.assembly import conclude
from analyst.agent.errors import describe_crash
from analyst.agent.graph import Graph, build_graph
from analyst.agent.record import Record
from analyst.agent.run import Run
from analyst.agent.state import Context

log = logging.getLogger("analyst.run")

_GRACE_SECONDS = 5


@asynccontextmanager
async def execute(run: Run) -> AsyncIterator[Record]:
    """Give the finished record by the deadline, whatever happens. It is stored after the caller has used it."""
    async with recorded(run):
        work = asyncio.create_task(_graph().ainvoke({"question": run.job.question}, context=Context(run)))
        try:
            await asyncio.wait([work], timeout=run.deadline.left)
            if not work.done():
                work.cancel()
                conclude(run, stopped=f"the deadline of {run.record.deadline:g} s passed first")
            elif error := work.exception():
                log.error("the graph failed", exc_info=error, extra={"run": run.id})
                conclude(run, stopped=f"the run failed with {describe_crash(error)}")
            yield run.record
        finally:
            work.cancel()
            await asyncio.wait([work], timeout=_GRACE_SECONDS)


@asynccontextmanager
async def recorded(run: Run) -> AsyncIterator[None]:
    """Keep the run's record and remove its scratch folder, on every path. A full disk costs only the record."""
    begun = asyncio.create_task(asyncio.to_thread(_begin, run, run.record.model_copy(deep=True)))
    try:
        yield
    finally:
        if run.record.status == "running":
            conclude(run, stopped="the run was stopped")
            run.record.status = "interrupted"
        await asyncio.shield(_close(run, begun))


def _begin(run: Run, record: Record) -> None:
    try:
        run.services.store.begin(record)
    except OSError as error:
        log.warning("the record cannot be kept: %s", error, extra={"run": run.id})


async def _close(run: Run, begun: asyncio.Task[None]) -> None:
    await begun
    if "lake" in vars(run):
        await run.lake.aclose()
    await asyncio.to_thread(_keep, run)


def _keep(run: Run) -> None:
    try:
        run.services.store.finish(run.record, collect_artefacts(run))
    except OSError as error:
        log.warning("the record was not kept: %s", error, extra={"run": run.id})
    finally:
        if "folder" in vars(run):
            shutil.rmtree(run.folder, ignore_errors=True)


@cache
def _graph() -> Graph:
    return build_graph()
