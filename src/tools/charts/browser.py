"""Keeps one warm renderer alive, and hands it figures.

Kaleido lives in a process of its own, so that its imports and threads never touch the server's loop, the browser
never sees the server's environment, and one signal ends all of it.
"""

import asyncio
import base64
import contextlib
import itertools
import json
import logging
import os
import shutil
import signal
import sys
import tempfile
from asyncio.subprocess import DEVNULL, PIPE, Process
from pathlib import Path
from typing import Any

from analyst.tools.chromium import browser_environment

log = logging.getLogger(__name__)

START_SECONDS = 60.0
HANG_SECONDS = 10.0
_AT_ONCE = 2
_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.5, 600.0


class Browser:
    def __init__(self, chromium: str) -> None:
        self._chromium = str(Path(chromium).absolute())
        self._keeper: asyncio.Task[None] | None = None
        self._process: Process | None = None
        self._tried = asyncio.Event()
        self._turns = asyncio.Semaphore(_AT_ONCE)
        self._tickets = itertools.count()
        self._waiting: dict[bytes, asyncio.Future[bytes]] = {}

    @property
    def pid(self) -> int | None:
        """The renderer's process and group, while it is ready."""
        return self._process.pid if self._process else None

    def start(self) -> None:
        self._keeper = self._keeper or asyncio.create_task(self._keep())

    async def render(self, figure: dict[str, Any]) -> bytes | None:
        """The PNG, or None if the browser is down. Waits for its first start, but not for a restart."""
        self.start()
        await self._tried.wait()
        await self._turns.acquire()
        if (process := self._process) is None or process.stdin is None:
            self._turns.release()
            return None
        loop = asyncio.get_running_loop()
        ticket = str(next(self._tickets)).encode()
        reply = self._waiting[ticket] = loop.create_future()
        # The turn and the alarm belong to the figure, not to its caller: a hang is caught even after a cancellation.
        alarm = loop.call_later(HANG_SECONDS, _kill, process)
        reply.add_done_callback(lambda _: alarm.cancel())
        reply.add_done_callback(lambda _: self._turns.release())
        process.stdin.write(b"%s %s\n" % (ticket, json.dumps(figure).encode()))
        return await asyncio.shield(reply) or None

    async def aclose(self) -> None:
        self._tried.set()
        if self._keeper:
            self._keeper.cancel()
            await asyncio.wait([self._keeper])

    async def _keep(self) -> None:
        pause = _SHORTEST_PAUSE
        while True:
            try:
                await self._run()
                log.warning("The chart browser stopped. matplotlib draws until it is back.")
                pause = _SHORTEST_PAUSE
            except OSError as error:  # a time-out is one too
                log.warning("The chart browser %s did not start, so matplotlib draws: %r", self._chromium, error)
                pause = min(pause * 4, _LONGEST_PAUSE)
            self._tried.set()
            await asyncio.sleep(pause)

    async def _run(self) -> None:
        """One life of the renderer."""
        folder = await asyncio.to_thread(tempfile.mkdtemp, prefix="charts-")
        process = None
        try:
            places = dict.fromkeys(("TMPDIR", "XDG_CONFIG_HOME"), folder)
            process = await asyncio.create_subprocess_exec(
                *(sys.executable, "-P", "-m", "analyst.tools.charts.renderer", self._chromium, folder),
                stdin=PIPE,
                stdout=PIPE,
                stderr=DEVNULL,
                cwd=folder,
                env=browser_environment() | places | {"PYTHONPATH": str(Path(__file__).parents[3])},
                start_new_session=True,
                limit=2**26,
            )
            assert process.stdout
            async with asyncio.timeout(START_SECONDS):
                if await process.stdout.readline() != b"ready\n":
                    raise ChildProcessError("it exited. In a container, it may lack the rights for its sandbox")
            self._process = process
            self._tried.set()
            while (line := await process.stdout.readline()).endswith(b"\n"):
                ticket, _, png = line.partition(b" ")
                self._waiting.pop(ticket).set_result(base64.b64decode(png))
                if not png.strip():  # the tab may be unusable now, and a new browser is the sure cure
                    break
        finally:
            self._process = None
            while self._waiting:
                self._waiting.popitem()[1].set_result(b"")
            ending = asyncio.create_task(_end(process, folder))
            try:
                await asyncio.shield(ending)
            finally:
                await ending


async def _end(process: Process | None, folder: str) -> None:
    if process:
        _kill(process)
        await process.communicate(b"")
    await asyncio.to_thread(shutil.rmtree, folder, ignore_errors=True)


def _kill(process: Process) -> None:
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)
