"""Files that hold typed tables: Parquet, SQLite and DuckDB."""

from __future__ import annotations

import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import duckdb

from analyst.tools.catalog import Link, Problem
from analyst.tools.errors import ToolError
from analyst.tools.readers.parts import Keys, Part, Query, Records
from analyst.tools.sql.engine import connect, quote_name, quote_text

_TRUTHS = {1: True, 0: False, "t": True, "f": False}


def read_parquet(path: Path, name: str, folder: Path) -> Iterable[Part]:
    with path.open("rb") as file:
        file.seek(-4, 2)
        ending = file.read()
    if ending != b"PAR1":
        raise ToolError(f"it is a Parquet file that is {'encrypted' if ending == b'PARE' else 'cut short or corrupt'}")
    yield Query(f"FROM read_parquet({quote_text(path)}, hive_partitioning=false)")


def read_sqlite(path: Path, name: str, folder: Path) -> Iterable[Part]:
    with closing(sqlite3.connect(f"{path.absolute().as_uri()}?immutable=1", uri=True)) as database:
        yield from sqlite_tables(database, name)


def sqlite_tables(database: sqlite3.Connection, source: str) -> Iterator[Part]:
    """Its tables, then its views."""
    database.text_factory = lambda data: data.decode(errors="replace")
    database.execute("PRAGMA temp_store = memory")
    listing = r"SELECT name FROM sqlite_master WHERE type IN ('table', 'view') AND name NOT LIKE 'sqlite\_%' ESCAPE '\'"
    for (table,) in database.execute(f"{listing} ORDER BY type").fetchall():
        try:
            declared = {row[1]: row[2] for row in database.execute(f"PRAGMA table_xinfo({quote_name(table)})")}
            cursor = database.execute(f"SELECT * FROM {quote_name(table)}")
        except sqlite3.OperationalError as error:
            yield Problem(source=source, cause=f"table {table} could not be read: {error}")
            continue
        names = [column[0] for column in cursor.description]
        flags = {at for at, column in enumerate(names) if declared.get(column, "").upper().startswith("BOOL")}
        yield Records(
            names, _with_booleans(cursor, flags) if flags else cursor, label=table, keys=_sqlite_keys(database, table)
        )


def _sqlite_keys(database: sqlite3.Connection, table: str) -> Keys:
    primary = database.execute("SELECT name FROM pragma_table_info(?) WHERE pk ORDER BY pk", [table])
    links: dict[int, Link] = {}
    for number, _, target, column, to, *_ in database.execute("SELECT * FROM pragma_foreign_key_list(?)", [table]):
        link = links.setdefault(number, Link(columns=[], table=target, to=[]))
        link.columns.append(column)
        link.to += [to] if to else []
    return Keys([name for (name,) in primary], list(links.values()))


def _with_booleans(rows: Iterable[tuple[Any, ...]], flags: set[int]) -> Iterator[list[Any]]:
    for row in rows:
        yield [_TRUTHS.get(value, value) if at in flags else value for at, value in enumerate(row)]


def read_duckdb(path: Path, name: str, folder: Path) -> Iterable[Part]:
    # DuckDB looks for a write-ahead log beside the file.
    con = connect(folder, [path, path.with_name(f"{path.name}.wal")])
    con.execute(f"ATTACH {quote_text(path)} AS sent (TYPE duckdb, READ_ONLY); USE sent")
    listing = "SELECT table_schema, table_name FROM information_schema.tables WHERE table_catalog = 'sent'"
    keys = _duckdb_keys(con)
    for number, (schema, table) in enumerate(con.execute(f"{listing} ORDER BY table_type, 1, 2").fetchall()):
        copy = folder / f"table{number}.parquet"
        try:
            con.execute(f"COPY (FROM sent.{quote_name(schema)}.{quote_name(table)}) TO {quote_text(copy)}")
        except duckdb.Error as error:
            yield Problem(source=name, cause=f"table {table} could not be read: {str(error).splitlines()[0]}")
            continue
        label = _label(schema, table)
        yield Query(f"FROM read_parquet({quote_text(copy)}, hive_partitioning=false)", label=label, keys=keys[label])


def _label(schema: str, table: str) -> str:
    return table if schema == "main" else f"{schema}_{table}"


def _duckdb_keys(con: duckdb.DuckDBPyConnection) -> dict[str, Keys]:
    keys: dict[str, Keys] = defaultdict(Keys)
    for schema, table, columns, target, to in con.execute(
        "SELECT schema_name, table_name, constraint_column_names, referenced_table, referenced_column_names "
        "FROM duckdb_constraints() WHERE database_name = 'sent' AND constraint_type IN ('PRIMARY KEY', 'FOREIGN KEY')"
    ).fetchall():
        if target:
            keys[_label(schema, table)].links.append(Link(columns=columns, table=_label(schema, target), to=to))
        else:
            keys[_label(schema, table)].primary = columns
    return keys
