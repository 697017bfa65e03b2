"""The figure that a question asks for: a count, an aggregate, or a value looked up."""

from collections.abc import Sequence

from analyst.agent.planners.builtin.fields import Field
from analyst.agent.planners.builtin.query import Expression, Misfit, Unclear, literal
from analyst.agent.planners.builtin.schema import Schema, is_event
from analyst.agent.planners.builtin.terms import Term, of_kind, without
from analyst.agent.planners.builtin.vocabulary import english, expanded, stems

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
    value = f"CASE WHEN {among.sql} THEN {field.sql} END" if among else field.sql
    text = f"{_WORDS.get(function, f'percentile {function} of')} {field.text}" + (
        f" where {among.text}" if among else ""
    )
    if function in ("max", "min"):
        return Expression(f"{function}({value})", text, field.expression.type if field.kind != "number" else "number")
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
    return Expression(sql, field.text + (f" where {among.text}" if among else ""), field.expression.type)


def is_measure(term: Term) -> bool:
    return term.kind == "field" and term.value.is_measure


def is_thing(term: Term) -> bool:
    """The rows, or the people and things that they are about: what "the price of a product" is a price of."""
    if term.kind != "field":
        return term.kind == "rows" and "have" not in term.glue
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
    # "Who was the barista" and "who supplies it" name the column, whether or not its header is a known word.
    return [term for term in fields if term.value.has("person")] or [
        term
        for term in fields[:1]
        if term.value.kind == "text"
        and "ask" in term.glue
        and (_names_doers(term.value) or (not term.via and term.glue - {"ask", "the"} == {"be"}))
    ]


def _names_doers(field: Field) -> bool:
    return field.is_agent or field.text.lower().endswith(("er", "or"))


def read_measure(terms: Sequence[Term], schema: Schema, among: Expression | None = None) -> Expression:
    """The one figure that these terms spell. Conditions among them are left to the caller."""
    if without(terms, *FIGURE_KINDS):
        raise Misfit
    functions = {term.value for term in of_kind(terms, "aggregate")}
    named = of_kind(terms, "field", "rows")
    figures = [field for field in schema.columns if field.is_measure]
    if of_kind(terms, "amount") and any("be" in term.glue for term in of_kind(terms, "condition")):
        figures = [field for field in figures if field.is_money] or figures  # "How much is overdue?"
    if not named and len(figures) == 1 and of_kind(terms, "aggregate", "amount") and not of_kind(terms, "count"):
        named = [Term("field", figures[0])]  # A table with one figure leaves no doubt about "the total".
    if functions and schema.worth and not of_kind(terms, "count") and len(named) == 1 and _is_a_sum(named[0], terms):
        named = [Term("field", schema.worth)]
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
            is_thing(term) or ("all" in term.glue and (term.plural or functions == {"sum"}))
        ):
            raise Misfit
    if counting:
        nouns = of_kind(terms[terms.index(counting[0]) :], "field", "rows", "condition") or [terms[-1]]
        # In "how many new members visited", the members are counted.
        qualified = nouns[0].kind == "condition" and nouns[1:] and is_thing(nouns[1]) and not nouns[1].glue
        counted = nouns[1] if qualified else nouns[0]
        if counting[0].value == "often" or (
            counted is not measured and counted.kind != "condition" and terms.index(measured) > terms.index(counting[0])
        ):
            raise Misfit
        spans = measured.plural and bool(field.units) and field.adds is None
        if (field.is_money and measured.via != "unit") or (
            counted.kind == "condition" and (not (field.adds or spans) or (measured.glue and not measured.via))
        ):
            raise Misfit
    quantified = any(other.is_stock and other is not field for other in schema.columns)
    if (
        functions == {"sum"}
        and (field.is_about("price") or field.words[:1] == ("unit",))
        and field.is_money
        and not field.adds
        and quantified
        and "unit" not in measured.words
    ):
        raise Misfit  # A total of unit prices is seldom what is meant.
    if functions == {"sum"} and (
        "percent" in field.units
        or ("per" in field.words and not field.is_money)
        or (field.has("ratio") and float(field.column.max or 2) <= 1)
    ):
        raise Misfit
    # A column headed "Episode" numbers the episodes; one headed "Episodes" counts them.
    if (
        counting
        and field.adds is None
        and not measured.via
        and not field.units
        and field.text.lower() == " ".join(expanded(measured.words.split())) != measured.words
    ):
        raise Unclear(f"it could count the rows or add up {field.text}")
    if functions:
        return aggregate(functions.pop(), field, among)
    if stems([measured.words]) in english("trading") and not of_kind(terms, "count", "amount"):
        raise Misfit  # "What did Ana sell?" asks for no figure.
    if (
        field.is_about("appearances")
        and schema.is_of_people
        and measured.via == "said"
        and not any(term.value.field.unique for term in of_kind(terms, "condition"))
    ):
        raise Misfit  # A team's games are not the sum of its players' games.
    spent = field.is_money and measured.words in ("spend", "spent", "spending")
    if (
        field.adds
        or spent
        or (
            field.adds is None
            and (
                (counting and (measured.plural or field.is_timing or any("verb" in term.glue for term in terms)))
                or "did" in {kind for term in terms for kind in term.glue}
                or (measured.plural and any(term.glue & {"verb", "field"} for term in terms))
            )
        )
    ):
        return aggregate("sum", field, among)
    if not among and not of_kind(terms, "condition"):
        raise Misfit
    return only(field, among)


def _is_a_sum(named: Term, terms: Sequence[Term]) -> bool:
    """ "The average invoice" is what one is worth, and so is what "the orders add up to"."""
    summed = any(term.words in ("add up", "adds up", "come to") for term in terms)
    return named.kind == "rows" and (summed or not named.plural) and stems([named.words]) in english("dealings")


def _read_count(terms: Sequence[Term], named: list[Term], schema: Schema, among: Expression | None) -> Expression:
    asked = of_kind(terms, "count")
    conditions = [term.value for term in of_kind(terms, "condition")]
    totalled = (
        any(term.words == "total" for term in terms)
        and named
        and "of" not in named[0].glue  # "The total of the orders" is what they are worth.
        and all(term.plural and is_thing(term) and (term.kind == "rows" or term.value.is_entity) for term in named)
    )
    if (
        of_kind(terms, "amount")
        or not (asked or totalled)
        or any(term.value != "sum" for term in of_kind(terms, "aggregate"))
    ):
        raise Misfit
    if not asked and named[0].words in ("sales", "expenses", "payments", "purchases", "charges", "claims", "donations"):
        raise Misfit  # Their total is a sum of money.
    if any("have" in term.glue or (term.kind == "field" and "all" not in term.glue) for term in named[1:]):
        raise Misfit
    if not named:
        stocked = any(field.is_stock for field in schema.fields)
        heads = asked[0].words in ("headcount", "head count") and schema.is_of_people
        bare = heads or (asked[0].words == "how many" and not stocked)
        if not (conditions or among or bare) or of_kind(terms, "distinct"):
            raise Misfit
        if any(test.names_a_row for test in conditions):
            raise Misfit  # Ana has one row, so "how many times did Ana come?" asks for a figure in it.
        if (
            stocked
            and asked[0].value == "many"
            and any(
                test.field.is_about("product") or test.field.is_about("category") or test.field is schema.label
                for test in conditions
            )
        ):
            raise Unclear("it could count rows or add up their quantities")
        return count(among=among)
    if conditions and named[0].kind == "field" and any(term.kind == "field" for term in named[1:]):
        raise Misfit  # "Students who passed all subjects" tests each student's rows together.
    field = named[0].value
    if named[0].kind == "rows":
        if asked and asked[0].value == "often" and named[0].plural and not is_event(stems(named[0].words.split())):
            raise Misfit  # "How many times did members come?" does not count members.
        return count(field if of_kind(terms, "distinct") and field and not field.unique else None, among)
    if any(test.field is field and len(test.options) == 1 for test in conditions) and not of_kind(terms, "distinct"):
        return count(among=among)  # "How many replies are pending" has one kind of reply, and many rows.
    if field.is_measure and named[0].glue - {"of", "the"}:
        raise Misfit  # In "how many different shops did we spend at", no sums are counted.
    if field.truth or (asked and asked[0].value == "often") or (field.is_time and named[0].via):
        raise Misfit
    if (
        len(field.words) > 1
        and expanded(named[0].words.split()) == field.words[:-1]
        and field.stems[-1:] in english("endings")
        and not of_kind(terms, "distinct")
    ):
        raise Misfit  # Rooms are not room types.
    if asked and asked[0].words == "how many" and not (named[0].plural or of_kind(terms, "distinct")):
        raise Misfit  # "How many have parking?" does not count kinds of parking.
    if field.part == "year" and field.kind == "text":
        raise Misfit  # Its cells may be spans of years.
    check_per_row(field, terms)
    return count(schema.identity(field), among)


def may_be_rows(counted: Term, terms: Sequence[Term]) -> bool:
    """ "How many competitions" may count the rows of a list of them, though some share a name."""
    if counted.kind != "field" or counted.value.kind != "text" or of_kind(terms, "distinct"):
        return False
    known = counted.value.concepts or counted.words.endswith(("ers", "ors", "ists"))
    # A book that is borrowed twice, or an award that is won twice, may count twice.
    again = counted.value.is_about("prizes") or (counted.value.has("object") and bool(of_kind(terms, "extreme")))
    return again or is_event(stems(counted.words.split())) or (not known and counted.value.rows_each < 2)


def check_per_row(field: Field, terms: Sequence[Term]) -> None:
    """A condition tests rows. Of something that has many rows, the question may have meant all of them together."""
    conditions = of_kind(terms, "condition")
    # Within one city, a table of cities by days has one row a day.
    once = any(
        len(term.value.options) == 1 and field.is_time and field.rows_each == term.value.field.column.distinct
        for term in conditions
    )
    for term in conditions if not field.unique and not once else ():
        tested = term.value.field
        if tested is field or tested in field.sources:
            continue
        if tested.is_measure and (tested.adds is not False or not (field.is_entity or field.is_time or field.part)):
            raise Unclear(f'"{term.value.test.text}" could test each row or each {field.text} as a whole')
        if term.value.both or ("not" in term.glue and not tested.truth) or term.glue & {"never", "no"}:
            raise Unclear(f'"{term.value.test.text}" could test each row or each {field.text} as a whole')
