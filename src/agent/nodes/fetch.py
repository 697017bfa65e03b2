"""Fetch: read one URL or remote data set that the question names, so that the planner sees real columns."""

import logging
from typing import Any

from analyst.agent.errors import describe_crash
from analyst.agent.run import Run
from analyst.agent.state import Location
from analyst.tools.catalog import Problem
from analyst.tools.errors import ToolError

log = logging.getLogger("analyst.run")


async def fetch(run: Run, location: Location) -> dict[str, Any]:
    url, name, question = location["url"], location["name"], run.job.question
    timeout = run.deadline.left / 2
    try:
        if location["lake"]:
            run.catalog.tables.append(await run.lake.open(url, name, question=question, timeout=timeout))
        else:
            web, workers = run.services.web, run.services.workers
            run.catalog.add(await web.load(workers, url, name, run.folder, question=question, timeout=timeout))
    except ToolError as error:
        run.catalog.problems.append(Problem(source=url, cause=str(error)))
    except Exception as error:
        log.exception("a fetch failed", extra={"run": run.id})
        run.catalog.problems.append(Problem(source=url, cause=f"fetching it ended in {describe_crash(error)}"))
    return {}
