"""The units of a query's columns, where those are plainly a source column's."""

from collections.abc import Sequence

from analyst.tools.catalog import Table


def units_of(sql: str, columns: Sequence[str], tables: Sequence[Table]) -> dict[str, str]:
    """A column keeps its unit through a total, an average, an extreme or rounding, and through nothing else.

    >>> from analyst.tools.catalog import Column
    >>> trips = Table(name="t", source="t.csv", rows=1, columns=[Column(name="fare", type="DOUBLE", unit="$")])
    >>> units_of("SELECT round(avg(fare), 2), count(fare) FROM t", ["mean", "n"], [trips])
    {'mean': '$'}
    >>> units_of("SELECT mean(fare) FROM t", ["answer"], [trips])
    {'answer': '$'}
    """
    units = {column.name.lower(): column.unit for table in tables for column in table.columns if column.unit}
    if not units:
        return {}
    import sqlglot
    from sqlglot import exp

    keeps = (exp.Alias, exp.Paren, exp.Round, exp.Filter, exp.Sum, exp.Avg, exp.Min, exp.Max, exp.Median, exp.Coalesce)
    try:
        query = sqlglot.parse_one(sql, read="duckdb")
    except (sqlglot.errors.SqlglotError, RecursionError):
        return {}
    if not isinstance(query, exp.Select) or len(query.selects) != len(columns) or query.is_star:
        return {}
    # An inner query may give another value the same name.
    renamed = {alias.alias.lower() for alias in query.find_all(exp.Alias) if alias.parent is not query}
    found = {}
    for name, node in zip(columns, query.selects, strict=True):
        # sqlglot does not know DuckDB's other name for avg.
        while isinstance(node, keeps) or (isinstance(node, exp.Anonymous) and node.name.lower() == "mean"):
            node = node.expressions[0] if isinstance(node, exp.Anonymous) else node.this
        if isinstance(node, exp.Column) and node.name.lower() in units.keys() - renamed:
            found[name] = units[node.name.lower()]
    return found
