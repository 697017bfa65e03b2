"""Answer: assemble the reply and close the record."""

from typing import Any

from analyst.agent.assembly import conclude
from analyst.agent.run import Run
from analyst.agent.state import State


async def answer(run: Run, state: State) -> dict[str, Any]:
    conclude(run)
    return {"status": run.record.status, "answer": run.record.answer}
