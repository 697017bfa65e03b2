"""One URL into a catalog: as it was served, or as a browser shows it if its data is not in what was served."""

from __future__ import annotations

import asyncio

from analyst.tools import readers
from analyst.tools.catalog import Attachment, Catalog, Document, Note, Problem, Table
from analyst.tools.errors import ToolError
from analyst.tools.web.pages import Page, Survey, Visit

FIRST_REPLY_SECONDS = 4.0
"""Seconds for a first reply. The URL may be only mentioned, and a scrape step waits longer for one that is wanted."""
_SECONDS_TO_RENDER = 30.0


async def load(visit: Visit, url: str, prefix: str, question: str) -> Catalog:
    page = await visit.fetch(url, FIRST_REPLY_SECONDS)
    catalog, survey = await asyncio.gather(read(visit, page, url, prefix, question), _survey(visit, page))
    warnings: list[str] = []
    if survey.unfilled:
        try:
            page, warnings = await _render(visit, page)
            catalog, survey = await asyncio.gather(read(visit, page, url, prefix, question), _survey(visit, page))
        except ToolError as error:
            catalog.problems.append(Problem(source=url, cause=f"a script fills this page in, and {error}"))
    if survey.next or survey.button:
        warnings.append("the page leads on to a next page, which was not read; a scrape step can follow it")
    for table in catalog.tables:
        table.notes += [Note(level="warning", text=text) for text in warnings]
    if not catalog.tables:
        catalog.problems += [Problem(source=url, cause=text) for text in warnings]
    return catalog


async def read(visit: Visit, page: Page, url: str, prefix: str, question: str) -> Catalog:
    # The name that it is read under is the one that its relative links start from.
    file = Attachment(name=page.url if page.is_html else url, path=page.path)
    catalog = await readers.load_page(
        visit.workers, file, prefix, visit.folder, question=question, timeout=visit.left, content_type=page.content_type
    )
    everything: list[Table | Document | Problem] = [*catalog.tables, *catalog.documents, *catalog.problems]
    for found in everything:
        found.source = url if found.source == file.name else found.source
    return catalog


async def _survey(visit: Visit, page: Page) -> Survey:
    try:
        return await visit.survey(page)
    except ToolError:  # reading the same file fails too, and says why
        return Survey()


async def _render(visit: Visit, page: Page) -> tuple[Page, list[str]]:
    try:
        async with asyncio.timeout(min(_SECONDS_TO_RENDER, 0.8 * visit.left)), visit.render(page) as tab:
            return await visit.snapshot(tab), tab.warnings
    except TimeoutError:
        raise ToolError("it did not finish in the browser in time") from None
