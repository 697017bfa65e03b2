"""The stats specialist: Python in the sandbox."""

from analyst.agent.deliverables.cells import data_uri
from analyst.agent.plan import Step
from analyst.agent.run import Run
from analyst.agent.specialists.inputs import local_tables, named_tables, needed_results, time_allowed
from analyst.tools.results import Result
from analyst.tools.sandbox import run_python


async def perform(run: Run, step: Step) -> Result:
    tables = local_tables(run, step)
    for table in named_tables(run, step):
        if table.path is None:
            tables[table.name] = await run.lake.fetch(table.name, timeout=time_allowed(run))
    return await run_python(
        run.services.workers,
        step.program,
        tables=tables,
        steps={name: _readable(result) for name, result in needed_results(run, step).items()},
        texts={document.source: document.path for document in run.catalog.documents},
        folder=run.folder,
        timeout=time_allowed(run),
    )


def _readable(result: Result) -> Result:
    """To a program, a chart's value is its data URI and its table is the data that it shows."""
    if result.image is None:
        return result
    return Result("value", value=data_uri(result.image.data, f"image/{result.image.format}"), frame=result.frame)
