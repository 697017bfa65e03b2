"""From a table as a reader found it to cleaned, stored and profiled tables. This runs in a worker."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from uuid import uuid4

from duckdb import DuckDBPyConnection, Error

from analyst.tools.catalog import Table
from analyst.tools.cleaning.storage import Source, store
from analyst.tools.profile.measures import SHORT_ROWS, measure
from analyst.tools.read_options import ReadOptions
from analyst.tools.readers.parts import Grid, LongGrid, Records, TablePart
from analyst.tools.readers.selection import select_cells
from analyst.tools.readers.staging import stage_grid, stage_long_grid, stage_query, stage_records

_WIDE = 300


def make_tables(
    con: DuckDBPyConnection,
    part: TablePart,
    source: str,
    folder: Path,
    question: str,
    options: ReadOptions = ReadOptions(),  # noqa: B008
) -> list[Table]:
    """Each is named by the part's label for now. A grid gives none if it is blank, and several if it holds several."""
    scratch = folder / f"{uuid4().hex}.csv"
    if isinstance(part, Grid | LongGrid):
        part = select_cells(part, options)
    label = "" if isinstance(part, LongGrid) else part.label

    def make(staged: Iterable[Source]) -> list[Table]:
        return [make_table(con, replace(each, options=options), label, source, folder, question) for each in staged]

    try:
        match part:
            case Grid():
                return make(stage_grid(part, scratch))
            case LongGrid():
                if part.scan:
                    with suppress(Error):  # An irregular row, which Python can mend.
                        return make(stage_long_grid(con, part, scratch, direct=True))
                return make(stage_long_grid(con, part, scratch, direct=False))
            case _:
                [table] = make([stage_records(part, scratch) if isinstance(part, Records) else stage_query(con, part)])
                table.primary_key, table.links = part.keys.primary, part.keys.links
                return [table]
    finally:
        scratch.unlink(missing_ok=True)


def make_table(con: DuckDBPyConnection, staged: Source, label: str, source: str, folder: Path, question: str) -> Table:
    # DuckDB's optimizer gains nothing on a short table, and its time grows with the square of the width.
    con.execute(f"SET enable_optimizer = {len(staged.sample) > SHORT_ROWS and len(staged.names) < _WIDE}")
    stored = store(con, staged, folder / f"{uuid4().hex}.parquet")
    if stored.rows > SHORT_ROWS:
        con.execute("SET enable_optimizer = true")
    table = measure(con, label, stored.path, question, stored.rows)
    table.source, table.caption, table.raw_path, table.notes = source, staged.caption, stored.raw_path, stored.notes
    table.read_with = stored.read_with
    for column in table.columns:
        column.unit = stored.units.get(column.name)
    for column, comment in zip(table.columns, staged.comments, strict=False):
        column.comment = comment
    return table
