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
    terms = fold(rewrite(terms, _contraction), lambda term: term.kind == "filler")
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
        case [Term("filler", "s") as word, *rest] if before.kind == "ask":
            return [replace(word, value="be")], rest
    return None


def _relative(before: Term, terms: list[Term]) -> Rewritten:
    """ "Who" and "where" do not ask in "people who" and "rows where"; "show me which" asks once."""
    match terms:
        case [Term("ask", "list" | "what"), Term("ask") as second, *rest] if "that" not in second.filler:
            return [second], rest
        case [Term("ask", "who" | "which" | "where" | "when") as word, following, *rest] if "that" in word.filler or (
            before.kind in (*_NOUNS, "tail")
            and (
                not word.filler
                or word.value == "where"
                or (word.value == "who" and "all" in word.filler)
                or (word.value == "which" and word.filler <= {"in", "for"} and following.kind != "field")
            )
        ):
            return [replace(following, filler=following.filler | {"that"})], rest
    return None


def _instruction(before: Term, terms: list[Term]) -> Rewritten:
    match terms:
        case [Term("use"), Term("field", field), Term("pause"), *rest] | [Term("use"), Term("field", field), *rest] if (
            before.kind in ("pause", "start") and (not rest or terms[2].kind == "pause")
        ):
            return [Term("hint", field)], rest
        case [Term("round", "verb") as word, Term("answer" | "tail"), *rest] | [
            Term("answer"),
            Term("round" | "number") as word,
            *rest,
        ]:
            return [word], rest
        case [Term("round", "verb"), Term("number", number), Term("round", "places"), *rest] | [
            Term("number", number),
            Term("round", "places"),
            *rest,
        ] if number.value in range(13):
            return [Term("places", int(number.value))], rest
        case [Term("round", "verb"), Term("round", "whole"), *rest] | [Term("round", "whole"), *rest]:
            return [Term("places", 0)], rest
        case [Term("ordinal", nth), Term("percentile", "nth"), *rest] if nth <= 100:
            return [Term("aggregate", str(nth), filler=terms[0].filler)], rest
        case [Term("percentile", nth) as term, *rest] if nth != "nth":
            return [replace(term, kind="aggregate")], rest
    return None


def _tail(before: Term, terms: list[Term]) -> Rewritten:
    """Drop a word that adds nothing to its neighbour: "sales amount", "amount of rain", "the name of the oldest"."""
    match terms:
        case [Term("tail") as tail, *rest] if not tail.filler - {"s"} and before.kind in _NOUNS:
            # Of a thing, only its name is the thing itself. The value of stock is not its quantity.
            thing = before.kind == "rows" or (before.kind == "field" and before.value.is_entity)
            priced = tail.words == "value" and before.kind == "field" and before.value.is_stock
            return None if priced or (thing and tail.words not in ("name", "names")) else ([], rest)
        case [Term("tail") as tail, following, *rest] if (
            (tail.words in listed("naming") and following.kind in ("condition", "number"))
            or (tail.words in ("name", "names") and "of" in following.filler)
            or (tail.words in listed("sizes") and following.kind == "field" and following.value.is_measure)
        ):
            return [replace(following, filler=tail.filler)], rest
    return None


def _drop_echoes(terms: list[Term]) -> list[Term]:
    named = {term.value for term in of_kind(terms, "field") if term.via != "echo"}
    for term in (term for term in terms if term.via == "echo"):
        periods = {PERIODIC.get(word, word) for word in (term.words, *term.value.words)} & {*PERIODIC.values()}
        if term.value not in named or len(periods) > 1:  # An "annual" income is not the monthly one.
            raise Misfit
    return fold(terms, lambda term: term.via == "echo")


def _repeat(before: Term, terms: list[Term]) -> Rewritten:
    match terms:
        case [Term("field", one) as first, Term("field", other) as second, *rest] if (
            one is other and "and" not in second.filler
        ):
            return [replace(stronger(first, second), filler=first.filler)], rest
        case [Term("rows") as first, Term("rows") as second, *rest] if (
            not second.filler and second.value is first.value
        ):
            return [replace(second, filler=first.filler)], rest
        case [Term("rows", words="rows") as first, Term("rows") as second, *rest] if second.filler & {"of", "in"}:
            return [first], rest
        case [Term("rows", plural=False) as first, Term("field", field, via="") as second, *rest] if not (
            second.filler or (field.hops and field.key)
        ) and (before.kind in ("aggregate", "extreme") or not field.is_measure):
            return [replace(second, filler=first.filler)], rest
        case [Term("condition"), Term("field", words="rate"), *_]:
            raise Misfit  # "The pass rate" is not another column's rate among those who passed.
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
            if sign in "+-" and (left.column.nulls or right.column.nulls):
                raise Misfit  # A blank may stand for nothing, or for a figure that is not known.
            divisor = f"nullif({right.sql}, 0)" if sign == "/" else right.sql
            value = Expression(f"({left.sql} {sign} {divisor})", f"({left.text} {sign} {right.text})")
            return [Term("field", computed(value, left, right), filler=terms[0].filler)], rest
        case [Term("part", "day"), Term("between"), Term("field", start), Term("and"), Term("field", end), *rest] if (
            start.kind == end.kind == "date"
        ):
            sql, text = f"abs(date_diff('day', {start.sql}, {end.sql}))", f"days between {start.text} and {end.text}"
            days = computed(Expression(sql, text, "integer"), start, end, words=("elapsed", "average"))
            return [Term("field", days, filler=terms[0].filler)], rest
    return None


def _date_part(schema: Schema, clock: Field | None, before: Term, terms: list[Term]) -> Rewritten:
    match terms:
        case [Term("part", "year" | "month"), Term("when") as when, *rest] if when.filler <= {"of"}:
            return [replace(when, filler=terms[0].filler)], rest
        case [Term("part", part) as term, *rest]:
            return [replace(term, kind="field", value=schema.part(part, clock))], rest
        case [Term("periodic", part) as term, *rest]:
            rated = any({*PERIODIC, "hourly"} & set(named.value.words) for named in of_kind(rest[:1], "field"))
            if rated or (any(field.is_personal for field in schema.part(part, clock).sources) and not clock):
                raise Misfit  # An "annual fee" is not a fee for each year of joining.
            return [Term("by", "per", filler=term.filler), Term("field", schema.part(part, clock), term.words)], rest
    return None


def _limit(before: Term, terms: list[Term]) -> Rewritten:
    """ "The top 3", "the 3 oldest", "which 3 teams"."""
    match terms:
        case [Term("extreme") as top, Term("number", number) as size, *rest] if not size.filler and _is_size(number):
            if top.value in ("earliest", "latest") and not of_kind(rest, *_NOUNS):
                return None  # "The first 404" may be one row.
            later = of_kind(rest, "extreme", "commonest") if top.words == "top" else []
            return [Term("limit", int(number.value)), *([] if later else [top])], rest
        case [Term("number", number) as size, Term("extreme" | "commonest" | "field" | "rows") as following, *rest] if (
            _is_size(number)
            and not following.filler
            and (before.kind in ("ask", "start", "draw", "kind") or size.filler == {"of", "the"})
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
