"""Runs for callers that block or have a loop of their own: one daemon thread, whose services stay warm."""

import asyncio
import contextvars
import os
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from analyst.api.local.runs import Runs

T = TypeVar("T")

_SETTINGS = ("ANALYST_", "OPENAI_", "AZURE_OPENAI_", "AWS_")
_SECONDS_TO_STOP = 60


class Background:
    """Nothing is started, or imported, before the first call."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._loop: asyncio.AbstractEventLoop | None = None
        self._calls: dict[asyncio.Task[Any], Runs] = {}
        self._closing: set[asyncio.Task[None]] = set()
        self._runs: Runs | None = None
        self._settings: dict[str, str] = {}

    def submit(self, work: "Callable[[Runs], Awaitable[T]]") -> Future[T]:
        """Cancelling the future stops the work."""
        with self._lock:
            if self._loop is None:
                self._loop = asyncio.new_event_loop()
                self._loop.set_default_executor(_DaemonThreads())
                threading.Thread(target=self._loop.run_forever, name="analyst", daemon=True).start()
        settings = {name: value for name, value in os.environ.items() if name.startswith(_SETTINGS)}
        # In the caller's context, a call from a node of their own graph would run ours as a part of theirs.
        return contextvars.Context().run(asyncio.run_coroutine_threadsafe, self._call(work, settings), self._loop)

    def call(self, work: "Callable[[Runs], Awaitable[T]]") -> T:
        reply = self.submit(work)
        try:
            return reply.result()
        finally:
            reply.cancel()

    def stop(self) -> None:
        """Stop the calls under way, wait for their runs to be stored, and end every process that they started."""
        if self._loop:
            with suppress(TimeoutError):
                asyncio.run_coroutine_threadsafe(self._stop(), self._loop).result(_SECONDS_TO_STOP)

    async def _call(self, work: "Callable[[Runs], Awaitable[T]]", settings: dict[str, str]) -> T:
        from analyst.agent.services import Services
        from analyst.api.local.startup import load_settings, log_to_file

        if self._runs is None or settings != self._settings:  # as when a notebook sets its key after a first try
            services = Services(load_settings())
            log_to_file(services.settings, "analyst")
            services.workers.start("data")  # It loads its libraries while this process loads its own.
            from analyst.api.local.runs import Runs

            self._retire()
            self._runs, self._settings = Runs(services), settings
        task = asyncio.current_task()
        assert task
        self._calls[task] = self._runs
        task.add_done_callback(self._calls.pop)
        return await work(self._runs)

    def _retire(self) -> None:
        """Close the services once their calls have ended."""

        async def close(runs: "Runs") -> None:
            async with runs.services, runs:
                if calls := [task for task, used in self._calls.items() if used is runs]:
                    await asyncio.wait(calls)

        if self._runs:
            self._closing.add(task := asyncio.create_task(close(self._runs)))
            task.add_done_callback(self._closing.discard)
            self._runs = None

    async def _stop(self) -> None:
        for task in self._calls:
            task.cancel()
        self._retire()
        await asyncio.gather(*self._closing)


class _DaemonThreads(ThreadPoolExecutor):
    """The usual pool takes no work once the main thread has ended, and holds up the exit for work that overran."""

    def submit(self, function: Callable[..., T], /, *arguments: Any, **options: Any) -> Future[T]:
        future: Future[T] = Future()

        def work() -> None:
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(function(*arguments, **options))
                except BaseException as error:
                    future.set_exception(error)

        try:
            threading.Thread(target=work, name="analyst", daemon=True).start()
        except RuntimeError:  # From Python 3.12, none starts during the exit.
            work()
        return future
