"""A result table written to Parquet with nothing lost, and its first rows as Python values."""

import json
import re
from pathlib import Path
from typing import Any

from duckdb import DuckDBPyConnection

from analyst.tools.results import HEAD_ROWS
from analyst.tools.sql.durations import METADATA_KEY
from analyst.tools.sql.engine import quote_name, quote_text

_HUGE_INTEGER = re.compile(r"\b(?:U?HUGEINT|BIGNUM)(?=$|[,)\[])")


def write_parquet(connection: DuckDBPyConnection, table: str, types: dict[str, str], path: Path) -> None:
    def holds(condition: str) -> bool:
        return not connection.execute(f"SELECT 1 FROM {table} WHERE NOT ({condition}) LIMIT 1").fetchall()

    selected, durations = [], []
    for name, kind in types.items():
        column = value = quote_name(name)
        if _HUGE_INTEGER.search(kind):
            # Any sum of integers has this type, and Parquet would store it as a DOUBLE.
            narrow = _HUGE_INTEGER.sub("BIGINT", kind)
            fits = holds(f"try_cast({column} AS {narrow}) IS NOT DISTINCT FROM {column}")
            value = f"{column}::{narrow if fits else _HUGE_INTEGER.sub('DECIMAL(38, 0)', kind)}"
        elif kind == "INTERVAL" and not holds(rf"NOT regexp_matches({column}::VARCHAR, '-|\.\d{{4}}')"):
            value = f"epoch_us({column})"
            durations.append(name)
        selected.append(f"{value} AS {column}")
    metadata = f", KV_METADATA {{'{METADATA_KEY}': {quote_text(json.dumps(durations))}}}" if durations else ""
    connection.execute(
        f"COPY (SELECT {', '.join(selected)} FROM {table}) TO {quote_text(path)} (FORMAT parquet{metadata})"
    )


def read_head(connection: DuckDBPyConnection, table: str, types: dict[str, str]) -> list[list[Any]]:
    rows = [list(row) for row in connection.execute(f"FROM {table} LIMIT {HEAD_ROWS}").fetchall()]
    for at, kind in enumerate(types.values()):
        if kind in ("JSON", "JSON[]"):
            for row in rows:
                row[at] = _parse_json(row[at])
    return rows


def _parse_json(cell: str | list[str] | None) -> Any:
    if isinstance(cell, list):
        return [_parse_json(item) for item in cell]
    return None if cell is None else json.loads(cell)
