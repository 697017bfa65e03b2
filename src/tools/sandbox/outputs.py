"""A program's `result` as a reply: an image, a table, or a value with a table of it where one can be made."""

import base64
import datetime as dt
import io
import json
import sys
from decimal import Decimal
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from analyst.tools.errors import ToolError
from analyst.tools.results import HEAD_ROWS
from analyst.tools.sandbox.plain import distinct_names, flatten, to_plain
from analyst.tools.sql.durations import METADATA_KEY

_DPI = 100
_DECIMAL_DIGITS = 38
_MAX_COLUMNS = 2000


def to_reply(result: Any, path: Path) -> dict[str, Any]:
    if (figure := _figure_of(result)) is not None:
        png = io.BytesIO()
        figure.savefig(png, format="png", dpi=_DPI, bbox_inches="tight")
        return {"kind": "image", "png": base64.b64encode(png.getvalue()).decode()}
    if isinstance(result, pd.DataFrame | pd.Series):
        frame = flatten(result)
        if frame.columns.empty:
            frame = pd.DataFrame({"value": []})
        return {"kind": "table", "frame": _save({name: _from_series(frame[name]) for name in frame}, path)}
    try:
        value = to_plain(result)
    except RecursionError:
        raise ToolError("`result` contains itself, or is nested too deeply.") from None
    columns = _as_columns(value)
    return {"kind": "value", "value": value, "frame": _save(columns, path) if columns else None}


def _figure_of(result: Any) -> Any:
    """A figure, one or more of its axes, or pyplot itself."""
    artists = sys.modules.get("matplotlib.artist")
    if artists is None:
        return None
    if (pyplot := sys.modules.get("matplotlib.pyplot")) and result is pyplot:
        return pyplot.gcf()
    parts = (
        result.ravel() if isinstance(result, np.ndarray) else result if isinstance(result, list | tuple) else [result]
    )
    if not len(parts) or not all(isinstance(part, artists.Artist) for part in parts):
        return None
    figures = {part.get_figure(root=True) for part in parts}
    return figures.pop() if len(figures) == 1 else None


def _as_columns(value: Any) -> dict[str, pa.Array]:
    """A dict is one row, a list of dicts is rows, and anything else is one column named "value"."""
    rows = value if isinstance(value, list) else [value]
    if not rows or not all(isinstance(row, dict) for row in rows):
        return {"value": _from_cells(rows)}
    keys = list(dict.fromkeys(key for row in rows for key in row))
    if len(keys) > _MAX_COLUMNS:
        return {}
    return {
        name: _from_cells([row.get(key) for row in rows]) for name, key in zip(distinct_names(keys), keys, strict=True)
    }


def _from_series(series: pd.Series) -> pa.Array:
    if series.dtype.kind == "M":
        if series.dt.tz is None and series.dt.normalize().equals(series):
            return pa.array(series).cast(pa.date32())
        return pa.array(series.dt.as_unit("us"))
    if series.dtype.kind == "m":
        return pa.array(series.dt.as_unit("us"))
    if series.dtype.kind in "biuf" or isinstance(series.dtype, pd.StringDtype):
        return pa.array(series)
    return _from_cells([to_plain(cell) for cell in series])


def _from_cells(cells: list[Any]) -> pa.Array:
    """One type for the column: the narrowest that holds every cell, and failing that text."""
    kinds = {type(cell) for cell in cells if cell is not None}
    if kinds == {dt.date, dt.datetime}:
        cells = [dt.datetime.combine(cell, dt.time()) if type(cell) is dt.date else cell for cell in cells]
    elif float in kinds and kinds <= {int, float, Decimal}:
        cells = [None if cell is None else float(cell) for cell in cells]
    elif Decimal in kinds and kinds <= {int, Decimal}:
        return _from_decimals(cells)
    elif len(kinds) > 1:
        return _as_text(cells)
    try:
        array = pa.array(cells)
        if pa.types.is_nested(array.type):
            pq.write_table(pa.table({"trial": array[:1]}), io.BytesIO())  # Parquet has no empty struct
    except (pa.ArrowException, OverflowError, TypeError):
        return _from_decimals(cells) if kinds == {int} else _as_text(cells)
    return array


def _from_decimals(cells: list[Any]) -> pa.Array:
    numbers = [None if cell is None else Decimal(cell) for cell in cells]
    present = [number for number in numbers if number is not None]
    if all(number.is_finite() for number in present):
        scale = max(0, *(-int(number.as_tuple().exponent) for number in present))
        whole_digits = max(1, *(number.adjusted() + 1 for number in present))
        if whole_digits + scale <= _DECIMAL_DIGITS:
            return pa.array(numbers, pa.decimal128(_DECIMAL_DIGITS, scale))
    return pa.array([None if number is None else float(number) for number in numbers])


def _as_text(cells: list[Any]) -> pa.Array:
    def printed(cell: Any) -> str:
        return json.dumps(cell, default=str, ensure_ascii=False) if isinstance(cell, dict | list) else str(cell)

    return pa.array([None if cell is None else printed(cell) for cell in cells], pa.string())


def _save(columns: dict[str, pa.Array], path: Path) -> dict[str, Any]:
    durations = [name for name, column in columns.items() if pa.types.is_duration(column.type)]
    table = pa.table(columns, metadata={METADATA_KEY: json.dumps(durations)})
    pq.write_table(table, path)
    head = zip(*(column.to_pylist() for column in table.slice(0, HEAD_ROWS).columns), strict=True)
    return {"columns": table.column_names, "rows": table.num_rows, "head": list(head)}
