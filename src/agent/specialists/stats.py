"""The stats specialist: Python in the sandbox."""

import asyncio
import re
from pathlib import Path, PurePosixPath

from analyst.agent.context import Context
from analyst.agent.deliverables.conversion import data_uri
from analyst.agent.plan import Step
from analyst.agent.references import Names, python_names
from analyst.agent.specialists.base import Specialist, Task
from analyst.agent.state import State
from analyst.tools.results import Result
from analyst.tools.sandbox import run_python

_GUIDE = """Python that sets `result` to a value, dict, list, text, DataFrame or matplotlib figure. It has pd, np,
Decimal and div_round, and may import the standard library, scipy, statsmodels, sklearn, networkx, matplotlib.
table(name) is a table or step as a DataFrame, in order; value(step) is a Python step's result, a 1×1 table's cell, or
else row dicts; text(name) is a file's text. A step's DECIMALs arrive as Decimal, a table's as float. No other I/O."""


class Stats(Specialist):
    def guide(self, state: State, context: Context) -> str | None:
        return None if context.workers.sandbox_problem() else _GUIDE

    def references(self, step: Step) -> Names:
        return python_names(step.program)

    def sources(self, task: Task) -> list[str]:
        texts = list(_texts(task))
        return [name for name in texts if PurePosixPath(name).name in task.step.program] or texts

    def warm(self, context: Context) -> None:
        context.spawn(asyncio.to_thread(context.workers.start, "science"))

    async def perform(self, task: Task) -> Result:
        state, tables = task.state, task.local_tables()
        for table in task.named_tables():
            if table.name not in tables:
                path = await task.context.sources[table.origin].whole(state, table, timeout=task.timeout)
                tables |= dict.fromkeys([table.name, *table.aliases], path)
        return await run_python(
            task.context.workers,
            task.step.program,
            tables=tables,
            steps={name: _readable(result) for name, result in task.needs().items()},
            texts=_texts(task),
            folder=state.folder,
            timeout=task.timeout,
            parameters=state.parameters,
        )


def _texts(task: Task) -> dict[str, Path]:
    if not re.search(r"(?<![\w.])text\s*[(,]", task.step.program):
        return {}
    files = {file.name: file.path for file in task.state.attachments if file.name not in task.state.unavailable}
    return files | {document.source: document.path for document in task.state.catalog.documents}


def _readable(result: Result) -> Result:
    """To a program, a chart's value is its data URI and its table is the data that it shows."""
    if result.image is None:
        return result
    return Result("value", value=data_uri(result.image.data, f"image/{result.image.format}"), frame=result.frame)


SPECIALIST = Stats()
