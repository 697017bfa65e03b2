"""Admit runs, queue them, and let a repeated request share a run or its plan.

A run is a task of its own, so a caller who hangs up stops nothing, and their retry finds the work under way.
"""

import asyncio
import logging
import time
from collections.abc import Coroutine, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from analyst.agent.engine import execute, recorded
from analyst.agent.services import Services
from analyst.agent.store import Inputs
from analyst.api.http.flight import Flight, Outcome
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
        self.flights: dict[str, Flight] = {}
        self._places = services.settings.max_runs + services.settings.max_queue
        self._turns = asyncio.Semaphore(services.settings.max_runs)
        self._plans = Plans()
        self._requests = 0
        self._tasks: set[asyncio.Task[None]] = set()
        metrics.running.set_function(lambda: sum(flight.started for flight in self._unanswered()))
        metrics.queued.set_function(lambda: sum(not flight.started for flight in self._unanswered()))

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
                outcomes.append(await self._launch(submission, background=False).outcome_for(caller))
        finally:
            self._discard_unless_launched(submission)
        return min(reversed(outcomes), key=lambda outcome: len(outcome.record.missing))

    async def start(self, submission: Submission) -> str:
        """Run it in the background. Returns its id once its record is begun, so that a crash cannot lose it."""
        try:
            flight = self._launch(submission, background=True)
        finally:
            self._discard_unless_launched(submission)
        await flight.begun.wait()
        return flight.run.id

    async def delete(self, run_id: str) -> bool:
        """Remove a run's record. Its work is stopped, unless a caller is waiting for the answer."""
        flight = self.flights.get(run_id)
        if flight and flight.deleted:
            return False
        if flight:
            flight.deleted = True
            if flight.background:
                await flight.begun.wait()
            if flight.work and not flight.callers and not flight.answered.is_set():
                flight.work.cancel()
            if not flight.callers:
                await flight.stored.wait()
        return await asyncio.to_thread(self.services.store.delete, run_id) or flight is not None

    async def drain(self) -> None:
        while self._tasks:
            await asyncio.wait(self._tasks)

    def _unanswered(self) -> list[Flight]:
        return [flight for flight in self.flights.values() if not flight.answered.is_set()]

    def _require_place(self) -> None:
        if self.is_full:
            raise busy(f"all {self._places} places, running and waiting, are taken")

    def _twin(self, submission: Submission) -> Flight | None:
        if submission.fresh or submission.key is None:
            return None
        twins = (flight for flight in self._unanswered() if flight.submission.key == submission.key)
        return next((flight for flight in twins if not flight.deleted), None)

    def _launch(self, submission: Submission, *, background: bool) -> Flight:
        self._require_place()
        twin = self._twin(submission)
        flight = self.flights[submission.run.id] = Flight(submission, background)
        flight.work = self._spawn(self._work(flight, twin))
        self._spawn(self._land(flight, flight.work))
        return flight

    def _discard_unless_launched(self, submission: Submission) -> None:
        if submission.run.id not in self.flights:
            self._spawn(discard(submission.folder))

    def _spawn(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    async def _work(self, flight: Flight, twin: Flight | None) -> None:
        run, key = flight.run, flight.submission.key
        if flight.background:
            with suppress(OSError):  # The engine will meet the same fault, and log it.
                await asyncio.to_thread(self.services.store.begin, run.record)
            flight.begun.set()
        if twin and run.context.model(run.state) and not run.job.plan:
            await twin.wait(run.deadline.left / 2)  # A background run needs a record of its own, but not a plan.
        try:
            async with asyncio.timeout(run.deadline.left):
                await self._turns.acquire()
        except TimeoutError:
            async with recorded(run):
                run.end(f"the deadline of {run.state.deadline:g} s passed in the queue")
                self._announce(flight)
            return
        try:
            flight.started = True
            run.follow({"timings": {"queue": round(time.monotonic() - flight.admitted, 3)}})
            if key and not flight.submission.fresh:
                self._plans.lend(key, run)
            async with execute(run):
                self._announce(flight)
                if key:
                    self._plans.learn(key, run)
        finally:
            self._turns.release()

    def _announce(self, flight: Flight) -> None:
        if flight.answered.is_set():
            return
        flight.answered.set()
        record = flight.run.record
        self._metrics.count_run(record)
        facts = {"status": record.status, "planner": record.planner, "reused_plan": record.reused_plan}
        cost = {"seconds": record.seconds, "calls": len(record.calls), "tokens": record.tokens}
        log.info("run ended", extra={"run": record.id, **facts, **cost})

    async def _land(self, flight: Flight, work: asyncio.Task[None]) -> None:
        """What follows a run, however it ended."""
        run, store = flight.run, self.services.store
        await asyncio.wait([work])
        try:
            if not work.cancelled() and (error := work.exception()):
                log.error("the run failed", exc_info=error, extra={"run": run.id})
            if run.record.status == "running":
                async with recorded(run):
                    pass  # It never started, and is recorded as interrupted.
            self._announce(flight)
            if flight.deleted:
                await asyncio.to_thread(store.delete, run.id)
            elif flight.background:
                await asyncio.to_thread(store.keep_inputs, run.id, Inputs.of(run.job))
        except OSError as error:
            log.warning("the inputs were not kept: %s", error.strerror, extra={"run": run.id})
        finally:
            flight.begun.set()
            flight.answered.set()
            await discard(flight.submission.folder)
            del self.flights[run.id]
            flight.stored.set()
