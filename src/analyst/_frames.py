"""DataFrames to Parquet and back, with columns that keep their meaning."""

import sys
from pathlib import Path
from typing import Any


def is_frame(item: Any) -> bool:
    """pandas, Polars and Arrow tables all offer Arrow's stream interface."""
    return hasattr(item, "__arrow_c_stream__")


def write_frame(frame: Any, path: Path) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    pandas = sys.modules.get("pandas")
    is_pandas = pandas and isinstance(frame, pandas.DataFrame | pandas.Series)
    table = _from_pandas(frame) if is_pandas else pa.table(frame)
    names: list[str] = []
    columns = []
    for name, column in zip(table.column_names, table.columns, strict=True):
        if pa.types.is_duration(column.type):  # Parquet would keep a bare count, without its unit
            ticks = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}[column.type.unit]
            name, column = f"{name} (seconds)", pa.array(column.cast(pa.int64()).to_numpy() / ticks, from_pandas=True)
        while name.lower() in map(str.lower, names):
            name += "_2"
        names.append(name)
        columns.append(column)
    pq.write_table(pa.table(columns, names=names), path)


def read_frame(parquet: bytes) -> Any:
    """Decimals become floats and dates become timestamps, which is what pandas can compute with."""
    import pandas as pd
    import pyarrow as pa
    import pyarrow.parquet as pq

    from analyst.tools.sql.arrow_rows import with_durations

    def series(column: Any) -> Any:
        if pa.types.is_decimal(column.type):  # A direct cast can miss the nearest float.
            column = column.cast(pa.string()).cast(pa.float64())
        nullable = column.null_count and (pa.types.is_integer(column.type) or pa.types.is_boolean(column.type))
        return pd.Series(pd.array(column.to_pylist())) if nullable else column.to_pandas(date_as_object=False)

    with pq.ParquetFile(pa.BufferReader(parquet)) as file:
        table = with_durations(file.read(), file)
    return pd.DataFrame(dict(zip(table.column_names, map(series, table.columns), strict=True)))


def _from_pandas(frame: Any) -> Any:
    import pandas as pd
    import pyarrow as pa

    frame = frame.to_frame(frame.name or "value") if isinstance(frame, pd.Series) else frame
    # Row numbers are not data. Any other index is, such as a time series' dates or a group's keys.
    if frame.index.name is not None or not pd.api.types.is_integer_dtype(frame.index.dtype):
        frame = frame.reset_index(allow_duplicates=True)
    names = [" ".join(map(str, name)).strip() if isinstance(name, tuple) else str(name) for name in frame.columns]
    return pa.table([_column(column) for _, column in frame.items()], names=names)


def _column(column: Any) -> Any:
    import pandas as pd
    import pyarrow as pa

    kind = column.dtype.categories.dtype if isinstance(column.dtype, pd.CategoricalDtype) else column.dtype
    if not isinstance(kind, pd.PeriodDtype | pd.IntervalDtype):  # Arrow would keep a month as its ordinal number
        try:
            return pa.array(column, from_pandas=True)
        except (pa.ArrowException, OverflowError, TypeError):
            pass  # mixed types, which are read as a file's text is
    return pa.array([None if absent else str(cell) for cell, absent in zip(column, column.isna(), strict=True)], "str")
