"""A project's metrics as fields. Their SQL is untrusted, so only what parses as one aggregate is written back out."""

from collections.abc import Mapping, Sequence

from analyst.agent.planners.builtin.fields import Field
from analyst.agent.planners.builtin.query import NO_ROW_VALUE, Expression
from analyst.agent.planners.builtin.tokens import plain_words
from analyst.agent.planners.builtin.vocabulary import expanded
from analyst.tools.catalog import Column, Metric, Table

_UNKNOWN_TO_SQLGLOT = ("mean", "fsum", "favg", "product", "geomean", "mad", "weighted_avg")


def stated_revenue(table: Table, fields: Sequence[Field]) -> list[Metric]:
    """The headers define it where the only figures are a price and the number sold, and no status can void a sale."""
    figures = sorted((field for field in fields if field.is_measure), key=lambda field: field.is_money)
    if len(figures) != 2 or any(field.truth or field.is_about("state") for field in fields):
        return []
    sold, price = figures
    stated = sold.is_about("quantity") and "sell" in sold.words and price.words in (("price",), ("unit", "price"))
    return [Metric(name="revenue", table=table.name, sql=f"sum({price.sql} * {sold.sql})")] if stated else []


def read_metric(metric: Metric, columns: Mapping[str, str]) -> Field:
    """`columns` has the SQL of its table's columns, by lower-case name. A ValueError says what is wrong."""
    import sqlglot
    from sqlglot import exp

    def aggregates(node: exp.Expr) -> bool:
        return isinstance(node, exp.AggFunc | exp.Filter) or (
            isinstance(node, exp.Anonymous) and node.name.lower() in _UNKNOWN_TO_SQLGLOT
        )

    try:
        tree = sqlglot.parse_one(metric.sql, read="duckdb", into=exp.Condition)
    except (sqlglot.errors.SqlglotError, RecursionError):
        raise ValueError("its SQL does not parse as one expression") from None
    outside = list(tree.walk(prune=aggregates))
    if (
        not any(map(aggregates, outside))
        or any(isinstance(node, exp.Column | exp.Star) for node in outside)
        or tree.find(exp.Block, exp.Query, exp.Table, exp.Window, exp.Placeholder, exp.Columns)
    ):
        raise ValueError("its SQL is not one aggregate expression")
    for column in list(tree.find_all(exp.Column)):
        if column.name.lower() not in columns:
            raise ValueError(f"{metric.table} has no column {column.name}")
        column.replace(sqlglot.parse_one(columns[column.name.lower()], read="duckdb"))
    # Only a plain sum stays bare, and so passes for a total that can be accumulated.
    sql = tree.sql("duckdb", comments=False, normalize_functions="lower")
    name = metric.name.replace("_", " ")
    return Field(
        Expression(NO_ROW_VALUE, name),
        Column(
            name=name,
            type="DOUBLE",
            comment=f"{metric.name} is defined as {metric.sql.strip()}. {metric.about}".strip(),
        ),
        expanded(plain_words(name)),
        metric=Expression(sql if aggregates(tree) else f"({sql})", name),
    )
