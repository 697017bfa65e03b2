"""A run's Parquet files as views."""

import json
from collections.abc import Mapping
from pathlib import Path

from duckdb import DuckDBPyConnection

from analyst.tools.sql.durations import METADATA_KEY
from analyst.tools.sql.engine import quote_name, quote_text

_MICROSECONDS_A_DAY = 86_400_000_000


def describe(connection: DuckDBPyConnection, table: str) -> dict[str, str]:
    """Each column's name and type."""
    return {row[0]: row[1] for row in connection.execute(f"DESCRIBE {quote_name(table)}").fetchall()}


def create_views(connection: DuckDBPyConnection, tables: Mapping[str, Path], *, wide: bool = False) -> None:
    """With `wide`, every DECIMAL has 38 digits: slower, but a product of two amounts fits."""
    for name, path in tables.items():
        create = f"CREATE OR REPLACE VIEW {quote_name(name)} AS SELECT *"
        source = f"FROM read_parquet({quote_text(path)}, hive_partitioning = false)"
        connection.execute(f"{create} {source}")
        replacements = {column: _as_interval(quote_name(column)) for column in _durations(connection, path)}
        if wide:
            for column, kind in describe(connection, name).items():
                if kind.startswith("DECIMAL") and kind.endswith(")"):
                    replacements[column] = f"{quote_name(column)}::DECIMAL(38, {kind.partition(',')[2]}"
        if replacements:
            listed = ", ".join(f"{value} AS {quote_name(column)}" for column, value in replacements.items())
            connection.execute(f"{create} REPLACE ({listed}) {source}")


def _durations(connection: DuckDBPyConnection, path: Path) -> list[str]:
    found = connection.execute(
        f"SELECT value FROM parquet_kv_metadata({quote_text(path)}) WHERE key = '{METADATA_KEY}'"
    ).fetchall()
    return json.loads(found[0][0]) if found else []


def _as_interval(column: str) -> str:
    return f"to_days(({column} // {_MICROSECONDS_A_DAY})::INTEGER) + to_microseconds({column} % {_MICROSECONDS_A_DAY})"
