"""Rules that gather a question's numbers, dates and values into conditions on its rows."""

from dataclasses import dataclass, replace
from decimal import Decimal
from functools import partial

from analyst.agent.planners.builtin.fields import Field
from analyst.agent.planners.builtin.literals import Number, When, date_test
from analyst.agent.planners.builtin.query import Expression, Misfit, Unclear, identifier
from analyst.agent.planners.builtin.schema import Schema
from analyst.agent.planners.builtin.terms import Condition, Rewritten, Term, of_kind, rewrite, without
from analyst.agent.planners.builtin.vocabulary import is_past

_MEASURING = ("aggregate", "extreme", "percentile", "running")
_HAVING = frozenset({"have", "with", "do", "did", "verb"})


@dataclass(frozen=True)
class Bound:
    """A comparison that still lacks its column. A range has two."""

    limits: tuple[tuple[str, Number | When | str], ...]

    @property
    def field(self) -> Field | None:
        return next((limit.field for _, limit in self.limits if isinstance(limit, Number) and limit.field), None)

    @property
    def is_time(self) -> bool:
        return isinstance(self.limits[0][1], When)


def gather_conditions(terms: list[Term], schema: Schema, clock: Field | None) -> list[Term]:
    """`clock` is the date column that the question names, if it names just one."""
    counting = bool(of_kind(terms, "count", "share"))
    rules = (
        _attach_unit,
        _bound,
        partial(_bind, schema, clock),
        _name_value,
        _join,
        partial(_presence, counting),
        _negate,
        _either,
    )
    for rule in rules:
        terms = rewrite(terms, rule)
    return terms


def _attach_unit(before: Term, terms: list[Term]) -> Rewritten:
    match terms:
        case [Term("number", Number(field=None) as number) as first, Term("field", field) as unit, *rest] if (
            field.is_measure and not unit.filler and unit.via != "implied"
        ):
            percent = unit.words.startswith("percent")
            return [replace(first, value=replace(number, field=field, percent=percent), via=unit.via)], rest
        case [Term("number", Number(percent=False) as number) as first, Term("share", "percent"), *rest]:
            return [replace(first, value=replace(number, percent=True))], rest
    return None


def _bound(before: Term, terms: list[Term]) -> Rewritten:
    def bound(*limits: tuple[str, Number | When | str]) -> list[Term]:
        return [Term("bound", Bound(limits), filler=terms[0].filler)]

    match terms:
        case [Term("between"), Term("number" | "when") as low, Term("and" | "through"), high, *rest] | [
            Term("number" | "when") as low,
            Term("through"),
            high,
            *rest,
        ] if high.kind == low.kind:
            return bound(*_range(low.value, high.value)), rest
        case [Term("number" | "when") as low, high, *rest] if high.kind == low.kind and "to" in high.filler:
            return bound(*_range(low.value, high.value)), rest
        case [
            Term("number", number),
            Term("or" | "and"),
            Term("field", field, via="implied"),
            Term("comparative", operator),
            *rest,
        ]:
            return bound((f"{operator}=", replace(number, field=field))), rest
        case [Term("by", words="by") as word, Term("condition", value) as test, *rest] if value.field.kind == "text":
            return [replace(test, filler=word.filler | test.filler)], rest  # "By card" groups nothing.
        case [Term("comparative", operator), Term("than"), *rest]:
            return [Term("compare", operator, filler=terms[0].filler)], rest
        case [Term("compare", operator), Term("number", number), *rest] | [
            Term("number", number),
            Term("onward", operator),
            *rest,
        ]:
            return bound((operator, number)), rest
        case [Term("timing", operator), Term("when", when), *rest] | [
            Term("when", when),
            Term("onward", operator),
            *rest,
        ]:
            return bound((operator, when)), rest
        case [Term("compare", operator) as word, Term("when", when), *rest] if word.words.startswith(
            ("on or", "up to")
        ) or (before.kind == "field" and before.value.is_time):
            return bound((operator, when)), rest
        case [Term("compare", operator), Term("aggregate", "mean" | "median" as middle), *rest]:
            return bound((operator, middle)), rest
        case [Term("when", when) as period, *rest]:
            if "to" in period.filler or (before.kind == "by" and before.value == "by"):
                raise Misfit  # "By March" and "to March" may take in all that came before.
            return bound(("=", when)), rest
    return None


def _range(low: Number | When, high: Number | When) -> tuple[tuple[str, Number | When], ...]:
    """What is said once holds for both ends: "between 1 and 2 million", "from March to May 2024"."""
    if isinstance(low, When) and isinstance(high, When):
        low = replace(low, year=low.year or high.year)
        if (low.year or 0, low.month or 0) > (high.year or low.year or 0, high.month or 12):
            raise Misfit
    elif (
        isinstance(low, Number)
        and isinstance(high, Number)
        and (low.value > high.value or (high.scaled and not low.scaled and low.value < 1000))
    ):
        raise Misfit
    return (">=", low), ("<=", high)


def _bind(schema: Schema, clock: Field | None, before: Term, terms: list[Term]) -> Rewritten:
    def condition(field: Field | None, bound: Bound) -> list[Term]:
        filler = terms[0].filler | ({"verb"} if terms[0].via == "said" else set())
        return [Term("condition", _compare(schema, field, bound), filler=filler)]

    match terms:
        case [Term("field", words="year" | "month" | "week" | "day") as unit, Term("bound", bound) as limit, *_] if (
            bound.is_time and "the" in unit.filler and not limit.filler and bound.limits[0][0] in ("<", ">")
        ):
            raise Misfit  # "The year before 2013" is one year.
        case [Term("field", field), Term("bound", bound), *rest] if (
            bound.is_time and field.is_time and before.kind not in ("by", "ask", "extreme", "count")
        ):
            return condition(field, bound), rest
        case [Term("bound", bound), *rest] if bound.is_time:
            # A date of hiring does not date a salary, nor one of opening a closing.
            dated = [] if clock else [field for field in schema.columns if field.is_time]
            if not any(map(schema.is_plain_time, dated)) and any(
                field.is_personal or is_past(before.words) for field in dated
            ):
                raise Misfit
            return condition(clock, bound), rest
        case [Term("field", field), Term("bound", bound), *rest] if (
            not bound.is_time and field.kind == "number" and not _is_apart(terms[1])
        ):
            # After an aggregate the test is of groups. Before a noun, the number counts that noun.
            counted = any(
                not term.filler and not term.via and term.value is not field
                for term in of_kind(rest[:1], "field", "rows")
            )
            if before.kind in _MEASURING or counted or bound.field not in (None, field):
                raise Misfit
            return condition(field, bound), rest
        case [Term("field", left), Term("compare", operator), Term("field", right) as other, *rest] if (
            left.is_measure and right.is_measure and left is not right and not other.via
        ):
            if before.kind in _MEASURING or left.units != right.units or left.has("rank") or right.has("rank"):
                raise Misfit
            test = Expression(f"{left.sql} {operator} {right.sql}", f"{left.text} {operator} {right.text}")
            return [Term("condition", Condition(left, test), filler=terms[0].filler)], rest
        case [Term("bound", bound), Term("field", field) as named, *rest] if (
            bound.field is None and field.is_measure and named.filler <= {"in", "of", "the"}
        ):
            return condition(field, bound), rest
        case [Term("bound", bound), *rest]:
            return condition(bound.field, bound), rest
        case [Term("field" | "rows", Field() as field) as named, Term("number", number) as value, *rest] if _can_equal(
            before, named, value
        ):
            field = field if field.kind == "number" else schema.identity(field) if named.kind == "field" else schema.key
            if field and field.kind == "number":
                return condition(field, Bound((("=", number),))), rest
        case [Term("number", Number(field=Field() as field) as number), *rest] if before.kind != "levy":
            if "verb" in terms[0].filler and not field.has_few_values:
                raise Misfit  # To "reach 100" may be to pass it.
            # "A $2 bn film" is one that reached that figure.
            return condition(
                field, Bound(((">=" if number.scaled and rest and rest[0].kind == "rows" else "=", number),))
            ), rest
    return None


def _is_apart(bound: Term) -> bool:
    """In "the pay of those over 50" and "the price with at least 3 rooms", the test is not of the column before it."""
    return (
        bool(bound.filler & {"for", "with", "all"})
        or {"of", "that"} <= bound.filler
        or (bool(bound.value.field) and "have" in bound.filler)
    )


def _can_equal(before: Term, named: Term, number: Term) -> bool:
    if named.kind == "rows" and (named.plural or number.filler - {"tail"}):
        return False  # "Member 30" has that number; "members who are 30" do not.
    asked = before.kind in _MEASURING and named.value.is_measure
    return (
        number.value.field in (None, named.value) and not asked and number.filler <= {"of", "be", "the", "tail", "as"}
    )


def _compare(schema: Schema, field: Field | None, bound: Bound) -> Condition:
    tests = []
    for operator, limit in bound.limits:
        if isinstance(limit, When):
            named = field.sources[0] if field and field.part and field.sources else field
            tested, test = date_test(schema, named, operator, limit)
        elif field is None or (field.is_code and not field.part and operator != "=" and len(bound.limits) == 1):
            raise Misfit
        elif field.has("rank") and operator != "=" and len(bound.limits) == 1:
            raise Unclear(f"a higher {field.text} could be a larger number or a smaller; give a range")
        elif isinstance(limit, Number):
            tested, value = field, f"{_in_column_units(limit, bound, field).normalize():f}"
            test = Expression(f"{field.sql} {operator} {value}", f"{field.text} {operator} {value}")
        else:
            middle = f"(SELECT {limit}({field.sql}) FROM {identifier(schema.table.name)})"
            tested, test = (
                field,
                Expression(f"{field.sql} {operator} {middle}", f"{field.text} {operator} its {limit} over all rows"),
            )
        tests.append(test)
    whole = tests[0] if len(tests) == 1 else _combined(tests, "AND")
    return Condition(tested, whole, (whole,) if bound.limits[0][0] == "=" else ())


def _in_column_units(number: Number, bound: Bound, field: Field) -> Decimal:
    if field.column.max is None or not (top := Decimal(field.column.max)).is_finite():
        return number.value
    percent = any(isinstance(limit, Number) and limit.percent for _, limit in bound.limits)
    if percent and top > 100 and not field.has("ratio") and "percent" not in field.units:
        raise Misfit
    if percent and top <= 1 and not field.column.unit:
        return number.value / 100
    if not percent and field.has("ratio") and top <= 1 < number.value:
        raise Misfit
    if field.scale > 1 and (number.scaled or number.value > top * 10):
        return number.value / field.scale
    if 0 < top * 5 < number.value:
        raise Misfit  # So far off the column's range, the figure is in another unit or about another column.
    return number.value


def _name_value(before: Term, terms: list[Term]) -> Rewritten:
    """A column's name beside one of its values adds nothing: "the West region", "status is open"."""
    match terms:
        case [Term("field" | "rows", field) as name, Term("condition", value) as test, *rest] if (
            value.field is field
            and value.options
            and (not test.filler or before.kind not in ("ask", "count", "by", "distinct"))
            and (name.kind == "field" or not test.filler)
            and not field.is_measure
        ):
            return [replace(test, filler=name.filler)], rest
        case [Term("field", field) as name, Term("compare", "="), Term("condition", value) as test, *rest] if (
            value.field is field
        ):
            return [replace(test, filler=name.filler)], rest
        case [Term("condition", value) as test, Term("field", field) as name, *rest] if (
            value.field is field and not name.filler and not field.is_measure
        ):
            return [test], rest
        case [Term("condition", value) as test, Term("truth", truth), *rest] if value.field.truth:
            return [test if truth == "true" else replace(test, value=_negated(value))], rest
    return None


def _join(before: Term, terms: list[Term]) -> Rewritten:
    """Values of one column in a list."""
    match terms:
        case [
            Term("condition", one) as first,
            Term("pause", "comma"),
            Term("and" | "or") as word,
            Term("condition", other) as second,
            *rest,
        ] if one.field.sql == other.field.sql:
            return [first, word, second], rest
        case [
            Term("condition", one) as first,
            Term("and" | "or" | "pause") as word,
            Term("condition", other),
            *rest,
        ] if one.field.sql == other.field.sql and one.options and other.options and word.value != "stop":
            options = one.options + other.options
            return [
                replace(first, value=Condition(one.field, _combined(list(options), "OR"), options, word.kind == "and"))
            ], rest
    return None


def _presence(counting: bool, before: Term, terms: list[Term]) -> Rewritten:
    """Rows that lack something, or have some of it: "no email", "days with rain"."""

    def condition(field: Field, test: str, words: str) -> list[Term]:
        if field.truth and not field.column.nulls:
            raise Misfit  # What is "missing" is marked No.
        holds = Condition(field, Expression(f"{field.sql} {test}", f"{field.text} {words}"))
        return [Term("condition", holds, filler=terms[0].filler | {"have"})]

    match terms:
        case [Term("missing"), Term("field" | "rows", Field() as field), *rest] if (
            terms[1].kind == "field" or terms[1].words in field.words
        ):
            return condition(field, "IS NULL", "is missing"), rest
        case [Term("field", field), Term("missing"), *rest] if (
            not of_kind(rest[:1], "field") and before.kind not in _MEASURING
        ):
            return condition(field, "IS NULL", "is missing"), rest
        case [Term("not") as word, Term("field", field) as named, *rest] if (
            (word.value == "no" or named.via == "said" or named.filler & {"have", "verb"} or word.value == "not")
            and named.via != "echo"
            and not of_kind(rest[:1], "condition")
        ):
            if _starts_at_zero(field) and not field.column.nulls:
                return condition(field, "= 0", "is 0"), rest
            if field.column.nulls and not _starts_at_zero(field):
                return condition(field, "IS NULL", "is missing"), rest
        case [Term("field", field) as named, *rest] if (
            counting
            and before.kind == "rows"
            and (named.filler & _HAVING or named.via == "said" or field.is_about("stock"))
            and not without(rest, "pause", "when", "condition")
        ):
            if any(term.value.field is field for term in of_kind(rest, "condition")):
                return None
            if _starts_at_zero(field):
                return condition(field, "> 0", "is above 0"), rest
            if field.column.nulls and not (field.is_measure and named.via) and not of_kind(rest, "condition"):
                return condition(field, "IS NOT NULL", "is not missing"), rest
    return None


def _starts_at_zero(field: Field) -> bool:
    return field.is_measure and not field.truth and field.column.min is not None and float(field.column.min) == 0


def _negate(before: Term, terms: list[Term]) -> Rewritten:
    match terms:
        case [Term("not") as word, Term("condition", value) as test, *rest]:
            following = next((term for term in rest if term.kind != "rows"), None)
            if following and following.kind == "condition" and word.words != "non":
                raise Unclear(f'"{word.words}" may or may not cover the condition after "{value.test.text}"')
            filler = word.filler | test.filler | {"not", word.words} | ({"be"} if word.words.endswith("nt") else set())
            return [replace(test, value=_negated(value), filler=filler)], rest
    return None


def _negated(condition: Condition) -> Condition:
    """A blank cell is not "West", but neither is it "not over 5"."""
    test = condition.test
    if condition.options and condition.field.is_measure and condition.field.column.nulls:
        raise Unclear(f'"not {test.text}" may or may not take in the rows with no {condition.field.text}')
    sql = f"({test.sql}) IS NOT TRUE" if condition.options and condition.field.kind == "text" else f"NOT ({test.sql})"
    return Condition(condition.field, Expression(sql, f"not ({test.text})"))


def _either(before: Term, terms: list[Term]) -> Rewritten:
    match terms:
        case [Term("condition", one) as first, Term("or"), Term("condition", other), *rest] if (
            "not" not in first.filler and before.kind not in ("condition", "and") and not of_kind(rest, "condition")
        ):
            return [replace(first, value=Condition(one.field, _combined([one.test, other.test], "OR")))], rest
    return None


def _combined(tests: list[Expression], word: str) -> Expression:
    return Expression(
        f"({f' {word} '.join(test.sql for test in tests)})", f" {word.lower()} ".join(test.text for test in tests)
    )
