"""A table's rows on their way through the layout passes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Literal

from analyst.tools.catalog import Note
from analyst.tools.cleaning.dates import is_date
from analyst.tools.cleaning.marks import unmarked
from analyst.tools.cleaning.numbers import is_number
from analyst.tools.cleaning.readings import BLANKS, NULL_WORDS

CellKind = Literal["null", "number", "date", "text"]


@dataclass(frozen=True, slots=True)
class Row:
    cells: list[str]
    """As typed."""
    line: int
    """Its place among the rows that the reader gave, from 0."""
    after_gap: bool = False

    def text(self, column: int) -> str:
        return self.cells[column].strip(BLANKS) if column < len(self.cells) else ""

    def filled(self) -> list[str]:
        return [text for cell in self.cells if (text := cell.strip(BLANKS))]

    def spans_all(self) -> bool:
        """Whether it is one merged cell, which readers repeat in every column that it covers."""
        return len(self.cells) > 1 and len(set(self.cells)) == 1


@dataclass(frozen=True)
class Sheet:
    rows: list[Row]
    header_rows: int | None = None
    """How many of `rows` are the header, until `names` is made of them."""
    names: list[str] = field(default_factory=list)
    header: list[Row] = field(default_factory=list)
    aside: frozenset[int] = frozenset()
    """The lines that are not data."""
    title: str = ""
    notes: tuple[Note, ...] = ()
    partial: bool = False
    """Whether `rows` are only the two ends of a long table."""
    left: int = 0
    """Its first column's place in the grid, where it stands beside another table."""
    row_names: bool = False
    """Whether the text is spelled as R writes it, which leaves the column of row names out of the header."""
    comments: tuple[str, ...] = ()
    """What the file says that each column holds."""

    def body(self) -> list[Row]:
        return [row for row in self.rows if row.line not in self.aside]

    def noting(self, note: Note) -> Sheet:
        return replace(self, notes=(*self.notes, note))

    def without(self, rows: Collection[Row], note: Note) -> Sheet:
        return replace(self, aside=self.aside | {row.line for row in rows}).noting(note) if rows else self


@lru_cache(maxsize=1 << 14)
def kind_of(cell: str) -> CellKind:
    if len(cell) > 60:
        return "text"
    cell = unmarked(cell)
    if not cell or cell.lower() in NULL_WORDS:
        return "null"
    return "number" if is_number(cell) else "date" if is_date(cell) else "text"


def value_columns(rows: Sequence[Row]) -> dict[int, CellKind]:
    """The columns that hold mostly numbers or dates in the first of these rows."""
    rows = rows[:20]
    found: dict[int, CellKind] = {}
    for column in range(max((len(row.cells) for row in rows), default=0)):
        kinds = Counter(kind_of(row.text(column)) for row in rows)
        del kinds["null"]
        for kind, count in kinds.most_common(1):
            if kind != "text" and count > 0.6 * kinds.total():
                found[column] = kind
    return found
