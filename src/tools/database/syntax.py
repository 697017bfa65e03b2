"""Queries as DuckDB's own parser sees them, and questions about their parts, which its binder answers.

Another parser would have to agree with DuckDB on every spelling. DuckDB prints its own tree back with nothing lost.
"""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import duckdb

from analyst.tools.sql.engine import quote_name
from analyst.tools.sql.parameters import named_in

Node = dict[str, Any]
Ctes = tuple[Node, ...]
"""The WITH entries that a part of a query can see, outermost first. Inside itself, one has no `value`."""


class Binder:
    """DuckDB, holding the query's tables. Those of a database are empty."""

    def __init__(self, connection: duckdb.DuckDBPyConnection, parameters: Mapping[str, Any]) -> None:
        self.connection = connection
        self._parameters = {name.lower(): value for name, value in parameters.items()}
        self._described: dict[str, dict[str, str] | None] = {}

    def parse(self, sql: str) -> Node | None:
        """None for what DuckDB has no tree for, such as a PIVOT that finds its own columns."""
        parsed = json.loads(self.connection.execute("SELECT json_serialize_sql(?)", [sql]).fetchall()[0][0])
        return None if parsed["error"] else parsed["statements"][0]["node"]

    def select(self, sql: str) -> Node:
        node = self.parse(sql)
        assert node is not None
        return node

    def expression(self, sql: str) -> Node:
        node: Node = self.select(f"SELECT {sql}")["select_list"][0]
        return node

    def sql(self, query: Node, ctes: Ctes = ()) -> str:
        for cte in (cte for cte in reversed(ctes) if cte["value"]):
            source = self._blank["from_table"] | {"subquery": {"node": query}}
            query = self._blank | {"cte_map": {"map": [cte]}, "from_table": source}
        tree = json.dumps({"error": False, "statements": [{"node": query}]})
        text: str = self.connection.execute("SELECT json_deserialize_sql(?)", [tree]).fetchall()[0][0]
        return text

    def reading(self, source: Node, item: Node | None = None) -> Node:
        """`SELECT item FROM source`, or `SELECT *`."""
        return self._blank | {"from_table": source} | ({"select_list": [item]} if item else {})

    def text(self, expression: Node) -> str:
        return self.sql(self.reading(self._no_table, expression | {"alias": ""})).removeprefix("SELECT ")

    def rows(self, sql: str) -> list[tuple[Any, ...]]:
        return self.connection.execute(sql, named_in(self.connection, sql, self._parameters)).fetchall()

    def describe(self, sql: str) -> dict[str, str]:
        return {row[0]: row[1] for row in self.rows(f"DESCRIBE FROM (\n{sql}\n)")}

    def columns(self, query: Node, ctes: Ctes) -> dict[str, str] | None:
        """Names and types, or None if `query` cannot stand by itself, as when it names a column of an outer one."""
        sql = self.sql(query, ctes)
        if sql not in self._described:
            try:
                self._described[sql] = self.describe(sql)
            except duckdb.Error:
                self._described[sql] = None
        return self._described[sql]

    def create(self, table: str, types: Mapping[str, str]) -> None:
        columns = ", ".join(f"NULL::{kind} AS {quote_name(name)}" for name, kind in types.items())
        self.connection.execute(f"CREATE OR REPLACE TEMP TABLE {quote_name(table)} AS SELECT {columns} LIMIT 0")

    def is_aggregate(self, node: Node) -> bool:
        return node["class"] == "FUNCTION" and function(node) in self._functions[0]

    def is_per_row(self, node: Node) -> bool:
        """Whether this node gives one value for one row, and the same value each time."""
        if node["class"] == "FUNCTION":
            return not any(function(node) in names for names in self._functions)
        return bool(node["class"] != "WINDOW")

    @cached_property
    def _functions(self) -> tuple[set[str], set[str]]:
        """Aggregates, and functions that are random or give many rows, each with the macros that call one."""
        listed = self.rows("SELECT function_name, function_type, stability, macro_definition FROM duckdb_functions()")
        aggregates = {name for name, kind, _, _ in listed if kind == "aggregate"}
        unsteady = {name for name, _, stability, _ in listed if stability == "VOLATILE"} - {"error"}
        unsteady |= {"unnest", "unlist"}
        calls = [(name, set(re.findall(r'(\w+)"?\(', body))) for name, kind, _, body in listed if kind == "macro"]
        for names in (aggregates, unsteady):
            while more := {name for name, called in calls if called & names} - names:
                names |= more
        return aggregates, unsteady

    @cached_property
    def _blank(self) -> Node:
        return self.select("FROM (SELECT 1)")

    @cached_property
    def _no_table(self) -> Node:
        node: Node = self.select("SELECT 1")["from_table"]
        return node


@dataclass(frozen=True)
class Source:
    """One item of a FROM clause, with the join that adds it to those before it."""

    node: Node
    join: Node | None = None

    @property
    def alias(self) -> str:
        return str(self.node.get("alias") or self.node.get("table_name", "")).lower()

    @property
    def how(self) -> str:
        """INNER, LEFT, or else some other word."""
        if self.join is None:
            return "INNER"
        plain = self.join["ref_type"] in ("REGULAR", "CROSS") and not self.join["alias"] and not self.join["sample"]
        return str(self.join["join_type"]) if plain else "OTHER"

    @property
    def is_plain(self) -> bool:
        return not any(self.node.get(part) for part in ("sample", "column_name_alias", "at_clause"))


def sources_of(clause: Node) -> list[Source]:
    if clause["type"] == "JOIN":
        return [*sources_of(clause["left"]), Source(clause["right"], clause)]
    return [Source(clause)]


def cte_of(table: Node, ctes: Ctes) -> int | None:
    if table["type"] != "BASE_TABLE" or table["schema_name"]:
        return None
    return max((at for at, cte in enumerate(ctes) if cte["key"].lower() == table["table_name"].lower()), default=None)


def rename(table: Node, name: str) -> None:
    """Make a FROM item read another table, which no CTE can hide. The rest of the query calls it as before."""
    alias = table["alias"] or table["table_name"]
    table.update(table_name=name, qualified_name={"path": ["main", name]}, schema_name="main", alias=alias)


def with_own_ctes(query: Node, ctes: Ctes) -> Ctes:
    return (*ctes, *query["cte_map"]["map"])


def scoped(tree: Any, ctes: Ctes = (), seen: set[int] | None = None) -> Iterator[tuple[Node, Ctes]]:
    """Every node, outermost first, with the CTEs around it. A CTE is visited once something reads it.

    A node may be changed before the next is asked for.
    """
    seen = set() if seen is None else seen
    if isinstance(tree, list):
        for item in tree:
            yield from scoped(item, ctes, seen)
    elif isinstance(tree, dict):
        yield tree, ctes
        if tree.get("type") == "BASE_TABLE" and (at := cte_of(tree, ctes)) is not None and id(ctes[at]) not in seen:
            seen.add(id(ctes[at]))
            yield from scoped(ctes[at]["value"], ctes[:at], seen)
        inner = with_own_ctes(tree, ctes) if "cte_map" in tree else ctes
        if tree.get("type") == "RECURSIVE_CTE_NODE":
            yield from scoped(tree["left"], inner, seen)
            itself = {"key": tree["cte_name"], "value": None}
            yield from scoped(tree["right"], (*inner, itself), seen)
        else:
            yield from scoped([value for key, value in tree.items() if key != "cte_map"], inner, seen)


def children(tree: Any) -> Iterator[Node]:
    """The expressions directly inside a node or a list, but not those of another query."""
    for key, value in tree.items() if isinstance(tree, dict) else enumerate(tree):
        if isinstance(value, dict) and "class" in value:
            if value["class"] != "TYPE":
                yield value
        elif isinstance(value, dict | list) and key not in ("subquery", "cte_map", "from_table"):
            yield from children(value)


def descendants(tree: Any) -> Iterator[Node]:
    for child in children(tree):
        yield child
        yield from descendants(child)


def conjuncts(condition: Node | None) -> list[Node]:
    if condition and condition["type"] == "CONJUNCTION_AND":
        return [part for child in condition["children"] for part in conjuncts(child)]
    return [condition] if condition else []


def function(node: Node) -> str:
    return str(node.get("function_name", "")).lower()


def arguments(call: Node) -> list[Node]:
    return [argument["expression"] for argument in call["arguments"]]


def literal(node: Node, kind: str = "STRING") -> str | None:
    return node["literal"]["text"] if node["class"] == "CONSTANT" and node["literal"]["kind"] == kind else None


def bare_name(node: Node) -> str | None:
    return node["column_names"][0].lower() if len(node.get("column_names", ())) == 1 else None


def modifier(select: Node, kind: str) -> Node:
    return next((found for found in select["modifiers"] if found["type"] == f"{kind}_MODIFIER"), {})


def has_star(select: Node) -> bool:
    """Whether it reads columns without naming them. ORDER BY ALL is parsed as a star too, but reads no more."""
    keys = [order["expression"] for order in modifier(select, "ORDER").get("orders", [])]
    harmless = {id(key) for key in keys if key["class"] == "STAR" and not key["expr"]}
    conditions = [source.join["condition"] for source in sources_of(select["from_table"]) if source.join]
    found = descendants([select, conditions])
    return any(node["class"] in ("STAR", "POSITIONAL_REFERENCE") and id(node) not in harmless for node in found)


def selected(key: Node, select: Node) -> Node | None:
    """The item of the select list that a key of ORDER BY or GROUP BY names, by position or by name."""
    items: list[Node] = select["select_list"]
    if position := literal(key, "INTEGER"):
        return items[int(position) - 1] if 0 < int(position) <= len(items) else None
    return next((item for item in reversed(items) if item["alias"].lower() == bare_name(key)), None)
