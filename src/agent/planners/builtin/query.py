"""The typed query that a question is parsed into. Each part carries its SQL and the words that describe it."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import lru_cache
from typing import Literal

from analyst.agent.plan import OutputType
from analyst.tools.charts.spec import ChartSpec

NO_ROW_VALUE = "\0"
"""The SQL of a metric in one row, where it has no value. A query that holds this is no query."""


class Misfit(Exception):
    """The words, linked this way, make no question. Another linking may."""


class Unclear(Exception):
    """The words make a question that can be read in two ways. Its text says which, and no other linking is tried."""


@dataclass(frozen=True)
class Expression:
    sql: str
    text: str = field(compare=False)
    type: OutputType = field(default="number", compare=False)
    sort: str | None = field(default=None, compare=False)
    """What to sort by where the values' own order would mislead, as with the names of months."""
    quotient: tuple[str, str] | None = field(default=None, compare=False)
    """The same value as a division, which can be rounded exactly."""
    date: str | None = field(default=None, compare=False)
    """The same value as a date, which can be written in a format that was asked for."""


WHOLE_ROW = Expression("*", "rows")


@dataclass(frozen=True)
class Query:
    shown: tuple[Expression, ...]
    where: tuple[Expression, ...] = ()
    groups: tuple[Expression, ...] = ()
    order: Expression | None = None
    descending: bool = False
    limit: int | None = None
    offset: int = 0
    form: Literal["value", "list", "table"] = "value"
    rival: Query | None = None
    """Another fair reading. There is an answer only if the two agree on the data."""
    untied: bool = False
    """There is an answer only if the rows that share first place agree on it."""
    chart: ChartSpec | None = None

    @property
    def sql(self) -> str:
        """The SQL of all its parts, for looking through."""
        return " ".join(part.sql for part in (*self.shown, *self.where, *self.groups, self.order) if part)


@dataclass(frozen=True)
class Reading:
    """A question as it was understood, ready to be a step."""

    program: str
    sentence: str = field(compare=False)
    type: OutputType
    chart: ChartSpec | None = field(default=None, hash=False)


@lru_cache(maxsize=4096)
def identifier(name: str) -> str:
    from sqlglot import exp

    return exp.to_identifier(name, quoted=True).sql("duckdb")


def literal(text: str) -> str:
    from sqlglot import exp

    return exp.Literal.string(text).sql("duckdb")
