"""Parquet files as a program sees them: whole, with usable types, or not at all."""

import json
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from tools.errors import ToolError
from tools.sql.durations import METADATA_KEY, MICROSECONDS_A_DAY
from tools.workers import limits

_MEMORY_SHARE = 0.35
"""A table is held twice while it is converted, and the program needs room to work."""
_OBJECT_BYTES = 120
_INTERVAL = pa.binary(12)


def column_names(path: str) -> list[str]:
    return list(pq.ParquetFile(path).schema_arrow.names)


def read_frame(name: str, path: str, columns: Sequence[str] | None, *, exact: bool) -> pd.DataFrame:
    def becomes_objects(kind: pa.DataType) -> bool:
        return bool(pa.types.is_nested(kind) or pa.types.is_time(kind) or (exact and pa.types.is_decimal(kind)))

    table = _read(name, path, columns, becomes_objects)
    for at, column in enumerate(table.columns):
        if pa.types.is_decimal(column.type) and not exact:
            table = table.set_column(at, table.column_names[at], _to_float(column))
        elif pa.types.is_date(column.type):
            table = table.set_column(at, table.column_names[at], column.cast(pa.timestamp("us")))
    return table.to_pandas(
        ignore_metadata=True, maps_as_pydicts="lossy", types_mapper=_nullable_booleans(table), use_threads=False
    )


def read_records(name: str, path: str) -> list[dict[str, Any]]:
    return list(_read(name, path, None, lambda _: True).to_pylist(maps_as_pydicts="lossy"))


def _read(name: str, path: str, columns: Sequence[str] | None, becomes_objects: Callable[[Any], bool]) -> pa.Table:
    file = pq.ParquetFile(path)
    rows = file.metadata.num_rows
    schema = file.schema_arrow
    if columns is not None:
        schema = pa.schema([schema.field(column) for column in columns])
    room = limits.current.memory_mb * limits.MB * _MEMORY_SHARE
    room -= rows * _OBJECT_BYTES * sum(map(becomes_objects, schema.types))
    batches = []
    # A file's size says little of what it takes in memory, so it is measured as it is read.
    for batch in file.iter_batches(columns=columns, use_threads=False):
        batches.append(batch)
        room -= batch.nbytes
        if room < 0:
            raise ToolError(
                f"The table {name} ({rows:,} rows, {len(schema)} columns) is too large for the sandbox: "
                "aggregate in SQL first, or load fewer columns with table(name, columns=[...])."
            )
    table = pa.Table.from_batches(batches) if batches else schema.empty_table()
    durations = json.loads((file.metadata.metadata or {}).get(METADATA_KEY.encode(), "[]"))
    for at, (label, column) in enumerate(zip(table.column_names, table.columns, strict=True)):
        if label in durations:
            table = table.set_column(at, label, column.cast(pa.duration("us")))
        elif column.type == _INTERVAL:
            table = table.set_column(at, label, _to_duration(column))
    return table


def _to_float(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """By way of text, which gives the nearest float. Arrow's direct cast can be off by one in the last place."""
    return column.cast(pa.string()).cast(pa.float64())


def _to_duration(column: pa.ChunkedArray) -> pa.Array:
    """Parquet's INTERVAL is months, days and milliseconds. A month counts as 30 days, as it does in DuckDB."""
    cells = b"".join(column.fill_null(bytes(12)).to_pylist())
    months, days, milliseconds = np.frombuffer(cells, "<u4").reshape(-1, 3).astype("int64").T
    microseconds = (months * 30 + days) * MICROSECONDS_A_DAY + milliseconds * 1000
    return pa.array(microseconds, pa.duration("us"), mask=column.is_null().to_numpy())


def _nullable_booleans(table: pa.Table) -> Callable[[Any], Any] | None:
    """With a gap, a boolean column would otherwise be objects, which cannot select rows and on which ~ is wrong."""
    gaps = any(pa.types.is_boolean(column.type) and column.null_count for column in table.columns)
    return {pa.bool_(): pd.BooleanDtype()}.get if gaps else None
