"""Trace the columns of each SELECT in a query back to the catalog's, through CTEs, subqueries and earlier steps."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace

import sqlglot
from sqlglot import exp

from analyst.tools.catalog import Catalog

Origin = tuple[str, str]
"""A table's name and one of its columns."""

_KEEPS_MEANING = (exp.Alias, exp.Paren, exp.Cast, exp.Round, exp.Coalesce, exp.Nullif, exp.Ordered, exp.Filter, exp.Sum)
_SYNONYMS = {"mean": exp.Avg, "favg": exp.Avg, "fsum": exp.Sum}
_TIDIES = (exp.Lower, exp.Upper, exp.Trim)


@dataclass(frozen=True)
class Value:
    """What an expression is made of."""

    origins: frozenset[Origin] = frozenset()
    plain: Origin | None = None
    """The column that it is, but for a cast, rounding, a sum, or `tidied`."""
    tidied: frozenset[str] = frozenset()
    """Which of lower, upper and trim were applied."""
    windowed: bool = False


@dataclass
class Rows:
    """What a table or a query gives."""

    columns: dict[str, Value] = field(default_factory=dict)
    tables: set[str] = field(default_factory=set)
    """The tables whose rows are still there one for one."""
    filtered: set[Origin] = field(default_factory=set)
    """Columns that some condition tests."""
    fixed: set[Origin] = field(default_factory=set)
    """Those that a condition holds to given values, or picks single rows by."""
    joined: set[Origin] = field(default_factory=set)
    """Those that must equal another column, or what a subquery gives."""


class Scope:
    """One SELECT with what it reads. `rows` are its input, after its joins and conditions."""

    def __init__(self, select: exp.Select, sources: dict[str, Rows]) -> None:
        self.select, self.sources = select, sources
        self.rows = Rows()
        for source in sources.values():
            self.rows.columns = source.columns | self.rows.columns
            self.rows.tables |= source.tables
            self.rows.filtered |= source.filtered
            self.rows.fixed |= source.fixed
            self.rows.joined |= source.joined
        self.aliases: dict[str, Value] = {}
        for item in select.selects:
            if item.alias:
                self.aliases[item.alias.lower()] = self.value(item)
        self._apply_conditions()
        self.keys = [self.value(key) for key in self._group_keys()]

    def own(self, *kinds: type[exp.Expr]) -> list[exp.Expr]:
        return [node for node in self.select.find_all(*kinds) if node.parent_select is self.select]

    def value(self, node: exp.Expr) -> Value:
        if isinstance(node, exp.Column):
            name = node.name.lower()
            if node.table:
                return self.sources.get(node.table.lower(), Rows()).columns.get(name, Value())
            return self.rows.columns.get(name) or self.aliases.get(name, Value())
        if isinstance(node, (exp.Count, exp.Query)):
            return Value()
        parts = [self.value(child) for child in node.iter_expressions()]
        origins = frozenset(origin for part in parts for origin in part.origins)
        if isinstance(node, (*_KEEPS_MEANING, *_TIDIES)):
            inner = next(part for child, part in zip(node.iter_expressions(), parts, strict=True) if child is node.this)
            return replace(
                inner, origins=origins, tidied=inner.tidied | ({node.key} if isinstance(node, _TIDIES) else set())
            )
        return Value(origins, windowed=isinstance(node, exp.Window) or any(part.windowed for part in parts))

    def mentioned(self, node: exp.Expr) -> set[Origin]:
        return {origin for column in node.find_all(exp.Column) for origin in self.value(column).origins}

    def selected(self, key: exp.Expr) -> exp.Expr:
        """What a key of GROUP BY or ORDER BY stands for, where it is a position."""
        return (
            self.select.selects[int(key.name) - 1] if key.is_int and int(key.name) <= len(self.select.selects) else key
        )

    def output(self) -> Rows:
        columns: dict[str, Value] = {}
        for at, item in enumerate(self.select.selects):
            if not item.is_star:
                columns[item.alias_or_name.lower() or f"_{at}"] = self.value(item)
                continue
            star = item.this if isinstance(item, exp.Column) else item
            columns |= self.sources.get(item.text("table").lower(), self.rows).columns
            columns |= {each.alias.lower(): self.value(each) for each in star.args.get("replace") or []}
        args = self.select.args
        merges = args.get("group") or args.get("distinct") or args.get("qualify")
        merges = merges or any(not call.find_ancestor(exp.Window) for call in self.own(exp.AggFunc))
        return replace(self.rows, columns=columns, tables=set() if merges else self.rows.tables)

    def _apply_conditions(self) -> None:
        args = self.select.args
        joins = args.get("joins") or []
        clauses = [args.get("where"), args.get("having"), args.get("qualify"), *(join.args.get("on") for join in joins)]
        for clause in filter(None, clauses):
            for column in clause.find_all(exp.Column):
                if isinstance(column.parent, exp.Is) and isinstance(column.parent.expression, exp.Null):
                    continue
                value = self.value(column) if column.parent_select is self.select else Value()
                self.rows.filtered |= value.origins
                test = column.parent.parent if isinstance(column.parent, (exp.Cast, exp.Tuple)) else column.parent
                picks = value.windowed or isinstance(clause, exp.Qualify)
                if picks:
                    self.rows.fixed |= value.origins
                    self.rows.tables = set()
                elif isinstance(test, (exp.EQ, exp.In)) and not isinstance(test.parent, exp.Not):
                    given = not test.find(exp.Select) and len(list(test.find_all(exp.Column))) == 1
                    (self.rows.fixed if given else self.rows.joined).update(value.origins)
        for name in (each.name.lower() for join in joins for each in join.args.get("using") or []):
            shared = {o for source in self.sources.values() for o in source.columns.get(name, Value()).origins}
            self.rows.filtered |= shared
            self.rows.joined |= shared

    def _group_keys(self) -> Iterator[exp.Expr]:
        group, distinct = self.select.args.get("group"), self.select.args.get("distinct")
        if distinct and distinct.args.get("on"):
            self.rows.fixed |= self.mentioned(self.select.args.get("order") or distinct)
        elif (group and group.args.get("all")) or (distinct and not group):
            yield from (item for item in self.select.selects if not item.find(exp.AggFunc))
        elif group:
            for key in group.iter_expressions():
                yield from (
                    key.find_all(exp.Column)
                    if isinstance(key, (exp.Rollup, exp.Cube, exp.GroupingSets))
                    else [self.selected(key)]
                )


class Tracer:
    def __init__(self, catalog: Catalog, steps: Mapping[str, str]) -> None:
        self.scopes: list[Scope] = []
        """Those of the query itself."""
        self.earlier: list[Scope] = []
        """Those of the steps that it reads."""
        self._catalog = catalog
        self._steps = {name.lower(): sql for name, sql in steps.items()}
        self._traced: dict[str, Rows] = {}

    def trace(self, sql: str) -> Rows:
        query = sqlglot.parse_one(sql, dialect="duckdb")
        for call in list(query.find_all(exp.Anonymous)):
            if (known := _SYNONYMS.get(call.name.lower())) and call.expressions:
                call.replace(known(this=call.expressions[0]))
        return self._rows(query, {})

    def _rows(self, node: exp.Expr, named: dict[str, Rows]) -> Rows:
        if clause := node.args.get("with_"):
            for cte in clause.expressions:
                named = named | {cte.alias.lower(): _renamed(self._rows(cte.this, named), cte.alias_column_names)}
        if node.args.get("pivots"):
            return Rows()
        if isinstance(node, exp.Select):
            return self._select(node, named)
        if isinstance(node, exp.SetOperation):
            return _stacked(self._rows(node.this, named), self._rows(node.expression, named))
        if isinstance(node, exp.Subquery):
            return _renamed(self._rows(node.this, named), node.alias_column_names)
        if isinstance(node, exp.Table):
            return _renamed(named.get(node.name.lower()) or self._stored(node.name.lower()), node.alias_column_names)
        return Rows()

    def _select(self, select: exp.Select, named: dict[str, Rows]) -> Rows:
        first = select.args.get("from_")
        # When FROM comes first, sqlglot hangs the joins on the first table.
        if first and (joins := first.this.args.pop("joins", None)):
            select.set("joins", joins + (select.args.get("joins") or []))
        read = [clause.this for clause in [first, *(select.args.get("joins") or [])] if clause]
        scope = Scope(select, {s.alias_or_name.lower() or f"_{at}": self._rows(s, named) for at, s in enumerate(read)})
        self.scopes.append(scope)
        for inner in scope.own(exp.Select):
            if not isinstance(
                inner.find_ancestor(exp.From, exp.Join, exp.CTE, exp.Select), (exp.From, exp.Join, exp.CTE)
            ):
                before = len(self.scopes)
                self._rows(inner, named)
                # A subquery may be tied to the outer query's rows, so it gets the benefit of the outer conditions.
                for each in self.scopes[before:]:
                    each.rows.filtered |= scope.rows.filtered
                    each.rows.fixed |= scope.rows.fixed
                    each.rows.joined |= scope.rows.joined
        return scope.output()

    def _stored(self, name: str) -> Rows:
        if name in self._steps:
            sql, own, self.scopes = self._steps.pop(name), self.scopes, self.earlier
            try:
                self._traced[name] = self.trace(sql)
            except sqlglot.errors.SqlglotError:
                self._traced[name] = Rows()
            self.scopes = own
        if name in self._traced:
            return self._traced[name]
        table = self._catalog.table(name)
        if table is None:
            return Rows()
        origins = ((table.name, column.name) for column in table.columns)
        return Rows({origin[1].lower(): Value(frozenset([origin]), origin) for origin in origins}, {table.name})


def _renamed(rows: Rows, names: Iterable[str]) -> Rows:
    given = [name.lower() for name in names]
    return (
        replace(
            rows, columns=dict(zip([*given, *list(rows.columns)[len(given) :]], rows.columns.values(), strict=False))
        )
        if given
        else rows
    )


def _stacked(top: Rows, bottom: Rows) -> Rows:
    return Rows(
        top.columns, set(), top.filtered | bottom.filtered, top.fixed | bottom.fixed, top.joined | bottom.joined
    )
