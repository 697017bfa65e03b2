"""The image specialist: a table that the model read off pictures, cleaned like any other and marked as model-read."""

import asyncio
import secrets
from typing import Any

from analyst.agent.context import Context
from analyst.agent.plan import Held, Step
from analyst.agent.specialists.base import Specialist, Task
from analyst.agent.state import State
from analyst.tools.catalog import Attachment
from analyst.tools.errors import ToolError
from analyst.tools.readers import load
from analyst.tools.results import Result

_GUIDE = """`program` is CSV with a header row: what you read off the images, exactly as printed, nothing computed. It
is then cleaned and typed like any table, and other steps query it by its id. For a question about a picture's look,
give one column and one row."""


class Image(Specialist):
    def guide(self, state: State, context: Context) -> str | None:
        return _GUIDE if state.catalog.pictures and context.settings.send_values else None

    def completed(self, step: Step, form: Any, state: State, context: Context) -> Step:
        digests = {picture.source: picture.digest for picture in state.catalog.pictures}
        step.held, step.program = Held(content=step.program, digests=digests), ", ".join(digests)
        return step

    def sources(self, task: Task) -> list[str]:
        return [picture.source for picture in task.state.catalog.pictures]

    async def perform(self, task: Task) -> Result:
        state, step = task.state, task.step
        given = {picture.digest for picture in state.catalog.pictures}
        if not given or not step.held or set(step.held.digests.values()) != given:
            raise ToolError(
                "This step holds what a model read off other images. A vision model has to read these anew."
            )
        path = state.folder / f"{secrets.token_hex(8)}.csv"
        await asyncio.to_thread(path.write_text, f"{step.held.content}\n", encoding="utf-8")
        files = [Attachment(name=path.name, path=path)]
        read = await load(task.context.workers, files, state.folder, question=state.question, timeout=task.timeout)
        if not read.tables:
            raise ToolError("What was read off the image is not CSV with a header row and at least one row of values.")
        warning = f"A model read the figures of {step.id} off {step.program}; compare them with the image."
        return await task.adopt_table(read.tables[0].model_copy(update={"source": step.program}), [warning])


SPECIALIST = Image()
