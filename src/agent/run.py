"""A run as the ways in see it: the graph's state, followed through its stream, and the record derived from that."""

from collections.abc import Callable
from typing import Literal

from analyst.agent.assembly import record_of
from analyst.agent.context import Context
from analyst.agent.job import Job
from analyst.agent.record import Record
from analyst.agent.services import Services
from analyst.agent.state import State, Update

Event = Literal["sources", "plan", "step", "done"]
Listener = Callable[[Event, str | None], None]
"""Told what has changed in the record, and for `step`, which step. It must not block."""


class Run:
    """Construction raises `BadRequest`, and starts nothing. For a follow-up it blocks on the disk."""

    def __init__(self, services: Services, job: Job) -> None:
        self.state = State.opening(job, services.settings, services.store)
        self.context = Context(services, job.deadline, self.state, job.databases)
        self.id, self.services, self.deadline = self.state.id, services, self.context.deadline
        self.listeners: list[Listener] = []
        self._record: Record | None = None

    @property
    def job(self) -> Job:
        return self.state.job

    @property
    def record(self) -> Record:
        self._record = self._record or record_of(self.state)
        return self._record

    def follow(self, update: Update) -> None:
        """Take in an update, and tell the listeners. Once the run has ended, its record is final."""
        before = self.state
        if before.status != "running":
            return
        self.state = state = before.updated(update)
        self._record = None
        if state.status != "running":
            self._tell("done")
        elif state.plan is not before.plan or len(state.drafts) > len(before.drafts):
            self._tell("plan")
        elif state.catalog is not before.catalog:
            self._tell("sources")
        else:
            for step_id, outcome in state.outcomes.items():
                new, old = outcome.entry, before.outcomes.get(step_id)
                if (new.status, new.program) != (
                    (old.entry.status, old.entry.program) if old else ("waiting", new.program)
                ):
                    self._tell("step", state.record_id(step_id))

    def end(self, stopped: str, *, interrupted: bool = False) -> None:
        """End a run that the graph has not ended, with whatever is finished."""
        ending: Update = {"stopped": stopped, "seconds": round(self.deadline.elapsed, 3)}
        status = record_of(self.state.updated(ending), final=True).status
        self.follow(ending | {"status": "interrupted" if interrupted else status})

    def _tell(self, event: Event, step_id: str | None = None) -> None:
        for listener in list(self.listeners):
            listener(event, step_id)
