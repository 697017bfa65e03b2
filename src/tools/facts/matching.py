"""Measure the share of rows whose key finds a row in another table. This runs in a worker."""

import time
from pathlib import Path
from typing import Any

import duckdb

from analyst.tools.sql.engine import connect, quote_name, quote_text

_ROWS = 200_000
"""A longer table is judged by its first rows."""


def run(payload: dict[str, Any]) -> list[float | None]:
    """A share for each key, as far as time allows."""
    deadline = time.monotonic() + payload["seconds"]
    keys = payload["keys"]
    connection = connect(Path(payload["folder"]), [Path(path) for key in keys for path in key[::2]])
    return [_matched(connection, *key) for key in keys if time.monotonic() < deadline]


def _matched(
    connection: duckdb.DuckDBPyConnection, path: str, columns: list[str], target: str, to: list[str]
) -> float | None:
    def keys(file: str, names: list[str]) -> str:
        # As text, because one file's key may be a number where the other's is not.
        joined = " || chr(31) || ".join(f"{quote_name(name)}::VARCHAR" for name in names)
        return (
            f"SELECT {joined} AS k FROM read_parquet({quote_text(file)}, hive_partitioning = false) WHERE k IS NOT NULL"
        )

    try:
        share: float | None = connection.execute(
            f"SELECT avg((k IN ({keys(target, to)}))::INT) FROM ({keys(path, columns)} LIMIT {_ROWS})"
        ).fetchall()[0][0]
    except duckdb.Error:
        return None
    return share
