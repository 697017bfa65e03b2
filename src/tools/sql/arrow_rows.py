"""A result's Parquet file read with Arrow, so that its cells are those that DuckDB gives for its first rows."""

import datetime as dt
import json
import struct
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from analyst.tools.errors import ToolError
from analyst.tools.sql.durations import METADATA_KEY
from analyst.tools.values import decode, encode

_INTERVAL = pa.binary(12)


def with_durations(table: pa.Table, file: pq.ParquetFile) -> pa.Table:
    """`table`, which was read from `file`, with Arrow's own type for either way of storing a duration."""
    durations = json.loads((file.metadata.metadata or {}).get(METADATA_KEY.encode(), "[]"))
    for at, (name, column) in enumerate(zip(table.column_names, table.columns, strict=True)):
        if name in durations:
            table = table.set_column(at, name, column.cast(pa.duration("us")))
        elif column.type == _INTERVAL:
            spans = (pa.array(map(_span, chunk.to_pylist()), pa.duration("us")) for chunk in column.chunks)
            table = table.set_column(at, name, pa.chunked_array(spans, pa.duration("us")))
    return table


def rows_of(table: pa.Table) -> list[list[Any]]:
    return [list(row) for row in zip(*map(cells_of, table.columns), strict=True)]


def cells_of(column: pa.ChunkedArray) -> list[Any]:
    kind = column.type
    if pa.types.is_timestamp(kind):
        column = column.cast(pa.timestamp("us", kind.tz), safe=False)
    try:
        cells: list[Any] = column.to_pylist()
    except OverflowError:
        raise ToolError("The result holds a date that is infinite or past the year 9999. Make it NULL.") from None
    if pa.types.is_nested(kind) or pa.types.is_binary(kind) or isinstance(kind, pa.BaseExtensionType):
        # The first rows crossed from a worker, which made text of keys, UUIDs and bytes.
        return [decode(encode(_plain(cell, kind))) for cell in cells]
    return cells


def _plain(cell: Any, kind: pa.DataType, *, in_record: bool = False) -> Any:
    """JSON inside a struct or a map stays text."""
    if cell is None:
        return None
    if kind == _INTERVAL:
        return _span(cell)
    if isinstance(kind, pa.JsonType):
        return cell if in_record else json.loads(cell)
    if pa.types.is_map(kind):
        return {str(key): _plain(item, kind.item_type, in_record=True) for key, item in cell}
    if pa.types.is_struct(kind):
        return {field.name: _plain(cell[field.name], field.type, in_record=True) for field in kind}
    if pa.types.is_nested(kind):
        return [_plain(item, kind.value_type, in_record=in_record) for item in cell]
    return cell


def _span(cell: bytes | None) -> dt.timedelta | None:
    """Parquet's INTERVAL. A month counts as 30 days, as it does in DuckDB."""
    if cell is None:
        return None
    months, days, milliseconds = struct.unpack("<3I", cell)
    return dt.timedelta(days=30 * months + days, milliseconds=milliseconds)
