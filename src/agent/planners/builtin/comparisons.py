"""Figures made of two others: shares, stated rates, differences, ratios, correlations and slopes."""

from dataclasses import replace
from decimal import Decimal

from analyst.agent.planners.builtin.fields import Field
from analyst.agent.planners.builtin.measures import aggregate, count, is_measure, is_thing, read_measure
from analyst.agent.planners.builtin.query import Expression, Misfit, Query, Unclear
from analyst.agent.planners.builtin.schema import Schema
from analyst.agent.planners.builtin.terms import Term, fold, of_kind, without
from analyst.agent.planners.builtin.vocabulary import english, stems

_VERBS = frozenset({"be", "have", "do", "did", "verb", "that"})


def quotient(above: Expression, below: Expression, *, percent: bool = False) -> Expression:
    top = f"100 * {above.sql}" if percent else above.sql
    text = f"{above.text}, {'as a percentage of' if percent else 'divided by'} the {below.text}"
    return Expression(f"{top} / nullif({below.sql}, 0)", text, quotient=(top, below.sql))


def running(figure: Expression, along: Expression) -> Expression:
    if not figure.sql.startswith(("sum(", "count(*)")):
        raise Misfit
    order = f"min({along.sort})" if along.sort else along.sql
    return Expression(f"sum({figure.sql}) OVER (ORDER BY {order})", f"cumulative {figure.text.removeprefix('total ')}")


def take_rate(terms: list[Term]) -> tuple[list[Term], Decimal | None]:
    """Take out "10% of" or "the tax at 10%", and leave the total that it applies to."""
    rates = [
        at
        for at, term in enumerate(terms[:-1])
        if term.kind == "number" and terms[at + 1].kind == "share" and terms[at + 1].words == "percent"
    ]
    if len(rates) != 1:
        return terms, None
    at, levies = rates[0], of_kind(terms, "levy")
    rest = terms[:at] + terms[at + 2 :]
    if levies:
        # "Sales with 10% tax" is not the tax.
        first = terms.index(levies[0])
        opener = terms[at] if at == first - 2 else levies[0]
        if len({term.words for term in levies if term.value == "levy"}) != 1 or (
            opener.filler and any(map(is_measure, terms[: terms.index(opener)]))
        ):
            raise Misfit
    elif at + 2 >= len(terms) or "of" not in terms[at + 2].filler or without(terms[:at], "ask", "amount"):
        return terms, None
    return without(rest, "levy"), terms[at].value.value


def at_rate(query: Query, percent: Decimal) -> Query:
    figure = query.shown[-1]
    if query.chart or query.order or not figure.sql.startswith("sum("):
        raise Misfit
    part = Expression(f"{figure.sql} * {percent / 100:f}", f"{figure.text} × {percent}%")
    return replace(query, shown=(*query.shown[:-1], part))


def read_pair(terms: list[Term], base: Query) -> Query:
    pairs, fields = of_kind(terms, "pair"), of_kind(terms, "field")
    if (
        len({term.value for term in pairs}) > 1
        or len(fields) != 2
        or without(terms, "pair", "field", "rows", "condition", "versus", "by")
    ):
        raise Misfit
    first, second = (term.value for term in fields)
    if first.kind != "number" or second.kind != "number":
        raise Misfit
    if pairs[0].value == "slope":
        if not of_kind(terms, "versus", "by") and "in" not in fields[1].filler:
            raise Unclear('a slope needs its direction: say "the slope of Y against X"')
        figure = Expression(
            f"regr_slope({first.sql}, {second.sql})", f"least-squares slope of {first.text} against {second.text}"
        )
    elif of_kind(terms, "by"):
        raise Misfit
    else:
        function, name = (
            ("corr", "Pearson correlation") if pairs[0].value == "correlation" else ("covar_samp", "sample covariance")
        )
        figure = Expression(f"{function}({first.sql}, {second.sql})", f"{name} of {first.text} and {second.text}")
    return replace(base, shown=(figure,))


def read_share(terms: list[Term]) -> Query:
    """ "What share of A are B": B is the part, and any other condition narrows the whole."""
    terms = fold(terms, lambda term: term.kind == "by" and term.value == "by")
    shares, tests, fields = of_kind(terms, "share"), of_kind(terms, "condition"), of_kind(terms, "field")
    if (
        not tests
        or without(terms, "share", "condition", "field", "rows", "aggregate", "amount")
        or any(term.value != "sum" or not fields for term in of_kind(terms, "aggregate"))
    ):
        raise Misfit
    for whole in filter(is_measure, fields[:1]):
        if (whole.via and whole.words != "money") or of_kind(terms[: terms.index(whole)], "rows"):
            raise Misfit
        # Things are returned or are recurring, where money comes from somewhere or goes to something.
        described = any(term.value.field.truth or term.filler & {"be", "have"} for term in tests)
        if whole.plural and whole.value.is_money and (described or stems([whole.words]) not in english("sums")):
            raise Misfit
    verbal = [term for term in tests if term.filler & _VERBS and terms.index(term) > terms.index(shares[0])]
    part = tests[tests.index(verbal[0]) :] if verbal else tests
    if any("and" not in term.filler for term in part[1:]) or (
        len(tests) > 1 and (not verbal or "that" in part[0].filler)
    ):
        raise Unclear("it does not say which condition makes the part and which the whole")
    among = Expression(
        " AND ".join(term.value.test.sql for term in part), " and ".join(term.value.test.text for term in part)
    )
    coded = fields and fields[0].value.is_code and not of_kind(terms, "rows")
    if not fields:
        above, below = count(among=among), count()
    elif len(fields) == 1 and is_measure(fields[0]) and (of_kind(terms, "aggregate") or _has_parts(fields[0].value)):
        above, below = aggregate("sum", fields[0].value, among), aggregate("sum", fields[0].value)
    elif len(fields) == 1 and not is_measure(fields[0]) and (fields[0].value.unique or coded):
        above, below = count(fields[0].value, among), count(fields[0].value)
    else:
        raise Misfit
    figure = quotient(above, below, percent=shares[-1].value == "percent")
    return Query(shown=(figure,), where=tuple(term.value.test for term in tests if term not in part))


def _has_parts(field: Field) -> bool:
    return (field.is_plural or field.is_money) if field.adds is None else field.adds


def read_difference(terms: list[Term], schema: Schema) -> Query:
    """One figure for two values of a column."""
    tests = of_kind(terms, "condition")
    paired = [term for term in tests if len(term.value.options) == 2] or [
        term for term in tests if sum(other.value.field is term.value.field for other in tests) == 2
    ]
    sides = [option for term in paired for option in term.value.options]
    words = of_kind(terms, "comparative")
    if (
        len(sides) != 2
        or (words and not of_kind(terms, "count", "amount"))
        or len(words) != len(of_kind(terms, "than"))
        or len(words) + len(of_kind(terms, "difference", "ratio")) != 1
    ):
        raise Misfit
    rest = without(terms, "difference", "ratio", "than", "comparative")
    rest = [
        term
        for at, term in enumerate(rest)
        if not any(term.kind == other.kind and term.value == other.value for other in rest[:at])
    ]
    if all(term.kind == "condition" or (is_thing(term) and (term.plural or term.kind == "rows")) for term in rest):
        rest.insert(0, Term("count", "many"))
    first, second = (read_measure(rest, schema, side) for side in sides)
    if of_kind(terms, "ratio"):
        figure = quotient(first, second)
    elif words:
        first, second = (first, second) if words[0].value == ">" else (second, first)
        figure = Expression(f"{first.sql} - {second.sql}", f"{first.text}, minus the {second.text}")
    else:
        figure = Expression(f"abs({first.sql} - {second.sql})", f"gap between the {first.text} and the {second.text}")
    return Query(shown=(figure,), where=tuple(term.value.test for term in tests if term not in paired))


def as_superlative(terms: list[Term]) -> list[Term]:
    """ "Which sold more, A or B?" is "which of A and B sold the most?"."""
    words = of_kind(terms, "comparative")
    two = any(term.value.kind == "text" and term.value.column.distinct == 2 for term in of_kind(terms[:1], "field"))
    if len(words) != 1 or not (two or any(len(term.value.options) > 1 for term in of_kind(terms, "condition"))):
        return terms
    word = words[0]
    plenty = word.words in ("more", "less", "fewer")
    value = {">": ("max", "most"), "<": ("min", "fewest")}[word.value][plenty]
    implied = word.words not in ("more", "less", "fewer", "higher", "lower", "greater")
    return [
        replace(term, kind="extreme", value=value, via="implied" if implied else "") if term is word else term
        for term in terms
    ]
