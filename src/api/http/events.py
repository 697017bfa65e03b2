"""A run's progress as server-sent events."""

import asyncio
from collections.abc import AsyncIterator

from fastapi.sse import ServerSentEvent
from pydantic import BaseModel

from analyst.agent.record import Record
from analyst.agent.run import Event, Run
from analyst.agent.storable import storable
from analyst.agent.store import Store


class Opening(Record):
    elapsed: float


async def live_events(run: Run) -> AsyncIterator[ServerSentEvent]:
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
            event, step_id = await changes.get()
            # A step is gone from the record if a review has replaced it since.
            if (
                content := next((step for step in run.record.steps if step.id == step_id), None)
                if step_id
                else run.record
            ):
                yield _event(event, content)
    finally:
        run.listeners.remove(listen)


async def stored_events(record: Record, store: Store) -> AsyncIterator[ServerSentEvent]:
    """A stored record that is still running belongs to another process, of which only the end can be seen."""
    yield _opening(record, record.seconds or 0)
    while record.status == "running":
        await asyncio.sleep(1)
        stored = await asyncio.to_thread(store.load, record.id)
        record = stored or record.model_copy(update={"status": "interrupted"})
    yield _event("done", record)


def _opening(record: Record, elapsed: float) -> ServerSentEvent:
    return _event("record", Opening.model_construct(**dict(record), elapsed=round(elapsed, 3)))


def _event(name: str, content: BaseModel) -> ServerSentEvent:
    return ServerSentEvent(event=name, raw_data=storable(content).decode())
