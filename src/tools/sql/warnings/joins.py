"""A join that multiplies rows (many-to-many, or a total over the side that it repeats), or that loses some."""

from collections.abc import Iterator
from typing import Any

from sqlglot import exp

from analyst.tools.facts.statements import percent
from analyst.tools.results import Doubt
from analyst.tools.sql.engine import quote_name
from analyst.tools.sql.warnings.filters import definition, is_stored
from analyst.tools.sql.warnings.probe import (
    Probe,
    all_of,
    conditions,
    from_clause,
    group_keys,
    own,
    shown,
    sources,
    text,
)

_Key = tuple[exp.Expr, exp.Expr]

_TOTALS = (exp.Sum, exp.Avg, exp.Median, exp.Stddev, exp.StddevSamp, exp.StddevPop, exp.Variance, exp.VariancePop)


def multiplied_rows(select: exp.Select, probe: Probe) -> Iterator[Doubt]:
    if not _is_lookup(select) or _ignores_repeats(select):
        return
    names = [source.alias_or_name for source in sources(select)]
    labels = {source.alias_or_name: source.name or source.alias for source in sources(select)}
    keys = "".join(f", {key}" for key in group_keys(select))
    counts = []
    for at in range(len(names)):
        row = f"_row{at}"
        counts += [
            f"count({row})",
            f"count(DISTINCT {row})",
            f"count(DISTINCT CASE WHEN {row} IS NOT NULL THEN row({row}{keys}) END)",
        ]
    joined = f"{from_clause(_numbered(select))} WHERE {all_of(conditions(select))}"
    found = probe.rows(f"SELECT count(*), {', '.join(counts)} {joined}", select)
    if not found:
        return
    total, *numbers = found[0]
    uses, rows, in_groups = (dict(zip(names, numbers[start::3], strict=True)) for start in range(3))
    # A row that counts once in each of several groups (a book under each of its subjects) is not a fault.
    if all(uses[name] > in_groups[name] for name in names):
        made_of = " and ".join(f"{rows[name]:,} of {labels[name]}" for name in names)
        yield Doubt(
            f"A many-to-many join multiplies rows: {total:,} rows from {made_of}, as its keys repeat on both sides."
        )
        return
    for call in own(select, *_TOTALS):
        measured = {source.alias_or_name for source in _measured(call, select, probe)}
        if measured and all(uses[name] > in_groups[name] for name in measured):
            name = min(measured)
            yield Doubt(
                f"A join multiplies the rows of {labels[name]} ({rows[name]:,} become {uses[name]:,}), "
                f"so {text(call)} counts some of them more than once."
            )


def lost_rows(select: exp.Select, probe: Probe) -> Iterator[Doubt]:
    """Rows whose key is missing from the list that they look it up in. A customer with no orders is no such loss."""
    if not _is_lookup(select):
        return
    for join in select.args["joins"]:
        for (rows, lookup), keys in _keys(join, select, probe).items():
            kept = join.side in ("FULL", "LEFT" if lookup is join.this else "RIGHT")
            if (join.side and not kept) or not is_stored(lookup, select) or _is_summary(lookup, select):
                continue
            if not (found := _unmatched(rows, lookup, keys, select, probe)):
                continue
            total, lost, misspelt, example = found
            name, other = (source.name or source.alias for source in (rows, lookup))
            key = next(keys[0][0].find_all(exp.Column)).name
            tidy = f", though {misspelt:,} would match in the same case and spacing" if misspelt else ""
            if misspelt or not kept:
                yield Doubt(
                    f"The join {'finds nothing for' if kept else 'drops'} {lost:,} of {total:,} rows of {name} "
                    f"({percent(lost / total)}), whose {key} is not in {other}{tidy}.",
                    f"One is {shown(example)}.",
                )
                break


def _is_summary(source: exp.Expr, select: exp.Select) -> bool:
    inner = definition(source, select)
    return inner is not None and inner.find(exp.Group, exp.AggFunc, exp.Distinct, exp.Join, exp.Values) is not None


def _keys(join: exp.Join, select: exp.Select, probe: Probe) -> dict[tuple[exp.Expr, exp.Expr], list[_Key]]:
    """For the joined source and each earlier one, in both orders: the pairs of expressions that must be equal."""
    pairs: list[_Key] = []
    for name in (each.name for each in join.args.get("using") or []):
        if (first := probe.source_of(exp.column(name), select)) is not None:
            mine, theirs = (exp.column(name, source.alias_or_name, quoted=True) for source in (first, join.this))
            pairs.append((mine, theirs))
    on = join.args.get("on")
    tests = (list(on.flatten()) if isinstance(on, exp.And) else [on.unnest()]) if on else conditions(select)
    pairs += [(test.this, test.expression) for test in tests if isinstance(test, exp.EQ)]
    found: dict[tuple[exp.Expr, exp.Expr], list[_Key]] = {}
    for left, right in pairs:
        a, b = (_source(side, select, probe) for side in (left, right))
        if a is not None and b is not None and a is not b and (a is join.this or b is join.this):
            found.setdefault((a, b), []).append((left, right))
            found.setdefault((b, a), []).append((right, left))
    return found


def _source(node: exp.Expr, select: exp.Select, probe: Probe) -> exp.Expr | None:
    """The one source that all its columns come from."""
    found = {probe.source_of(column, select) for column in node.find_all(exp.Column)}
    return found.pop() if len(found) == 1 else None


def _unmatched(
    rows: exp.Expr, lookup: exp.Expr, keys: list[_Key], select: exp.Select, probe: Probe
) -> tuple[Any, ...] | None:
    """How many rows there are, how many find nothing, how many of those would if tidied, and one such key."""
    wanted = all_of(test for test in conditions(select) if _source(test, select, probe) is rows)
    mine, theirs = (", ".join(f"{text(pair[side])} AS k{at}" for at, pair in enumerate(keys)) for side in (0, 1))
    same = all_of(f"_a.k{at} = _b.k{at}" for at in range(len(keys)))
    alike = all_of(f"lower(trim(_a.k{at}::VARCHAR)) = lower(trim(_b.k{at}::VARCHAR))" for at in range(len(keys)))
    counted = "SELECT *, count(*) AS n FROM (SELECT {} FROM {} WHERE {}) WHERE k0 IS NOT NULL GROUP BY ALL"
    found = probe.rows(
        f"""
        WITH _a AS ({counted.format(mine, text(rows), wanted)}), _b AS ({counted.format(theirs, text(lookup), "true")}),
            _lost AS (FROM _a ANTI JOIN _b ON {same})
        SELECT (SELECT sum(n) FROM _a), sum(n), (SELECT sum(n) FROM _lost _a SEMI JOIN _b ON {alike}), arg_max(k0, n),
            (SELECT avg(n) < 1.1 FROM _b), (SELECT max(n) > 1 FROM _a), EXISTS (FROM _b ANTI JOIN _a ON {same})
        FROM _lost""",
        select,
    )
    if not found:
        return None
    total, lost, misspelt, example, is_list, repeats, both_lose = found[0]
    # Where each side has a key once, one may simply be a part of the other.
    return (total, lost, misspelt, example) if lost and is_list and (repeats or both_lose) else None


def _is_lookup(select: exp.Select) -> bool:
    """Cross joins, range joins and self-joins are written in order to pair rows up."""
    joins = select.args.get("joins") or []
    tables = [source.name.lower() for source in sources(select) if isinstance(source, exp.Table)]
    return (
        bool(joins)
        and len(set(tables)) == len(tables)
        and all(isinstance(source, exp.Table | exp.Subquery) and source.alias_or_name for source in sources(select))
        and all(join.kind not in ("SEMI", "ANTI") and _has_key(join, select) for join in joins)
    )


def _has_key(join: exp.Join, select: exp.Select) -> bool:
    if join.args.get("using") or join.method == "NATURAL":
        return True
    tests = [join.args["on"]] if join.args.get("on") else conditions(select)
    equalities = (equality for test in tests for equality in test.find_all(exp.EQ))
    return any(equality.this.find(exp.Column) and equality.expression.find(exp.Column) for equality in equalities)


def _ignores_repeats(select: exp.Select) -> bool:
    calls = own(select, exp.AggFunc)
    if not calls:
        return bool(select.args.get("distinct") or select.args.get("group") or select.args.get("qualify"))
    return all(isinstance(call, exp.Min | exp.Max) or isinstance(call.this, exp.Distinct) for call in calls)


def _numbered(select: exp.Select) -> exp.Select:
    """The same query, with a row number added to each thing that it joins."""
    copy = select.copy()
    for at, source in enumerate(sources(copy)):
        numbered = f"(SELECT *, row_number() OVER () AS _row{at} FROM {text(source)})"
        source.replace(exp.var(f"{numbered} AS {quote_name(source.alias_or_name)}"))
    return copy


def _measured(call: exp.Expr, select: exp.Select, probe: Probe) -> list[exp.Expr]:
    """The sources of the numbers that are added up, leaving out columns that only choose among them."""
    if isinstance(call.this, exp.Distinct):
        return []
    parts = call.walk(prune=lambda node: isinstance(node, exp.Predicate) or _is_condition(node))
    columns = [part for part in parts if isinstance(part, exp.Column) and not _is_condition(part)]
    return [source for column in columns if (source := probe.source_of(column, select)) is not None]


def _is_condition(node: exp.Expr) -> bool:
    return isinstance(node.parent, exp.If | exp.Case) and node.arg_key == "this"
