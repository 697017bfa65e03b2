"""A scrape: walk the pages, then make one table of them."""

from __future__ import annotations

import asyncio
from dataclasses import replace
from pathlib import Path

from analyst.tools.catalog import Table
from analyst.tools.errors import ToolError
from analyst.tools.sql.query import make_scratch
from analyst.tools.web.crawl import Crawl
from analyst.tools.web.loading import read
from analyst.tools.web.pages import Page, Visit
from analyst.tools.web.wanted import Harvest, Merged, Wanted


async def scrape(visit: Visit, url: str, wanted: Wanted) -> tuple[Table, list[str]]:
    kept_for_merging = min(max(5, 0.25 * visit.left), 0.5 * visit.left)
    crawl = Crawl(replace(visit, end=visit.end - kept_for_merging), wanted.pages)
    await crawl.walk(url, wanted.follow, wanted.links)
    first = crawl.pages[0]
    merged = await (_merge(visit, crawl, wanted) if first.is_html else _read_file(visit, first, url, wanted))
    table = merged.table.model_copy(update={"name": wanted.name, "source": url, "aliases": []})
    return table, [text[0].upper() + text[1:] + "." for text in (*crawl.warnings, *merged.warnings)]


async def _merge(visit: Visit, crawl: Crawl, wanted: Wanted) -> Merged:
    folder = await asyncio.to_thread(make_scratch, visit.folder, "scrape")
    pages = [(page.url, page.path) for page in crawl.pages]
    harvest = Harvest(wanted=wanted, pages=pages, details=crawl.followed_links, folder=folder)
    answer = await visit.workers.call(
        "analyst.tools.web.merging:merge",
        harvest.model_dump(mode="json"),
        read=[path for _, path in pages],
        write=folder,
        timeout=visit.left,
    )
    merged = Merged.model_validate(answer)
    if not await asyncio.to_thread(_is_inside, merged.table, folder):
        raise ToolError("its parser named a file outside the run")
    return merged


def _is_inside(table: Table, folder: Path) -> bool:
    return all(path and path.resolve().is_relative_to(folder.resolve()) for path in (table.path, table.raw_path))


async def _read_file(visit: Visit, page: Page, url: str, wanted: Wanted) -> Merged:
    catalog = await read(visit, page, url, wanted.name, wanted.question)
    warnings = [problem.cause for problem in catalog.problems]
    if not catalog.tables:
        raise ToolError(warnings[0] if warnings else "the file holds no table")
    if wanted.follow != "none":
        warnings.append("the URL is a file and not a web page, so no further pages were followed")
    table = max(catalog.tables, key=lambda table: wanted.fit(table.caption, [column.name for column in table.columns]))
    return Merged(table=table, warnings=warnings)
