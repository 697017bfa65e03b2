"""Plan: have one of the three planners make the plan, and put its steps up for the specialists."""

from typing import Any

from analyst.agent.contract.binding import bind
from analyst.agent.planners.choice import make_plan
from analyst.agent.record import SourceRecord
from analyst.agent.run import Run
from analyst.agent.state import State, Task
from analyst.tools.catalog import Catalog


async def plan(run: Run, state: State) -> dict[str, Any]:
    _order_as_asked(run.catalog, [location["url"] for location in state["locations"]])
    run.record.sources, run.record.problems = _source_records(run.catalog), run.catalog.problems
    run.tell("sources")

    made, planner = await make_plan(run)
    run.contract, made = bind(run.contract, made, saved=planner == "saved")
    run.plan = made.model_copy(update={"steps": []})
    run.record.planner, run.record.shape = planner, made.shape
    run.add_steps(made.steps, planner)
    if any(table.path is None for table in run.catalog.tables):
        local = [step for step in made.steps if step.specialist in ("sql", "chart") and step.dialect == "duckdb"]
        run.lake.expect([step.program for step in local])
    run.tell("plan")
    return {"due": [Task(step=step.id, specialist=step.specialist, fault=None) for step in made.steps]}


def _source_records(catalog: Catalog) -> list[SourceRecord]:
    tables = [SourceRecord.of(table) for table in catalog.tables]
    documents = [SourceRecord(kind="document", name=item.source, source=item.source) for item in catalog.documents]
    pictures = dict.fromkeys(picture.source for picture in catalog.pictures)
    return tables + documents + [SourceRecord(kind="picture", name=name, source=name) for name in pictures]


def _order_as_asked(catalog: Catalog, urls: list[str]) -> None:
    """Fetches finish in any order; the prompt must not depend on it."""
    place = {url: number for number, url in enumerate(urls, 1)}
    for items in (catalog.tables, catalog.documents, catalog.pictures, catalog.problems):
        items.sort(key=lambda item: place.get(item.source, 0))
