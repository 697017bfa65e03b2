"""The graph's context: the services, the clock, and whatever else a run needs that cannot be stored."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import Coroutine, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from analyst.agent.call import Call
from analyst.agent.deadline import Deadline
from analyst.agent.errors import BadRequest, describe_crash
from analyst.agent.project import Project, read_project
from analyst.agent.services import Services
from analyst.agent.sources import Source, make_sources
from analyst.agent.state import State, Update

if TYPE_CHECKING:
    from analyst.agent.model import Model

log = logging.getLogger("analyst.run")

_GRACE_SECONDS = 5


class Context:
    """One for each invocation of the graph, so that a resumed run has its deadline anew."""

    def __init__(
        self,
        services: Services,
        deadline: Deadline | None = None,
        opening: State | None = None,
        databases: Mapping[str, str] | None = None,
    ) -> None:
        self.services, self.settings, self.workers = services, services.settings, services.workers
        allowed = deadline or Deadline(self.settings.deadline)
        # Work stops a little early, which leaves time to assemble the reply and send it.
        self.deadline = allowed.sooner(min(2.0, allowed.seconds / 20))
        # The model's time ends sooner still, so that its programs, or the builtin planner's, can run.
        self.model_deadline = self.deadline.sooner(min(20, self.deadline.seconds / 4))
        self.opening = opening
        """The state to start from. Without it, the graph runs by itself: it reads its input, and keeps its record."""
        self.databases = dict(databases or {})
        self.project = Project()
        self.sources: dict[str, Source] = make_sources(self)
        self.calls: list[Call] = []
        self.running: Any = None
        """The steps under way, which the specialists' nodes share."""
        self._model: Model | None = None
        self._tasks: set[asyncio.Task[Any]] = set()

    @classmethod
    def alone(cls) -> Self:
        """For a graph that runs by itself, with the project of the working folder. Blocks."""
        context = cls(Services())
        context.project = read_project(context.settings.project, Path())
        context.databases = context.project.urls()
        context.workers.start("data")
        context.services.load()
        return context

    def model(self, state: State) -> Model | None:
        if self._model is None and self.settings.has_model and state.job.use_model:
            self.calls = list(state.calls)
            self._model = self.services.provider.for_run(self.model_deadline, self.calls)
        return self._model

    def spawn(self, work: Coroutine[Any, Any, Any]) -> asyncio.Task[Any]:
        """A task that ends with the run."""
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    async def in_time(self, state: State, work: Coroutine[Any, Any, Update]) -> Update:
        """The update that `work` gives by the deadline, or else, at once, one that stops the run."""
        task: asyncio.Task[Update] = self.spawn(work)
        await asyncio.wait([task], timeout=self.deadline.left)
        if not task.done() or task.cancelled():
            task.cancel()
            return {"stopped": f"the deadline of {state.deadline:g} s passed first"}
        if isinstance(error := task.exception(), BadRequest):
            return {"stopped": str(error).rstrip(".")}
        if error:
            log.error("a node failed", exc_info=error, extra={"run": state.id})
            return {"stopped": f"the run failed with {describe_crash(error)}"}
        return task.result()

    async def aclose(self) -> None:
        for task in self._tasks:
            task.cancel()
        if self._tasks:
            await asyncio.wait(self._tasks, timeout=_GRACE_SECONDS)
        for source in self.sources.values():
            await source.aclose()
