"""The chart specialist: a query, and a figure built from the step's spec alone."""

from dataclasses import replace

from analyst.agent.plan import Step
from analyst.agent.run import Run
from analyst.agent.specialists import sql
from analyst.tools.errors import ToolError
from analyst.tools.results import Result


async def perform(run: Run, step: Step) -> Result:
    data = await sql.perform(run, step)
    if step.chart is None or data.frame is None:
        raise ToolError("A chart step needs a query and a chart spec.")
    try:
        drawn = await run.services.charts.draw(step.chart, data.frame, run.folder, timeout=run.deadline.left)
    except ToolError as error:
        raise ToolError(" ".join([str(error), *data.warnings])) from None
    return replace(drawn, warnings=[*data.warnings, *drawn.warnings])
