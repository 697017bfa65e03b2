"""Parquet files as a program sees them: whole, with usable types, or not at all."""

from collections.abc import Callable, Sequence
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from analyst.tools.errors import ToolError
from analyst.tools.sql.arrow_rows import rows_of, with_durations
from analyst.tools.workers import limits

_MEMORY_SHARE = 0.35
"""A table is held twice while it is converted, and the program needs room to work."""
_OBJECT_BYTES = 120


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
    table = _read(name, path, None, lambda _: True)
    names = table.column_names
    return [dict(zip(names, row, strict=True)) for batch in table.to_batches() for row in rows_of(pa.table(batch))]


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
    return with_durations(pa.Table.from_batches(batches) if batches else schema.empty_table(), file)


def _to_float(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """By way of text, which gives the nearest float. Arrow's direct cast can be off by one in the last place."""
    return column.cast(pa.string()).cast(pa.float64())


def _nullable_booleans(table: pa.Table) -> Callable[[Any], Any] | None:
    """With a gap, a boolean column would otherwise be objects, which cannot select rows and on which ~ is wrong."""
    gaps = any(pa.types.is_boolean(column.type) and column.null_count for column in table.columns)
    return {pa.bool_(): pd.BooleanDtype()}.get if gaps else None
