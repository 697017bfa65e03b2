"""Values as they cross a process boundary: JSON, with tags for the types that JSON lacks."""

import datetime as dt
import math
from collections.abc import Callable
from decimal import Decimal
from typing import Any

_TAG = "$type"
_PARSERS: dict[str, Callable[[Any], Any]] = {
    "decimal": Decimal,
    "datetime": dt.datetime.fromisoformat,
    "date": dt.date.fromisoformat,
    "time": dt.time.fromisoformat,
    "duration": lambda seconds: dt.timedelta(seconds=seconds),
    "float": float,
    "dict": lambda pairs: {key: decode(item) for key, item in pairs},
}


def encode(value: Any) -> Any:
    """Plain Python values as strict JSON. Keys become text, and so does a value of any other type.

    >>> decode(encode({"paid": Decimal("10.50"), "on": dt.date(2024, 2, 29)}))
    {'paid': Decimal('10.50'), 'on': datetime.date(2024, 2, 29)}
    """
    match value:
        case float() if not math.isfinite(value):
            return {_TAG: "float", "is": str(value)}
        case None | bool() | int() | float() | str():
            return value
        case Decimal():
            return {_TAG: "decimal", "is": str(value)}
        case dt.datetime():
            return {_TAG: "datetime", "is": value.isoformat()}
        case dt.date():
            return {_TAG: "date", "is": value.isoformat()}
        case dt.time():
            return {_TAG: "time", "is": value.isoformat()}
        case dt.timedelta():
            return {_TAG: "duration", "is": value.total_seconds()}
        case dict():
            items = {str(key): encode(item) for key, item in value.items()}
            return {_TAG: "dict", "is": list(map(list, items.items()))} if _TAG in items else items
        case list() | tuple():
            return [encode(item) for item in value]
    return str(value)


def decode(value: Any) -> Any:
    """The inverse of `encode`."""
    if isinstance(value, list):
        return [decode(item) for item in value]
    if isinstance(value, dict):
        if _TAG in value:
            return _PARSERS[value[_TAG]](value["is"])
        return {key: decode(item) for key, item in value.items()}
    return value
