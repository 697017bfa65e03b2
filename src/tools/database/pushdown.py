"""Rewriting a SELECT so that a server does its joins and filters, and the first stage of its aggregates.

The server groups by everything that the rest of the SELECT reads, and DuckDB adds those groups up. So a function that
only DuckDB has, or a join to a file, makes the groups finer and leaves the totals in the server.
"""

import re

from analyst.tools.database.blocks import Block, first_rows, is_grouped
from analyst.tools.database.scans import ANY_ROW, ROW_COUNT, Scan, Term, digits_of
from analyst.tools.database.syntax import (
    Node,
    arguments,
    bare_name,
    children,
    descendants,
    function,
    has_star,
    literal,
    modifier,
    selected,
)
from analyst.tools.database.terms import NULL, ONE, ZERO
from analyst.tools.sql.engine import quote_name

_IGNORE_REPEATS = {"min", "max", "arg_min", "arg_max", "min_by", "max_by", "bool_and", "bool_or", "any_value"}
_OF_THE_DAY = {"dayname", "monthname", "dayofweek", "isodow", "dayofyear", "week", "weekofyear", "yearweek", "isoyear"}
_DAY_UNITS = {"week", "dow", "isodow", "doy", "isoyear", "decade"}


class _Impossible(Exception):
    pass


def push_down(block: Block, name: str) -> Scan | None:
    """Make the block's SELECT read the table `name`, and return the scan that fills it. With None it is unchanged."""
    binder, select = block.scope.binder, block.scope.select
    if not _can_rewrite(block):
        return None
    distinct = modifier(select, "DISTINCT") and all(map(binder.is_per_row, descendants(select)))
    # Whether the server groups, and whether its groups are the final ones.
    ways = [(True, True), (True, False)] if is_grouped(select, binder) or distinct else []
    if len(block.tables) > 1 or block.inlined:
        ways.append((False, False))
    for grouped, final in ways:
        try:
            return _Rewrite(block, name, grouped, final).apply()
        except _Impossible:
            continue
    return None


def _can_rewrite(block: Block) -> bool:
    """Whether every use of the block's columns is in plain sight."""
    scope, binder = block.scope, block.scope.binder
    outside = [*block.sources[: block.start], *block.sources[block.end :]]
    nodes = list(descendants([scope.select, [source.join["condition"] for source in block.sources if source.join]]))
    queries = [
        scope.select,
        *(binder.reading(source.node) for source in outside),
        *(node["subquery"]["node"] for node in nodes if node["class"] == "SUBQUERY"),
    ]
    hidden = any(node["class"] == "LAMBDA" or (node["class"] == "FUNCTION" and node["schema"]) for node in nodes)
    return not (hidden or has_star(scope.select)) and all(binder.columns(query, scope.ctes) for query in queries)


class _Rewrite:
    def __init__(self, block: Block, name: str, grouped: bool, final: bool) -> None:
        self._block, self._name, self._grouped, self._final = block, name, grouped, final
        self._scope, self._binder, self._select = block.scope, block.scope.binder, block.scope.select
        self._keys: dict[Term, str] = {}
        self._totals: dict[Term, str] = {}
        self._edits: list[tuple[Node, str]] = []
        self._filters: list[tuple[Node, Node]] = []
        self._group_keys = self._find_group_keys()

    def apply(self) -> Scan:
        block, select = self._block, self._select
        order, limit = ((), None) if self._grouped else first_rows(block)
        self._mark_aliases()
        joins = [s.join for at, s in enumerate(block.sources) if s.join and (at == block.start or at >= block.end)]
        for name in (name for join in joins for name in join["using_columns"]):
            self._keep_using(name)
        parts = [select | {"where_clause": None}, block.residual, [join["condition"] for join in joins]]
        for node in children(parts):
            self._visit(node)
        one_row_each = block.is_everything and len(select["group_sets"]) < 2 and self._keys.keys() <= self._group_keys
        if self._final and not one_row_each:
            raise _Impossible
        self._edit()
        columns = {name: term for term, name in self._keys.items()}
        totals = {name: term for term, name in self._totals.items()}
        if self._grouped:
            return Scan(tuple(block.tables), columns, tuple(block.where), totals or {"_rows": ROW_COUNT})
        return Scan(tuple(block.tables), columns or {"_row": ANY_ROW}, tuple(block.where), order=order, limit=limit)

    def _find_group_keys(self) -> set[Term]:
        select, scope = self._select, self._scope
        keys = [key if scope.holder(key) else selected(key, select) or key for key in select["group_expressions"]]
        if select["aggregate_handling"] == "FORCE_AGGREGATES":
            keys = select["select_list"]
        return {term for key in keys if (term := scope.term(key))}

    def _mark_aliases(self) -> None:
        """After GROUP BY, a name may mean an item of the select list, although a column has that name too."""
        select, scope = self._select, self._scope
        keys = [order["expression"] for order in modifier(select, "ORDER").get("orders", [])]
        outputs = {(item["alias"] or item.get("column_names", [""])[-1]).lower() for item in select["select_list"]}
        scope.aliases |= {id(key) for key in keys if bare_name(key) in outputs}
        waiting = list(children([select["having"], select["qualify"], select["modifiers"]]))
        while waiting:
            node = waiting.pop()
            if self._binder.is_aggregate(node):
                continue
            waiting += children(node)
            if scope.holder(node) and (item := selected(node, select)) and scope.term(item) != scope.term(node):
                if not is_grouped(select, self._binder) or scope.term(node) in self._group_keys:
                    raise _Impossible
                scope.aliases.add(id(node))

    def _keep_using(self, name: str) -> None:
        for columns in self._scope.columns.values():
            if name.lower() in columns:
                term = columns[name.lower()]
                if not term or not term.columns() or self._keys.setdefault(term, name).lower() != name.lower():
                    raise _Impossible
                return

    def _visit(self, node: Node) -> None:
        if self._grouped and node["class"] == "FUNCTION" and not self._binder.is_per_row(node):
            if total := self._total(node):
                self._edits.append((node, total))
                return
            if not (node["distinct"] or function(node) in _IGNORE_REPEATS):
                raise _Impossible
        term = self._scope.term(node)
        if self._scope.holder(node):
            if not term or not term.columns():
                raise _Impossible
            self._edits.append((node, self._key(term, node["column_names"][-1])))
        elif term and not term.columns():
            if any(map(self._scope.holder, descendants(node))):
                raise _Impossible
        elif term and self._grouped and (term in self._group_keys or self._group_keys.isdisjoint(term.walk())):
            self._edits.append((node, self._key(term)))
        else:
            for child in children(node):
                time = self._scope.term(child) if self._grouped and _needs_only_the_day(node) else None
                if time and time.kind == "timestamp" and time.columns() and self._group_keys.isdisjoint(time.walk()):
                    self._edits.append((child, self._key(Term("date", time.type, (time,)))))
                else:
                    self._visit(child)

    def _total(self, call: Node) -> str | None:
        """SQL that finishes an aggregate from the server's totals, if it can be computed in stages."""
        name = function(call)
        terms = [self._scope.term(argument) for argument in arguments(call)] or [ONE]
        term = terms[0]
        if len(terms) > 1 or not term or term.kind in ("null", "other") or call["order_bys"]["orders"]:
            return None
        if name == "count_if" and term.kind == "boolean":
            fails = Term("if", "INTEGER", (Term("not", "BOOLEAN", (term,)), ZERO, NULL))
            name, term = "sum", Term("if", "INTEGER", (term, ONE, fails))
        test = self._scope.condition(call["filter"]) if call["filter"] else None
        if call["distinct"] and not (name == "count" and self._final and (test or not call["filter"])):
            return None
        numeric = term.kind in ("integer", "decimal", "double")
        if not (
            name in ("count", "count_star")
            or (name in ("sum", "avg", "mean") and numeric)
            or (name in ("min", "max") and (numeric or term.kind in ("date", "timestamp")))
        ):
            return None
        if test:
            term = Term("if", term.type, (test, term, NULL))
        elif call["filter"]:
            self._visit(call["filter"])
            self._filters.append((call, call["filter"]))
        if name in ("min", "max"):
            return f"{name}({self._partial(Term(name, term.type, (term,)))})"
        if name in ("count", "count_star"):
            return self._count(term, call["distinct"])
        scale = digits_of(term.type)[1]
        total = (
            f"sum({self._partial(Term('sum', 'DOUBLE' if term.kind == 'double' else f'DECIMAL(38,{scale})', (term,)))})"
        )
        if name == "sum":
            return f"{total}::HUGEINT" if term.kind == "integer" else total
        # DuckDB divides the digits, as a whole number, once. Dividing twice can move a half cent to the other side.
        return f"({total} * {10**scale})::DOUBLE / (nullif({self._count(term)}, 0)::DOUBLE * {10**scale})"

    def _count(self, term: Term, distinct: bool = False) -> str:
        counted = Term("count_distinct" if distinct else "count", "BIGINT", (term,))
        return f"coalesce(sum({self._partial(ROW_COUNT if term == ONE and not distinct else counted)}), 0)::BIGINT"

    def _partial(self, term: Term) -> str:
        return self._column(self._totals.setdefault(term, f"_total{len(self._totals)}"))

    def _key(self, term: Term, name: str = "") -> str:
        if not name or name.lower() in map(str.lower, self._keys.values()):
            name = f"_key{len(self._keys)}"
        return self._column(self._keys.setdefault(term, name))

    def _column(self, name: str) -> str:
        return f"{quote_name(self._name)}.{quote_name(name)}"

    def _edit(self) -> None:
        block, select, binder = self._block, self._select, self._binder
        for item in select["select_list"]:
            if self._scope.holder(item):
                item["alias"] = item["alias"] or item["column_names"][-1]
        filters = {id(call): condition for call, condition in self._filters}
        for node, sql in self._edits:
            new = binder.expression(sql) | {"alias": node["alias"]}
            for call in filter(binder.is_aggregate, list(descendants([new]))):
                call["filter"] = filters.get(id(node))
            node.clear()
            node.update(new)
        both = binder.expression("true AND true") | {"children": block.residual}
        select["where_clause"] = both if len(block.residual) > 1 else next(iter(block.residual), None)
        table = binder.select(f"FROM {quote_name(self._name)}")["from_table"]
        replaced = block.sources[block.end - 1].join if block.end - block.start > 1 else block.sources[block.start].node
        assert replaced is not None
        replaced.clear()
        replaced.update(table)


def _needs_only_the_day(node: Node) -> bool:
    name = function(node)
    if node["class"] == "FUNCTION" and name == "strftime":
        codes = literal(arguments(node)[-1])
        return codes is not None and "%" not in re.sub(r"%-?[aAbBdGjmuUVwWyY]", "", codes)
    if node["class"] == "FUNCTION" and name in ("date_trunc", "date_part"):
        return (literal(arguments(node)[0]) or "").lower() in _DAY_UNITS
    return name in _OF_THE_DAY
