"""The graph for LangGraph Studio, which starts a run with a question and file paths and has no `Run` to hand in."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from functools import cache
from pathlib import Path
from typing import Any

from analyst.agent.deliverables.workspace import attachments_of
from analyst.agent.engine import recorded
from analyst.agent.graph import Graph, build_graph
from analyst.agent.job import Job
from analyst.agent.run import Run
from analyst.agent.services import Services


@cache
def _services() -> Services:
    services = Services()
    services.workers.start("data", "science")
    return services


def _new_run(state: dict[str, Any]) -> Run:
    return Run(_services(), Job(state["question"], attachments_of(map(Path, state.get("files") or []))))


@asynccontextmanager
async def graph() -> AsyncIterator[Graph]:
    """A graph for each run. Its first node makes the run from the input."""
    runs: list[Run] = []
    async with AsyncExitStack() as stack:

        async def find_run(state: Any, _: Any) -> Run:
            if not runs:
                runs.append(await asyncio.to_thread(_new_run, state))
                await runs[0].services.warm()
                await stack.enter_async_context(recorded(runs[0]))
            return runs[0]

        yield build_graph(find_run)
