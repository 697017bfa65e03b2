"""One value as JSON, as text, or as a number."""

import base64
import datetime as dt
import json
import math
import re
from decimal import ROUND_HALF_UP, Context, Decimal
from typing import Any

_NUMBER = re.compile(r"[+-]?(?:\d++\.?\d*+|\.\d++)(?:[eE][+-]?\d{1,3})?", re.A)
_WIDE = Context(prec=1000, rounding=ROUND_HALF_UP)
_BEYOND_FLOATS = 10**309


def as_json(value: Any) -> Any:
    """Floats carry 15 significant digits and are never NaN. Dates are ISO.

    >>> as_json([1140 * 0.1, 0.1 + 0.2, float("nan"), Decimal("10.50"), dt.date(2024, 2, 29)])
    [114, 0.3, None, 10.5, '2024-02-29']
    """
    match value:
        case str():
            return value.encode(errors="replace").decode()
        case int() if abs(value) >= _BEYOND_FLOATS:
            return None  # JSON readers take it for infinity.
        case None | bool() | int():
            return value
        case Decimal() if not value.is_finite():
            return None
        case float() | Decimal() if not math.isfinite(value):
            return None
        case Decimal():
            return int(value) if value == value.to_integral_value() else float(value)
        case float():
            rounded = float(f"{value:.15g}")
            if math.isinf(rounded):
                return value
            return int(rounded) if rounded.is_integer() and abs(rounded) < 1e15 else rounded
        case dt.date() | dt.time():
            return value.isoformat()
        case dt.timedelta():
            return _iso_duration(value)
        case dict():
            return {as_text(key): as_json(item) for key, item in value.items()}
        case list() | tuple():
            return [as_json(item) for item in value]
    return str(value)


def as_text(value: Any) -> str:
    """A decimal keeps its places, and nothing is the empty text.

    >>> [as_text(value) for value in (Decimal("10.50"), Decimal("-0.00"), None, True, [1, 2])]
    ['10.50', '0.00', '', 'true', '[1, 2]']
    """
    if isinstance(value, Decimal) and value.is_finite():
        return f"{value if value else abs(value):f}"
    plain = as_json(value)
    return "" if plain is None else plain if isinstance(plain, str) else json.dumps(plain, ensure_ascii=False)


def as_cell(value: Any) -> Any:
    """What a report's table holds: nothing, a truth value, a finite number, a date, or text."""
    if isinstance(value, dt.date):
        return value
    plain = as_json(value)
    if isinstance(plain, dict | list):
        return as_text(value)
    return value if isinstance(value, Decimal) and plain is not None else plain


def as_decimal(value: Any) -> Decimal | None:
    """A finite number, or text that is plainly one."""
    text = as_text(value).strip() if isinstance(value, int | float | Decimal | str) else ""
    return Decimal(text) if _NUMBER.fullmatch(text) else None


def with_places(value: Any, places: int) -> Any:
    """A number rounded half up to exactly `places` decimals. Anything else, such as "N/A", as it is.

    >>> with_places(2.675, 2), with_places("N/A", 2)
    (Decimal('2.68'), 'N/A')
    """
    number = as_decimal(value)
    if number is None or number.copy_abs() >= _BEYOND_FLOATS:
        return value
    return number.quantize(Decimal(1).scaleb(-places), context=_WIDE)


def data_uri(data: bytes, mime: str) -> str:
    return f"data:{mime};base64,{base64.b64encode(data).decode()}"


def _iso_duration(span: dt.timedelta) -> str:
    sign, span = ("-", -span) if span < dt.timedelta() else ("", span)
    seconds = span.seconds + span.microseconds / 1e6
    return f"{sign}P{span.days}D" + (f"T{as_json(seconds)}S" if seconds else "")
