"""Letting queries that need much the same data share one scan."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from analyst.tools.errors import ToolError
from analyst.tools.lake.dataset import Need

_MAX_DETOUR = 2.5
"""A query waits for a shared scan only if that costs at most this many times its own."""


@dataclass(frozen=True)
class Extract:
    """A local copy of part of a data set."""

    path: Path
    warnings: list[str]


@dataclass
class _Scan:
    need: Need
    task: asyncio.Task[Extract]
    waiting: int = 0


class Scans:
    """The scans of one data set."""

    def __init__(self, run: Callable[[Need], Awaitable[Extract]], cost: Callable[[Need], float]) -> None:
        self._run = run
        self._cost = cost
        self._scans: list[_Scan] = []
        self._tasks: list[asyncio.Task[Extract]] = []

    async def get(self, need: Need, expected: Sequence[Need] = ()) -> Extract:
        """An extract that covers `need`. `expected` is what other queries are likely to ask for."""
        scan = self._find(need) or self._start(self._widen(need, expected))
        try:
            return await self._wait(scan)
        except ToolError:
            if need.covers(scan.need):
                raise
        # The fault may lie in a file or column that only another query wanted.
        return await self._wait(next((own for own in self._scans if own.need == need), None) or self._start(need))

    async def aclose(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    def _find(self, need: Need) -> _Scan | None:
        affordable = _MAX_DETOUR * self._cost(need)
        covering = (scan for scan in self._scans if scan.need.covers(need))
        return next((scan for scan in covering if scan.task.done() or self._cost(scan.need) <= affordable), None)

    def _widen(self, need: Need, expected: Sequence[Need]) -> Need:
        wide = need
        for other in expected:
            if not self._find(other):
                apart = self._cost(wide) + self._cost(other)
                if self._cost(wide | other) <= min(apart, _MAX_DETOUR * self._cost(need)):
                    wide |= other
        return wide

    def _start(self, need: Need) -> _Scan:
        async def run() -> Extract:
            try:
                return await self._run(need)
            except Exception:
                self._forget(scan)
                raise

        scan = _Scan(need, asyncio.create_task(run()))
        self._scans.append(scan)
        self._tasks.append(scan.task)
        return scan

    async def _wait(self, scan: _Scan) -> Extract:
        scan.waiting += 1
        try:
            return await asyncio.shield(scan.task)
        finally:
            scan.waiting -= 1
            if not scan.waiting and scan.task.cancel():
                self._forget(scan)

    def _forget(self, scan: _Scan) -> None:
        self._scans = [other for other in self._scans if other is not scan]
