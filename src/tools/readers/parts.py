"""What a reader finds in a file.

A reader is `def read(path: Path, name: str, folder: Path) -> Iterable[Part]`. It runs in a worker, may write under
`folder`, and raises `ToolError` with the cause if it cannot read the file. Tables that it has already yielded are kept,
marked as incomplete. Text is in UTF-8 by then. It yields a `Problem` for a piece that it cannot read, and goes on.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from analyst.tools.catalog import Link, Note, Passage, Problem

HIDDEN = "the sheet is hidden in the workbook"


@dataclass
class Grid:
    """A table's cells as visible text, with spans expanded. Rows may be ragged."""

    rows: list[list[str]]
    label: str = ""
    """What tells it from the file's other tables, such as a sheet's name."""
    caption: str = ""
    header_rows: int | None = None
    """How many of the first rows are the header. None leaves that to cleaning."""
    notes: list[Note] = field(default_factory=list)
    typed: frozenset[int] = frozenset()
    """Columns that the format itself stores as numbers, so that a point in them is always a decimal point."""
    semicolons: bool = False
    """Whether semicolons parted the cells, which hints at decimal commas."""
    row_names: bool = False
    """Whether it is spelled as R writes a table, which leaves the column of row names out of the header."""
    single: bool = False
    """Whether it is known to hold one table."""


@dataclass
class LongGrid:
    """A grid too long for Python. Its layout is worked out from its two ends, and DuckDB reads the whole."""

    head: Grid
    tail: list[list[str]]
    scan: Callable[[int, int], str] | None
    """Given a row of `head` to start at and a width, a SELECT of c0, c1, … that fails on an irregular file."""
    rows: Callable[[], Iterator[list[str]]]
    """Every row, the slow way."""


@dataclass
class Keys:
    """As a database declares them. A link names its table by label, and no columns there if it means the key."""

    primary: list[str] = field(default_factory=list)
    links: list[Link] = field(default_factory=list)


@dataclass
class Records:
    """Rows of Python values under known names, as a database holds them. Every row is data."""

    names: list[str]
    rows: Iterable[Sequence[Any]]
    label: str = ""
    caption: str = ""
    notes: list[Note] = field(default_factory=list)
    all_text: bool = False
    """Whether the format has no numbers. Where it has, an id that is stored as text stays text."""
    keys: Keys = field(default_factory=Keys)


@dataclass
class Query:
    """A table that DuckDB reads by itself, because it is large or already typed."""

    sql: str
    """A SELECT in source order. Its VARCHAR columns are cleaned, and the others are kept as they are."""
    label: str = ""
    caption: str = ""
    notes: list[Note] = field(default_factory=list)
    keys: Keys = field(default_factory=Keys)


@dataclass
class Text:
    text: str
    passages: list[Passage]


@dataclass
class Scan:
    """An image, or a page without text."""

    path: Path
    mime: str
    page: int | None = None


@dataclass
class Member:
    """A file that was unpacked from an archive. `name` is its relative path there."""

    name: str
    path: Path


TablePart = Grid | LongGrid | Records | Query
Part = TablePart | Text | Scan | Member | Problem
