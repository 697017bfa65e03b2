"""The plan's own checks: queries that return the rows that break a rule."""

import asyncio

from analyst.agent.context import Context
from analyst.agent.deliverables.conversion import as_text
from analyst.agent.plan import Check, Step
from analyst.agent.specialists import specialist
from analyst.agent.specialists.base import Task
from analyst.agent.state import State, Update
from analyst.tools.errors import ToolError

_ROWS_SHOWN = 3


async def failed_checks(state: State, context: Context) -> Update:
    """The fault of each step that has one. A check that cannot be run is a warning."""
    checks = [check for check in state.current.checks if state.result(check.step)]
    found = await asyncio.gather(*(_fault(state, context, check) for check in checks), return_exceptions=True)
    faults, warnings = {}, list(state.warnings)
    for check, fault in zip(checks, found, strict=True):
        if isinstance(fault, ToolError):
            warnings.append(f"The check {check.rule!r} could not be run: {fault}")
        elif isinstance(fault, BaseException):
            raise fault
        elif fault:
            faults[check.step] = fault
    return {"faults": faults, "warnings": warnings}


async def _fault(state: State, context: Context, check: Check) -> str | None:
    query = Step(id="_check", specialist="sql", program=check.program)
    if failed := [need for need in state.current.needs(query) if not state.result(need)]:
        raise ToolError(f"the step {failed[0]} has no result.")
    frame = (await specialist("sql").perform(Task(state, context, query, state.new_entry(query)))).frame
    if frame is None or frame.rows == 0:
        return None
    shown = as_text([dict(zip(frame.columns, row, strict=True)) for row in frame.head[:_ROWS_SHOWN]])[:500]
    return f"The check {check.rule!r} failed: `{check.program}` returned {frame.rows} row(s): {shown}"
