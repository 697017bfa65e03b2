"""For each kind of fact, whether a SELECT falls foul of it. One that allows for the fact in any way does not."""

from __future__ import annotations

import re
from collections.abc import Callable

from sqlglot import exp

from analyst.tools.catalog import FactKind
from analyst.tools.facts.case import Case
from analyst.tools.facts.labels import parts_of, spellings_of
from analyst.tools.facts.names import identified, says, spaced
from analyst.tools.facts.tracing import Scope, Value

Finding = tuple[str, list[str]] | None
"""What follows for this query, and the cells that show it."""

_MEANS = (exp.Avg, exp.Median)
_COUNTING = r"how many|(?:number|count|percent|percentage|share|proportion|fraction) of(?: the| all)?|most|fewest|least"
_ADJECTIVES = r"(?: (?!(?:of|per|by|for|in|from|with|to|on|at|did|do|have|had|were|are|each|\w+s)\b)\w+){0,2}"


def _repeats(case: Case) -> Finding:
    scope, name = case.scope, case.fact.column
    nameless = identified(name) == "" or spaced(name) == "name"
    things = spaced(case.table.name).split() if nameless else (identified(name) or spaced(name)).split()[-1:]
    thing = f"(?:{'|'.join(map(re.escape, [*things, spaced(name)]))})"
    by_thing = any(says(column, f"{thing}(?: id| name)?$") for _, column in case.grouped)
    if case.table.name not in scope.rows.tables:
        return None
    apart = case.column in case.grouped | scope.rows.fixed or by_thing
    for value, _ in case.calls(exp.Sum, *(() if apart else _MEANS)):
        if value.plain and value.plain[1] in case.fact.amounts and not _slices(case):
            return f"{value.plain[1]}, which is copied onto each of them, counts more than once", []
    if apart:
        return None
    plural = "|".join(re.escape(re.sub(r"(?<=[^aeiou])y$", "ie", each)) for each in things)
    counted = case.asks(rf"(?:{_COUNTING}){_ADJECTIVES} (?:{plural})e?s|{thing} count")
    if counted and scope.own(exp.Count, exp.CountIf) and not scope.own(exp.Distinct):
        return f"counting rows counts some more than once: count each distinct {name}", []
    of_each = rf"{thing} (?:value|size|total|amount)|(?:\w+ ){{1,3}}(?:per|of an?) {thing}(?! (?:line|item|row))"
    if scope.own(*_MEANS) and case.asks(f"(?:average|mean|median|typical) (?:{of_each})"):
        return f"an average of rows is not one for each {name}: add up by {name} first", []
    return None


def _slices(case: Case) -> bool:
    """Whether the query takes each of its things once, as one year of a table by place and year does."""
    rest = {(case.table.name, name) for name in case.table.key} - {case.column}
    return case.fact.column in case.table.key and bool(rest) and rest <= case.scope.rows.fixed


def _name(case: Case) -> Finding:
    if any(value.plain == case.column for value, _ in case.calls(exp.Sum, exp.Avg)):
        name = re.escape(spaced(case.fact.column)).replace(r"\ ", " ?")
        if not case.asks(rf"(?:sum|mean|average)(?: value)? of (?:the )?{name}s?|{name} column"):
            return "its sum or average means nothing: count the rows instead", []
    return None


def _running(case: Case) -> Finding:
    time = (case.table.name, case.fact.related[0])
    if time in case.scope.rows.fixed | case.scope.rows.joined or any(key.plain == time for key in case.scope.keys):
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
    named = named or case.asks(re.escape(spaced(case.fact.column).partition(" ")[0]))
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
    if case.asks("net|balance"):
        return None
    earning = case.asks("earn|earned|income|received|deposits?|credits?|refunds?|positive")
    spending = case.asks("spend|spent|spending|expenses?")
    if not earning and (spending or case.asks("purchases?|payments?|transactions?|expensive")) and _by_size(case):
        return "money out ranks below money in, however large it is: compare sizes, or keep one sign", []
    if not (earning or spending):
        return None
    if scope.keys or any(
        table == case.table.name and not says(name, "date|time|month|year") for table, name in scope.rows.filtered
    ):
        return None
    if not scope.own(exp.Filter) and any(value.plain == case.column for value, _ in case.calls(exp.Sum, *_MEANS)):
        return "its sum sets money in against money out: keep one sign", []
    return None


def _by_size(case: Case) -> bool:
    """Whether the query takes a higher figure for a larger one, in a ranking or against a threshold."""
    scope = case.scope
    least = [value for value, _ in case.calls(exp.Min)]
    if any(value.plain == case.column for value in (*case.rankings(), *least)):
        return (_ascends(scope) or bool(least)) == case.asks("smallest|least|lowest|cheapest")
    return any(
        scope.value(test.this).plain == case.column and test.expression.is_number and test.expression.to_py() > 0
        for test in scope.own(exp.GT, exp.GTE, exp.LT, exp.LTE)
    )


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
    if any(case.labelled()) and not case.asks("combinations?"):
        return "whole cells are counted instead of the choices: split them first", case.fact.cells[:2]
    for _, wanted in case.compared():
        if missed := [cell for cell in case.fact.cells if cell not in wanted and wanted & set(parts_of(cell))]:
            return (
                None
                if case.asks("only|just|exactly")
                else ("a test of the whole cell misses some: split it first", missed[:2])
            )
    return None


CHECKS: dict[FactKind, Callable[[Case], Finding]] = {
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
