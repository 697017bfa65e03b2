"""Put each kind of table that readers find before DuckDB, as a `Source` for cleaning."""

from __future__ import annotations

import csv
import json
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import dropwhile, islice
from pathlib import Path
from typing import Any

from duckdb import DuckDBPyConnection, InvalidInputException

from analyst.tools.catalog import Note
from analyst.tools.cleaning.asides import is_rule
from analyst.tools.cleaning.headers import distinct_names
from analyst.tools.cleaning.layout import find_tables
from analyst.tools.cleaning.missing import declared_codes
from analyst.tools.cleaning.numbers import ID_NAME
from analyst.tools.cleaning.readings import BLANKS
from analyst.tools.cleaning.sheet import Row, Sheet
from analyst.tools.cleaning.storage import SAMPLE_ROWS, Source
from analyst.tools.cleaning.totals import ends_with_total
from analyst.tools.errors import ToolError
from analyst.tools.readers.limits import MAX_COLUMNS
from analyst.tools.readers.parts import Grid, LongGrid, Query, Records
from analyst.tools.sql.engine import quote_name, quote_text

_LIST_TYPES = {frozenset({int}): "BIGINT", frozenset({float}): "DOUBLE", frozenset({int, float}): "DOUBLE"}


def stage_grid(grid: Grid, scratch: Path) -> Iterator[Source]:
    """Each source is good until the next is asked for, since they share `scratch`."""
    for sheet in find_tables(grid.rows, grid.header_rows, single=grid.single, row_names=grid.row_names):
        columns = _used_columns(sheet)
        rows = ([*_padded(row.cells, len(sheet.names)), row.line not in sheet.aside] for row in sheet.rows)
        scan = _spool(rows, len(sheet.names) + 1, scratch)
        yield _source(grid, sheet, columns, scan, keep=f"c{len(sheet.names)} = 'True'")


def stage_long_grid(con: DuckDBPyConnection, long: LongGrid, scratch: Path, direct: bool) -> Iterator[Source]:
    """`direct` has DuckDB read the file itself. Otherwise Python evens its rows out first."""
    head, odd = long.head, [] if direct else _odd_rows(long)
    sheets = find_tables(
        head.rows + odd + long.tail, head.header_rows, partial=True, single=head.single, row_names=head.row_names
    )
    if len(sheets) != 1 or _is_sectioned(sheets[0], len(head.rows)):
        yield from stage_grid(replace(head, rows=list(long.rows())), scratch)
        return
    [sheet] = sheets
    first, width = sheet.rows[0].line, len(sheet.names)
    if direct and long.scan:
        scan = long.scan(first, width)
        # DuckDB miscounts the rows to skip when lines end in different ways, and says nothing.
        expected = tuple(cell or None for cell in _padded(sheet.rows[0].cells, width))
        if con.execute(f"{scan} LIMIT 1").fetchall() != [expected]:
            raise InvalidInputException("the scan does not begin at the first row of data")
    else:
        scan = _spool((_padded(row, width) for row in islice(long.rows(), first, None)), width, scratch)
    # Rows are set aside by what they hold, since only those at the ends have a known place.
    aside = {tuple(row.cells) for row in sheet.header + sheet.rows if row.line < first or row.line in sheet.aside}
    same = (" AND ".join(_holds(at, cell) for at, cell in enumerate(_padded(row, width))) for row in aside)
    keep = " AND ".join(f"NOT ({condition})" for condition in same) or "true"
    filled = " OR ".join(f"c{at} > ' '" if at else "c0 IS NOT NULL AND c0 <> ' '" for at in range(width))
    if ends_with_total(sheet) and _has_more_totals(con, scan, keep, width):
        yield from stage_grid(replace(head, rows=list(long.rows())), scratch)
    else:
        yield _source(head, sheet, range(width), f"{scan} WHERE {filled}", keep)


def _has_more_totals(con: DuckDBPyConnection, scan: str, keep: str, width: int) -> bool:
    """Whether a few rows between the ends may be the subtotals of long groups. Many would be plain values."""
    labelled = " OR ".join(f"regexp_matches(c{at}, '(?i)total\\b')" for at in range(min(width, 4)))
    [(found, rows)] = con.execute(f"SELECT count(*) FILTER ({keep} AND ({labelled})), count(*) {scan}").fetchall()
    return bool(0 < found <= rows / 100)


def _holds(column: int, cell: str) -> str:
    return f"c{column} IS NOT DISTINCT FROM {quote_text(cell) if cell else 'NULL'}"


def _odd_rows(long: LongGrid) -> list[list[str]]:
    """Each row beyond the head that is wider than all before it."""
    found, width = [], max(map(len, long.head.rows))
    for row in long.rows():
        if len(row) > width:
            found.append(row)
            width = len(row)
    return found


def _is_sectioned(sheet: Sheet, head_rows: int) -> bool:
    """Whether subtotals or headings stand among the first rows, so that more are to be expected."""
    headers = [row.cells for row in sheet.header]
    rows = dropwhile(lambda row: row.line in sheet.aside, sheet.rows)
    return not sheet.rows or any(
        row.line in sheet.aside and row.line < head_rows and row.cells not in headers for row in rows
    )


def _used_columns(sheet: Sheet) -> list[int]:
    def fills(row: Row, at: int) -> bool:
        return bool(row.text(at)) and not (row.line in sheet.aside and is_rule(row))

    return [at for at, name in enumerate(sheet.names) if name or any(fills(row, at) for row in sheet.rows)]


def _source(grid: Grid, sheet: Sheet, columns: Sequence[int], scan: str, keep: str) -> Source:
    _check_width(len(columns))
    body = sheet.body()
    sample = [_padded(row.cells, len(sheet.names)) for row in body[:: max(1, len(body) // SAMPLE_ROWS)]]
    printed = [sheet.names[column] for column in columns]
    cells = ", ".join(f"c{column} AS c{place}" for place, column in enumerate(columns))
    gaps = [str(at + 1) for at in sorted(set(range(max(columns, default=0))) - set(columns))]
    left_out = [Note(text=f"empty, unnamed column(s) {', '.join(gaps[:20])} of the source left out")] if gaps else []
    return Source(
        f"SELECT {cells}, keep FROM (SELECT *, {keep} AS keep {scan})",
        distinct_names(printed),
        [[row[column] for column in columns] for row in sample],
        [*grid.notes, *sheet.notes, *left_out],
        " / ".join(filter(None, dict.fromkeys((grid.caption, sheet.title)))),
        numeric=frozenset(place for place, column in enumerate(columns) if sheet.left + column in grid.typed),
        semicolons=grid.semicolons,
        missing_codes=declared_codes(
            [sheet.title, *(" ".join(r.filled()) for r in sheet.rows if r.line in sheet.aside)]
        ),
        comments=[sheet.comments[column] for column in columns] if sheet.comments else (),
    )


def stage_records(records: Records, scratch: Path) -> Source:
    width = len(records.names)
    _check_width(width)
    kinds: list[set[type]] = [set() for _ in range(width)]
    item_kinds: list[set[type]] = [set() for _ in range(width)]
    sample: list[list[str]] = []

    def texts() -> Iterator[list[str]]:
        for row in records.rows:
            for at, value in enumerate(row):
                kinds[at].add(type(value))
                if isinstance(value, list):
                    item_kinds[at].update(type(item) for item in value if item is not None)
            cells = [_text(value) for value in row]
            if len(sample) < SAMPLE_ROWS:
                sample.append(cells)
            yield [*cells, "kept"]

    scan = _spool(texts(), width + 1, scratch)
    lists = {at for at in range(width) if kinds[at] - {type(None)} == {list} and not item_kinds[at] & {list, dict}}
    ids = {at for at, name in enumerate(records.names) if kinds[at] <= {str, type(None)} and ID_NAME.search(name)}
    cells = (
        f"CAST(CAST(c{at} AS JSON) AS {_LIST_TYPES.get(frozenset(item_kinds[at]), 'VARCHAR')}[]) AS c{at}"
        if at in lists
        else f"c{at}"
        for at in range(width)
    )
    return Source(
        f"SELECT {', '.join(cells)}, true AS keep {scan}",
        distinct_names([name.strip(BLANKS) for name in records.names]),
        sample,
        records.notes,
        records.caption,
        native=frozenset(lists if records.all_text else lists | ids),
        numeric=frozenset(at for at in range(width) if float in kinds[at]),
    )


def _text(value: Any) -> str:
    match value:
        case str():
            return value
        case None:
            return ""
        case bool() | list() | dict():
            return json.dumps(value, ensure_ascii=False)
        case bytes():
            return "0x" + value.hex()
    return str(value)


def stage_query(con: DuckDBPyConnection, query: Query, verbatim: Collection[str] = ()) -> Source:
    """The text columns named in `verbatim` are not cleaned."""
    described = con.execute(f"DESCRIBE {query.sql}").fetchall()
    _check_width(len(described))
    native = frozenset(at for at, (name, type_, *_) in enumerate(described) if type_ != "VARCHAR" or name in verbatim)
    # By way of text, a 32-bit 19.99 stays 19.99 and does not become 19.9899997711182.
    widened = {"FLOAT": "::VARCHAR::DOUBLE"}
    cells = ", ".join(
        f"{quote_name(name)}{widened.get(type_, '')} AS c{at}" for at, (name, type_, *_) in enumerate(described)
    )
    sql = f"SELECT {cells}, true AS keep FROM ({query.sql})"
    texts = ", ".join("NULL" if at in native else f"c{at}" for at in range(len(described)))
    sample = con.execute(f"SELECT {texts} FROM ({sql}) LIMIT {SAMPLE_ROWS}").fetchall()
    names = distinct_names([name.strip(BLANKS) for name, *_ in described])
    zoned = frozenset(at for at, (_, type_, *_) in enumerate(described) if type_ == "TIMESTAMP WITH TIME ZONE")
    return Source(sql, names, sample, query.notes, query.caption, native, zoned=zoned)


def _check_width(width: int) -> None:
    if width > MAX_COLUMNS:
        raise ToolError(f"a table has {width:,} columns, over the limit of {MAX_COLUMNS:,}; send the ones that matter")


def _padded(cells: Sequence[str], width: int) -> Sequence[str]:
    return cells if len(cells) == width else [*cells[:width], *[""] * (width - len(cells))]


def _spool(rows: Iterable[Sequence[object]], width: int, scratch: Path) -> str:
    """A file is the quickest way from Python lists into DuckDB that needs neither pandas nor pyarrow."""
    with scratch.open("w", encoding="utf-8", errors="replace", newline="") as file:
        csv.writer(file, quoting=csv.QUOTE_ALL, lineterminator="\n").writerows(rows)
    line = min(scratch.stat().st_size + 1024, 32 << 20)
    columns = ", ".join(f"c{index}: 'VARCHAR'" for index in range(width))
    return (
        f"FROM read_csv({quote_text(scratch)}, auto_detect=false, header=false, hive_partitioning=false, delim=',', "
        f"""quote='"', escape='"', new_line='\\n', max_line_size={line}, buffer_size={2 * line}, """
        f"columns={{{columns}}})"
    )
