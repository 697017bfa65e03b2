"""Compile a query to DuckDB SQL, and to the sentence that says how the question was read."""

from analyst.agent.plan import OutputType
from analyst.agent.planners.builtin.joins import Join
from analyst.agent.planners.builtin.query import WHOLE_ROW, Expression, Query, Reading, identifier, literal
from analyst.agent.planners.builtin.schema import Schema


def compile_query(query: Query, schema: Schema) -> Reading:
    program, sentence = _select(query, schema), _describe(query)
    if query.rival:
        other = _describe(query.rival)
        fault = literal(
            f"The question has two readings with different answers: {sentence}, or {other}. Ask for one of them."
        )
        program = (
            f"SELECT CASE WHEN one IS NOT DISTINCT FROM other THEN one ELSE error({fault}) END AS answer "
            f"FROM (SELECT ({program}) AS one, ({_select(query.rival, schema)}) AS other)"
        )
        sentence += f" (checked against {other})"
    kind: OutputType = "png_base64" if query.chart else query.shown[0].type if query.form == "value" else "json"
    tables = " joined to ".join([schema.table.name, *(join.target.name for join in _joins(query, schema))])
    defined = [field.column.comment for field in schema.columns if field.metric and field.metric.sql in program]
    return Reading(
        program, " ".join([f"{sentence[0].upper()}{sentence[1:]}, in {tables}.", *defined]), kind, query.chart
    )


def _joins(query: Query, schema: Schema) -> list[Join]:
    """Those that the query's columns need, and those that lead to them."""
    needed: list[Join] = []
    for join in reversed(schema.joins):
        if f"{identifier(join.target.name)}." in query.sql or any(other.source is join.target for other in needed):
            needed.insert(0, join)
    return needed


def _select(query: Query, schema: Schema) -> str:
    tests = [test.sql for test in query.where]
    if query.order or query.chart or query.form == "list":
        # A blank is neither a winner nor a category.
        present = query.groups or ((query.order,) if query.order else query.shown)
        tests += [f"{column.sql} IS NOT NULL" for column in present]
    table = identifier(schema.table.name)
    clauses = [f"FROM {table}", *(join.sql for join in _joins(query, schema))]
    if tests:
        clauses.append(f"WHERE {' AND '.join(tests)}")
    if query.groups:
        clauses.append(f"GROUP BY {', '.join(group.sql for group in query.groups)}")
    order = _order(query)
    if query.form == "list":
        ranked = f"SELECT {query.shown[0].sql} AS item, row_number() OVER ({order}) AS place {' '.join(clauses)}"
        return f"SELECT list(item ORDER BY place) AS answer FROM ({ranked})" + (
            f" WHERE place <= {query.limit}" if query.limit else ""
        )
    if query.untied and query.order:
        first = query.shown[0]
        fault = literal(f"Several rows share that {query.order.text}, and their {first.text} differs. Add a condition.")
        tied = f"SELECT {first.sql} AS item {' '.join(clauses)} QUALIFY rank() OVER ({order}) = 1"
        return (
            f"SELECT CASE WHEN count(DISTINCT item) > 1 THEN error({fault}) ELSE min(item) END AS answer FROM ({tied})"
        )
    if order:
        clauses.append(order)
    if query.limit:
        clauses.append(f"LIMIT {query.limit}" + (f" OFFSET {query.offset}" if query.offset else ""))
    # ORDER BY would take an alias before a column of the same name.
    alias = "result" if '"answer"' in order.lower() else "answer"
    shown = [_named(column) if query.form == "table" else f"{column.sql} AS {alias}" for column in query.shown]
    shown = [f"{table}.*"] if query.shown == (WHOLE_ROW,) else shown
    return f"SELECT {', '.join(shown)} {' '.join(clauses)}"


def _named(column: Expression) -> str:
    name = identifier(column.text)
    return name if name == column.sql else f"{column.sql} AS {name}"


def _order(query: Query) -> str:
    if query.order:
        return f"ORDER BY {query.order.sql} {'DESC' if query.descending else 'ASC'}"
    keys = [f"min({group.sort})" if group.sort else group.sql for group in query.groups]
    return f"ORDER BY {', '.join(keys)}" if keys else ""


def _describe(query: Query) -> str:
    first, last = query.shown[0].text, query.shown[-1].text
    if query.chart:
        spec = query.chart
        roles = {"x": spec.x, "y": spec.y, "value": spec.value, "colour": spec.series, "panels": spec.facet}
        text = f"a {spec.kind}{' chart' * (spec.kind != 'histogram')} with " + ", ".join(
            f"{role} = {name}" for role, name in roles.items() if name
        )
        text += ", and a regression line" * spec.regression + f", for the first {query.limit} by {last}" * bool(
            query.limit
        )
    elif query.shown == (WHOLE_ROW,) and not query.order:
        text = f"the first {query.limit} rows, in the table's own order" if query.limit else "every row"
    elif query.order:
        end = "highest" if query.descending else "lowest"
        place = (
            f"{query.limit} {end}"
            if query.form != "value"
            else f"{_nth(query.offset + 1)} {end}"
            if query.offset
            else end
        )
        holder = (
            "" if query.groups or query.form == "table" else " of the rows" if query.form == "list" else " of the row"
        )
        text = f"the {first}{holder} with the {place} {query.order.text}"
    elif query.form == "table":
        text = f"the {last} for each {' and '.join(column.text for column in query.shown[:-1])}"
    else:
        text = f"every {first}" if query.form == "list" else f"the {first}"
    tests = [f"({test.text})" if " or " in test.text and len(query.where) > 1 else test.text for test in query.where]
    return text + (f", where {' and '.join(tests)}" if tests else "")


def _nth(number: int) -> str:
    ending = {1: "st", 2: "nd", 3: "rd"}.get(0 if 10 < number % 100 < 14 else number % 10, "th")
    return f"{number}{ending}"
