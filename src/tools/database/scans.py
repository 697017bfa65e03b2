"""What a database holds, and what may be asked of it. A `Scan` is data: it has no place for a program's own SQL."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

Kind = Literal["integer", "decimal", "double", "text", "date", "timestamp", "boolean", "null", "other"]

_KINDS: dict[Kind, str] = {
    "integer": r"U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER",
    "decimal": r"DECIMAL\(\d+,\d+\)",
    "double": "DOUBLE",
    "text": "VARCHAR",
    "date": "DATE",
    "timestamp": "TIMESTAMP( WITH TIME ZONE)?",
    "boolean": "BOOLEAN",
    "null": "NULL",
}
_DAY = r"[1-9]\d{3}-\d\d-\d\d"
_VALUES: dict[Kind, str] = {
    "integer": r"-?\d+",
    "decimal": r"-?\d*\.?\d+",
    "double": r"-?\d+(\.\d+)?(e[+-]?\d+)?",
    "text": r"[^\x00]*",
    "date": _DAY,
    "timestamp": _DAY + r" \d\d:\d\d:\d\d(\.\d+)?",
    "boolean": "true|false",
    "null": "",
}


def kind_of(duckdb_type: str) -> Kind:
    return next((kind for kind, pattern in _KINDS.items() if re.fullmatch(pattern, duckdb_type)), "other")


def digits_of(duckdb_type: str) -> tuple[int, int]:
    """A DECIMAL's precision and scale, and zeros for any other type."""
    found = re.fullmatch(r"DECIMAL\((\d+),(\d+)\)", duckdb_type)
    return (int(found[1]), int(found[2])) if found else (0, 0)


@dataclass(frozen=True)
class Field:
    name: str
    type: str
    """As DuckDB has it."""
    read: str = "{0}"
    """The server's SQL for a value that compares and prints as DuckDB's would."""
    family: str = ""
    """Where `read` would hide an index: columns of one family can also be compared as they are stored."""
    any_scale: bool = False
    """A decimal that declares no scale that DuckDB can hold."""
    long: bool = False
    """MySQL sorts only by the first kilobyte of such a text."""
    nullable: bool = True
    comment: str = ""


@dataclass(frozen=True)
class ForeignKey:
    columns: list[str]
    schema: str
    table: str
    to: list[str]


@dataclass
class Relation:
    """A table or a view, as the server's catalog has it."""

    schema: str
    name: str
    rows: int | None
    """The server's estimate."""
    comment: str = ""
    view: bool = False
    readable: bool = True
    database: int = 0
    """Which of a run's databases holds it."""
    fields: list[Field] = field(default_factory=list)
    primary_key: list[str] = field(default_factory=list)
    foreign_keys: list[ForeignKey] = field(default_factory=list)

    def field_named(self, name: str) -> Field:
        return next(found for found in self.fields if found.name == name)


@dataclass
class Sample:
    """Rows of a table in a CSV file."""

    path: Path
    rows: int | None = None
    whole: bool = False
    counted: int | None = None
    """The rows of the whole table, where counting them was quick."""
    ranges: dict[str, tuple[str, str]] = field(default_factory=dict)
    """The first and last value of each date column, found with that count."""


@dataclass(frozen=True)
class Survey:
    relations: list[Relation]
    samples: dict[int, Sample]
    """By position in `relations`, the most relevant first."""


@dataclass(frozen=True)
class Term:
    """An expression: a `column` of one of a scan's tables, a `value`, or an operation that `rendering` lists."""

    op: str
    type: str
    args: tuple[Term, ...] = ()
    text: str = ""
    """A column's name, or a value as DuckDB prints it."""
    table: int = 0

    @property
    def kind(self) -> Kind:
        return kind_of(self.type)

    @property
    def is_plain_value(self) -> bool:
        """Whether every server can be given it: not NaN, for one."""
        return self.kind in _VALUES and bool(re.fullmatch(_VALUES[self.kind], self.text, re.ASCII))

    def walk(self) -> Iterator[Term]:
        yield self
        for arg in self.args:
            yield from arg.walk()

    def columns(self) -> list[Term]:
        return [term for term in self.walk() if term.op == "column"]


ROW_COUNT = Term("count_rows", "BIGINT")
ANY_ROW = Term("value", "BOOLEAN", text="true")
"""Parquet cannot hold rows without a column."""


@dataclass(frozen=True)
class Join:
    table: str
    left: bool = False
    on: tuple[Term, ...] = ()


@dataclass(frozen=True)
class Order:
    term: Term
    descending: bool = False
    nulls_first: bool = False


@dataclass(frozen=True)
class Scan:
    """One SELECT for a server."""

    tables: tuple[Join, ...]
    columns: dict[str, Term]
    where: tuple[Term, ...] = ()
    totals: dict[str, Term] = field(default_factory=dict)
    """Aggregates. With any, there is one row for each different value of `columns`, and no row for no data."""
    order: tuple[Order, ...] = ()
    limit: int | None = None

    @property
    def outputs(self) -> dict[str, Term]:
        return self.columns | self.totals


def column_terms(relation: Relation, table: int = 0) -> dict[str, Term]:
    return {found.name: Term("column", found.type, text=found.name, table=table) for found in relation.fields}


def whole(table: str, relation: Relation, limit: int | None = None) -> Scan:
    return Scan((Join(table),), column_terms(relation), limit=limit)
