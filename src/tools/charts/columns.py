"""A table's column as an array of floats, whatever its type, so that one code path draws ten rows or ten million."""

import datetime as dt
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from analyst.tools.charts.drawing import DAY
from analyst.tools.charts.labels import humanise
from analyst.tools.errors import ToolError

Floats = NDArray[np.float64]
Places = NDArray[np.intp]

BLANK = "(blank)"
_EPOCH = dt.datetime(1970, 1, 1)
_EXACT = 2**53
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d([ T][\d:.]+)?")
_PLAIN_NUMBER = re.compile(r"-?(0|[1-9]\d*)(\.\d+)?")
_WORDS = {"true": 1.0, "false": 0.0, BLANK: math.nan}


@dataclass(frozen=True)
class Column:
    """A date is milliseconds since 1970, text is an index into `texts` (in order of first sight), and null is NaN."""

    name: str
    kind: Literal["number", "date", "text"]
    values: Floats
    texts: Sequence[str] = field(default=())

    @property
    def title(self) -> str:
        return humanise(self.name)

    def take(self, rows: NDArray[Any]) -> "Column":
        return replace(self, values=self.values[rows])

    def levels(self) -> tuple[Floats, Places]:
        """The distinct values in order, and each row's place among them."""
        return np.unique(self.values, return_inverse=True)

    def labels(self, values: Floats) -> list[str]:
        if self.kind == "text":
            return [self.texts[int(value)] for value in values]
        if self.kind == "number":
            return [f"{value:.0f}" if value.is_integer() else f"{value:.10g}" for value in values.tolist()]
        moments = values.astype("datetime64[ms]")
        units = (unit for unit in ("Y", "M", "D", "m", "s") if (moments.astype(f"datetime64[{unit}]") == moments).all())
        unit = next(units, "ms")
        unit = "D" if len(values) == 1 and unit in ("Y", "M") else unit
        return [str(moment).replace("T", " ") for moment in moments.astype(f"datetime64[{unit}]")]

    def numbers(self) -> "Column":
        """As quantities, which text may spell."""
        if self.kind == "number":
            return self
        found = []
        for text in self.texts if self.kind == "text" else ["a date"]:
            try:
                found.append(_WORDS[text] if text in _WORDS else float(text))
            except ValueError:
                raise ToolError(
                    f"The chart needs numbers in the column {self.name!r}, but it holds {text[:40]!r}. "
                    "Name a numeric column, or cast this one in the query."
                ) from None
        return Column(self.name, "number", np.array(found)[self.values.astype(int)])

    def continuous(self) -> "Column":
        """As numbers or dates if the text plainly spells them, else as it is."""
        texts = [text for text in self.texts if text != BLANK]
        if self.kind != "text" or not texts:
            return self
        if all(map(_PLAIN_NUMBER.fullmatch, texts)):
            return self.numbers()
        if not all(map(_ISO_DATE.fullmatch, texts)):
            return self
        try:
            times = [math.nan if text == BLANK else _time(dt.datetime.fromisoformat(text)) for text in self.texts]
        except ValueError:
            return self
        return Column(self.name, "date", np.array(times)[self.values.astype(int)])


def from_values(name: str, values: Sequence[Any]) -> Column:
    present = [value for value in values if value is not None]

    def floats(convert: Any) -> Floats:
        return np.array([math.nan if value is None else convert(value) for value in values], dtype=float)

    if all(isinstance(value, float | Decimal) or (type(value) is int and abs(value) <= _EXACT) for value in present):
        return Column(name, "number", floats(float))
    if all(isinstance(value, dt.date) for value in present):
        return Column(name, "date", floats(_time))
    if all(isinstance(value, dt.timedelta) for value in present):
        seconds = floats(dt.timedelta.total_seconds)
        units = (("days", 86_400), ("hours", 3600), ("minutes", 60))
        unit, size = next((unit for unit in units if np.nanmax(abs(seconds)) >= 3 * unit[1]), ("seconds", 1))
        return Column(f"{name} ({unit})", "number", seconds / size)
    places: dict[str, int] = {}
    codes = [places.setdefault(_text(value), len(places)) for value in values]
    return Column(name, "text", np.array(codes, dtype=float), list(places))


def from_parquet(name: str, path: Path) -> Column:
    import pyarrow as pa
    import pyarrow.parquet as pq

    from analyst.tools.sql.arrow_rows import cells_of, with_durations

    with pq.ParquetFile(path) as file:
        cells = with_durations(file.read([name], use_threads=False), file).column(0)
    kind, types = cells.type, pa.types
    if types.is_floating(kind) or types.is_decimal(kind) or types.is_integer(kind):
        values = cells.cast(pa.float64(), safe=False).to_numpy()
        if not (types.is_integer(kind) and (abs(values) > _EXACT).any()):
            return Column(name, "number", values)
    elif types.is_date(kind) or types.is_timestamp(kind):
        times = cells.cast(pa.timestamp("ms"), safe=False).cast(pa.int64())
        return Column(name, "date", times.cast(pa.float64(), safe=False).to_numpy())
    elif types.is_string(kind) or types.is_large_string(kind):
        coded = cells.fill_null(BLANK).combine_chunks().dictionary_encode()
        return Column(name, "text", coded.indices.to_numpy().astype(float), [*map(_text, coded.dictionary.to_pylist())])
    return from_values(name, cells_of(cells))


def _text(value: Any) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return BLANK if value is None or value == "" else str(value)


def _time(value: dt.date) -> float:
    if not isinstance(value, dt.datetime):
        return float((value - _EPOCH.date()).days * DAY)
    naive = value.astimezone(dt.UTC).replace(tzinfo=None) if value.tzinfo else value
    return float((naive - _EPOCH) // dt.timedelta(milliseconds=1))
