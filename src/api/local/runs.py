"""Runs for callers on this machine: each is answered first, and then stored with its data."""

import asyncio
import importlib
import shutil
from collections.abc import Callable
from contextlib import AbstractContextManager, AsyncExitStack, nullcontext, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

from analyst.agent.errors import BadRequest
from analyst.agent.record import Summary
from analyst.agent.reports import FORMATS, export
from analyst.agent.run import Run
from analyst.agent.services import Services
from analyst.api.inputs import brief, cause_of
from analyst.api.local.report import Report
from analyst.api.local.request import Request, make_job
from analyst.api.local.stored import find_run, load_record
from analyst.tools.files import write_whole

Watch = Callable[[Run], AbstractContextManager[object]]
"""Entered while the run works, to show its progress."""

_STORED_AT_ONCE_BYTES = 4 * 2**20

_database_urls: dict[str, dict[str, str]] = {}
"""By run. No password is stored, so this is how a follow-up in the same process connects again."""


class Runs:
    """Leaving its `async with` waits until every run is stored."""

    def __init__(self, services: Services) -> None:
        self.services = services
        self._turns = asyncio.Semaphore(services.settings.max_runs)
        self._tasks: set[asyncio.Task[None]] = set()
        self._storing: dict[str, asyncio.Task[None]] = {}

    async def answer(self, request: Request, watch: Watch = nullcontext) -> Report:
        """Also writes a workspace's deliverables. Only a run with much data is still being stored when this returns."""
        report = await self.reply(request, watch)
        if request.workspace:
            try:
                await asyncio.to_thread(report.deliver, request.workspace / "out")
            except BadRequest as error:
                report.warnings.append(str(error))
        if report.data_bytes <= _STORED_AT_ONCE_BYTES:
            await self.stored(report.record.id)
        return report

    async def reply(self, request: Request, watch: Watch = nullcontext) -> Report:
        """Returns before the run is stored. Cancelling it stops the run. Raises `BadRequest`."""
        reply: asyncio.Future[Report] = asyncio.get_running_loop().create_future()
        task = asyncio.create_task(self._run(request, watch, reply))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        ends: list[asyncio.Future[Any]] = [reply, task]
        try:
            await asyncio.wait(ends, return_when=asyncio.FIRST_COMPLETED)
        finally:
            if not reply.done():
                task.cancel()
        if not reply.done():
            task.result()
        return reply.result()

    async def export(self, wanted: str, path: Path) -> None:
        """Write a run, with the earlier turns of its conversation, in the format of the path's ending."""
        if (format := path.suffix.lower().removeprefix(".")) not in FORMATS:
            raise BadRequest(f"Cannot export to {brief(path)}. End its name with .{', .'.join(FORMATS)}.")
        record = await asyncio.to_thread(load_record, self.services.store, await self._find(wanted))
        if path.name in (Path(name).name for name in record.files) and await asyncio.to_thread(path.exists):
            raise BadRequest(f"{brief(path)} has the name of one of the run's inputs. Export to another file.")
        data = await export(self.services, record.id, format, timeout=self.services.settings.deadline)
        try:
            await asyncio.to_thread(write_whole, path, data)
        except OSError as error:
            raise BadRequest(f"Cannot write to {brief(path)}: {cause_of(error)}.") from None

    async def earlier(self, wanted: str) -> Summary:
        """A run that can be followed up. Raises `BadRequest`."""
        return await asyncio.to_thread(self.services.store.earlier, await self._find(wanted))

    async def stored(self, run_id: str) -> None:
        if task := self._storing.get(run_id):
            await asyncio.wait([task])

    async def _find(self, wanted: str) -> str:
        run_id = await asyncio.to_thread(find_run, self.services.store, wanted)
        await self.stored(run_id)
        return run_id

    async def _run(self, request: Request, watch: Watch, reply: asyncio.Future[Report]) -> None:
        async with AsyncExitStack() as stack:
            if request.copies:
                stack.push_async_callback(asyncio.to_thread, shutil.rmtree, request.copies, ignore_errors=True)
            if request.after is not None:
                request = replace(request, after=await self._find(request.after))
            run = await asyncio.to_thread(self._prepare, request)
            self.services.workers.start("data")  # It loads its libraries while this process loads the graph's.
            with watch(run):
                engine = await asyncio.to_thread(importlib.import_module, "analyst.agent.engine")
                with suppress(TimeoutError):  # A run whose time was spent waiting needs no turn to give its shape.
                    async with asyncio.timeout(run.deadline.left):
                        await stack.enter_async_context(self._turns)
                await stack.enter_async_context(engine.execute(run))
            task = asyncio.current_task()
            assert task
            self._storing[run.id] = task
            task.add_done_callback(lambda _: self._storing.pop(run.id))
            reply.set_result(await asyncio.to_thread(Report.of, run))

    def _prepare(self, request: Request) -> Run:
        job = make_job(request, self.services.settings)
        job = replace(job, databases=_database_urls.get(job.after or "", {}) | job.databases)
        run = Run(self.services, job)
        if job.databases:
            _database_urls[run.id] = job.databases
        return run

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        ending = asyncio.gather(*self._tasks, return_exceptions=True)
        try:
            await asyncio.shield(ending)
        finally:  # A Ctrl-C that comes now must not leave a run half stored.
            await ending
