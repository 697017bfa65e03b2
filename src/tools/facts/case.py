"""One SELECT against one fact: what the checks ask of both."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass

from sqlglot import exp

from analyst.tools.catalog import Fact, Table
from analyst.tools.facts.names import identified
from analyst.tools.facts.tracing import Origin, Scope, Value


def asks(question: str, pattern: str) -> bool:
    return re.search(rf"\b(?:{pattern})\b", question) is not None


@dataclass(frozen=True)
class Case:
    scope: Scope
    table: Table
    fact: Fact
    question: str
    """Its words in lower case, one space apart."""

    @property
    def column(self) -> Origin:
        return self.table.name, self.fact.column

    @property
    def ways(self) -> set[Origin]:
        """The columns by which a query can allow for the fact."""
        return {(self.table.name, name) for name in (self.fact.column, *self.fact.related)}

    @property
    def grouped(self) -> set[Origin]:
        return {origin for key in self.scope.keys for origin in key.origins}

    def asks(self, pattern: str) -> bool:
        return asks(self.question, pattern)

    def calls(self, *kinds: type[exp.Expr]) -> Iterator[tuple[Value, set[Origin]]]:
        """What each such aggregate takes, and the columns that are mentioned in the expression around it."""
        for call in self.scope.own(*kinds):
            whole = call
            while whole.parent is not None and whole.parent is not self.scope.select:
                whole = whole.parent
            yield self.scope.value(call.this), self.scope.mentioned(whole)

    def rankings(self) -> Iterator[Value]:
        """What rows or groups are ranked by, where only the first are kept."""
        select = self.scope.select
        if select.args.get("limit") and (order := select.args.get("order")):
            yield self.scope.value(self.scope.selected(order.expressions[0].this))
        for window in self.scope.own(exp.Window):
            if isinstance(window.this, (exp.RowNumber, exp.Rank, exp.DenseRank)) and (
                order := window.args.get("order")
            ):
                within = {
                    origin for key in window.args.get("partition_by") or [] for origin in self.scope.mentioned(key)
                }
                yield from [] if within & self.ways else [self.scope.value(order.expressions[0])]
        yield from (self.scope.value(call.expression) for call in self.scope.own(exp.ArgMax))
        yield from (self.scope.value(call.this) for call in self.scope.own(exp.Max) if not self.scope.keys)

    def labelled(self) -> Iterator[Value]:
        """The column itself, wherever its distinct cells are taken for distinct things."""
        keys = self.scope.keys
        if any(key.plain and key.plain != self.column and identified(key.plain[1]) is not None for key in keys):
            keys = []
        counted = [
            each
            for call in self.scope.own(exp.Distinct)
            if isinstance(call.parent, exp.Count)
            for each in call.expressions
        ]
        modes = [call.this for call in self.scope.own(exp.Mode)]
        return (value for value in (*keys, *map(self.scope.value, counted + modes)) if value.plain == self.column)

    def compared(self) -> Iterator[tuple[Value, set[str]]]:
        """The column, and all the texts that it is tested for."""
        found: dict[Value, set[str]] = {}
        for test in self.scope.own(exp.EQ, exp.NEQ, exp.In):
            if (value := self.scope.value(test.this)).plain == self.column:
                others = test.expressions or [test.expression]
                found.setdefault(value, set()).update(other.name for other in others if other and other.is_string)
        return iter(found.items())
