"""Answer: assemble the reply from the best plan so far."""

import asyncio

from analyst.agent.assembly import record_of
from analyst.agent.context import Context
from analyst.agent.keeping import begin_record, keep_run
from analyst.agent.state import State, Update


async def answer(state: State, context: Context) -> Update:
    update = state.at_its_best() | {"seconds": round(context.deadline.elapsed, 3)}
    state = state.updated(update)
    record = record_of(state, final=True)
    if context.opening is None:
        await asyncio.to_thread(begin_record, context.services.store, record)
        await keep_run(context.services, state, record)
    return update | {"status": record.status, "answer": record.answer}
