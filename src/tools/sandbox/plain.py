"""Whatever a program made with numpy and pandas, as plain Python values and flat tables."""

import dataclasses
import datetime as dt
import math
from collections.abc import Iterator, Mapping, Set, ValuesView
from decimal import Decimal
from fractions import Fraction
from pathlib import PurePath
from typing import Any
from uuid import UUID

import numpy as np
import pandas as pd

from analyst.tools.errors import ToolError


def to_plain(value: Any) -> Any:
    """Every kind of missing value becomes None.

    >>> to_plain({"n": np.int64(3), "seen": {2, 1}, "mean": np.nan, "by": pd.Series({"a": 0.5})})
    {'n': 3, 'seen': [1, 2], 'mean': None, 'by': {'a': 0.5}}
    """
    if value is None or value is pd.NA or value is pd.NaT:
        return None
    match value:
        case np.datetime64():
            return to_plain(pd.Timestamp(value))
        case np.timedelta64():
            return to_plain(pd.Timedelta(value))
        case float() | np.floating() | Fraction():
            return None if math.isnan(value) else float(value)
        case np.generic():
            return to_plain(value.item())
        case Decimal():
            return None if value.is_nan() else value
        case pd.Timestamp():
            moment = value.to_pydatetime(warn=False)
            return moment.date() if _is_date(value) else moment
        case pd.Timedelta():
            return value.to_pytimedelta()
        case int() | str() | dt.date() | dt.time() | dt.timedelta():
            return value
        case pd.Period() | pd.Interval() | UUID() | PurePath():
            return str(value)
    return _collection(value)


def _is_date(moment: pd.Timestamp) -> bool:
    return bool(moment.tz is None and moment == moment.normalize())


def _collection(value: Any) -> Any:
    match value:
        case pd.DataFrame():
            return to_plain(flatten(value).to_dict("records"))
        case pd.Series():
            return to_plain(value.to_dict() if _is_labelled(value) and value.index.is_unique else _rows(value))
        case Mapping():
            return {_key(key): to_plain(item) for key, item in value.items()}
        case tuple() if hasattr(value, "_fields"):
            return {name: to_plain(getattr(value, name)) for name in value._fields}
        case np.ndarray() if value.ndim == 0:
            return to_plain(value[()])
        case np.ndarray():
            return [to_plain(item) for item in np.asarray(value)]
        case set() | frozenset():
            items = [to_plain(item) for item in value]
            return sorted(
                items, key=lambda item: (0, item) if isinstance(item, int | float | Decimal) else (1, str(item))
            )
        case (
            list()
            | tuple()
            | range()
            | Set()
            | ValuesView()
            | Iterator()
            | pd.Index()
            | pd.api.extensions.ExtensionArray()
        ):
            return [to_plain(item) for item in value]
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return to_plain(dataclasses.asdict(value))
    raise ToolError(
        f"`result` holds a {type(value).__name__}, which is not data. "
        "Set it to a number, text, a dict or list of those, a DataFrame, or one matplotlib figure."
    )


def _rows(series: pd.Series) -> Any:
    return flatten(series) if _is_labelled(series) else list(series)


def _key(key: Any) -> str:
    plain = to_plain(key)
    return ", ".join(map(str, plain)) if isinstance(plain, list) else str(plain)


def _is_labelled(data: pd.DataFrame | pd.Series) -> bool:
    """Row numbers, also those left by a filter or a sort, say nothing. Any other index does."""
    index = data.index
    if isinstance(data, pd.Series) and data.name is None and not index.equals(pd.RangeIndex(len(index))):
        # No table's column, so probably made from a dict, whose keys may be years or ids.
        return True
    return any(name is not None for name in index.names) or not (index.empty or index.dtype.kind in "iu")


def flatten(data: pd.DataFrame | pd.Series) -> pd.DataFrame:
    """With a meaningful index as columns, and column names that are text and differ even in SQL's eyes."""
    frame = data.to_frame("value" if data.name is None else data.name) if isinstance(data, pd.Series) else data
    names = [
        "_".join(_key(part) for part in label if part != "") if isinstance(label, tuple) else _key(label)
        for label in frame.columns
    ]
    columns = [frame.iloc[:, at].reset_index(drop=True) for at in range(len(names))]
    if _is_labelled(data):
        for level, label in reversed(list(enumerate(frame.index.names))):
            name = "index" if label is None else _key(label)
            labels = pd.Series(frame.index.get_level_values(level))
            if name not in names or not labels.equals(columns[names.index(name)]):
                names.insert(0, name)
                columns.insert(0, labels)
    return pd.DataFrame(dict(zip(distinct_names(names), columns, strict=True)))


def distinct_names(names: list[str]) -> list[str]:
    """
    >>> distinct_names(["a", "A", ""])
    ['a', 'A_1', 'column']
    """
    taken: dict[str, str] = {}
    for name in names:
        candidate, repeat = name or "column", 0
        while candidate.lower() in taken:
            repeat += 1
            candidate = f"{name or 'column'}_{repeat}"
        taken[candidate.lower()] = candidate
    return list(taken.values())
