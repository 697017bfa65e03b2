"""A tie for first place, where the query reports one winner."""

from collections.abc import Iterator, Sequence

from sqlglot import exp

from analyst.tools.sql.warnings.probe import (
    Probe,
    all_of,
    conditions,
    from_clause,
    group_keys,
    own,
    selected,
    shown,
    text,
)

_NAMED = 5


def tied_rows(select: exp.Select, probe: Probe) -> Iterator[str]:
    """ORDER BY ... LIMIT 1. Rows that tie but give the same answer do not count."""
    order, limit = select.args.get("order"), select.args.get("limit")
    if not order or not limit or text(limit) != "LIMIT 1" or select.args.get("offset"):
        return
    keys = [selected(ordered.this, select) for ordered in order.expressions]
    extended = select.select(*(key.copy().as_(f"_key{at}") for at, key in enumerate(keys))).limit(100)
    rows = probe.rows(text(extended), select.parent)
    if len(rows) < 2:
        return
    width = len(rows[0]) - len(keys)
    ranking = len(keys)
    while ranking > 1 and _only_breaks_ties(keys[ranking - 1], rows[0][width + ranking - 1], keys[0]):
        ranking -= 1
    best = rows[0][width : width + ranking]
    tied = [row[:width] for row in rows if row[width : width + ranking] == best]
    names = list(dict.fromkeys(shown(row[0]) if width == 1 else f"({', '.join(map(shown, row[:4]))})" for row in tied))
    if len(names) > 1:
        yield _warning(", ".join(text(ordered) for ordered in order.expressions[:ranking]), names)


def _only_breaks_ties(key: exp.Expr, cell: object, first: exp.Expr) -> bool:
    """A name or an id after the measure picks a winner without making it one. A month after a year does rank."""
    return not key.find(exp.AggFunc) and (isinstance(cell, str) or first.find(exp.AggFunc) is not None)


def tied_aggregates(select: exp.Select, probe: Probe) -> Iterator[str]:
    """arg_max, arg_min and mode, in any group."""
    for call in own(select, exp.ArgMax, exp.ArgMin, exp.Mode):
        if isinstance(call.parent, exp.Window) or call.args.get("count"):
            continue
        kept: list[exp.Expr | str] = [*conditions(select), f"({text(call.this)}) IS NOT NULL"]
        if isinstance(call.parent, exp.Filter):
            kept.append(call.parent.expression.this)
        group = f"row({', '.join(['0', *group_keys(select)])})"
        if isinstance(call, exp.Mode):
            grouping, measure = "GROUP BY ALL", "count(*)"
        else:
            kept.append(f"({text(call.expression)}) IS NOT NULL")
            grouping, measure = "", text(call.expression)
        best = "min" if isinstance(call, exp.ArgMin) else "max"
        found = probe.rows(
            f"""
            SELECT list(DISTINCT _winner ORDER BY _winner)[:{_NAMED + 1}] FROM (
                FROM (
                    SELECT {group} AS _group, {text(call.this)} AS _winner, {measure} AS _measure
                    {from_clause(select)} WHERE {all_of(kept)} {grouping})
                QUALIFY _measure = {best}(_measure) OVER (PARTITION BY _group))
            GROUP BY _group HAVING count(DISTINCT _winner) > 1 LIMIT 1""",
            select,
        )
        if found:
            yield _warning(text(call), [shown(winner) for winner in found[0][0]])


def _warning(ranking: str, names: Sequence[str]) -> str:
    more = " and more" if len(names) > _NAMED else ""
    return f"There is a tie for first place by {ranking}: {', '.join(names[:_NAMED])}{more}. Only one is reported."
