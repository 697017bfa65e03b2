"""The tables, joins, filters and limit of a SELECT that a server can take on."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from analyst.tools.database.scans import Join, Order, Relation, Term, column_terms
from analyst.tools.database.syntax import (
    Binder,
    Ctes,
    Node,
    Source,
    bare_name,
    conjuncts,
    cte_of,
    descendants,
    has_star,
    literal,
    modifier,
    selected,
    sources_of,
    with_own_ctes,
)
from analyst.tools.database.terms import Scope, sortable

_ROWS_FOR_TIES = 100
"""Read beyond a LIMIT, so that a tie for the last place is still noticed."""


@dataclass(frozen=True)
class Remote:
    """The tables of databases that a query names."""

    binder: Binder
    relations: Mapping[str, Relation]

    def table(self, node: Node, ctes: Ctes) -> str | None:
        if (
            node.get("type") != "BASE_TABLE"
            or node["schema_name"] not in ("", "main")
            or cte_of(node, ctes) is not None
        ):
            return None
        name: str = node["table_name"].lower()
        return name if name in self.relations else None


@dataclass
class Block:
    """Neighbouring sources of one FROM clause, `sources[start:end]`, that are tables of one database."""

    scope: Scope
    sources: list[Source]
    start: int
    end: int
    tables: list[Join] = field(default_factory=list)
    where: list[Term] = field(default_factory=list)
    residual: list[Node] = field(default_factory=list)
    """The conditions that DuckDB has to apply."""
    inlined: bool = False
    """Whether it began with a subquery or a CTE that only picks rows and columns."""

    @property
    def is_everything(self) -> bool:
        return self.end - self.start == len(self.sources) and not self.residual

    def add(self, remote: Remote, table: str, source: Source) -> dict[str, Term | None]:
        terms = column_terms(remote.relations[table], len(self.tables))
        self.scope.columns[source.alias] = {name.lower(): term for name, term in terms.items()}
        return self.scope.columns[source.alias]

    def filter(self, condition: Node | None) -> None:
        for part in conjuncts(condition):
            if term := self.scope.condition(part):
                self.where.append(term)
            else:
                self.residual.append(part)


def table_block(remote: Remote, table: str, select: Node, at: int, ctes: Ctes) -> Block:
    """One table, with the filters that lose no row that the SELECT would use."""
    sources = sources_of(select["from_table"])
    source, block = sources[at], Block(Scope(remote.binder, select, ctes), sources, at, at + 1)
    block.add(remote, table, source)
    block.tables.append(Join(table))
    if source.is_plain and not select["sample"] and all(s.how in ("INNER", "LEFT", "SEMI", "ANTI") for s in sources):
        block.filter(source.join and source.join["condition"])
        if source.how == "INNER":
            block.filter(select["where_clause"])
    else:
        block.residual.append(select)
    return block


def largest_block(remote: Remote, select: Node, ctes: Ctes) -> Block | None:
    ctes, sources = with_own_ctes(select, ctes), sources_of(select["from_table"])
    if select["sample"] or any(source.how not in ("INNER", "LEFT") for source in sources):
        return None
    for at, source in enumerate(sources):
        block = Block(Scope(remote.binder, select, ctes), sources, at, at + 1)
        if source.how == "INNER" and source.is_plain and _begin(block, remote, source):
            while at == 0 and block.end < len(sources) and _extend(block, remote, sources[block.end]):
                block.end += 1
            block.filter(select["where_clause"])
            return block if _is_connected(block) else None
    return None


def _begin(block: Block, remote: Remote, source: Source) -> bool:
    ctes = block.scope.ctes
    if table := remote.table(source.node, ctes):
        block.add(remote, table, source)
        block.tables.append(Join(table))
        return True
    if source.node["type"] == "SUBQUERY":
        inner = source.node["subquery"]["node"]
    elif (at := cte_of(source.node, ctes)) is not None and ctes[at]["value"] and not ctes[at]["value"]["aliases"]:
        inner, ctes = ctes[at]["value"]["query_node"], ctes[:at]
    else:
        return False
    if inner["type"] != "SELECT_NODE" or inner["modifiers"] or not _keeps_rows(inner, remote.binder):
        return False
    found, names = largest_block(remote, inner, ctes), remote.binder.columns(inner, ctes)
    items = _items(found) if found and found.is_everything else None
    if not found or not names or items is None or len(items) != len(names):
        return False
    block.scope.columns[source.alias] = dict(zip(map(str.lower, names), items, strict=True))
    block.tables, block.where, block.inlined = found.tables, found.where, True
    return True


def _items(block: Block) -> list[Term | None] | None:
    items: list[Term | None] = []
    for item in block.scope.select["select_list"]:
        if item["class"] == "STAR" and _is_plain_star(item):
            wanted = item["relation_name"].lower()
            items += [
                t for alias, found in block.scope.columns.items() if wanted in ("", alias) for t in found.values()
            ]
        elif any(node["class"] == "STAR" for node in descendants([item])):
            return None
        else:
            items.append(block.scope.term(item))
    return items


def _is_plain_star(star: Node) -> bool:
    return not star["columns"] and not any(value for key, value in star.items() if key.endswith(("_list", "expr")))


def _extend(block: Block, remote: Remote, source: Source) -> bool:
    scope, join = block.scope, source.join
    table = remote.table(source.node, scope.ctes)
    if not (join and table and source.is_plain) or source.alias in scope.columns:
        return False
    if remote.relations[table].database != remote.relations[block.tables[0].table].database:
        return False
    added = block.add(remote, table, source)
    on = [scope.condition(part) for part in conjuncts(join["condition"])]
    for name in map(str.lower, join["using_columns"]):
        on.append(scope.equality(next(found[name] for found in scope.columns.values() if name in found), added[name]))
    if not all(on):
        del scope.columns[source.alias]
        return False
    block.tables.append(Join(table, source.how == "LEFT", tuple(filter(None, on))))
    return True


def _is_connected(block: Block) -> bool:
    """Whether the server is spared pairing every row of one table with every row of another."""
    tests = [*block.where, *(term for join in block.tables for term in join.on)]
    pairs = [tables for term in tests if term.op == "=" and len(tables := {c.table for c in term.columns()}) > 1]
    reached = {0}
    for _ in block.tables:
        reached = reached.union(*(tables for tables in pairs if tables & reached))
    return len(reached) == len(block.tables)


def is_grouped(select: Node, binder: Binder) -> bool:
    by_clause = select["group_sets"] or select["having"] or select["aggregate_handling"] != "STANDARD_HANDLING"
    return bool(by_clause) or any(map(binder.is_aggregate, descendants(select)))


def _keeps_rows(select: Node, binder: Binder) -> bool:
    """Whether each row that passes WHERE gives one row, whatever the others hold."""
    return not (is_grouped(select, binder) or select["qualify"]) and all(map(binder.is_per_row, descendants(select)))


def first_rows(block: Block) -> tuple[tuple[Order, ...], int | None]:
    """An order and a limit that keep every row that the SELECT returns."""
    scope, select = block.scope, block.scope.select
    limit = modifier(select, "LIMIT")
    if limit.get("limit_type") != "ROW_COUNT" or not limit["limit"] or modifier(select, "DISTINCT"):
        return (), None
    counts = [scope.term(node) for node in (limit["limit"], limit["offset"]) if node]
    if not all(count and count.op == "value" and count.text.isdecimal() for count in counts):
        return (), None
    orders = [_order(scope, order) for order in modifier(select, "ORDER").get("orders", [])]
    if not (block.is_everything and _keeps_rows(select, scope.binder) and all(orders)):
        return (), None
    rows = sum(int(count.text) for count in counts if count) + _ROWS_FOR_TIES * bool(orders)
    return tuple(filter(None, orders)), min(rows, 2**62)


def _order(scope: Scope, order: Node) -> Order | None:
    select, key = scope.select, order["expression"]
    stars = [node for node in descendants(select["select_list"]) if node["class"] == "STAR"]
    if not all(map(_is_plain_star, stars)) or (literal(key, "INTEGER") and has_star(select)):
        return None
    if any(bare_name(node) and selected(node, select) for node in descendants(key)):
        return None
    named = [item for item in select["select_list"] if item.get("column_names", [""])[-1].lower() == bare_name(key)]
    term = scope.term(selected(key, select) or next((item for item in named if not item["alias"]), key))
    if not term or not term.columns() or term.kind == "other":
        return None
    return Order(sortable(term), order["type"] == "DESCENDING", order["null_order"] == "NULLS FIRST")
