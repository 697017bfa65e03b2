"""Hold each SELECT of a query against each fact of the tables that it reads. There is one check for a kind of fact."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

from sqlglot import exp

from analyst.tools.catalog import Catalog, Fact, FactKind, Table
from analyst.tools.facts.finding import facts_of
from analyst.tools.facts.labels import parts_of, spellings_of
from analyst.tools.facts.names import identified, says, spaced
from analyst.tools.facts.statements import said, sentence, shown
from analyst.tools.facts.tracing import Origin, Scope, Tracer, Value
from analyst.tools.results import Doubt
from analyst.tools.words import words

_MAX_DOUBTS = 6
_MEANS = (exp.Avg, exp.Median)
_COUNTING = r"how many|(?:number|count|percent|percentage|share|proportion|fraction) of|most|fewest|least"
_BETWEEN = (
    r"(?: (?!of|per|by|for|in|from|with|to|on|at|did|do|doe|does|has|have|had|were|was|are|is|each)\w+| the){0,2}"
)
_PART = r"(?! (?:line|item|row|detail|record|entry|event|id|review|visit|order|transaction|payment|purchase|call)\b)"


@dataclass(frozen=True)
class Case:
    """One SELECT against one fact."""

    scope: Scope
    table: Table
    fact: Fact
    question: str
    """Its words in lower case and in the singular."""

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
        return re.search(rf"\b(?:{pattern})\b", self.question) is not None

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


Finding = tuple[str, list[str]] | None
"""What follows for this query, and the cells that show it."""


def doubts_of(sql: str, catalog: Catalog, steps: Mapping[str, str], question: str) -> list[Doubt]:
    tracer = Tracer(catalog, steps)
    tracer.trace(sql)
    asked = " ".join(words(question[:5000].replace("%", " percent ")))
    known = set(_doubts(tracer.earlier, catalog, asked))
    return [doubt for doubt in dict.fromkeys(_doubts(tracer.scopes, catalog, asked)) if doubt not in known][
        :_MAX_DOUBTS
    ]


def _doubts(scopes: list[Scope], catalog: Catalog, question: str) -> Iterator[Doubt]:
    for scope in scopes:
        read = {table for value in scope.rows.columns.values() for table, _ in value.origins} | scope.rows.tables
        for table in (table for table in catalog.tables if table.name in read):
            for fact in facts_of(table):
                if found := _CHECKS[fact.kind](Case(scope, table, fact, question)):
                    text = f"{sentence(said(fact), fact)}, so {found[0]}."
                    yield Doubt(text, f"It holds {shown(found[1])}." if found[1] else "")
        yield from _wrong_table(scope, read, catalog, question)
        yield from _stock_for_sales(scope, question)


def _repeats(case: Case) -> Finding:
    scope, name = case.scope, case.fact.column
    if case.table.name not in scope.rows.tables or case.column in case.grouped | scope.rows.fixed:
        return None
    for value, _ in case.calls(exp.Sum, *_MEANS):
        if value.plain and value.plain[1] in case.fact.amounts:
            return f"{value.plain[1]}, which is copied onto each of them, counts more than once", []
    things = (identified(name) or "").split()[-1:] or [*words(case.table.name), spaced(name)]
    thing = f"(?:{'|'.join(map(re.escape, things))})"
    if any(says(column, f"^{thing}(?: name)?$") for _, column in case.grouped):
        return None
    if not scope.own(exp.Distinct):
        for call in scope.own(exp.Count, exp.CountIf):
            alias = spaced(call.parent.alias) if call.parent and not case.question else ""
            if case.asks(rf"(?:{_COUNTING}){_BETWEEN} {thing}{_PART}|{thing} count") or re.fullmatch(
                rf"(?:n |num )?{thing}(?: count)?", alias
            ):
                return f"counting rows counts some more than once: count each distinct {name}", []
    of_each = rf"{thing} (?:value|size|total|amount)|(?:\w+ ){{1,3}}(?:per|of an?) {thing}{_PART}"
    if scope.own(*_MEANS) and case.asks(f"(?:average|mean|median|typical) (?:{of_each})"):
        return f"an average of rows is not one for each {name}: add up by {name} first", []
    return None


def _name(case: Case) -> Finding:
    if any(value.plain == case.column for value, _ in case.calls(exp.Sum, exp.Avg)):
        name = re.escape(spaced(case.fact.column))
        if not case.asks(rf"(?:sum|mean|average)(?: value)? of (?:the )?{name}|{name} column"):
            return "its sum or average means nothing: count the rows instead", []
    return None


def _running(case: Case) -> Finding:
    time = (case.table.name, case.fact.related[0])
    if time in case.scope.rows.fixed or any(key.plain == time for key in case.scope.keys):
        return None
    if any(value.plain == case.column and time not in around for value, around in case.calls(exp.Sum)):
        return "its sum counts the same things again and again: take its last value", []
    return None


def _total(case: Case) -> Finding:
    scope = case.scope
    if case.ways & scope.rows.filtered or any(c.name.lower() == case.fact.column.lower() for c in _picked(scope)):
        return None
    amounts = {(case.table.name, c.name) for c in case.table.columns if c.kind == "number"} - case.ways
    if not case.ways & case.grouped and any(
        value.origins & amounts and not case.ways & around for value, around in case.calls(exp.Sum, *_MEANS)
    ):
        return "taking all its rows together counts things twice: keep either the totals or the parts", case.fact.cells
    named = any(case.column in value.origins for value in scope.output().columns.values())
    if named and any(value.origins & amounts for value in case.rankings()) and not _ascends(scope):
        return "a ranking sets totals against their parts: leave the totals out", case.fact.cells
    if not scope.keys and any(case.labelled()):
        return "a count of its values includes them: leave the totals out", case.fact.cells
    return None


def _picked(scope: Scope) -> list[exp.Column]:
    return [column for clause in scope.own(exp.Filter) for column in clause.expression.find_all(exp.Column)]


def _ascends(scope: Scope) -> bool:
    order = scope.select.args.get("order")
    return bool(order and not order.expressions[0].args.get("desc"))


def _mixed(case: Case) -> Finding:
    """Units and directions."""
    if case.column in case.scope.rows.filtered or case.ways & case.scope.rows.fixed:
        return None
    amounts = {(case.table.name, name) for name in case.fact.amounts}

    def mixes(value: Value) -> bool:
        converted = case.column in value.origins or any(says(name, "rate|fx|factor") for _, name in value.origins)
        return bool(value.origins & amounts) and not converted

    advice = f"filter or group by {case.fact.column}"
    calls = case.calls(exp.Sum, *_MEANS)
    if not case.ways & case.grouped and any(mixes(value) and case.column not in around for value, around in calls):
        return f"a sum or average of all its rows mixes them: {advice}", case.fact.cells
    if case.fact.kind == "unit" and case.column not in case.grouped and any(map(mixes, case.rankings())):
        return f"its rows cannot be ranked together: {advice}", case.fact.cells
    return None


def _signed(case: Case) -> Finding:
    scope = case.scope
    if not case.asks("spend|spent|spending|expense|earn|earned|income|received") or case.asks("net"):
        return None
    if scope.keys or any(
        table == case.table.name and not says(name, "date|time|month|year") for table, name in scope.rows.filtered
    ):
        return None
    if not scope.own(exp.Filter) and any(value.plain == case.column for value, _ in case.calls(exp.Sum, *_MEANS)):
        return "its sum sets money in against money out: keep one sign", []
    return None


def _variants(case: Case) -> Finding:
    def left(value: Value) -> list[list[str]]:
        cells = (cell.strip() if "trim" in value.tidied else cell for cell in case.fact.cells)
        return spellings_of(
            c.upper() if "upper" in value.tidied else c.lower() if "lower" in value.tidied else c for c in cells
        )

    if case.column not in case.scope.rows.fixed:
        for value in case.labelled():
            if groups := left(value):
                return "one thing is counted as several: merge the spellings first", groups[0]
    for value, wanted in case.compared():
        for group in left(value):
            if wanted & set(group) and set(group) - wanted:
                return "a test for one spelling misses the others: match them all", group
    return None


def _choices(case: Case) -> Finding:
    if any(case.labelled()) and not case.asks("combination|combo"):
        return "whole cells are counted instead of the choices: split them first", case.fact.cells[:2]
    for _, wanted in case.compared():
        if missed := [cell for cell in case.fact.cells if cell not in wanted and wanted & set(parts_of(cell))]:
            return (
                None
                if case.asks("only|just|exactly")
                else ("a test of the whole cell misses some: split it first", missed[:2])
            )
    return None


_CHECKS: dict[FactKind, Callable[[Case], Finding]] = {
    "repeats": _repeats,
    "name": _name,
    "running": _running,
    "total": _total,
    "unit": _mixed,
    "direction": _mixed,
    "signed": _signed,
    "variants": _variants,
    "choices": _choices,
}


def _wrong_table(scope: Scope, read: set[str], catalog: Catalog, question: str) -> Iterator[Doubt]:
    """The question names a table, and the query groups by a column elsewhere whose name only begins the same."""
    for table in catalog.tables if scope.keys else []:
        thing = spaced(table.name)
        if (
            table.name in read
            or len(thing) < 5
            or not re.search(rf"\b(?:which|what|each|per|by) {re.escape(thing)}\b", question)
        ):
            continue
        linked = {
            (t.name, c) for t in catalog.tables for link in t.links if link.table == table.name for c in link.columns
        }
        for origin in (key.plain for key in scope.keys if key.plain and key.plain not in linked):
            if spaced(origin[1]).startswith(thing[:4]) and not says(origin[1], re.escape(thing)):
                yield Doubt(
                    f"The question asks about {table.name}, which is a table, but the query groups "
                    f"by {origin[1]} of {origin[0]}."
                )


def _stock_for_sales(scope: Scope, question: str) -> Iterator[Doubt]:
    if re.search(r"\b(?:revenue|sale|turnover)\b", question) and not re.search(
        r"\b(?:stock|inventory|hand|potential)\b", question
    ):
        for product in scope.own(exp.Mul):
            for _, name in scope.value(product).origins:
                if says(name, "stock|on hand|on order|inventory"):
                    yield Doubt(f"{name} counts goods that are not sold yet, so it does not give sales or revenue.")
