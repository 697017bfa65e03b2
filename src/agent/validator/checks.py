"""The plan's own checks: queries that return the rows that break a rule."""

import asyncio

from analyst.agent.deliverables.cells import as_text
from analyst.agent.plan import Check, Step
from analyst.agent.run import Run
from analyst.agent.specialists import sql
from analyst.tools.errors import ToolError

_ROWS_SHOWN = 3


async def failed_checks(run: Run) -> dict[str, str]:
    """The fault of each step that has one."""
    found = await asyncio.gather(*(_fault(run, check) for check in run.plan.checks))
    return {check.step: fault for check, fault in zip(run.plan.checks, found, strict=True) if fault}


async def _fault(run: Run, check: Check) -> str | None:
    query = Step(id="_check", specialist="sql", program=check.program)
    if check.step not in run.results:
        return None
    try:
        if failed := [need for need in run.plan.needs(query) if need not in run.results]:
            raise ToolError(f"the step {failed[0]} failed.")
        frame = (await sql.perform(run, query)).frame
    except ToolError as error:
        run.entry(check.step).warnings.append(f"The check {check.rule!r} could not be run: {error}")
        return None
    if frame is None or frame.rows == 0:
        return None
    shown = as_text([dict(zip(frame.columns, row, strict=True)) for row in frame.head[:_ROWS_SHOWN]])[:500]
    return f"The check {check.rule!r} failed: `{check.program}` returned {frame.rows} row(s): {shown}"
