"""When to send a request again: after a passing fault, or beside one that has stalled."""

import asyncio
import random
from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from typing import Any, TypeVar

from analyst.agent.deadline import Deadline
from analyst.agent.model.faults import Fault, Kind

R = TypeVar("R")

_PASSING = (Kind.BROKEN, Kind.UNREACHABLE, Kind.RATE)


@dataclass(frozen=True)
class Backoff:
    """Waits, in seconds. They are short so that a dead provider leaves time for the builtin planner."""

    after_unreachable: tuple[float, ...] = (0.3,)
    after_failure: tuple[float, ...] = (0.4, 1.2)
    after_rate_limit: tuple[float, ...] = (1, 2, 4)

    def pause(self, fault: Fault, retries: int, left: float) -> float | None:
        """The wait before the next try, or None if there should be none. It may take half of the time `left`."""
        pauses = {
            Kind.UNREACHABLE: self.after_unreachable,
            Kind.BROKEN: self.after_failure,
            Kind.RATE: self.after_rate_limit,
        }.get(fault.kind, ())
        if retries >= len(pauses):
            return None
        # The spread keeps runs that failed together from coming back together.
        pause = (fault.retry_after or pauses[retries]) + random.uniform(0, pauses[retries] / 4)
        return pause if pause < left / 2 else None


async def race(send: Callable[[], Coroutine[Any, Any, R]], deadline: Deadline, call_timeout: float) -> R:
    """The first reply. A stalled request gets a copy and stays in the race, since it may only be slow."""
    stall = min(call_timeout, deadline.left / 2)
    limit = Deadline(min(deadline.left, 3 * call_timeout))
    tasks = [asyncio.create_task(send())]
    running = set(tasks)
    try:
        while limit.left:
            until_copy = len(tasks) * stall - limit.elapsed
            worth_a_copy = limit.left - until_copy >= stall / 2
            done, running = await asyncio.wait(
                running, timeout=until_copy if worth_a_copy else limit.left, return_when=asyncio.FIRST_COMPLETED
            )
            for task in sorted(done, key=lambda task: task.exception() is not None):
                error = task.exception()
                if not (running and isinstance(error, Fault) and error.kind in (*_PASSING, Kind.TOKENS)):
                    return task.result()
            if not done and worth_a_copy:
                tasks.append(asyncio.create_task(send()))
                running.add(tasks[-1])
        raise Fault(Kind.STALLED, f"waited {limit.seconds:.1f} s")
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
