"""The sql specialist: one read-only query, answered by the source of the tables that it names."""

from typing import Any

from analyst.agent.context import Context
from analyst.agent.plan import Step
from analyst.agent.references import Names, sql_names
from analyst.agent.specialists.base import Specialist, Task
from analyst.agent.state import State
from analyst.tools.errors import ToolError
from analyst.tools.lake.locations import address, name_tables
from analyst.tools.results import Result

_GUIDE = """(prefer it, unless Python is asked for) one DuckDB SELECT. Give one cell for a single value. Quote odd names
as "My col". Lambdas are `lambda x: …`; 1/0 is inf. `/` and avg give DOUBLE, so to round a quotient (money above all)
use div_round(a, b, places): an exact DECIMAL with that many places, half up, NULL if b = 0. Round only when asked."""


class Sql(Specialist):
    takes_sql = True

    def guide(self, state: State, context: Context) -> str | None:
        return _GUIDE

    def references(self, step: Step) -> Names:
        return sql_names(step.program, step.dialect)

    def completed(self, step: Step, form: Any, state: State, context: Context) -> Step:
        if lakes := {address(table.source): table.name for table in state.catalog.tables if table.origin == "lake"}:
            step.program = name_tables(step.program, lakes)
            if context.settings.spark_url and step.names().intersection(lakes.values()):
                step.dialect = "spark"
        return step

    async def perform(self, task: Task) -> Result:
        state, step = task.state, task.step
        steps = {name.lower(): result.frame.path for name, result in task.needs().items() if result.frame}
        by_address = [table for table in state.catalog.tables if table.source.partition("?")[0] in step.program]
        origins = {table.origin for table in [*task.named_tables(), *by_address]} - {"file"}
        expected = state.job.plan and task.context.sources["database"].locations(state)
        if not origins and (expected or any(table.origin == "database" for table in state.catalog.tables)):
            # For a table that is not here, the database knows more of the cause, such as that it did not open.
            origins = {"database"} if step.names() - {*task.local_tables(), *steps} else origins
        if len(origins) > 1:
            raise ToolError("One query cannot read both a lake and a database. Aggregate one in a step of its own.")
        source = task.context.sources["lake" if step.dialect == "spark" else next(iter(origins), "file")]
        return await source.query(state, step, task.local_tables() | steps, timeout=task.timeout)


SPECIALIST = Sql()
