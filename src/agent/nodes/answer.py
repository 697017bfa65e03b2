"""Answer: assemble the reply and close the record."""

from typing import Any

from agent.assembly import conclude
from agent.run import Run
from agent.state import State


async def answer(run: Run, state: State) -> dict[str, Any]:
    conclude(run)
    return {"status": run.record.status, "answer": run.record.answer}
