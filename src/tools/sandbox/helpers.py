"""What a program can call: table(), value(), text() and div_round()."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from fractions import Fraction
from pathlib import Path, PurePosixPath
from typing import Any

import pandas as pd

from analyst.tools.errors import ToolError
from analyst.tools.sandbox import tables


@dataclass
class Inputs:
    tables: dict[str, str]
    frames: dict[str, str]
    """The Parquet files of earlier steps."""
    values: dict[str, Any]
    texts: dict[str, str]
    loaded: dict[str, list[str]] = field(default_factory=dict)
    """The columns of each table that the program has read, to help explain its errors."""

    def table(self, name: str, columns: Sequence[str] | None = None, exact: bool | None = None) -> pd.DataFrame:
        """A table or a step's result, whole. By default DECIMAL is float64 in the first and Decimal in the second."""
        files = self.tables | self.frames
        name = _find(name, files, "table")
        wanted = [columns] if isinstance(columns, str) else columns
        if wanted is not None:
            known = tables.column_names(files[name])
            wanted = list(dict.fromkeys(_find(column, known, "column") for column in wanted))
        frame = tables.read_frame(name, files[name], wanted, exact=name in self.frames if exact is None else exact)
        self.loaded[name] = list(frame.columns)
        return frame

    def value(self, step: str) -> Any:
        """A step's result as plain Python: a table of one cell is that cell, and any other a list of row dicts."""
        files = self.tables | self.frames  # An input table is not a step, but it is plain what is meant.
        step = _find(step, self.values | files, "step")
        return self.values[step] if step in self.values else tables.read_records(step, files[step])

    def text(self, path: str) -> str:
        """A text attachment, by its path or by the end of it."""
        wanted = PurePosixPath(str(path).lower()).parts
        alike = [name for name in self.texts if _same_ending(PurePosixPath(name.lower()).parts, wanted)]
        name = alike[0] if len(alike) == 1 else _find(str(path), self.texts, "text")
        return Path(self.texts[name]).read_text(encoding="utf-8-sig")


def _same_ending(first: tuple[str, ...], second: tuple[str, ...]) -> bool:
    shared = min(len(first), len(second))
    return first[-shared:] == second[-shared:]


def _find(name: str, known: Collection[str], noun: str) -> str:
    """Names are matched as SQL matches them, whatever their case."""
    alike = [other for other in known if other.lower() == str(name).lower()]
    if name not in known and len(alike) != 1:
        raise ToolError(f"There is no {noun} {name!r}. The {noun}s are: {', '.join(known) or 'none'}.")
    return name if name in known else alike[0]


def div_round(a: Any, b: Any, places: int = 2) -> Any:
    """a / b exactly, as a Decimal rounded half away from zero; None where b is 0. A Series is done row by row.

    >>> div_round(-1, 8, 2), div_round(1.005, 1, 2), div_round(1, 0, 2)
    (Decimal('-0.13'), Decimal('1.01'), None)
    """
    if isinstance(a, pd.Series) or isinstance(b, pd.Series):
        pairs = pd.DataFrame({"a": a, "b": b})
        quotients = [div_round(x, y, places) for x, y in zip(pairs["a"], pairs["b"], strict=True)]
        return pd.Series(quotients, index=pairs.index, dtype=object)
    if pd.isna(a) or pd.isna(b) or b == 0:
        return None
    # Through str, so that a float counts as the number that it prints as.
    scaled = Fraction(str(a)) / Fraction(str(b)) * Fraction(10) ** places
    units = math.floor(abs(scaled) + Fraction(1, 2))
    return Decimal(f"{-units if scaled < 0 else units}e{-places}")
