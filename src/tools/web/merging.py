"""The wanted table of each scraped page, joined into one cleaned and profiled table. Runs in a worker."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Container, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from analyst.tools.catalog import Note
from analyst.tools.cleaning import layout
from analyst.tools.cleaning.headers import distinct_names
from analyst.tools.errors import ToolError
from analyst.tools.readers import html
from analyst.tools.readers.html_json import embedded_tables
from analyst.tools.readers.html_records import Kind, find_records, labelled_values
from analyst.tools.readers.html_tables import find_tables
from analyst.tools.readers.html_text import prune
from analyst.tools.readers.parts import Grid
from analyst.tools.readers.tables import make_tables
from analyst.tools.sql.engine import connect
from analyst.tools.web.wanted import Harvest, Merged, Wanted

URL_COLUMN = "page_url"
_VALUES = re.compile(r"values?|details?|info(rmation)?|", re.I)
_ALIKE = 0.5
"""The share of column names that two tables must have in common to be parts of one."""


@dataclass
class _Page:
    url: str
    tables: list[Grid]
    others: list[Grid]
    """Its lists, cards and JSON."""
    details: dict[str, str]


@dataclass
class _Part:
    """A table of one page."""

    names: list[str]
    rows: list[list[str]]
    caption: str = ""
    numbers: frozenset[str] = frozenset()
    notes: list[Note] = field(default_factory=list)
    is_details: bool = False
    """Whether it is the one row made of the page's labelled values."""


def merge(payload: Any) -> Any:
    harvest = Harvest.model_validate(payload)
    grid, warnings = _combine(harvest)
    with connect(harvest.folder) as connection:
        tables = make_tables(connection, grid, harvest.pages[0][0], harvest.folder, harvest.wanted.question)
    return Merged(table=tables[0], warnings=warnings).model_dump(mode="json")


def _combine(harvest: Harvest) -> tuple[Grid, list[str]]:
    known: set[Kind] = set()
    pages = [_read(path, url, known, details=harvest.details) for url, path in harvest.pages]
    if harvest.details:
        _move_pairs_to_details(pages)
    openings = Counter(row for page in pages for row in {tuple(grid.rows[0]) for grid in page.tables + page.others})
    headers = {row for row, count in openings.items() if count > 1} if len(pages) > 1 else None
    parts = [(page.url, _parts(page, headers)) for page in pages]
    model = _choose([found for _, found in parts], harvest.wanted)

    taken: list[tuple[str, _Part]] = []
    missing: list[str] = []
    seen: set[str] = set()
    before: list[list[str]] = []
    for url, found in parts:
        part = _most_alike(found, model)
        if part is None:
            missing.append(url)
        elif harvest.details or repr(part.rows) not in seen:
            seen.add(repr(part.rows))
            # After "load more", a page still shows the rows that it had.
            grown = not harvest.details and _leads(before, part.rows)
            taken.append((url, replace(part, rows=part.rows[len(before) :]) if grown else part))
            before = part.rows

    names = list(dict.fromkeys(name for _, part in taken for name in part.names))
    records = ((url, dict(zip(part.names, row, strict=False))) for url, part in taken for row in part.rows)
    rows = [[*(record.get(name, "") for name in names), url] for url, record in records]
    notes = list({note.text: note for _, part in taken for note in part.notes}.values())[:10]
    typed = frozenset(at for at, name in enumerate(names) if name in model.numbers)
    warnings = []
    if missing:
        warnings.append(
            f"{len(missing)} of {len(pages)} pages had no such table and gave no rows, such as {missing[0]}"
        )
    if harvest.wanted.table and not harvest.wanted.is_named(model.caption, model.names):
        warnings.append(
            f"no table matches {harvest.wanted.table!r}; the one with {', '.join(model.names[:5])} was taken"
        )
    return Grid([[*names, URL_COLUMN], *rows], caption=model.caption, header_rows=1, notes=notes, typed=typed), warnings


def _read(path: Path, url: str, known: set[Kind], *, details: bool) -> _Page:
    root = html.parse(path)
    embedded = embedded_tables(root)
    prune(root)
    tables = find_tables(root)
    return _Page(url, tables, find_records(root, url, known) + embedded, labelled_values(root) if details else {})


def _move_pairs_to_details(pages: list[_Page]) -> None:
    """A table of two columns whose first says the same from page to page is labels and their values."""

    def pairs(grid: Grid) -> dict[str, str]:
        if len(grid.rows[0]) != 2 or (grid.header_rows and not _VALUES.fullmatch(grid.rows[0][1])):
            return {}
        found = {label.rstrip(": "): value for label, value in grid.rows[grid.header_rows or 0 :]}
        return found if len(found) >= len(grid.rows) - 1 and not any(map(str.isdecimal, found)) else {}

    counts = Counter(label for page in pages for grid in page.tables + page.others for label in pairs(grid))
    for page in pages:
        for grids in (page.tables, page.others):
            for grid in list(grids):
                found = pairs(grid)
                if sum(counts[label] * 2 > len(pages) for label in found) * 2 > len(found):
                    page.details |= found
                    grids.remove(grid)


def _parts(page: _Page, headers: Container[tuple[str, ...]] | None) -> list[_Part]:
    """A page's tables, the likeliest first. Where markup does not tell, only a row in `headers` can be a header."""

    def cleaned(grid: Grid) -> Iterator[_Part]:
        headless = grid.header_rows is None and headers is not None and tuple(grid.rows[0]) not in headers
        for sheet in layout.find_tables(grid.rows, 0 if headless else grid.header_rows):
            names = distinct_names(sheet.names)
            numbers = frozenset(names[at] for at in grid.typed if at < len(names))
            if rows := [row.cells for row in sheet.body()]:
                yield _Part(names, rows, grid.caption, numbers, [*grid.notes, *sheet.notes])

    details = _Part(distinct_names(list(page.details)), [list(page.details.values())], "details", is_details=True)
    tables, others = ([part for grid in grids for part in cleaned(grid)] for grids in (page.tables, page.others))
    return [*tables, *([details] if page.details else []), *others]


def _choose(pages: list[list[_Part]], wanted: Wanted) -> _Part:
    """The table that fits best. One that every page repeats unchanged is the site's furniture."""
    sample = [parts for parts in pages if parts][:5]
    if not sample:
        raise ToolError("no table, list or repeated cards were found there")

    def rank(part: _Part) -> tuple[float, ...]:
        likes = [like for parts in sample if (like := _most_alike(parts, part))]
        named, asked = wanted.fit(part.caption, part.names)
        thin = part.is_details and len(part.names) < 3
        return named, len({repr(like.rows) for like in likes}) > 1, len(likes) * 2 > len(sample), asked, not thin

    return max((part for parts in sample for part in parts), key=rank)


def _most_alike(parts: list[_Part], model: _Part) -> _Part | None:
    def likeness(part: _Part) -> float:
        shared = len(set(part.names) & set(model.names))
        if part.is_details or model.is_details:
            return part.is_details and model.is_details and (shared > 1 or len(model.names) == 1)
        return shared / len({*part.names, *model.names})

    alike = [part for part in parts if likeness(part) >= _ALIKE]
    return max(alike, key=lambda part: (part is model, part.caption == model.caption, likeness(part)), default=None)


def _leads(before: list[list[str]], rows: list[list[str]]) -> bool:
    """Whether `rows` start with the rows of `before`, allowing for a column that only the new rows have."""
    return len(before) < len(rows) and all(set(old) <= {*new, ""} for old, new in zip(before, rows, strict=False))
