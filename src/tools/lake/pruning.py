"""Which files a query's filters on partition columns leave.

A file is dropped only when the filter is false for it whatever its rows hold. Only comparisons of a partition column
with literals are judged. Those are never true of NULL, which also makes dropping safe under an outer join.
"""

import datetime as dt
import operator
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from sqlglot import exp

from analyst.tools.lake.dataset import Dataset, Key, iso_date
from analyst.tools.lake.syntax import reader_of, stars_of, uses_of

_COMPARISONS: dict[type, Callable[[Any, Any], bool]] = {
    exp.EQ: operator.eq,
    exp.NEQ: operator.ne,
    exp.LT: operator.lt,
    exp.LTE: operator.le,
    exp.GT: operator.gt,
    exp.GTE: operator.ge,
}
_ROW_BY_ROW = {"expressions", "from_", "where", "with_", "order"}


@dataclass(frozen=True)
class _Verdict:
    """The files for which a condition is surely true, and surely false."""

    true: frozenset[int] = frozenset()
    false: frozenset[int] = frozenset()

    def __and__(self, other: "_Verdict") -> "_Verdict":
        return _Verdict(self.true & other.true, self.false | other.false)

    def __or__(self, other: "_Verdict") -> "_Verdict":
        return _Verdict(self.true | other.true, self.false & other.false)


def files_for(table: exp.Table, dataset: Dataset) -> frozenset[int]:
    return frozenset(range(len(dataset.files))) - _dropped(table, dataset.partitions)


def _dropped(source: exp.Expr, partitions: dict[str, list[Key]]) -> frozenset[int]:
    select = reader_of(source)
    if select is None or not partitions or select.args.get("sample"):
        return frozenset()
    joins = select.args.get("joins", [])
    if any(join.method or join.kind not in ("", "INNER", "OUTER", "CROSS") for join in joins):
        return frozenset()
    # A USING column may hold the other table's value, in the other table's type.
    merged = {name.name.lower() for join in joins for name in join.args.get("using") or []}

    def values_of(node: exp.Expr) -> list[Key] | None:
        if not isinstance(node, exp.Column) or node.db or (not node.table and node.name.lower() in merged):
            return None
        return partitions.get(node.name.lower()) if node.table.lower() in ("", source.alias_or_name.lower()) else None

    where = select.args.get("where")
    dropped = _judge(where.this, values_of).false if where else frozenset()
    if (passed := _passed_on(select, source, partitions)) and (uses := uses_of(select)):
        dropped |= frozenset.intersection(*(_dropped(use, passed) for use in uses))
    return dropped


def _passed_on(select: exp.Select, source: exp.Expr, partitions: dict[str, list[Key]]) -> dict[str, list[Key]]:
    """The partition columns that an outer query can filter on as if it read `source` itself."""
    if any(value for part, value in select.args.items() if part not in _ROW_BY_ROW):
        return {}
    stars = stars_of(select, source)
    if select.find(exp.Window, exp.AggFunc, exp.Columns, exp.Explode) or any(any(star.args.values()) for star in stars):
        return {}
    redefined = {item.alias.lower() for item in select.expressions if item.alias}
    for item in select.expressions:
        if isinstance(item, exp.Column | exp.Dot) and item.text("table").lower() != source.alias_or_name.lower():
            redefined |= {item.name.lower()} if item.text("table") or isinstance(item, exp.Dot) else set()
    listed = {item.name.lower() for item in select.expressions if isinstance(item, exp.Column)}
    return {name: values for name, values in partitions.items() if (stars or name in listed) and name not in redefined}


def _judge(node: exp.Expr, values_of: Callable[[exp.Expr], list[Key] | None]) -> _Verdict:
    def compare(left: exp.Expr, test: Callable[[Any, Any], bool], right: exp.Expr) -> _Verdict:
        if (values := values_of(left.unnest())) is not None:
            return _split(values, test, right.unnest())
        if (values := values_of(right.unnest())) is not None:
            return _split(values, lambda value, literal: test(literal, value), left.unnest())
        return _Verdict()

    match node:
        case exp.Paren():
            return _judge(node.this, values_of)
        case exp.Not():
            inner = _judge(node.this, values_of)
            return _Verdict(inner.false, inner.true)
        case exp.And():
            return _judge(node.this, values_of) & _judge(node.expression, values_of)
        case exp.Or():
            return _judge(node.this, values_of) | _judge(node.expression, values_of)
        case exp.Between() if not node.args.get("symmetric") and _alike([node.args["low"], node.args["high"]]):
            return compare(node.this, operator.ge, node.args["low"]) & compare(
                node.this, operator.le, node.args["high"]
            )
        case exp.In() if node.expressions and _alike(node.expressions):
            verdict = compare(node.this, operator.eq, node.expressions[0])
            for option in node.expressions[1:]:
                verdict |= compare(node.this, operator.eq, option)
            return verdict
        case _ if type(node) in _COMPARISONS:
            return compare(node.this, _COMPARISONS[type(node)], node.expression)
    return _Verdict()


def _alike(nodes: list[exp.Expr]) -> bool:
    """One number in a list makes the engine compare all of it as numbers."""
    return len({(type(node), node.is_string) for node in nodes}) == 1


def _split(values: list[Key], test: Callable[[Any, Any], bool], node: exp.Expr) -> _Verdict:
    literal = _literal(node, next((value for value in values if value is not None), None))
    if literal is None:
        return _Verdict()
    results = {index: test(value, literal) for index, value in enumerate(values) if value is not None}
    true = frozenset(index for index, result in results.items() if result)
    return _Verdict(true, frozenset(results) - true)


def _literal(node: exp.Expr, like: Key) -> Key:
    """The literal's value, if comparing it with values such as `like` involves no cast that could surprise."""
    if isinstance(like, dt.date) and isinstance(node, exp.Cast) and node.is_type("date"):
        node = node.this
    if not isinstance(node, exp.Literal):
        return None
    if isinstance(like, int):
        return int(node.name) if re.fullmatch(r"[0-9]{1,18}", node.name) else None
    if not node.is_string or "\\" in node.name:  # engines differ on escapes
        return None
    return iso_date(node.name) if isinstance(like, dt.date) else node.name
