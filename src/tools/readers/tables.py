"""From a table as a reader found it to cleaned, stored and profiled tables. This runs in a worker."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from uuid import uuid4

from duckdb import DuckDBPyConnection, Error

from analyst.tools.catalog import Table
from analyst.tools.cleaning.storage import Source, store
from analyst.tools.profile.measures import measure
from analyst.tools.readers.parts import Grid, LongGrid, Query, Records, TablePart
from analyst.tools.readers.staging import stage_grid, stage_long_grid, stage_query, stage_records


def make_tables(con: DuckDBPyConnection, part: TablePart, source: str, folder: Path, question: str) -> list[Table]:
    """Each is named by the part's label for now. A grid gives none if it is blank, and several if they are stacked."""
    scratch = folder / f"{uuid4().hex}.csv"
    label = "" if isinstance(part, LongGrid) else part.label

    def make(staged: Iterable[Source]) -> list[Table]:
        return [_make(con, each, label, source, folder, question) for each in staged]

    try:
        match part:
            case Grid():
                return make(stage_grid(part, scratch))
            case Records():
                return make([stage_records(part, scratch)])
            case Query():
                return make([stage_query(con, part)])
            case LongGrid():
                if part.scan:
                    with suppress(Error):  # An irregular row, which Python can mend.
                        return make(stage_long_grid(con, part, scratch, direct=True))
                return make(stage_long_grid(con, part, scratch, direct=False))
    finally:
        scratch.unlink(missing_ok=True)


def _make(con: DuckDBPyConnection, staged: Source, label: str, source: str, folder: Path, question: str) -> Table:
    stored = store(con, staged, folder / f"{uuid4().hex}.parquet")
    table = measure(con, label, stored.path, question)
    table.source, table.caption, table.raw_path, table.notes = source, staged.caption, stored.raw_path, stored.notes
    for column in table.columns:
        column.unit = stored.units.get(column.name)
    return table
