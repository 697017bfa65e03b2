"""Following table names through a parsed query, and putting values in the place of its parameters."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Any

import sqlglot
from sqlglot import exp
from sqlglot.tokenizer_core import TokenType


def with_literals(sql: str, parameters: Mapping[str, Any], dialect: str) -> str:
    """`sql` with each known `$name` as a literal. SQL that cannot be read is left for its engine to refuse.

    >>> with_literals("SELECT '$port', 1-$Low,$port", {"port": "L'Aber", "low": -2}, "duckdb")
    "SELECT '$port', 1- -2 , 'L''Aber' "
    """
    values = {name.lower(): value for name, value in parameters.items()}
    try:
        tokens = sqlglot.tokenize(sql, read=dialect) if values else []
    except sqlglot.errors.SqlglotError:
        return sql
    for sign, name in reversed(list(pairwise(tokens))):
        if sign.token_type == TokenType.PARAMETER and sign.text == "$" and name.text.lower() in values:
            sql = f"{sql[: sign.start]} {exp.convert(values[name.text.lower()]).sql(dialect)} {sql[name.end + 1 :]}"
    return sql


def cte_of(table: exp.Table) -> exp.CTE | None:
    """The CTE that `table` means, if any. A CTE sees only those before it, and itself in its recursive half."""
    if table.db:
        return None
    child: exp.Expr = table
    while parent := child.parent:
        visible = []
        if isinstance(parent, exp.With) and isinstance(child, exp.CTE):
            position = next(index for index, cte in enumerate(parent.expressions) if cte is child)
            body = child.this.unnest()
            repeated = body.expression.walk() if parent.args.get("recursive") and isinstance(body, exp.Union) else ()
            visible = parent.expressions[: position + any(node is table for node in repeated)]
        elif (ctes := parent.args.get("with_")) and ctes is not child:
            visible = ctes.expressions
        for cte in visible:
            if isinstance(cte, exp.CTE) and cte.alias.lower() == table.name.lower():
                return cte
        child = parent
    return None


def reader_of(source: exp.Expr) -> exp.Select | None:
    """The SELECT that has `source` directly in its FROM or JOIN, with its columns as they are."""
    alias = source.args.get("alias")
    if (alias and alias.args.get("columns")) or any(source.args.get(part) for part in ("pivots", "joins", "sample")):
        return None
    holder = source.parent
    if isinstance(holder, exp.From | exp.Join) and source.arg_key == "this" and not holder.args.get("pivots"):
        select = holder.parent
        return select if isinstance(select, exp.Select) and not select.args.get("pivots") else None
    return None


def uses_of(select: exp.Select) -> list[exp.Expr] | None:
    """The places that read `select` as a table, or None if its rows may go anywhere else."""
    holder = select.parent
    if isinstance(holder, exp.Subquery):
        plain = not any(value for part, value in holder.args.items() if part not in ("this", "alias"))
        return [holder] if plain else None
    if isinstance(holder, exp.CTE) and not holder.alias_column_names:
        named = [table for table in select.root().find_all(exp.Table) if table.name.lower() == holder.alias.lower()]
        recursive = holder.parent is not None and holder.parent.args.get("recursive")
        return None if recursive else [table for table in named if cte_of(table) is holder]
    return None


def stars_of(select: exp.Select, source: exp.Expr) -> list[exp.Star]:
    """The `*` and `source.*` among what `select` returns."""
    stars = [item for item in select.expressions if isinstance(item, exp.Star)]
    for item in select.expressions:
        if isinstance(item, exp.Column) and item.is_star and item.table.lower() == source.alias_or_name.lower():
            stars.append(item.this)
    return stars
