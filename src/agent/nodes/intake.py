"""Intake: load and profile the attachments, and find what the question says to fetch."""

import asyncio
from typing import Any

from analyst.agent.plan import IMAGE_TYPES
from analyst.agent.run import Run
from analyst.agent.state import Location, State
from analyst.tools.catalog import Problem
from analyst.tools.lake import find_locations
from analyst.tools.readers import load, load_pasted
from analyst.tools.web import find_urls

MOST_LOCATIONS = 20


async def intake(run: Run, state: State) -> dict[str, Any]:
    job, workers = run.job, run.services.workers
    _warm_what_is_coming(run)
    folder = await asyncio.to_thread(lambda: run.folder)
    # A file that never finishes loading must leave time for the answers that do not need it.
    timeout = run.deadline.left * (0.6 if len(job.attachments) > 1 else 0.9)
    run.catalog.add(await load(workers, job.attachments, folder, question=job.question, timeout=timeout))
    taken = [table.name for table in run.catalog.tables]
    run.catalog.add(await load_pasted(workers, job.question, folder, timeout=run.deadline.left / 4, taken=taken))
    return {"locations": _locations(run)}


def _warm_what_is_coming(run: Run) -> None:
    plan = run.job.plan
    specialists = {step.specialist for step in plan.steps} if plan else set()
    if "chart" in specialists or (not plan and any(slot.type in IMAGE_TYPES for slot in run.contract.slots)):
        run.services.charts.start()
    if "stats" in specialists or (not plan and run.model):
        run.services.workers.start("science")


def _locations(run: Run) -> list[Location]:
    lakes = find_locations(run.job.question)
    pages = [url for url in find_urls(run.job.question) if url not in lakes]
    found = [Location(url=url, name=f"lake{number}", lake=True) for number, url in enumerate(lakes, 1)]
    found += [Location(url=url, name=f"page{number}", lake=False) for number, url in enumerate(pages, 1)]
    allowed = 0 if run.offline else MOST_LOCATIONS
    cause = (
        "not fetched, because this run is offline" if run.offline else f"past the limit of {allowed} URLs a question"
    )
    run.catalog.problems += [Problem(source=location["url"], cause=cause) for location in found[allowed:]]
    return found[:allowed]
