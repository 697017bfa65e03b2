"""How the benchmarks take and report a figure."""

import os
import resource
import statistics
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil


@dataclass(frozen=True)
class Row:
    """With `times`, the limit is a multiple of the baseline. Without, it is in the row's unit."""

    work: str
    unit: str
    measured: float
    baseline: float | None
    limit: float
    times: bool = True

    @property
    def holds(self) -> bool:
        return self.measured <= self.limit * (self.baseline if self.times and self.baseline else 1)

    def __str__(self) -> str:
        baseline = "" if self.baseline is None else f"{self.baseline:,.4g} {self.unit}"
        ratio = f"{self.measured / self.baseline:.2f} ×" if self.baseline and self.times else ""
        target = f"≤ {self.limit:g} {'×' if self.times else self.unit}"
        cells = [self.work, f"{self.measured:,.4g} {self.unit}", baseline, ratio, target, "yes" if self.holds else "NO"]
        return f"| {' | '.join(cells)} |"


def median_seconds(*works: Callable[[], object], repeats: int) -> list[float]:
    """The works take turns, after one unmeasured turn each, so that a slow spell of the machine falls on all."""
    taken: list[list[float]] = [[] for _ in works]
    for _ in range(repeats + 1):
        for seconds, work in zip(taken, works, strict=True):
            started = time.perf_counter()
            work()
            seconds.append(time.perf_counter() - started)
    return [statistics.median(seconds[1:]) for seconds in taken]


def cpu_seconds(work: Callable[[], object]) -> float:
    """Of the processes that the work starts and waits for, and theirs."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    work()
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def ask_from_cold(home: Path, *arguments: str | Path) -> None:
    environment = os.environ | {"ANALYST_HOME": str(home), "ANALYST_PLANNER": "builtin"}
    command = [Path(sys.executable).with_name("analyst"), "ask", *arguments]
    subprocess.run(command, env=environment, check=True, capture_output=True)


@contextmanager
def peak_memory() -> Iterator[Callable[[], float]]:
    """Gives a function for the most MB that the processes started in the block have held together."""
    me, done, peak = psutil.Process(), threading.Event(), 0
    earlier = set(me.children(recursive=True))

    def sample() -> None:
        nonlocal peak
        while not done.wait(0.1):
            with suppress(psutil.NoSuchProcess):
                peak = max(peak, sum(child.memory_info().rss for child in set(me.children(recursive=True)) - earlier))

    threading.Thread(target=sample, daemon=True).start()
    try:
        yield lambda: peak / 1e6
    finally:
        done.set()
