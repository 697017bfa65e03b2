"""A server's rows, from CSV to typed Parquet, and the profile of a sample. This runs in a worker."""

import contextlib
import time
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import duckdb

from analyst.tools.database.scans import digits_of
from analyst.tools.errors import ToolError
from analyst.tools.profile.measures import measure
from analyst.tools.sql.engine import connect, quote_name, quote_text
from analyst.tools.sql.export import write_parquet

_MAX_SCALE = 18
"""With more decimals, the product of two values would not fit a DECIMAL."""


def convert(payload: dict[str, Any]) -> None:
    connection = connect(Path(payload["folder"]))
    for extract in payload["extracts"]:
        try:
            _to_parquet(connection, Path(extract["path"]), extract["types"], extract["any_scale"])
        except (duckdb.ConversionException, duckdb.InvalidInputException):  # whose text would quote a whole row
            raise ToolError(
                f"{extract['name']} holds a value that DuckDB has no room for, such as a TIME over 24 hours, an array "
                f"of arrays, or a row over 16 MB. Leave its column out. These were read: {', '.join(extract['types'])}."
            ) from None


def profile(payload: dict[str, Any]) -> dict[str, Any]:
    """As many samples as there is time for. One that cannot be read is left out."""
    connection, deadline = connect(Path(payload["folder"])), time.monotonic() + payload["seconds"]
    tables = {}
    for extract in payload["extracts"]:
        with contextlib.suppress(duckdb.Error):
            path = _to_parquet(connection, Path(extract["path"]), extract["types"], extract["any_scale"])
            tables[extract["name"]] = measure(connection, extract["name"], path, payload["question"]).model_dump(
                mode="json"
            )
        if time.monotonic() > deadline:
            break
    return tables


def _to_parquet(
    connection: duckdb.DuckDBPyConnection, path: Path, declared: Mapping[str, str], any_scale: Collection[str]
) -> Path:
    columns = ", ".join(f"{quote_text(name)}: 'VARCHAR'" for name in declared)
    cells = f"""read_csv({quote_text(path)}, columns = {{{columns}}}, auto_detect = false, header = false,
        delim = ',', quote = '"', escape = '"', new_line = '\\n', allow_quoted_nulls = false, hive_partitioning = false,
        max_line_size = 16000000, buffer_size = 32000000)"""
    types = {
        name: _decimal_type(connection, cells, quote_name(name), kind) if name in any_scale else kind
        for name, kind in declared.items()
    }
    values = ", ".join(
        f"{quote_name(name)}{'::JSON' * kind.endswith(']')}::{kind} AS {quote_name(name)}"
        for name, kind in types.items()
    )
    connection.execute(f"CREATE OR REPLACE TEMP VIEW typed AS SELECT {values} FROM {cells}")
    target = path.with_suffix(".parquet")
    write_parquet(connection, "typed", types, target)
    path.unlink()
    return target


def _decimal_type(connection: duckdb.DuckDBPyConnection, cells: str, column: str, declared: str) -> str:
    """One that holds every value with nothing rounded, or else DOUBLE."""
    [(whole, scale, special)] = connection.execute(f"""
        SELECT max(length(ltrim(split_part({column}, '.', 1), '-0'))),
            max(length(rtrim(split_part({column}, '.', 2), '0'))),
            bool_or({column} IN ('NaN', 'Infinity', '-Infinity')) FROM {cells}
    """).fetchall()
    least = digits_of(declared)[1]
    scale = max(scale or 0, least)
    return (
        "DOUBLE" if special or scale > max(_MAX_SCALE, least) or (whole or 0) + scale > 38 else f"DECIMAL(38,{scale})"
    )
