"""A join that multiplies rows: many-to-many, or a total over the side whose rows it repeats."""

from collections.abc import Iterator

from sqlglot import exp

from analyst.tools.sql.engine import quote_name
from analyst.tools.sql.warnings.probe import Probe, all_of, conditions, from_clause, group_keys, own, sources, text

_TOTALS = (exp.Sum, exp.Avg, exp.Median, exp.Stddev, exp.StddevSamp, exp.StddevPop, exp.Variance, exp.VariancePop)


def multiplied_rows(select: exp.Select, probe: Probe) -> Iterator[str]:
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
            f"count(DISTINCT row({row}{keys})) FILTER ({row} IS NOT NULL)",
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
        yield f"A many-to-many join multiplies rows: {total:,} rows from {made_of}. Its keys repeat on both sides."
        return
    for call in own(select, *_TOTALS):
        measured = {source.alias_or_name for source in _measured(call, select, probe)}
        if measured and all(uses[name] > in_groups[name] for name in measured):
            name = min(measured)
            yield (
                f"A join multiplies the rows of {labels[name]} ({rows[name]:,} become {uses[name]:,}), "
                f"so {text(call)} counts some of them more than once."
            )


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
