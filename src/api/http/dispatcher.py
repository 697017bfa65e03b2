"""Admit runs, queue them, and let a repeated request share a run or its plan.

A run is a task of its own, so a caller who hangs up stops nothing, and their retry finds the work under way.
"""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Coroutine, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import replace
from typing import Any

from fastapi import HTTPException

from analyst.agent.deadline import Deadline
from analyst.agent.engine import execute, recorded
from analyst.agent.record import Summary
from analyst.agent.run import Run
from analyst.agent.services import Services
from analyst.agent.store import Inputs
from analyst.api.http.active import ActiveRun, Outcome
from analyst.api.http.metrics import Metrics
from analyst.api.http.plans import Plans, is_sound
from analyst.api.http.refusals import busy
from analyst.api.http.submission import Submission, discard

log = logging.getLogger("analyst.http")

REQUESTS_PER_PLACE = 4
"""Requests that are uploading or have joined a run take no place in the queue, but they do take disk."""

_WORTH_ANOTHER_RUN = 1.0  # seconds by which a joiner's deadline outlasts the run's


class Dispatcher:
    def __init__(self, services: Services, metrics: Metrics) -> None:
        self.services, self._metrics = services, metrics
        self.active: dict[str, ActiveRun] = {}
        self._places = services.settings.max_runs + services.settings.max_queue
        self._turns = asyncio.Semaphore(services.settings.max_runs)
        self._plans = Plans()
        self._requests = 0
        self._tasks: set[asyncio.Task[None]] = set()
        metrics.running.set_function(lambda: sum(active.started for active in self._unanswered()))
        metrics.queued.set_function(lambda: sum(not active.started for active in self._unanswered()))

    @property
    def is_full(self) -> bool:
        return len(self._unanswered()) >= self._places

    @contextmanager
    def attend(self, *, may_join: bool = False) -> Iterator[None]:
        """Around a request that would start a run. It is refused at once, unread, if it has no prospect."""
        if self._requests >= REQUESTS_PER_PLACE * self._places:
            raise busy(f"{self._requests} requests are open")
        if not may_join:
            self._require_place()
        self._requests += 1
        try:
            yield
        finally:
            self._requests -= 1

    async def answer(self, submission: Submission) -> Outcome:
        caller, outcomes = submission.run, []
        try:
            while twin := self._twin(submission):
                self._metrics.shared.labels("joined").inc()
                outcomes.append(await twin.outcome_for(caller))
                # What the run lacked may have been time, which this caller still has.
                has_more_time = caller.deadline.left > twin.run.deadline.left + _WORTH_ANOTHER_RUN
                if is_sound(twin.run) or not has_more_time or self.is_full:
                    break
            else:
                outcomes.append(await self._launch(submission).outcome_for(caller))
        finally:
            self._discard_unless_launched(submission)
        return min(reversed(outcomes), key=lambda outcome: len(outcome.record.missing))

    async def start(self, submission: Submission) -> str:
        """Run it in the background. Returns its id once its record and inputs are kept, and safe from a crash."""
        run = submission.run
        try:
            self._require_place()
            await asyncio.to_thread(self._keep_start, run)
            self._launch(submission)
        except BaseException as error:
            self._spawn(asyncio.to_thread(self.services.store.abandon, run.id))
            if not isinstance(error, OSError):
                raise
            cause = f"The service cannot keep this run: ANALYST_HOME cannot be written to ({error.strerror})."
            raise HTTPException(503, f"{cause} POST /api/ still answers.") from None
        finally:
            self._discard_unless_launched(submission)
        return run.id

    async def until_stored(self, run_id: str | None) -> None:
        """A run is answered a moment before it is stored."""
        if (active := self.active.get(run_id or "")) and active.answered.is_set():
            await active.stored.wait()

    @asynccontextmanager
    async def turn(self, deadline: Deadline) -> AsyncIterator[None]:
        """A place among the runs at work, for a job that is no run."""
        try:
            async with asyncio.timeout(deadline.left / 2):
                await self._turns.acquire()
        except TimeoutError:
            raise busy("no place came free in time") from None
        try:
            yield
        finally:
            self._turns.release()

    async def delete(self, run_id: str) -> bool:
        """Remove a run's record. Its work is stopped, unless a caller is waiting for the answer."""
        active = self.active.get(run_id)
        if active and active.deleted:
            return False
        if active:
            active.deleted = True
            if active.work and not active.callers and not active.answered.is_set():
                active.work.cancel()
            if not active.callers:
                await active.stored.wait()
        return await asyncio.to_thread(self.services.store.delete, run_id) or active is not None

    async def summaries(self) -> list[Summary]:
        """Of all runs, newest first."""
        before = dict(self.active)  # One may end just after the store has been read.
        stored = await asyncio.to_thread(lambda: {each.id: each for each in self.services.store.summaries()})
        for run_id, active in (before | self.active).items():
            stored[run_id] = active.summary
            if active.deleted:
                del stored[run_id]
        return sorted(stored.values(), key=lambda summary: summary.created.timestamp(), reverse=True)

    async def drain(self) -> None:
        while self._tasks:
            await asyncio.wait(self._tasks)

    def _keep_start(self, run: Run) -> None:
        store = self.services.store
        store.begin(run.record)
        files = store.keep_inputs(run.id, Inputs.of(run.job)).attachments
        if run.job.after and (kept := store.load_data(run.job.after)):
            store.keep_data(run.id, kept)
        # Reading the kept copies lets the run's data link to them, where the uploads would be copied a second time.
        copies = files[0].path.parent if files != run.job.attachments else run.job.copies
        run.follow({"job": replace(run.job, attachments=files, copies=copies, keep=True), "attachments": files})

    def _unanswered(self) -> list[ActiveRun]:
        return [active for active in self.active.values() if not active.answered.is_set()]

    def _require_place(self) -> None:
        if self.is_full:
            raise busy(f"all {self._places} places, running and waiting, are taken")

    def _twin(self, submission: Submission) -> ActiveRun | None:
        if submission.fresh or submission.key is None:
            return None
        twins = (active for active in self._unanswered() if active.submission.key == submission.key)
        return next((active for active in twins if not active.deleted), None)

    def _launch(self, submission: Submission) -> ActiveRun:
        self._require_place()
        twin = self._twin(submission)
        active = self.active[submission.run.id] = ActiveRun(submission)
        active.work = self._spawn(self._work(active, twin))
        self._spawn(self._clean_up(active, active.work))
        return active

    def _discard_unless_launched(self, submission: Submission) -> None:
        if submission.run.id not in self.active:
            self._spawn(discard(submission.folder))

    def _spawn(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    async def _work(self, active: ActiveRun, twin: ActiveRun | None) -> None:
        run, key = active.run, active.submission.key
        if twin and run.context.model(run.state) and not run.job.plan:
            await twin.wait(run.deadline.left / 2)  # A background run needs a record of its own, but not a plan.
        try:
            async with asyncio.timeout(run.deadline.left):
                await self._turns.acquire()
        except TimeoutError:
            async with recorded(run):
                run.end(f"the deadline of {run.state.deadline:g} s passed in the queue")
                self._announce(active)
            return
        try:
            active.started = True
            run.follow({"timings": {"queue": round(time.monotonic() - active.admitted, 3)}})
            if key and not active.submission.fresh:
                self._plans.reuse_for(key, run)
            async with execute(run):
                self._announce(active)
                if key:
                    self._plans.learn(key, run)
        finally:
            self._turns.release()

    def _announce(self, active: ActiveRun) -> None:
        if active.answered.is_set():
            return
        active.answered.set()
        record = active.run.record
        self._metrics.count_run(record)
        facts = {"status": record.status, "planner": record.planner, "reused_plan": record.reused_plan}
        cost = {"seconds": record.seconds, "calls": len(record.calls), "tokens": record.tokens}
        log.info("run ended", extra={"run": record.id, **facts, **cost})

    async def _clean_up(self, active: ActiveRun, work: asyncio.Task[None]) -> None:
        """What follows a run, however it ended."""
        run, store = active.run, self.services.store
        await asyncio.wait([work])
        try:
            if not work.cancelled() and (error := work.exception()):
                log.error("the run failed", exc_info=error, extra={"run": run.id})
            if run.record.status == "running":
                async with recorded(run):
                    pass  # It never started, and is recorded as interrupted.
            self._announce(active)
            if active.deleted:
                await asyncio.to_thread(store.delete, run.id)
        finally:
            active.answered.set()
            await discard(active.submission.folder)
            del self.active[run.id]
            active.stored.set()
