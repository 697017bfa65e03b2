"""The worker's side of a query: check that it is one, run it read-only, save its result, look for warning signs."""

import contextlib
import math
import re
import time
from collections.abc import Iterable, Mapping
from itertools import chain
from pathlib import Path
from typing import Any

import duckdb

from analyst.tools.errors import ToolError
from analyst.tools.results import Doubt
from analyst.tools.sql import export
from analyst.tools.sql.engine import connect, quote_name, quote_text
from analyst.tools.sql.failures import explain
from analyst.tools.sql.parameters import named_in
from analyst.tools.sql.quantiles import as_written, unround_quantiles
from analyst.tools.sql.views import create_views, describe
from analyst.tools.sql.warnings import find_warnings

MAX_ROWS = 20_000_000

_WARNING_SECONDS = 1.0
_SMALL_BYTES = 100_000
_RESULT = "_analyst_result"
_LISTS_TABLES = re.compile(
    r"information_schema|pg_catalog|sqlite_master|duckdb_(?:columns|views|tables)|\bshow\s+(?:all|tables)\b", re.I
)
_ONE_QUERY = "Only one read-only SELECT query is allowed"


def execute(payload: dict[str, Any]) -> dict[str, Any]:
    started = time.monotonic()
    path = Path(payload["result"])
    known = payload["tables"]
    # Reading the footer of every table would cost a query that names few of them more than it costs to run.
    every = _LISTS_TABLES.search(payload["sql"])
    tables = {name: Path(file) for name, file in known.items() if every or _mentions(payload["sql"], name)}
    parameters = {name.lower(): value for name, value in payload["parameters"].items()}
    connection = connect(path.parent, list(tables.values()), small=_is_small(tables.values()))
    try:
        sql = unround_quantiles(one_query(connection, payload["sql"]))
        rows = _materialise(connection, sql, tables, named_in(connection, sql, parameters), via=path if every else None)
        types = _name_as_written(connection)
        export.write_parquet(connection, _RESULT, types, path)
        head = export.read_head(connection, _RESULT, types)
    except duckdb.Error as error:
        raise ToolError(explain(error, known, _columns(connection, tables))) from None
    spent = time.monotonic() - started
    seconds = min(_WARNING_SECONDS + spent / 2, (payload["timeout"] - spent) / 4)
    # A result that is all in hand, and all there, needs no search for impossible cells.
    sound = rows == len(head) and all(map(_is_value, chain.from_iterable(head)))
    result = "" if sound else _RESULT
    found = find_warnings(
        connection, sql, seconds=seconds, pruned=payload["pruned"], parameters=parameters, result=result
    )
    warnings = [each for each in found if isinstance(each, str)]
    doubts = [[each.text, each.cells] for each in found if isinstance(each, Doubt)]
    return {"columns": list(types), "rows": rows, "head": head, "warnings": warnings, "doubts": doubts}


def _is_small(files: Iterable[Path]) -> bool:
    with contextlib.suppress(OSError):
        return sum(file.stat().st_size if file.is_file() else _SMALL_BYTES for file in files) < _SMALL_BYTES
    return False


def _is_value(cell: Any) -> bool:
    return math.isfinite(cell) if isinstance(cell, float) else cell is not None


def _mentions(sql: str, name: str) -> bool:
    return name.replace('"', "").replace("'", "").lower() in sql.replace('"', "").replace("'", "").lower()


def one_query(connection: duckdb.DuckDBPyConnection, sql: str) -> str:
    """The query without its semicolons, ready to go inside brackets, where nothing but a query parses."""
    statements = connection.extract_statements(sql)
    if len(statements) != 1:
        raise ToolError(f"{_ONE_QUERY}, and this has {len(statements)} statements. Use WITH to join steps together.")
    # A PIVOT is a MULTI: DuckDB first looks up the values that become its columns.
    if (kind := statements[0].type.name) not in ("SELECT", "MULTI"):
        raise ToolError(f"{_ONE_QUERY}, and this statement is of the kind {kind}.")
    text = bytearray(sql.encode())
    for start, kind_of_token in duckdb.tokenize(sql):
        if kind_of_token == duckdb.token_type.operator and text[start : start + 1] == b";":
            text[start] = ord(" ")
    return text.decode()


def _materialise(
    connection: duckdb.DuckDBPyConnection,
    sql: str,
    tables: Mapping[str, Path],
    values: dict[str, Any],
    via: Path | None,
    wide: bool = False,
) -> int:
    """A query that lists tables goes `via` a file, or it would see the table that is made for its result."""
    create_views(connection, tables, wide=wide)
    query = f"FROM (\n{sql}\n) LIMIT {MAX_ROWS + 1}"
    # A DELETE inside a WITH parses as a SELECT. This stops it, and leaves temporary tables writable.
    connection.execute("BEGIN TRANSACTION READ ONLY")
    try:
        if via:
            connection.execute(f"COPY ({query}) TO {quote_text(via)} (FORMAT parquet)", values)
            connection.execute(f"CREATE TEMP TABLE {_RESULT} AS FROM read_parquet({quote_text(via)})")
        else:
            connection.execute(f"CREATE TEMP TABLE {_RESULT} AS {query}", values)
    except duckdb.Error as error:
        connection.execute("ROLLBACK")
        if not wide and "Overflow" in str(error) and "DECIMAL(18)" in str(error):
            return _materialise(connection, sql, tables, values, via, wide=True)
        raise
    connection.execute("COMMIT")
    rows: int = connection.execute(f"SELECT count(*) FROM {_RESULT}").fetchall()[0][0]
    if rows > MAX_ROWS:
        raise ToolError(f"The result has more than {MAX_ROWS:,} rows. Aggregate or filter it, and check its joins.")
    return rows


def _name_as_written(connection: duckdb.DuckDBPyConnection) -> dict[str, str]:
    """The result's columns and their types."""
    types = describe(connection, _RESULT)
    for name in types:
        if (written := as_written(name)) not in types:
            connection.execute(f"ALTER TABLE {_RESULT} RENAME {quote_name(name)} TO {quote_name(written)}")
    return {name if as_written(name) in types else as_written(name): kind for name, kind in types.items()}


def _columns(connection: duckdb.DuckDBPyConnection, tables: Mapping[str, Path]) -> dict[str, list[str]]:
    columns = {}
    for name in tables:
        with contextlib.suppress(duckdb.Error):
            columns[name] = list(describe(connection, name))
    return columns
