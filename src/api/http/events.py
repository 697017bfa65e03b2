"""A run's progress as server-sent events."""

import asyncio
from collections.abc import AsyncIterator

from pydantic import BaseModel

from analyst.agent.record import Record
from analyst.agent.run import Event, Run
from analyst.agent.storable import storable
from analyst.agent.store import Store

KEEP_ALIVE_SECONDS = 10.0

_KEEP_ALIVE = b": keep-alive\n\n"


class Opening(Record):
    elapsed: float


async def live_events(run: Run) -> AsyncIterator[bytes]:
    """Each event is written as things stand when it is sent, so a slow reader holds no copies."""
    changes: asyncio.Queue[tuple[Event, str | None]] = asyncio.Queue()

    def listen(event: Event, step_id: str | None) -> None:
        changes.put_nowait((event, step_id))

    if run.record.status != "running":
        listen("done", None)
    run.listeners.append(listen)
    try:
        yield _opening(run.record, run.record.seconds or run.deadline.elapsed)
        event = None
        while event != "done":
            try:
                async with asyncio.timeout(KEEP_ALIVE_SECONDS):
                    event, step_id = await changes.get()
            except TimeoutError:
                yield _KEEP_ALIVE
            else:
                step = next((step for step in run.record.steps if step.id == step_id), None)
                yield _event(event, step) if step else _event(event if step_id is None else "plan", run.record)
    finally:
        run.listeners.remove(listen)


async def stored_events(record: Record, store: Store) -> AsyncIterator[bytes]:
    """A stored record that is still running belongs to another process, of which only the end can be seen."""
    yield _opening(record, record.seconds or 0)
    while record.status == "running":
        await asyncio.sleep(1)
        yield _KEEP_ALIVE
        stored = await asyncio.to_thread(store.load, record.id)
        record = stored or record.model_copy(update={"status": "interrupted"})
    yield _event("done", record)


def _opening(record: Record, elapsed: float) -> bytes:
    return _event("record", Opening.model_construct(**dict(record), elapsed=round(elapsed, 3)))


def _event(name: str, content: BaseModel) -> bytes:
    return b"event: %s\ndata: %s\n\n" % (name.encode(), storable(content))
