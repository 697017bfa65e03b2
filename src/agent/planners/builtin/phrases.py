"""Rules that tidy a linking before it is parsed: small words, repeated mentions, date parts and arithmetic."""

from dataclasses import dataclass, replace
from functools import partial

from analyst.agent.planners.builtin.fields import PERIODIC, Field, computed
from analyst.agent.planners.builtin.literals import Number
from analyst.agent.planners.builtin.query import Expression, Misfit
from analyst.agent.planners.builtin.schema import Schema
from analyst.agent.planners.builtin.terms import Rewritten, Term, fold, of_kind, rewrite, without
from analyst.agent.planners.builtin.vocabulary import listed

_NOUNS = ("field", "rows", "condition")
_STRENGTH = ("", "unit", "said", "implied", "echo")


@dataclass
class Phrased:
    terms: list[Term]
    clock: Field | None
    """The date column that the question names, if it names just one."""
    hinted: list[Field]
    """The columns that it says to use."""
    places: int | None


def phrase(terms: list[Term], schema: Schema) -> Phrased:
    terms = fold(rewrite(terms, _contraction), lambda term: term.kind == "glue")
    for rule in (_relative, _instruction):
        terms = rewrite(terms, rule)
    hinted, places = [term.value for term in of_kind(terms, "hint")], {term.value for term in of_kind(terms, "places")}
    terms = _drop_echoes(rewrite(without(terms, "hint", "places"), _tail))
    terms = rewrite(rewrite(terms, _repeat), _arithmetic)
    times = {term.value for term in of_kind(terms, "field") if term.value.is_time} | {
        field for field in hinted if field.is_time
    }
    dates = {field for field in times if field.kind == "date"} or times
    clock = dates.pop() if len(dates) == 1 else None
    if clock and clock.words == ("year",):
        clock = None
    for rule in (partial(_date_part, schema, clock), _limit):
        terms = rewrite(terms, rule)
    if len(places) > 1:
        raise Misfit
    return Phrased(terms, clock, hinted, next(iter(places), None))


def _contraction(before: Term, terms: list[Term]) -> Rewritten:
    """ "What's" is "what is", and no possessive."""
    match terms:
        case [Term("glue", "s") as word, *rest] if before.kind == "ask":
            return [replace(word, value="be")], rest
    return None


def _relative(before: Term, terms: list[Term]) -> Rewritten:
    """ "Who" and "where" do not ask in "people who" and "rows where"; "show me which" asks once."""
    match terms:
        case [Term("ask", "list" | "what"), Term("ask") as second, *rest] if "that" not in second.glue:
            return [second], rest
        case [Term("ask", "who" | "which" | "where" | "when") as word, following, *rest] if "that" in word.glue or (
            before.kind in (*_NOUNS, "tail")
            and (
                not word.glue
                or word.value == "where"
                or (word.value == "who" and "all" in word.glue)
                or (word.value == "which" and word.glue <= {"in", "for"} and following.kind != "field")
            )
        ):
            return [replace(following, glue=following.glue | {"that"})], rest
        case [Term("tail", words="names"), Term("ask", "who") as word, *rest] if "all" in word.glue:
            return [replace(word, glue=frozenset())], rest
        case [Term("ask", "list") as word, following, *rest] if (
            before.kind != "start"
            and word.words in ("get", "give", "report", "see", "provide", "show", "list")
            and before.kind != "pause"
        ):
            return [replace(following, glue=following.glue | word.glue | {"verb"})], rest
    return None


def _instruction(before: Term, terms: list[Term]) -> Rewritten:
    match terms:
        case [Term("use"), Term("field", field), Term("pause"), *rest] | [Term("use"), Term("field", field), *rest] if (
            before.kind in ("pause", "start") and (not rest or terms[2].kind == "pause")
        ):
            return [Term("hint", field)], rest
        case [Term("answer"), Term("round" | "number"), *_] if before.kind != "round":
            return [], terms[1:]
        case [Term("round", "verb"), Term("answer" | "tail"), *rest]:
            return [terms[0]], rest
        case [Term("round", "verb"), Term("number", number), Term("round", "places"), *rest] | [
            Term("number", number),
            Term("round", "places"),
            *rest,
        ] if number.value in range(13):
            return [Term("places", int(number.value))], rest
        case [Term("round", "verb"), Term("round", "whole"), *rest] | [Term("round", "whole"), *rest]:
            return [Term("places", 0)], rest
        case [Term("ordinal", nth), Term("percentile", "nth"), *rest] if nth <= 100:
            return [Term("aggregate", str(nth), glue=terms[0].glue)], rest
        case [Term("percentile", nth) as term, *rest] if nth != "nth":
            return [replace(term, kind="aggregate")], rest
    return None


def _tail(before: Term, terms: list[Term]) -> Rewritten:
    """ "Sales amount", "amount of rain", "the name of the oldest"."""
    match terms:
        case [Term("tail") as tail, *rest] if not tail.glue - {"s"} and (
            before.kind in ("field", "condition") or (before.kind == "rows" and tail.words in ("name", "names"))
        ):
            if tail.words == "value" and before.kind == "field" and before.value.is_stock:
                raise Misfit  # The value of stock is not its quantity.
            return (
                ([], rest)
                if before.kind != "field" or not before.value.is_entity or tail.words in ("name", "names", "number")
                else None
            )
        case [Term("tail") as tail, following, *rest] if tail.words in listed("naming") and following.kind in (
            "condition",
            "number",
        ):
            return [replace(following, glue=tail.glue)], rest
        case [Term("tail") as tail, Term("field" | "condition" | "missing") as following, *rest] if (
            following.kind != "field"
            or (
                following.value.is_measure
                and tail.words not in ("name", "names", "type", "group", "category", "team", "class", "status")
            )
            or tail.words in ("value", "values")
        ):
            if (
                following.kind == "field"
                and not following.value.is_money
                and (tail.words == "money" or (tail.words == "value" and before.value == "sum"))
            ):
                raise Misfit
            if following.kind != "condition" or (not following.glue and not tail.plural):
                return [replace(following, glue=tail.glue)], rest
        case [Term("tail") as tail, Term("field" | "rows" | "extreme") as following, *rest] if (
            tail.words in ("name", "names") and "of" in following.glue
        ):
            return [replace(following, glue=tail.glue)], rest
    return None


def _drop_echoes(terms: list[Term]) -> list[Term]:
    named = {term.value for term in of_kind(terms, "field") if term.via != "echo"}
    if any(term.via == "echo" and term.value not in named for term in terms):
        raise Misfit
    return fold(terms, lambda term: term.via == "echo")


def _repeat(before: Term, terms: list[Term]) -> Rewritten:
    match terms:
        case [Term("field", one) as first, Term("field", other) as second, *rest] if (
            one is other and "and" not in second.glue
        ):
            return [replace(stronger(first, second), glue=first.glue)], rest
        case [Term("rows") as first, Term("rows") as second, *rest] if not second.glue and second.value is first.value:
            return [replace(second, glue=first.glue)], rest
        case [Term("rows", plural=False) as first, Term("field", field, via="") as second, *rest] if (
            not second.glue and (before.kind in ("aggregate", "extreme") or not field.is_measure)
        ):
            return [replace(second, glue=first.glue)], rest
        case [Term("field", owner, plural=False) as first, Term("field", field, via="") as second, *rest] if (
            owner.is_entity
            and not second.glue
            and not field.is_time
            and (before.kind in ("aggregate", "extreme") or not field.is_measure)
        ):
            return [replace(second, glue=first.glue)], rest
        case [Term("field", words="spend" | "spent") as verb, Term("field", field) as named, *rest] if (
            field.is_money and "in" in named.glue and not named.via
        ):
            return [replace(named, glue=verb.glue, words=verb.words)], rest  # "Spent on parts"
        case [Term("condition"), Term("field", words="rate"), *_]:
            raise Misfit  # "The pass rate" is not another column's rate among those who passed.
        case [Term("aggregate", one) as first, Term("aggregate", other), *rest] if one == other:
            return [first], rest
    return None


def stronger(one: Term, other: Term) -> Term:
    """Of two mentions of a column, the one that names it more plainly."""
    return min(one, other, key=lambda term: _STRENGTH.index(term.via))


def _arithmetic(before: Term, terms: list[Term]) -> Rewritten:
    match terms:
        case [Term("field", left), Term("arithmetic", sign), Term("field", right), *rest] if (
            left.is_measure and right.is_measure
        ):
            if of_kind(rest[:1], "arithmetic") or (sign == "/" and before.kind == "aggregate"):
                raise Misfit  # Precedence, and a total of ratios against a ratio of totals, are left to a model.
            divisor = f"nullif({right.sql}, 0)" if sign == "/" else right.sql
            value = Expression(f"({left.sql} {sign} {divisor})", f"({left.text} {sign} {right.text})")
            return [Term("field", computed(value, left, right), glue=terms[0].glue)], rest
        case [Term("part", "day"), Term("between"), Term("field", start), Term("and"), Term("field", end), *rest] if (
            start.kind == end.kind == "date"
        ):
            return _days(start, end, terms[0]), rest
        case [Term("part", "day"), Term("field", start) as first, Term("field", end) as second, *rest] if (
            start.kind == end.kind == "date" and "from" in first.glue and "to" in second.glue
        ):
            return _days(start, end, terms[0]), rest
    return None


def _days(start: Field, end: Field, at: Term) -> list[Term]:
    if (start.column.min or "") > (end.column.min or "") and (start.column.max or "") > (end.column.max or ""):
        start, end = end, start
    days = Expression(f"date_diff('day', {start.sql}, {end.sql})", f"days from {start.text} to {end.text}", "integer")
    return [Term("field", computed(days, start, end, words=("elapsed", "average")), glue=at.glue)]


def _date_part(schema: Schema, clock: Field | None, before: Term, terms: list[Term]) -> Rewritten:
    match terms:
        case [Term("part", "year" | "month"), Term("when") as when, *rest] if when.glue <= {"of"}:
            return [replace(when, glue=terms[0].glue)], rest
        case [Term("part", part) as term, *rest]:
            return [replace(term, kind="field", value=schema.part(part, clock))], rest
        case [Term("periodic", part) as term, *rest]:
            rated = any({*PERIODIC, "hourly"} & set(named.value.words) for named in of_kind(rest[:1], "field"))
            if rated or (any(field.is_personal for field in schema.part(part, clock).sources) and not clock):
                raise Misfit  # An "annual fee" is not a fee for each year of joining.
            return [Term("by", "per", glue=term.glue), Term("field", schema.part(part, clock), term.words)], rest
    return None


def _limit(before: Term, terms: list[Term]) -> Rewritten:
    """ "The top 3", "the 3 oldest", "which 3 teams"."""
    match terms:
        case [
            Term("extreme") as top,
            Term("number", number) as size,
            Term("extreme" | "commonest") as other,
            *rest,
        ] if top.words == "top" and _is_size(number):
            return [Term("limit", int(number.value)), other], rest
        case [Term("extreme") as top, Term("extreme" | "commonest") as other, *rest] if (
            top.words == "top" and other.via
        ):
            return [other], rest
        case [Term("extreme") as top, Term("number", number) as size, *rest] if not size.glue and _is_size(number):
            later = of_kind(rest, "extreme", "commonest") if top.words == "top" else []
            return [Term("limit", int(number.value)), *([] if later else [top])], rest
        case [Term("number", number) as size, Term("extreme" | "commonest" | "field" | "rows") as following, *rest] if (
            _is_size(number)
            and not following.glue
            and (before.kind in ("ask", "start", "draw", "kind") or size.glue == {"of", "the"})
        ):
            if following.kind in ("extreme", "commonest") or (
                following.plural
                and of_kind(rest, "extreme", "commonest")
                and not (following.value and following.value.is_measure)
            ):
                return [Term("limit", int(number.value)), following], rest
    return None


def _is_size(number: Number) -> bool:
    return number.value == int(number.value) and 1 <= number.value <= 1000 and not number.scaled
