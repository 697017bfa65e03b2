"""The figure that a question asks for: a count, an aggregate, or a value looked up."""

from collections.abc import Sequence
from itertools import pairwise

from analyst.agent.planners.builtin.fields import Field
from analyst.agent.planners.builtin.query import Expression, Misfit, Unclear, literal
from analyst.agent.planners.builtin.schema import Schema, is_event
from analyst.agent.planners.builtin.terms import Term, of_kind, without
from analyst.agent.planners.builtin.vocabulary import english, expanded, singular, stems

FIGURE_KINDS = ("field", "rows", "aggregate", "count", "amount", "distinct", "condition")
_WORDS = {
    "sum": "total",
    "mean": "mean",
    "median": "median",
    "max": "highest",
    "min": "lowest",
    "stddev": "sample standard deviation of",
    "stddev_pop": "population standard deviation of",
    "variance": "sample variance of",
    "var_pop": "population variance of",
    "range": "range of",
    "iqr": "interquartile range of",
}


def aggregate(function: str, field: Field, among: Expression | None = None) -> Expression:
    """`function` is a value of the grammar's `aggregate`, or max, min, or a percentile from 0 to 100."""
    if field.metric:
        if function != "sum" or among:
            raise Misfit  # A metric is an aggregate already.
        return field.metric
    value = f"CASE WHEN {among.sql} THEN {field.sql} END" if among else field.sql
    text = f"{_WORDS.get(function, f'percentile {function} of')} {field.text}" + (
        f" where {among.text}" if among else ""
    )
    if function in ("max", "min"):
        sql, kind = f"{function}({value})", field.expression.type if field.kind != "number" else "number"
        return Expression(sql, text, kind, date=field.expression.date and f"{function}({field.expression.date})")
    if not field.is_measure and not (field.part and field.kind == "number" and function != "sum"):
        raise Misfit
    sql = {
        "range": f"(max({value}) - min({value}))",
        "iqr": f"({_percentile(value, '75')} - {_percentile(value, '25')})",
    }.get(function, f"{function}({value})" if function in _WORDS else _percentile(value, function))
    exact = function == "mean" and field.column.type != "DOUBLE"
    return Expression(sql, text, quotient=(f"sum({value})", f"count({value})") if exact else None)


def _percentile(value: str, nth: str) -> str:
    return f"quantile_cont({value}, {int(nth) / 100})"


def count(field: Field | None = None, among: Expression | None = None) -> Expression:
    """Of the rows, or of a field's distinct values."""
    sql, text = (
        (f"count(DISTINCT {field.sql})", f"number of distinct {field.text}")
        if field
        else ("count(*)", "number of rows")
    )
    if among:
        sql, text = f"{sql} FILTER (WHERE {among.sql})", f"{text} where {among.text}"
    return Expression(sql, text, "integer")


def only(field: Field, among: Expression | None = None) -> Expression:
    """A value that the matching rows must agree on."""
    value = f"CASE WHEN {among.sql} THEN {field.sql} END" if among else field.sql
    fault = literal(f"The matching rows hold several values of {field.text}. Ask for a total, an average or a list.")
    sql = f"CASE WHEN count(DISTINCT {value}) > 1 THEN error({fault}) ELSE min({value}) END"
    text = field.text + (f" where {among.text}" if among else "")
    return Expression(sql, text, field.expression.type, date=sql if field.kind == "date" else None)


def is_measure(term: Term) -> bool:
    return term.kind == "field" and term.value.is_measure


def is_thing(term: Term) -> bool:
    """The rows, or the people and things that they are about: what "the price of a product" is a price of."""
    if term.kind != "field":
        return term.kind == "rows" and "have" not in term.filler
    if term.value.is_time or term.value.part:
        return term.words in ("day", "days") or (term.value.unique and term.value.part is not None)
    return not is_measure(term) and (term.value.is_entity or term.value.unique)


def asked_for(ask: str, named: Sequence[Term]) -> list[Term]:
    """The columns among those named that can answer "who", "when" or "where"."""
    fields = [term for term in named if term.value]
    if ask == "when":
        return [term for term in fields if term.value.is_time or term.value.part]
    if ask == "where":
        return [term for term in fields if term.value.has("place")]
    # "Who was the barista" names the column, whether or not its header is a known word.
    return [term for term in fields if term.value.has("person")] or [
        term for term in fields[:1] if "ask" in term.filler and (term.value.is_agent or term.value.is_trade)
    ]


def read_measure(terms: Sequence[Term], schema: Schema, among: Expression | None = None) -> Expression:
    """The one figure that these terms spell. Conditions among them are left to the caller."""
    if without(terms, *FIGURE_KINDS):
        raise Misfit
    functions = {term.value for term in of_kind(terms, "aggregate")}
    named = of_kind(terms, "field", "rows")
    figures = [field for field in schema.columns if field.is_measure]
    if of_kind(terms, "amount") and any("be" in term.filler for term in of_kind(terms, "condition")):
        figures = [field for field in figures if field.is_money and not field.is_about("balance")] or figures
    if not named and len(figures) == 1 and of_kind(terms, "aggregate", "amount") and not of_kind(terms, "count"):
        named = [Term("field", figures[0])]  # A table with one figure leaves no doubt about "the total".
    measures = [term for term in named if is_measure(term)]
    counting = of_kind(terms, "count", "distinct")
    if len(functions) > 1 or len(measures) > 1:
        raise Misfit
    if of_kind(terms, "distinct") or (not measures and functions <= {"sum"}):
        return _read_count(terms, named, schema, among)
    measured = measures[0] if measures else named[0] if named and named[0].kind == "field" else None
    if not measured:
        raise Misfit
    field = measured.value
    for term in named:
        if term is not measured and not (
            is_thing(term) or ("all" in term.filler and (term.plural or functions == {"sum"}))
        ):
            raise Misfit
    function = next(iter(functions), None)
    if counting:
        _check_counted(measured, counting[0], terms)
    if field.metric:
        return aggregate(function or "sum", field, among)
    # Unit prices, rates and percentages have no meaningful total.
    priced = field.is_money and field.adds is False and any(other.is_stock for other in schema.columns)
    if function == "sum" and (priced or "percent" in field.units or (field.has("ratio") and not field.is_money)):
        raise Misfit
    if function:
        return aggregate(function, field, among)
    # "What did Ana sell?" asks for no figure, and a team's games are not the sum of its players' games.
    if measured.via == "said" and (field.is_about("appearances") or not of_kind(terms, "count", "amount")):
        raise Misfit
    spent = field.is_money and measured.words in ("spend", "spent", "spending")
    done = any(term.filler & {"verb", "did"} for term in terms)
    if field.adds or spent or (field.adds is None and (done or (counting and measured.plural))):
        return aggregate("sum", field, among)
    if not among and not of_kind(terms, "condition"):
        raise Misfit
    return only(field, among)


def _check_counted(measured: Term, count: Term, terms: Sequence[Term]) -> None:
    """ "How many" gives a column's figure only if that column is what the words count."""
    field, after = measured.value, terms[terms.index(count) :]
    nouns = of_kind(after, "field", "rows", "condition")
    # In "how many croissants did we sell", a value names what the quantity counts.
    goods = nouns and nouns[0].kind == "condition" and field.adds and (measured.via or not measured.filler)
    goods = goods and not any(is_thing(term) and not term.filler for term in nouns[1:2])
    if count.value == "often" or (field.is_money and measured.via != "unit"):
        raise Misfit
    if measured in after and nouns[0] is not measured and not goods:
        raise Misfit
    # A column headed "Episode" numbers the episodes; one headed "Episodes" counts them.
    if field.adds is None and measured.plural and not field.units and field.text.lower() == singular(measured.words):
        raise Unclear(f"it could count the rows or add up {field.text}")


def _read_count(terms: Sequence[Term], named: list[Term], schema: Schema, among: Expression | None) -> Expression:
    asked, distinct = of_kind(terms, "count"), of_kind(terms, "distinct")
    conditions = [term.value for term in of_kind(terms, "condition")]
    # "Total orders" counts them, where "the total of the orders" and "total payments" are what they are worth.
    totalled = any(
        term.words == "total" and not after.filler for term, after in pairwise([*terms, Term("end")])
    ) and any(
        term.plural and is_thing(term) and not term.filler and stems([term.words]) not in english("sums")
        for term in named[:1]
    )
    if (
        not (asked or totalled)
        or of_kind(terms, "amount")
        or any(term.value != "sum" for term in of_kind(terms, "aggregate"))
        or any("have" in term.filler or term.kind == "field" for term in named[1:])
        # Ana has one row, so "how many times did Ana come?" asks for a figure in it.
        or any(test.names_a_row for test in conditions)
    ):
        raise Misfit
    if not named:
        if distinct or not (conditions or among):
            raise Misfit
        goods = any(
            test.field.is_about("product") or test.field.is_about("category") or test.field is schema.label
            for test in conditions
        )
        if goods and any(field.is_stock for field in schema.fields):
            raise Unclear("it could count rows or add up their quantities")
        # Rows with times of their own are events, whatever they belong to.
        if schema.parent and not any(f.is_time and f.rows_each < schema.parent.rows_each for f in schema.columns):
            raise Unclear(f"it could count rows or each {schema.parent.text} once")
        return count(among=among)
    counted, field = named[0], named[0].value
    if asked and asked[0].value == "often" and not is_event(stems(counted.words.split())):
        raise Misfit  # "How many times did members come?" does not count members.
    if counted.kind == "rows":
        return count(field if distinct and field and not field.unique else None, among)
    # Rooms are not room types, "how many have parking?" counts no kinds of parking, and days are not timestamps.
    shortened = expanded(counted.words.split()) == field.words[:-1] and field.stems[-1:] in english("endings")
    # A column of months, beside one of years, holds each month many times.
    cyclic = field in schema.columns and field.part != "year" and any(f.part == "year" for f in schema.columns)
    if (
        (not distinct and (shortened or not counted.plural or any(test.field is field for test in conditions)))
        or field.truth
        or (field.part and cyclic)
        or (field.is_measure and counted.filler - {"of", "the"})
        or (field.is_time and (counted.via or field.kind == "text" or field.column.type.startswith("TIMESTAMP")))
    ):
        raise Misfit
    check_per_row(field, terms)
    return count(schema.identity(field), among)


def may_be_rows(counted: Term, terms: Sequence[Term]) -> bool:
    """ "How many competitions" may count the rows of a list of them, though some share a name."""
    if counted.kind != "field" or counted.value.is_time or counted.value.part or of_kind(terms, "distinct"):
        return False
    if counted.value.is_code:
        # A number that comes back more often than it has values is a place in something else, as a line's is.
        if counted.value.words[-1:] == ("number",) and counted.value.rows_each > (counted.value.column.distinct or 0):
            return True
        return len(counted.value.words) == 1 and is_event(counted.value.stems)
    known = counted.value.concepts or counted.words.endswith(("ers", "ors", "ists"))
    # A book that is borrowed twice, or an award that is won twice, may count twice.
    again = counted.value.is_about("prizes") or (counted.value.has("object") and bool(of_kind(terms, "extreme")))
    return again or is_event(stems(counted.words.split())) or (not known and counted.value.rows_each < 2)


def check_per_row(field: Field, terms: Sequence[Term]) -> None:
    """A condition tests rows. Of something that has many rows, the question may have meant all of them together."""
    for term in of_kind(terms, "condition") if not field.unique else ():
        tested = term.value.field
        summed = tested.is_measure and (tested.adds is not False or not field.is_entity)
        if tested is not field and (summed or term.value.both or term.filler & {"not", "never", "no"}):
            raise Unclear(f'"{term.value.test.text}" could test each row or each {field.text} as a whole')
