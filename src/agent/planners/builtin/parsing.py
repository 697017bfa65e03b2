"""Parse one linking of a question into a query. Every term must find its place, or there is no query."""

from dataclasses import replace
from itertools import pairwise

from analyst.agent.planners.builtin import comparisons
from analyst.agent.planners.builtin.conditions import gather_conditions
from analyst.agent.planners.builtin.drawing import asks_for_chart, read_chart
from analyst.agent.planners.builtin.measures import (
    asked_for,
    check_per_row,
    count,
    is_measure,
    is_thing,
    may_be_rows,
    only,
    read_measure,
)
from analyst.agent.planners.builtin.phrases import Phrased, phrase, stronger
from analyst.agent.planners.builtin.query import NO_ROW_VALUE, WHOLE_ROW, Expression, Misfit, Query, Unclear, literal
from analyst.agent.planners.builtin.rankings import Ranking
from analyst.agent.planners.builtin.safeguards import check_reading
from analyst.agent.planners.builtin.schema import Schema
from analyst.agent.planners.builtin.terms import Rewritten, Term, fold, of_kind, rewrite, without
from analyst.agent.planners.builtin.vocabulary import english, expanded, stems

_YES_OR_NO = ("is", "are", "was", "were", "does", "do", "did", "has", "have")


def parse(linked: list[Term], schema: Schema, *, drawn: bool, dates: str | None) -> Query:
    """`drawn` says that the answer has to be an image, and `dates` how to write one that is a date."""
    if of_kind(linked, "unsupported"):
        raise Misfit
    phrased = phrase(without(linked, "blanks"), schema)
    terms, rate = comparisons.take_rate(phrased.terms)
    terms = _drop_repeats(gather_conditions(terms, schema, phrased.clock), phrased)
    base = Query(shown=(), where=tuple(term.value.test for term in of_kind(terms, "condition")))
    if drawn or asks_for_chart(terms):
        query = read_chart(terms, base, schema, phrased.clock)
    else:
        if linked[0].words in _YES_OR_NO and not of_kind(terms, "ask", "count", "amount", "comparative"):
            raise Misfit
        query = _read_question(terms, base, schema)
        check_reading(linked, terms, query, schema)
    if rate is not None:
        query = comparisons.at_rate(query, rate)
    if NO_ROW_VALUE in query.sql or (of_kind(linked, "blanks") and "count(*)" in query.sql):
        raise Misfit
    if any(field.sql not in query.sql for field in phrased.hinted) or _is_of_other_tables(terms):
        raise Misfit
    if dates and not query.chart:
        query = _dated(query, dates, schema)
    return query if phrased.places is None or query.chart else _rounded(query, phrased.places)


def _is_of_other_tables(terms: list[Term]) -> bool:
    """A question that names nothing of this table's own is not about its rows."""
    fields = [term.value for term in of_kind(terms, "field")] + [
        term.value.field for term in of_kind(terms, "condition")
    ]
    far = any(field.hops > 1 for field in fields)
    fields = [field for field in fields if not (far and any(term.via and term.value is field for term in terms))]
    return bool(fields) and all(field.hops for field in fields) and not of_kind(terms, "rows")


def _drop_repeats(terms: list[Term], phrased: Phrased) -> list[Term]:
    """Keep one mention of each column, and none of one that only served a condition or a date part."""
    tests = [term.value for term in of_kind(terms, "condition")]
    picked = [test.field.sql for test in tests if test.options]
    if len(set(picked)) < len(picked) and not of_kind(terms, "than", "ratio"):
        raise Misfit
    fields = [test.field for test in tests] + [term.value for term in of_kind(terms, "field") if term.value.part]
    served = {test.field for test in tests} | {source for field in fields if field.part for source in field.sources}
    kept: list[Term] = []
    for at, term in enumerate(terms):
        if term.kind != "field" or of_kind(terms, "difference"):
            kept.append(term)
            continue
        before = terms[at - 1] if at else Term("start")
        wanted = before.kind in ("aggregate", "extreme", "commonest", "by", "distinct", "amount", "limit") or (
            before.kind in ("ask", "count", "start") and not term.via
        )
        wanted |= before.via == "implied" and not term.filler
        if earlier := next((other for other in kept if other.kind == "field" and other.value is term.value), None):
            place = kept.index(earlier)
            if before.kind != "extreme":
                kept[place] = replace(stronger(earlier, term), filler=earlier.filler)
                asked = "s" in term.filler or (terms[0].value == "what" and "do" in terms[1].filler)
                if earlier.via and asked and term.value.is_measure:
                    kept.append(Term("amount", "much"))  # "The oldest member's age" is the figure.
                continue
            # "The age of the oldest" asks for the figure itself.
            asks = not earlier.via and earlier.value.is_measure and "of" in before.filler
            kept[place : place + 1] = [Term("amount", "much")] if asks else []
            kept.append(replace(term if asks else stronger(earlier, term), filler=term.filler))
        elif (
            term.value not in served
            or (wanted and not (term.value.is_time and term.via == "said"))
            or (of_kind(terms, "amount") and term.value.is_measure and not any(map(is_measure, kept)))
        ):
            kept.append(term)
    return kept


def _read_question(terms: list[Term], base: Query, schema: Schema) -> Query:
    asks = of_kind(terms, "ask")
    if len(asks) > 1 or (asks and asks[0].value == "list" and of_kind(terms[: terms.index(asks[0])], "count")):
        raise Misfit
    ask = asks[0].value if asks else ""
    # Directly before a noun, "what" means "which".
    nouns = of_kind(terms[terms.index(asks[0]) + 1 :][:1], "field", "rows") if ask == "what" else []
    if any(not noun.filler and not is_measure(noun) for noun in nouns):
        ask = "which"
    terms = fold(terms, lambda term: term.kind in ("ask", "pause", "and", "between", "use"))
    if of_kind(terms, "pair"):
        return comparisons.read_pair(terms, base)
    if of_kind(terms, "share"):
        return comparisons.read_share(terms)
    if of_kind(terms, "difference", "ratio", "than"):
        return comparisons.read_difference(terms, schema)
    if (compared := comparisons.as_superlative(terms)) is not terms:
        terms, ask = compared, ask if ask in ("who", "when", "where") else "which"
    if any(word.value == "per" and after.value is None for word, after in pairwise(terms)) and not of_kind(
        terms, "aggregate"
    ):
        raise Misfit  # A figure "per visit" is no total.
    terms = rewrite(terms, _grouping)
    if ask in ("", "list", "what") and (whole := _read_rows(terms, base)):
        return whole
    groups = of_kind(terms, "group")
    terms = without(terms, "group", "aim") if groups else terms
    if of_kind(terms, "extreme", "commonest"):
        if any(group.via == "per" and not group.value.unique for group in groups):
            raise Unclear("it could mean the highest of the groups' totals, or the highest row in each group")
        kept = tuple(group.value.expression for group in groups if not group.value.unique or group.via == "each")
        return Ranking.of(terms, ask, replace(base, groups=kept), schema).query()
    if ask == "any" and base.where and all(map(is_thing, without(terms, "condition"))) and not groups:
        return replace(base, shown=(Expression("count(*) > 0", "whether there is any row", "boolean"),))
    if groups and ask not in ("who", "when", "where", "any"):
        return _read_grouped(terms, groups, base, schema)
    totalling = of_kind(terms, "aggregate", "count", "amount")
    if ask in ("which", "who", "when", "where", "any") or not (totalling or any(map(is_measure, terms))):
        return _read_lookup(terms, ask, base, schema)
    if ask == "list" and terms[0].plural and is_thing(terms[0]) and not totalling:
        raise Misfit  # "Name the candidates with a third of the vote" asks for no total of votes.
    figure = read_measure(without(terms, "single") if of_kind(terms, "aggregate") else terms, schema)
    for test in (term.value for term in of_kind(terms, "condition") if term.value.both):
        if not figure.sql.startswith(("sum", "count")) or len(test.options) == test.field.column.distinct:
            raise Unclear('"and" could ask for one figure or for one each; say "or" for one, "by" for each')
    if figure.sql.startswith("count(DISTINCT") and may_be_rows(counted := of_kind(terms, "field")[0], terms):
        rows = Expression(f"count({counted.value.sql})", f"number of rows with any {counted.value.text}", "integer")
        return replace(base, shown=(figure,), rival=replace(base, shown=(rows,)))
    return replace(base, shown=(figure,))


def _read_rows(terms: list[Term], base: Query) -> Query | None:
    """Whole rows, where they are asked for as "rows": those that match, the first few, or the top few by a column."""
    limit = next((term.value for term in of_kind(terms, "limit")), None)
    base = replace(base, shown=(WHOLE_ROW,), form="table")
    match without(terms, "condition", "limit"):
        case [Term("rows") as rows] if base.where:
            query = base
        case [Term("extreme", words="first" | "top"), Term("rows") as rows]:
            query = replace(base, limit=limit or (5 if rows.plural else 1))
        case [Term("extreme", "max" | "min" as end), Term("rows") as rows, Term("field", field)] if (
            limit and field.is_measure
        ):
            query = replace(base, limit=limit, order=field.expression, descending=end == "max")
        case _:
            return None
    return query if stems([rows.words]) in english("whole_rows") else None


def _grouping(before: Term, terms: list[Term]) -> Rewritten:
    match terms:
        case [Term("by", "by") as word, *_] if "be" in word.filler and before.kind == "condition":
            raise Misfit  # What "was by" someone is not split by them.
        case [Term("by") as word, Term("count"), Term("field", field) as named, *rest] if field.has_few_values:
            return [word, named], rest
        case [Term("by", word), Term("field" | "rows", field) as named, *rest] if not is_measure(named) or (
            field.has_few_values and word != "per" and (word != "by" or not named.via)
        ):
            if field is None and word != "by":
                return [], rest
            if field is not None and (
                before.kind not in ("field", "rows") or not is_measure(named) or word != "by" or is_measure(before)
            ):
                return [Term("group", field, named.words, via=word)], rest
            return [replace(named, filler=named.filler | {"by"})], rest
        case [Term("field", field) as named, *rest] if (
            before.kind == "group" and "and" in named.filler and not is_measure(named)
        ):
            return [Term("group", field, via=before.via)], rest
        case [Term("by", "by"), following, *rest]:
            return [replace(following, filler=following.filler | {"by"})], rest
    return None


def _read_grouped(terms: list[Term], groups: list[Term], base: Query, schema: Schema) -> Query:
    functions = {term.value for term in of_kind(terms, "aggregate")} - {"sum"}
    measures = [term.value for term in terms if is_measure(term)]
    first, running = groups[0].value, of_kind(terms, "running")
    if functions and groups[0].via == "per":
        if first.unique and measures and len(groups) == 1:
            return replace(base, shown=(read_measure(terms, schema),))  # "The average per order" is one figure.
        # A word that is not the column's own, as in "per departure", may be one for the rows.
        loose = set(stems(expanded(groups[0].words.split()))).isdisjoint(first.stems)
        if loose or first.is_time or first.part or (first.is_entity and any(f.adds is not False for f in measures)):
            raise Unclear(f"it could mean one figure for each {first.text}, or one over their totals")
    if of_kind(terms, "rows") and not without(terms, "rows", "condition"):
        terms = [Term("count", "many"), *terms]
    if of_kind(terms, "amount") and any(term.value.field is first for term in of_kind(terms, "condition")):
        raise Unclear(f"it could ask for one figure, or for one for each {first.text}")
    figure = read_measure(without(terms, "running"), schema)
    if (running and (len(groups) > 1 or not (first.is_time or first.part))) or (first.unique and figure == count()):
        raise Misfit
    keys = tuple(group.value.expression for group in groups)
    # Two things of another table may share a name.
    ids = tuple(group.value.key.expression for group in groups if group.value.key)
    shown = (*keys, comparisons.running(figure, keys[0]) if running else figure)
    return replace(base, shown=shown, groups=keys + ids, form="table")


def _read_lookup(terms: list[Term], ask: str, base: Query, schema: Schema) -> Query:
    """The values of one column in the rows that match."""
    named = of_kind(terms, "field", "rows")
    if without(terms, "field", "rows", "condition", "distinct") or ask == "any":
        raise Misfit
    wanted = (
        asked_for(ask, named)
        if ask in ("who", "when", "where")
        else [term for term in named[1:] if "s" in term.filler] or named
    )
    field = wanted[0].value if wanted else schema.unsaid(ask)
    others = [term for term in named if term not in wanted[:1]]
    if field is None or not all(is_thing(term) and term.filler.isdisjoint({"and", "s"}) for term in others):
        raise Misfit
    tests = [term.value for term in of_kind(terms, "condition")]
    several = bool(wanted and (wanted[0].plural or "all" in wanted[0].filler)) or bool(of_kind(terms, "distinct"))
    if (not tests and (not several or others)) or any(test.field is field and len(test.options) > 0 for test in tests):
        raise Misfit
    if ask == "who" and field.kind == "number":
        raise Unclear(f"{field.text} holds a number, not a name")
    if not ask and several and field.is_code and "id" not in expanded(wanted[0].words.split()):
        raise Unclear("it could ask for their number or for a list")
    if ask == "what" and wanted and wanted[0].via == "said" and field.is_time:
        raise Misfit  # "What was ordered" is no date.
    if not several and any(test.field.is_time and not test.options for test in tests):
        raise Unclear("it could ask for the next row or for all of them")
    check_per_row(field, terms)
    field = schema.called(field, wanted[0].words if wanted else "")
    several |= ask == "who" and not any(test.options and test.field.is_time for test in tests)
    if several and not any(test.names_a_row for test in tests):
        keys = tuple(dict.fromkeys((field.expression, schema.identity(field).expression)))
        return replace(base, shown=(field.expression,), groups=() if field.unique else keys, form="list")
    return replace(base, shown=(only(field),))


def _dated(query: Query, pattern: str, schema: Schema) -> Query:
    first = query.shown[0]
    if not first.date:
        if any(field.part and field.expression == first for field in schema.columns):
            raise Misfit  # A column of month names holds no date to write.
        return query
    written = Expression(f"strftime({first.date}, {literal(pattern)})", first.text, "string")
    groups = tuple(Expression(first.date, first.text) if group == first else group for group in query.groups)
    rival = query.rival and _dated(query.rival, pattern, schema)
    return replace(query, shown=(written, *query.shown[1:]), groups=groups, rival=rival)


def _rounded(query: Query, places: int) -> Query:
    figure = query.shown[-1]
    if figure.type != "number":
        return query
    sql = f"div_round({', '.join(figure.quotient)}, {places})" if figure.quotient else f"round({figure.sql}, {places})"
    shown = (*query.shown[:-1], Expression(sql, f"{figure.text} to {places} decimal places"))
    return replace(query, shown=shown, rival=query.rival and _rounded(query.rival, places))
