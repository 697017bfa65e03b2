"""Splitting a query into scans for servers, and the SQL that finishes it. This runs in a worker, with no password."""

import copy
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import duckdb
from pydantic import TypeAdapter
from pydantic_core import to_jsonable_python

from analyst.tools.database.blocks import Remote, first_rows, largest_block, table_block
from analyst.tools.database.pushdown import push_down
from analyst.tools.database.scans import ANY_ROW, Join, Relation, Scan, column_terms, whole
from analyst.tools.database.syntax import (
    Binder,
    Node,
    cte_of,
    function,
    has_star,
    rename,
    scoped,
    sources_of,
    with_own_ctes,
)
from analyst.tools.errors import ToolError
from analyst.tools.sql.engine import connect, quote_name
from analyst.tools.sql.execution import one_query
from analyst.tools.sql.failures import explain
from analyst.tools.sql.quantiles import as_written, unround_quantiles
from analyst.tools.sql.views import create_views, describe


def run(payload: dict[str, Any]) -> Any:
    files = {name: Path(file) for name, file in payload["files"].items()}
    relations = TypeAdapter(dict[str, Relation]).validate_python(payload["relations"])
    connection = connect(Path(payload["folder"]), list(files.values()))
    binder = Binder(connection, payload["parameters"])
    try:
        create_views(connection, files)
        for name, relation in relations.items():
            binder.create(name, {field.name: field.type for field in relation.fields})
        sql = _respelled(one_query(connection, payload["sql"]), payload["spellings"], binder)
        sql, scans = plan(sql, Remote(binder, relations))
        return {"sql": sql, "scans": to_jsonable_python(scans)}
    except duckdb.Error as error:
        columns = {name: describe(connection, name) for name in (*files, *relations)}
        raise ToolError(explain(error, payload["known"], columns)) from None


def _respelled(sql: str, spellings: Mapping[str, str], binder: Binder) -> str:
    """`sql` with each table under the name that it has in this run."""
    tree, changed = binder.parse(sql), False
    for node, ctes in scoped(tree):
        spelling = f"{node.get('schema_name')}.{node.get('table_name')}".removeprefix(".").lower()
        if spelling in spellings and cte_of(node, ctes) is None:
            rename(node, spellings[spelling])
            changed = True
    return binder.sql(tree) if tree and changed else sql


def plan(sql: str, remote: Remote) -> tuple[str, dict[str, Scan]]:
    """The SQL to run, and the scan that fills each of its tables. A mistake is found before any row is read."""
    binder = remote.binder
    tree = binder.parse(unround_quantiles(sql))
    if tree is None or any(function(node) in ("query", "query_table") for node, _ in scoped(tree)):
        return sql, {name: whole(name, relation) for name, relation in remote.relations.items()}
    expected = binder.describe(binder.sql(tree))
    if tree.get("from_table", {}).get("show_type") == "DESCRIBE":
        return sql, {name: whole(name, relation, 0) for name, relation in remote.relations.items()}
    for push in (True, False):
        rewritten = copy.deepcopy(tree)
        scans = (_push_down(rewritten, remote) if push else {}) | _table_scans(rewritten, remote)
        if rewritten == tree:
            return sql, scans
        if finish := _checked(rewritten, scans, expected, remote):
            return finish, scans
    read = [scan.tables[0].table for scan in scans.values()]
    return sql, {name: whole(name, remote.relations[name]) for name in read}


def _push_down(tree: Node, remote: Remote) -> dict[str, Scan]:
    scans: dict[str, Scan] = {}
    for node, ctes in scoped(tree):
        if node.get("type") == "SELECT_NODE" and (block := largest_block(remote, node, ctes)):
            name = f"{block.tables[0].table} (part {len(scans) + 1})"
            if scan := push_down(block, name):
                scans[name] = scan
                remote.binder.create(name, {column: term.type for column, term in scan.outputs.items()})
    return scans


def _table_scans(tree: Node, remote: Remote) -> dict[str, Scan]:
    """A scan for each use of a table. Where the uses of one table differ, the later ones are given other names."""
    words = set(_words(tree))
    narrowed: dict[int, Scan] = {}
    uses = []
    for node, outer in scoped(tree):
        if table := remote.table(node, outer):
            uses.append((node, narrowed.get(id(node)) or whole(table, remote.relations[table])))
        elif node.get("type") == "SELECT_NODE":
            ctes = with_own_ctes(node, outer)
            for at, source in enumerate(sources_of(node["from_table"])):
                if table := remote.table(source.node, ctes):
                    block = table_block(remote, table, node, at, ctes)
                    columns = column_terms(remote.relations[table])
                    if source.is_plain and not _reads_unnamed(node, source.alias):
                        columns = {name: term for name, term in columns.items() if name.lower() in words}
                    order, limit = first_rows(block)
                    outputs = columns or {"_row": ANY_ROW}
                    narrowed[id(source.node)] = Scan((Join(table),), outputs, tuple(block.where), {}, order, limit)
    scans: dict[str, Scan] = {}
    for node, scan in uses:
        table = scan.tables[0].table
        name = next((name for name, other in scans.items() if other == scan), None)
        name = name or (f"{table} (use {len(scans) + 1})" if table in scans else table)
        scans[name] = scan
        if name != table:
            rename(node, name)
    return scans


def _reads_unnamed(select: Node, alias: str) -> bool:
    """Whether columns of the source `alias` that the query never names can affect its result."""
    nodes = [node for node, _ in scoped(select)]
    return has_star(select) or any(
        node.get("ref_type") == "NATURAL"
        or node.get("relation_name", "").lower() == alias
        or node.get("column_names", [""])[-1].lower() == alias  # a table's name as a value is its whole row
        or (node.get("type") == "JOIN" and node["alias"])
        for node in nodes
    )


def _words(tree: Node) -> Iterator[str]:
    """Every word that may be a column."""
    for node, _ in scoped(tree):
        for key in ("column_names", "using_columns", "path"):
            yield from (word.lower() for word in node.get(key, ()))


def _checked(tree: Node, scans: dict[str, Scan], expected: dict[str, str], remote: Remote) -> str | None:
    """The SQL of a rewritten query, if DuckDB finds in it the types that it finds in the original."""
    binder = remote.binder
    for name, scan in scans.items():
        if name not in remote.relations:
            binder.create(name, {column: term.type for column, term in scan.outputs.items()})
    found = binder.columns(tree, ())
    if found is None or list(found.values()) != list(expected.values()):
        return None
    if list(found) == list(expected) and all(as_written(name) == name for name in found):
        return binder.sql(tree)
    return f"FROM ({binder.sql(tree)}) AS _({', '.join(quote_name(as_written(name)) for name in expected)})"
