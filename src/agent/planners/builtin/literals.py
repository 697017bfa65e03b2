"""Numbers and dates as people write them, and the tests that a date makes of a column."""

import datetime as dt
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal

from analyst.agent.planners.builtin import vocabulary
from analyst.agent.planners.builtin.fields import Field
from analyst.agent.planners.builtin.query import Expression, Misfit, Unclear, literal
from analyst.agent.planners.builtin.schema import Schema, sole_year
from analyst.agent.planners.builtin.terms import Term
from analyst.agent.planners.builtin.tokens import Token


@dataclass(frozen=True)
class Number:
    value: Decimal
    scaled: bool = False
    """It was written with a word such as "million"."""
    field: Field | None = None
    """The column that the word after it points to: "3 bedrooms", "$5"."""
    percent: bool = False


@dataclass(frozen=True)
class When:
    year: int | None = None
    month: int | None = None
    day: int | None = None
    months: int = 1
    years: int = 1
    weekdays: tuple[int, ...] = ()


def read_literals(tokens: Sequence[Token], at: int) -> Iterator[tuple[int, int, Term]]:
    """Each number or date that can start at a token: its length, its cost and its term."""
    token, words = tokens[at], [token.text for token in tokens[at : at + 6]]
    if found := _date(tokens[at : at + 6], tokens[at - 1].text if at else ""):
        yield found[0], 0, Term("when", found[1])
        if found[0] > 1:
            return
    if token.kind == "ordinal" or vocabulary.numbered("ordinals").get(token.text, 0) > 1:
        yield 1, 0, Term("ordinal", vocabulary.numbered("ordinals").get(token.text) or int(token.number))
    elif token.kind == "number" or token.text in vocabulary.word_list("english")["numbers"]:
        spelled = vocabulary.word_list("english")["numbers"]
        value = Decimal(spelled[token.text]) if token.text in spelled else token.number
        yield 1, 1, Term("number", Number(value))
        signed = len(words) > 1 and words[1] in "$€£₹¥"
        if scale := vocabulary.scales().get("".join(words[1 + signed : 2 + signed])):
            yield 2 + signed, 1, Term("number", Number(value * scale, scaled=True), via=words[1] if signed else "")
        if _year(token) and words[1:2] != ["$"]:
            expected = at and tokens[at - 1].text in vocabulary.listed("before_a_date")
            yield 1, 0 if expected else 2, Term("when", When(_year(token)))


def _year(token: Token) -> int | None:
    return int(token.text) if token.text.isdecimal() and 1700 <= int(token.text) <= 2100 else None


def _day(token: Token) -> int | None:
    return (
        int(token.number) if (token.kind == "ordinal" or token.text.isdecimal()) and 1 <= token.number <= 31 else None
    )


def _date(tokens: Sequence[Token], previous: str) -> tuple[int, When] | None:
    first, words = tokens[0], [token.text for token in tokens] + ["", ""]
    months = vocabulary.numbered("months")
    weekday = vocabulary.numbered("weekdays").get(vocabulary.singular(first.text))
    if first.kind == "date":
        return 1, When(*map(int, first.text.replace("/", "-").split("-")))  # type: ignore[arg-type]
    if first.kind == "decade":
        return 1, When(int(first.text[:4]), years=10)
    if weekday is not None and (len(first.text) > 3 or first.typed.istitle()):
        return 1, When(weekdays=(weekday + 1,))
    if first.text in ("weekend", "weekends", "weekdays"):
        return 1, When(weekdays=(1, 2, 3, 4, 5) if first.text == "weekdays" else (6, 7))
    nth = _day(first) if first.kind == "ordinal" else vocabulary.numbered("ordinals").get(first.text)
    if first.text in ("q1", "q2", "q3", "q4"):
        size, when = 1, When(month=3 * int(first.text[1]) - 2, months=3)
    elif nth and words[1] == "quarter" and nth <= 4:
        size, when = 2, When(month=3 * nth - 2, months=3)
    elif _day(first) and words[1 + (words[1] == "of")] in months:
        size = 2 + (words[1] == "of")
        when = When(month=months[words[size - 1]] + 1, day=_day(first))
    elif first.text in months and (
        first.text != "may" or previous in vocabulary.listed("before_a_date") or (previous and first.typed == "May")
    ):
        day = _day(tokens[1]) if len(tokens) > 1 else None
        size, when = 2 if day else 1, When(month=months[first.text] + 1, day=day)
    else:
        return None
    gap = words[size] in (",", "of")
    if size + gap < len(tokens) and (year := _year(tokens[size + gap])):
        return size + gap + 1, replace(when, year=year)
    return size, when


def date_test(schema: Schema, named: Field | None, operator: str, when: When) -> tuple[Field, Expression]:
    """The test that rows fall in, before or after a period."""
    if when.weekdays:
        return _weekday_test(schema.part("weekday", named), operator, when)
    if not when.month:
        year, first = schema.part("year", named), when.year or 0
        last = first + when.years - 1
        if not year.sources and len(year.column.max or "four") != 4:
            raise Misfit
        if operator == "=" and first != last:
            return year, Expression(f"{year.sql} BETWEEN {first} AND {last}", f"{year.text} is from {first} to {last}")
        edge = last if operator in (">", "<=") else first
        return year, Expression(f"{year.sql} {operator} {edge}", f"{year.text} {operator} {edge}")
    if not named and not any(field.kind == "date" for field in schema.columns):
        return _month_column_test(schema, operator, when)
    date = named or schema.clock()
    if date.kind != "date":
        raise Misfit
    number = when.year or sole_year(date)
    if number is None:
        if operator != "=" or when.day:
            raise Unclear(f"{date.text} covers several years, and the question names none")
        last = when.month + when.months - 1
        names = " to ".join(f"{dt.date(2000, month, 1):%B}" for month in sorted({when.month, last}))
        return date, Expression(
            f"month({date.sql}) BETWEEN {when.month} AND {last}", f"{date.text} is in {names} of any year"
        )
    try:
        start = dt.date(number, when.month, when.day or 1)
        years, month = divmod(when.month - 1 + when.months, 12)
        end = start if when.day else dt.date(number + years, month + 1, 1) - dt.timedelta(days=1)
    except ValueError:
        raise Unclear("it names a date that does not exist") from None
    day = date.sql if date.column.type == "DATE" else f"CAST({date.sql} AS DATE)"
    if operator == "=" and start != end:
        return date, Expression(
            f"{day} BETWEEN DATE '{start}' AND DATE '{end}'", f"{date.text} is from {start} to {end}"
        )
    bound = end if operator in (">", "<=") else start
    return date, Expression(f"{day} {operator} DATE '{bound}'", f"{date.text} {operator} {bound}")


def _weekday_test(field: Field, operator: str, when: When) -> tuple[Field, Expression]:
    if operator != "=" or not field.expression.sort:
        raise Misfit
    names = [f"{dt.date(2024, 1, day):%A}" for day in when.weekdays]
    starts = ", ".join(literal(name[:3].lower()) for name in names)
    return field, Expression(f"lower(left({field.sql}, 3)) IN ({starts})", f"{field.text} is {' or '.join(names)}")


def _month_column_test(schema: Schema, operator: str, when: When) -> tuple[Field, Expression]:
    """For a table that keeps its months in a column of names, of numbers or of "2024-03", in place of a date."""
    field = schema.part("month")
    if operator != "=" or when.day or not when.month:
        raise Misfit
    months = range(when.month, when.month + when.months)
    if field.kind == "number":
        cells = [str(month) for month in months]
    else:
        names = vocabulary.numbered("months")
        cells = [literal(value) for value, _ in field.column.values if names.get(value.lower(), -1) + 1 in months]
    if not cells:
        raise Misfit
    sql, text = f"{field.sql} IN ({', '.join(cells)})", f"{field.text} is {' or '.join(cells)}"
    if when.year:
        year = date_test(schema, None, "=", When(when.year))[1]
        sql, text = f"({sql} AND {year.sql})", f"{text} and {year.text}"
    return field, Expression(sql, text)
