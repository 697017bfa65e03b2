"""A scan as a server's SQL. Every word of it comes from here, from a driver's module, or from the server's catalog."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from analyst.tools.database.scans import Field, Order, Relation, Scan, Term
from analyst.tools.errors import ToolError

if TYPE_CHECKING:
    from analyst.tools.database.connection import Connection

OPERATIONS = {
    **{op: f"({{0}} {op} {{1}})" for op in ("=", "<>", "<", "<=", ">", ">=", "+", "-", "*", "/", "%", "and", "or")},
    **{op: f"{op}({{0}})" for op in ("abs", "sum", "min", "max", "count")},
    "in": "({0} IN ({rest}))",
    "not": "(NOT {0})",
    "is_null": "({0} IS NULL)",
    "like": "({0} LIKE {1})",
    "negate": "(- {0})",
    "round": "round({0}, {1})",
    "if": "CASE WHEN {0} THEN {1} ELSE {2} END",
    "coalesce": "coalesce({0}, {rest})",
    "date": "CAST({0} AS date)",
    "count_rows": "count(*)",
    "count_distinct": "count(DISTINCT {0})",
}
"""Those that all servers spell alike."""

_UUID = r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_IN_ANY_CHARSET = r"[A-Za-z0-9 .,:/_-]*"


def render(scan: Scan, relations: Sequence[Relation], server: Connection, *, sample: str = "") -> str:
    """`relations` go with `scan.tables`. `sample` is the server's clause for reading some pages of the first."""
    writer = _Writer(relations, server)
    sql = f"SELECT {', '.join(map(writer.term, scan.outputs.values()))}"
    for at, (join, relation) in enumerate(zip(scan.tables, relations, strict=True)):
        table = f"{server.quote(relation.schema)}.{server.quote(relation.name)} AS t{at}"
        sql += f" {'LEFT ' * join.left}JOIN {table} ON {writer.all(join.on)}" if at else f" FROM {table}{sample}"
    if scan.where:
        sql += f" WHERE {writer.all(scan.where)}"
    if scan.totals and scan.columns:
        hashes = [writer.hashed(term) for term in scan.columns.values() if writer.is_long(term)]
        sql += f" GROUP BY {', '.join([*(str(at + 1) for at in range(len(scan.columns))), *hashes])}"
    elif scan.totals:
        sql += " HAVING count(*) > 0"
    if any(writer.is_long(order.term) for order in scan.order):
        return sql
    if scan.order:
        sql += f" ORDER BY {', '.join(map(writer.order, scan.order))}"
    return sql if scan.limit is None else f"{sql} LIMIT {scan.limit:d}"


class _Writer:
    def __init__(self, relations: Sequence[Relation], server: Connection) -> None:
        self._relations = relations
        self._server = server

    def term(self, term: Term) -> str:
        if term.op == "column":
            return self._field(term).read.format(self._stored(term))
        if term.op == "value":
            return self._value(term)
        return self._apply(term.op, [self.term(arg) for arg in term.args])

    def all(self, terms: Iterable[Term]) -> str:
        return " AND ".join(test for term in terms for test in self._tests(term)) or "true"

    def order(self, order: Order) -> str:
        term, direction = order.term, " DESC" * order.descending
        if term.op == "column" and term.table == 0 and not self._field(term).nullable:
            return self.term(term) + direction  # as an index has it
        return f"({self.term(term)} IS NULL){' DESC' * order.nulls_first}, {self.term(term)}{direction}"

    def is_long(self, term: Term) -> bool:
        return term.kind == "text" and any(self._field(column).long for column in term.columns())

    def hashed(self, term: Term) -> str:
        return self._apply("hash", [self.term(term)])

    def _tests(self, term: Term) -> Iterator[str]:
        """A condition, after a looser one on the columns as stored, for which the server can use an index."""
        if term.op == "and":
            for arg in term.args:
                yield from self._tests(arg)
            return
        operators = ("=", "in") if term.args and term.args[0].kind == "text" else ("=", "in", "<", "<=", ">", ">=")
        if term.op in operators and all(arg.op in ("column", "value") for arg in term.args):
            family, *others = {self._field(column).family for column in term.columns()} or {""}
            pattern = _UUID if family == "uuid" else _IN_ANY_CHARSET
            if family and not others and all(re.fullmatch(pattern, a.text) for a in term.args if a.op == "value"):
                yield self._apply(term.op, [f"'{a.text}'" if a.op == "value" else self._stored(a) for a in term.args])
                if family == "uuid":  # that test is exact
                    return
        yield self.term(term)

    def _apply(self, op: str, args: list[str]) -> str:
        return self._server.operations[op].format(*args, rest=", ".join(args[1:]))

    def _value(self, term: Term) -> str:
        if not term.is_plain_value:
            raise ToolError(f"A value of the type {term.type} cannot be sent to a database.")
        match term.kind:
            case "text":
                return self._server.text(term.text)
            case "date" | "timestamp":
                return f"{term.kind} '{term.text}'"
            case "double":
                return self._apply("double", [f"({float(term.text):.17e})"])
            case _:
                return f"({term.text or 'NULL'})"

    def _field(self, column: Term) -> Field:
        return self._relations[column.table].field_named(column.text)

    def _stored(self, column: Term) -> str:
        return f"t{column.table:d}.{self._server.quote(self._field(column).name)}"
