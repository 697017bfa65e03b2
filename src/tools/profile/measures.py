"""Measure a Parquet file's columns over all its rows. This runs in a worker."""

from __future__ import annotations

import re
from collections import Counter
from decimal import Decimal
from pathlib import Path
from typing import Any

from duckdb import DuckDBPyConnection

from analyst.tools.catalog import Column, Table
from analyst.tools.facts.finding import Sample, find_facts, find_key
from analyst.tools.facts.names import is_whole
from analyst.tools.sql.engine import connect, quote_name, quote_text
from analyst.tools.words import Wording, words

MAX_VALUES = 500
MAX_MATCHES = 8
SAMPLE_ROWS = 5
EXACT_CELLS = 2_000_000
"""A larger table gets approximate distinct counts, and no count of repeated rows."""
SHORT_ROWS = 1000
"""A table of no more rows is fetched and measured in Python."""
MAX_ITEMS = 40
_FEW_ROWS, _FEW_CELLS = 20, 120
"""A table of few cells, or of few rows and twice the cells, keeps all its rows as its sample."""
_FACT_ROWS, _FACT_CELLS = 1000, 10_000
"""Facts are found in the first rows, as many as fit both."""
_MAX_GROUPS = 500_000
_CELL_CHARS = 500
_CANDIDATES = 1000


def run(payload: dict[str, str]) -> Any:
    path = Path(payload["path"])
    con = connect(Path(payload["folder"]), [path])
    return measure(con, payload["name"], path, payload["question"]).model_dump(mode="json")


def measure(con: DuckDBPyConnection, name: str, path: Path, question: str, rows: int | None = None) -> Table:
    scan = f"read_parquet({quote_text(path)}, hive_partitioning=false)"
    if rows is None:
        rows = int(con.execute(f"SELECT count(*) FROM {scan}").fetchall()[0][0])
    columns = [Column(name=row[0], type=row[1]) for row in con.execute(f"DESCRIBE FROM {scan}").fetchall()]
    exact = rows * len(columns) <= EXACT_CELLS
    wanted = max(SAMPLE_ROWS, min(_FACT_ROWS, _FACT_CELLS // len(columns)))
    if short := exact and rows <= SHORT_ROWS:
        # A query for each measure would cost more than the rows do, and far more on a wide table.
        cells = con.execute(f"SELECT COLUMNS(*)::VARCHAR FROM {scan}").fetchall()
        for at, column in enumerate(columns):
            _count(column, [row[at] for row in cells])
        first = [tuple(cell and cell[:_CELL_CHARS] for cell in row) for row in cells[:wanted]]
    else:
        for start in range(0, len(columns), 50):
            _summarise(con, scan, columns[start : start + 50], rows, exact)
        first = con.execute(f"SELECT left(COLUMNS(*)::VARCHAR, {_CELL_CHARS}) FROM {scan} LIMIT {wanted}").fetchall()
    wording = Wording(question)
    names = wording.keywords & {word for column in columns for word in words(column.name)}
    for column in columns:
        if column.kind == "text" and column.distinct:
            if not short:
                _list_values(con, scan, column)
            values = _candidates(con, scan, column, wording) if column.values_cut else dict(column.values)
            column.matches = wording.resembling(values, MAX_MATCHES, but=names)
        elif re.fullmatch(r"\w+\[\]", column.type) and column.distinct:
            _list_items(con, scan, column)
    kept = first if rows * len(columns) <= _FEW_CELLS * (2 if rows <= _FEW_ROWS else 1) else first[:SAMPLE_ROWS]
    table = Table(name=name, source=name, path=path, rows=rows, columns=columns, sample=list(map(list, kept)))
    sample = Sample(table, first)
    for column in sample.columns:
        if exact and is_whole(column) and (column.distinct or 0) <= 8:
            seen = {cell for cell in sample.cells[column.name] if cell is not None}
            column.items = sorted(seen, key=int) if len(seen) == column.distinct else []
    table.facts, table.key = find_facts(table, sample, exact=exact), find_key(table, sample) if exact else []
    if any(exact and column.distinct == rows for column in columns):
        table.repeated_rows = 0
    elif short:
        table.repeated_rows = rows - len(set(cells))
    elif exact:
        table.repeated_rows = (
            rows - con.execute(f"SELECT count(*) FROM (SELECT DISTINCT * FROM {scan})").fetchall()[0][0]
        )
    return table


def _count(column: Column, cells: list[str | None]) -> None:
    counts = Counter(cell for cell in cells if cell is not None)
    column.nulls, column.distinct = len(cells) - counts.total(), len(counts)
    if counts and column.kind in ("number", "date"):
        # As in DuckDB, "nan" is the greatest number.
        ordered = sorted(
            counts, key=(lambda c: Decimal("inf" if "nan" in c else c)) if column.kind == "number" else None
        )
        column.min, column.max = ordered[0], ordered[-1]
    elif column.kind == "text":
        commonest = sorted(counts.items(), key=lambda pair: (-pair[1], pair[0]))[:MAX_VALUES]
        column.values = [(cell[:_CELL_CHARS], count) for cell, count in commonest]
        column.values_cut = len(counts) > MAX_VALUES


def _summarise(con: DuckDBPyConnection, scan: str, columns: list[Column], rows: int, exact: bool) -> None:
    measures = []
    for column in columns:
        ref = quote_name(column.name)
        # On small tables a list is far quicker than count(DISTINCT), which sets up a hash table for each column.
        distinct = f"list_unique(list({ref}))" if exact else f"approx_count_distinct({ref})"
        ends = f"min({ref})::VARCHAR, max({ref})::VARCHAR" if column.kind in ("number", "date") else "NULL, NULL"
        measures.append(f"count({ref}), {distinct}, {ends}")
    [row] = con.execute(f"SELECT {', '.join(measures)} FROM {scan}").fetchall()
    for at, column in enumerate(columns):
        filled, distinct, column.min, column.max = row[4 * at : 4 * at + 4]
        column.nulls, column.distinct = rows - filled, min(distinct or 0, filled)


def _list_values(con: DuckDBPyConnection, scan: str, column: Column) -> None:
    if (column.distinct or 0) > _MAX_GROUPS:
        column.values_cut = True
        return
    ref = quote_name(column.name)
    groups = f"SELECT {ref} AS cell, count(*) AS n FROM {scan} WHERE {ref} IS NOT NULL GROUP BY 1"
    select = (
        f"SELECT left(cell::VARCHAR, {_CELL_CHARS}), n FROM ({groups}) ORDER BY n DESC, cell LIMIT {MAX_VALUES + 1}"
    )
    found = con.execute(select).fetchall()
    column.values, column.values_cut = found[:MAX_VALUES], len(found) > MAX_VALUES
    if not column.values_cut:
        column.distinct = len(found)


def _list_items(con: DuckDBPyConnection, scan: str, column: Column) -> None:
    items = f"SELECT unnest({quote_name(column.name)}) AS item FROM {scan}"
    if (column.distinct or 0) <= _MAX_GROUPS:
        found = con.execute(
            f"SELECT DISTINCT item FROM ({items}) WHERE item NOT NULL ORDER BY 1 LIMIT {MAX_ITEMS + 1}"
        ).fetchall()
        column.items = [str(item)[:_CELL_CHARS] for (item,) in found] if len(found) <= MAX_ITEMS else []


def _candidates(con: DuckDBPyConnection, scan: str, column: Column, wording: Wording) -> list[str]:
    """The values in any row that begin a word as the question does, the likeliest first."""
    starts = sorted(
        {word[:4] if word.isalpha() else word for word in wording.keywords if len(word) > 1 or not word.isascii()}
    )
    if not starts:
        return []
    pattern = quote_text("|".join(rf"\b{start}" if start.isascii() else start for start in starts[:300]))
    whole = quote_text("|".join(sorted(wording.keywords, key=len, reverse=True)[:300]))
    cells = f"SELECT {quote_name(column.name)}::VARCHAR AS cell FROM {scan}"
    if (column.distinct or 0) <= _MAX_GROUPS:
        cells += " GROUP BY 1"
    folded = f"SELECT cell, lower(strip_accents(cell)) AS plain FROM ({cells}) WHERE strlen(cell) <= 120"
    likeness = f"strlen(regexp_replace(plain, {whole}, '', 'g')) / strlen(plain)"
    select = f"SELECT cell FROM ({folded}) WHERE regexp_matches(plain, {pattern}) ORDER BY {likeness}, cell"
    return [cell for (cell,) in con.execute(f"{select} LIMIT {_CANDIDATES}").fetchall()]
