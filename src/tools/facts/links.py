"""Keys between tables: candidates come from the profiles, and a worker measures the share of rows that match."""

from __future__ import annotations

import asyncio
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from analyst.tools.catalog import Catalog, Column, Link, Table
from analyst.tools.errors import ToolError
from analyst.tools.facts.finding import MAX_COLUMNS
from analyst.tools.facts.names import identified, is_time, is_whole, spaced
from analyst.tools.sql.query import make_scratch

if TYPE_CHECKING:
    from analyst.tools.workers import Workers

_MAX_TABLES = 60
_MAX_CANDIDATES = 60
_BY_NAME, _BY_VALUES = 0.3, 0.9
"""The share of rows that must match, where the names say that it is a key, and where they only hint at it."""


@dataclass(frozen=True)
class _Candidate:
    table: Table
    target: Table
    link: Link
    needs: float = 0


async def link_tables(workers: Workers, catalog: Catalog, folder: Path, *, timeout: float) -> None:
    """Add the keys found between local tables to their `links`, and measure declared ones. A failure adds nothing."""
    members = {name for table in catalog.tables for name in table.members}
    tables = [table for table in catalog.tables if table.path and table.rows and table.name not in members]
    candidates = list(islice(_candidates(tables[:_MAX_TABLES]), _MAX_CANDIDATES)) if len(tables) > 1 else []
    if not candidates or timeout <= 0:
        return
    keys = [[str(c.table.path), c.link.columns, str(c.target.path), c.link.to] for c in candidates]
    paths = list({path for c in candidates for path in (c.table.path, c.target.path) if path})
    try:
        scratch = await asyncio.to_thread(make_scratch, folder, "links")
        payload = {"keys": keys, "folder": str(scratch), "seconds": timeout / 2}
        shares = await workers.call(
            "analyst.tools.facts.matching:run", payload, read=paths, write=scratch, timeout=timeout
        )
    except ToolError:
        return
    measured = [
        (c, share) for c, share in zip(candidates, shares, strict=False) if share is not None and share >= c.needs
    ]
    for candidate, share in sorted(measured, key=lambda pair: (pair[0].needs, -pair[1])):
        table, link = candidate.table, candidate.link
        link.matched = share
        back = any(other.table == table.name and other.columns == link.to for other in candidate.target.links)
        needless = candidate.needs == _BY_VALUES and any(other.table == link.table for other in table.links)
        if not back and not needless and all(other.columns != link.columns for other in table.links):
            table.links.append(link)


def _candidates(tables: list[Table]) -> Iterator[_Candidate]:
    named = {table.name: table for table in tables}
    for table in tables:
        for link in table.links:
            if link.matched is None and link.table in named:
                yield _Candidate(table, named[link.table], link)
    keys = {table.name: [column for column in table.columns[:6] if _is_key(column, table)][:3] for table in tables}
    for table in sorted(tables, key=lambda table: -table.rows):
        linked = {name for link in table.links for name in link.columns}
        columns = [c for c in table.columns[:MAX_COLUMNS] if c.name not in linked and (c.kind == "text" or is_whole(c))]
        for target in tables:
            declared = table.source == target.source and any(link.declared for link in table.links)
            if declared or [c.name for c in table.columns] == [c.name for c in target.columns]:
                continue
            for key in keys[target.name]:
                for column in columns:
                    if needs := _evidence(column, table, key, target):
                        yield _Candidate(
                            table, target, Link(columns=[column.name], table=target.name, to=[key.name]), needs
                        )


def _is_key(column: Column, table: Table) -> bool:
    """A few repeats are allowed, because lists have them and large tables' counts are approximate."""
    is_id = identified(column.name) is not None
    unique = (column.distinct or 0) >= table.rows * (0.7 if is_id and table.rows > 100_000 else 0.9 if is_id else 1)
    return (
        unique
        and table.rows > 1
        and not is_time(column)
        and (column.kind == "text" or (is_whole(column) and (is_id or column is table.columns[0])))
    )


def _evidence(column: Column, table: Table, key: Column, target: Table) -> float | None:
    """The share that must match for `column` to refer to `key`, or None if there is no sign that it does."""
    name, thing = spaced(column.name), identified(key.name)
    thing = spaced(target.name).rpartition(" ")[2] if thing == "" or spaced(key.name) == "name" else thing
    # The id of a table's own rows refers to nothing.
    own = identified(column.name) and spaced(table.name).endswith(identified(column.name) or "")
    if re.fullmatch(r"id|no|index|rank|position|(?:column|unnamed) ?\d*", name) or (own and _is_key(column, table)):
        return None
    if (
        name == spaced(key.name) != "name"
        or name == spaced(target.name)
        or (thing and (identified(column.name) or name).endswith(thing))
    ):
        return _BY_NAME
    if column.kind == key.kind == "text":
        known = {cell for cell, _ in key.values}
        shared = sum(cell in known for cell, _ in column.values[:50])
        return (
            _BY_VALUES
            if shared > 2 and shared >= min(len(column.values), 50) * (0.1 if key.values_cut else 0.7)
            else None
        )
    stem, _, ending = name.partition(" ")
    shortened = (
        len(stem) > 3 and re.fullmatch(rf"{stem}\w+", thing or "") and ending in ("via", "by", "id", "no", "ref")
    )
    return _BY_VALUES if shortened else None
