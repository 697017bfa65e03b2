"""The scrape specialist: one table from a page, its later pages, or the pages that it links to."""

from dataclasses import replace

from analyst.agent.plan import ScrapeSpec, Step
from analyst.agent.record import SourceRecord
from analyst.agent.run import Run
from analyst.agent.specialists.inputs import time_allowed
from analyst.tools.catalog import Table
from analyst.tools.errors import ToolError
from analyst.tools.results import Result
from analyst.tools.sql import run_query


async def perform(run: Run, step: Step) -> Result:
    url, spec = step.program.strip(), step.scrape or ScrapeSpec()
    if run.offline:
        raise ToolError(f"{url} was not fetched, because this run is offline.")
    table, warnings = await run.services.web.scrape(
        run.services.workers,
        url,
        run.folder,
        name=step.id.lower(),
        follow=spec.follow,
        links=spec.links,
        table=spec.table,
        pages=spec.pages,
        question=run.job.question,
        timeout=time_allowed(run),
    )
    return await as_result(run, step, table, warnings)


async def as_result(run: Run, step: Step, table: Table, warnings: list[str]) -> Result:
    """A table that a step has read becomes that step's result, and one of the record's sources."""
    assert table.path is not None
    source = SourceRecord.of(table).model_copy(update={"name": step.id})
    run.record.sources = [*(other for other in run.record.sources if other.name != step.id), source]
    result = await run_query(run.services.workers, "FROM t", {"t": table.path}, run.folder, timeout=run.deadline.left)
    doubts = [f"{step.id}: {note.text}" for note in table.notes if note.level != "change"]
    return replace(result, warnings=[*warnings, *doubts])
