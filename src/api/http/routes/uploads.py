"""POST /inspect: how files are read, before any question."""

import asyncio
from contextlib import suppress
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request
from pydantic import BaseModel

from analyst.agent.deliverables.conversion import as_json
from analyst.agent.nodes.intake import surveyed
from analyst.agent.run import Run
from analyst.api.http.options import Options
from analyst.api.http.refusals import documented
from analyst.api.http.routes import JOB_BODY, TheDispatcher
from analyst.api.http.submission import discard, receive
from analyst.tools.catalog import Kind, Note, Problem, Table
from analyst.tools.errors import ToolError
from analyst.tools.facts import statements
from analyst.tools.read_options import ReadOptions
from analyst.tools.sql import run_query

router = APIRouter()

_ROWS = 10
_MOST_VALUES = 12
_MOST_QUERIED = 12
_LONGEST_CELL = 200


class SeenColumn(BaseModel):
    name: str
    type: str
    kind: Kind
    unit: str | None
    nulls: int | None
    distinct: int | None
    min: str | None
    max: str | None
    values: list[tuple[str, int]]


class SeenTable(BaseModel):
    name: str
    source: str
    rows: int
    columns: list[SeenColumn]
    first_rows: list[list[Any]]
    notes: list[Note]
    facts: list[str]
    read_with: ReadOptions
    members: list[str]


class SeenDocument(BaseModel):
    source: str
    characters: int


class Inspection(BaseModel):
    tables: list[SeenTable]
    documents: list[SeenDocument]
    pictures: list[str]
    problems: list[Problem]
    suggestions: list[str]
    """Questions that can be answered with no model."""


@router.post("/inspect", openapi_extra=JOB_BODY, responses=documented(400, 404, 408, 409, 413, 422, 429))
async def inspect(
    request: Request, dispatcher: TheDispatcher, after: Annotated[str, Query(max_length=64)] = ""
) -> Inspection:
    """Read the attached files as a run would, under `_project` if given, and beside the data of the run `after`.

    It takes no question, and keeps nothing.
    """
    from analyst.agent.planners import builtin

    with dispatcher.attend():
        await dispatcher.until_stored(after)
        options = Options.model_validate({"model": False} | ({"after": after} if after else {}))
        submission = await receive(request, options, dispatcher.services, question="?")
        run = submission.run
        run.context.databases.clear()  # The operator's databases are no part of an upload.
        try:
            async with dispatcher.turn(run.deadline), surveyed(run) as state:
                catalog = state.catalog
                tables = await asyncio.gather(
                    *(_seen(run, each, at < _MOST_QUERIED) for at, each in enumerate(catalog.tables))
                )
                suggestions = await asyncio.to_thread(builtin.suggest, catalog)
        finally:
            await discard(submission.folder)
    return Inspection(
        tables=tables,
        documents=[
            SeenDocument(source=each.source, characters=sum(len(passage.text) for passage in each.passages))
            for each in catalog.documents
        ],
        pictures=list(dict.fromkeys(picture.source for picture in catalog.pictures)),
        problems=catalog.problems,
        suggestions=["Describe the data", *suggestions] if tables else suggestions,
    )


async def _seen(run: Run, table: Table, queried: bool) -> SeenTable:
    rows: list[list[Any]] = table.sample[:_ROWS]
    if queried and table.path:
        with suppress(ToolError):
            sql, timeout = f"FROM t LIMIT {_ROWS}", run.deadline.left
            frame = (
                await run_query(run.services.workers, sql, {"t": table.path}, run.state.folder, timeout=timeout)
            ).frame
            rows = as_json(frame.head) if frame else rows
    columns = [
        SeenColumn.model_validate(dict(column) | {"kind": column.kind, "values": column.values[:_MOST_VALUES]})
        for column in table.columns
    ]
    rows = [[cell[:_LONGEST_CELL] if isinstance(cell, str) else cell for cell in row] for row in rows]
    return SeenTable.model_validate(dict(table) | {"columns": columns, "first_rows": rows, "facts": statements(table)})
