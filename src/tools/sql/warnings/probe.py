"""Small queries made from the parts of another, and run against the same tables."""

import time
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, TypeVar

import duckdb
from sqlglot import exp
from sqlglot.dialects.duckdb import DuckDB

from analyst.tools.sql.parameters import named_in
from analyst.tools.sql.query import Pruned

DIALECT = DuckDB()

Node = TypeVar("Node", bound=exp.Expr)


class Probe:
    def __init__(
        self, connection: duckdb.DuckDBPyConnection, seconds: float, pruned: Pruned, parameters: Mapping[str, Any]
    ) -> None:
        self.pruned, self.parameters = pruned, parameters
        self._connection = connection
        self._deadline = time.monotonic() + seconds

    def rows(self, sql: str, within: exp.Expr | None = None) -> list[tuple[Any, ...]]:
        """No rows if the probe cannot run by itself (part of a correlated subquery, say), or time is up."""
        if time.monotonic() > self._deadline:
            return []
        for clause in _with_clauses(within):
            sql = f"{text(clause)} FROM ({sql})"
        try:
            return self._connection.execute(sql, named_in(self._connection, sql, self.parameters)).fetchall()
        except duckdb.Error:
            return []

    def columns(self, source: exp.Expr) -> set[str]:
        """The lower-case column names of something in a FROM clause."""
        described = self.rows(f"SELECT column_name FROM (DESCRIBE FROM {text(source)})", source)
        return {name.lower() for (name,) in described}

    def source_of(self, column: exp.Column, select: exp.Select) -> exp.Expr | None:
        if column.table:
            return next((s for s in sources(select) if s.alias_or_name.lower() == column.table.lower()), None)
        return next((s for s in sources(select) if column.name.lower() in self.columns(s)), None)


def _with_clauses(node: exp.Expr | None) -> Iterator[exp.With]:
    while node is not None:
        if clause := node.args.get("with_"):
            yield clause
        node = node.parent


def text(node: exp.Expr) -> str:
    return node.sql(dialect=DIALECT, comments=False)


def own(select: exp.Select, *kinds: type[Node]) -> list[Node]:
    """The nodes of these kinds that belong to this SELECT, and not to one inside it."""
    return [node for node in select.find_all(*kinds) if node.parent_select is select]


def sources(select: exp.Select) -> list[exp.Expr]:
    clauses = [select.args.get("from_"), *(select.args.get("joins") or [])]
    return [clause.this for clause in clauses if clause]


def from_clause(select: exp.Select) -> str:
    return " ".join(text(clause) for clause in [select.args["from_"], *(select.args.get("joins") or [])])


def conditions(select: exp.Select) -> list[exp.Expr]:
    """The parts of its WHERE clause that must all hold."""
    where = select.args.get("where")
    if where is None:
        return []
    return list(where.this.flatten()) if isinstance(where.this, exp.And) else [where.this]


def all_of(parts: Iterable[exp.Expr | str]) -> str:
    return " AND ".join(f"({part if isinstance(part, str) else text(part)})" for part in parts) or "true"


def selected(key: exp.Expr, select: exp.Select) -> exp.Expr:
    """What an ORDER BY or GROUP BY key stands for, where it is a position or an alias."""
    if key.is_int:
        return select.selects[int(key.name) - 1].unalias()
    if isinstance(key, exp.Column) and not key.table:
        return next((item.unalias() for item in select.selects if item.alias.lower() == key.name.lower()), key)
    return key


def group_keys(select: exp.Select) -> list[str]:
    group = select.args.get("group")
    if group is None:
        return []
    if group.args.get("all"):
        return [text(item.unalias()) for item in select.selects if item.find(exp.Column) and not item.find(exp.AggFunc)]
    return [text(selected(key, select)) for key in group.expressions]


def shown(value: Any) -> str:
    return repr(value[:60]) if isinstance(value, str) else str(value)[:60]
