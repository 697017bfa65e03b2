"""A filter value that matches nothing in its column: usually a spelling, a case or a format that the data lacks."""

from collections.abc import Iterator

from sqlglot import exp

from analyst.tools.results import Doubt
from analyst.tools.sql.engine import quote_name, quote_text
from analyst.tools.sql.warnings.probe import Probe, own, shown, text

_MAX_VALUES = 20
_NEAR = 0.85


def unmatched_values(select: exp.Select, probe: Probe) -> Iterator[Doubt]:
    for comparison in own(select, exp.EQ, exp.NEQ, exp.In, exp.Like, exp.ILike):
        subject, values = _sides(comparison)
        columns = list(subject.find_all(exp.Column))
        if not values or len(columns) != 1 or subject.find(exp.AggFunc, exp.Window, exp.Select):
            continue
        source = probe.source_of(columns[0], select)
        if source is None:
            continue
        operator = comparison.key.upper() if isinstance(comparison, exp.Like | exp.ILike) else "="
        for value in values[:_MAX_VALUES]:
            test = f"{text(subject)} {operator} {text(value)}"
            probed = f"SELECT EXISTS (FROM {text(source)} WHERE {test}), EXISTS (FROM {text(source)})"
            if probe.rows(probed, select) != [(False, True)] or _was_pruned(columns[0], test, probe):
                continue
            near = _near_values(subject, _given(value, probe), source, probe)
            # Ruling out or labelling what is absent is ordinary caution, unless something very like it is present.
            if near or (_selects_rows(comparison) and is_stored(source, select)):
                hint = f"Near values: {', '.join(near)}." if near else ""
                written = f"{text(subject)} {operator} {text(_given(value, probe))}"
                yield Doubt(f"The filter {written} matches nothing in {_searched(source, select, probe)}.", hint)


def _given(value: exp.Expr, probe: Probe) -> exp.Expr:
    """A parameter's value, to show and to find near values by."""
    return value.transform(
        lambda node: exp.convert(probe.parameters[node.name.lower()]) if isinstance(node, exp.Placeholder) else node
    )


def _was_pruned(column: exp.Column, test: str, probe: Probe) -> bool:
    """Whether the test holds for a partition that was not read."""
    for partitions in probe.pruned.values():
        if values := partitions.get(column.name.lower()):
            listed = ", ".join(text(exp.convert(value)) for value in values)
            table = f"(SELECT unnest([{listed}]) AS {quote_name(column.name)}) AS {quote_name(column.table or '_')}"
            if probe.rows(f"SELECT EXISTS (FROM {table} WHERE {test})") != [(False,)]:
                return True
    return False


def _searched(source: exp.Expr, select: exp.Select, probe: Probe) -> str:
    name = source.name or source.alias or "its subquery"
    is_derived = definition(source, select) is not None
    in_part = source.name.lower() in probe.pruned or (is_derived and probe.pruned)
    return f"the partitions of {name} that were read" if in_part else name


def _sides(comparison: exp.Expr) -> tuple[exp.Expr, list[exp.Expr]]:
    """What is compared, and the literals that it is compared with."""
    if isinstance(comparison.parent, exp.Escape):
        return comparison.this, []
    subject, others = comparison.this, comparison.expressions or [comparison.expression]
    if isinstance(subject, exp.Literal | exp.Placeholder) and isinstance(comparison, exp.EQ | exp.NEQ):
        subject, others = comparison.expression, [subject]
    # A test for zero or for empty text is a check on the data, and finding none is its answer.
    literals = [(other, other.this if isinstance(other, exp.Cast) else other) for other in others]
    return subject, [
        other
        for other, bare in literals
        if isinstance(bare, exp.Literal | exp.Placeholder) and bare.name not in ("", "0")
    ]


def _selects_rows(comparison: exp.Expr) -> bool:
    negated = isinstance(comparison, exp.NEQ) or comparison.args.get("negate")
    clause = comparison.find_ancestor(exp.Not, exp.If, exp.Where, exp.Join, exp.AggFunc, exp.Select)
    if isinstance(clause, exp.If):
        clause = clause.find_ancestor(exp.AggFunc, exp.Select)
    return not negated and isinstance(clause, exp.Where | exp.Join | exp.AggFunc)


def is_stored(source: exp.Expr, select: exp.Select) -> bool:
    """A value may be missing from a subquery only because the subquery filtered it out, or never computed it."""
    inner = definition(source, select)
    return inner is None or not inner.find(exp.Where, exp.Having, exp.Qualify, exp.Limit, exp.Case, exp.Window)


def definition(source: exp.Expr, select: exp.Select) -> exp.Expr | None:
    """The query behind a CTE or a subquery."""
    derived = {cte.alias.lower(): cte.this for cte in select.root().find_all(exp.CTE)}
    return derived.get(source.name.lower()) if isinstance(source, exp.Table) else source


def _near_values(subject: exp.Expr, value: exp.Expr, source: exp.Expr, probe: Probe) -> list[str]:
    if not value.is_string:
        return []
    wanted = quote_text(value.name.strip("% ").lower())
    found = probe.rows(
        f"""
        SELECT cell FROM (SELECT DISTINCT {text(subject)} AS cell FROM {text(source)}),
            LATERAL (SELECT lower(trim(cell::VARCHAR)) AS folded)
        WHERE typeof(cell) = 'VARCHAR' AND (
            jaro_winkler_similarity(folded, {wanted}) >= {_NEAR}
            OR (length({wanted}) >= 3 AND contains(folded, {wanted})))
        ORDER BY jaro_winkler_similarity(folded, {wanted}) DESC, cell LIMIT 3""",
        source,
    )
    return [shown(cell) for (cell,) in found]
