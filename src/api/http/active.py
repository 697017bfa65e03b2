"""A run from its admission until its record is stored, and what each of its callers gets of it."""

import asyncio
import time
from contextlib import suppress
from dataclasses import dataclass, field

from analyst.agent.artefacts import written_files
from analyst.agent.assembly import record_of
from analyst.agent.record import Record, Summary
from analyst.agent.run import Run
from analyst.api.http.submission import Submission


@dataclass(frozen=True)
class Outcome:
    record: Record
    files: dict[str, bytes]
    """The deliverables, by their path under out/."""


@dataclass(eq=False)
class ActiveRun:
    submission: Submission
    admitted: float = field(default_factory=time.monotonic)
    callers: int = 0
    """The requests that are waiting for its answer."""
    started: bool = False
    deleted: bool = False
    work: asyncio.Task[None] | None = None
    answered: asyncio.Event = field(default_factory=asyncio.Event)
    stored: asyncio.Event = field(default_factory=asyncio.Event)

    @property
    def run(self) -> Run:
        return self.submission.run

    @property
    def summary(self) -> Summary:
        """Once it is answered, as it will be when it is stored."""
        keeps = self.answered.is_set() and self.run.job.keep
        update = {"kept": keeps and self.run.state.was_read, "can_rerun": keeps}
        return Summary.of(self.run.record).model_copy(update=update)

    async def wait(self, seconds: float) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self.answered.wait()

    async def outcome_for(self, caller: Run) -> Outcome:
        """The reply by the caller's own deadline and with their own `missing`, whoever started the run."""
        self.callers += 1
        try:
            await (self.answered.wait() if caller is self.run else self.wait(caller.deadline.left))
        finally:
            self.callers -= 1
        state, record = self.run.state, self.run.record
        if state.status == "running":
            stopped = f"the deadline of {caller.state.deadline:g} s passed first"
            state = state.updated({"stopped": stopped, "seconds": round(self.run.deadline.elapsed, 3)})
        if state.status == "running" or caller.job.missing != state.job.missing:
            record = record_of(state, final=True, missing=caller.job.missing)
        return Outcome(record, written_files(state))
