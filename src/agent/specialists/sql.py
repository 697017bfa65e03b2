"""The sql specialist: one read-only query, in locked DuckDB, or over a remote data set."""

from analyst.agent.plan import Step
from analyst.agent.run import Run
from analyst.agent.specialists.inputs import local_tables, named_tables, needed_results, time_allowed
from analyst.tools.results import Result
from analyst.tools.sql import run_query


async def perform(run: Run, step: Step) -> Result:
    steps = {name.lower(): result.frame.path for name, result in needed_results(run, step).items() if result.frame}
    tables = local_tables(run, step) | steps
    remote = [table for table in run.catalog.tables if table.path is None]
    if step.dialect == "spark" or any(
        table in named_tables(run, step) or table.source.partition("?")[0] in step.program for table in remote
    ):
        named = {name: path for name, path in tables.items() if name in step.names()}
        # A scan cannot be made faster by rewriting its query, so it gets all the time that there is.
        return await run.lake.query(step.program, named, dialect=step.dialect, timeout=run.deadline.left * 0.98)
    return await run_query(run.services.workers, step.program, tables, run.folder, timeout=time_allowed(run))
