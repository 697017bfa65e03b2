"""A table as the parser sees it: its fields, what its rows are, and the columns that a question may leave unsaid."""

from dataclasses import replace
from functools import cached_property

from analyst.agent.planners.builtin import vocabulary
from analyst.agent.planners.builtin.fields import TIME_WORDS, Field, computed, is_row_kind, read_column
from analyst.agent.planners.builtin.query import Expression, Misfit, Unclear
from analyst.agent.planners.builtin.tokens import plain_words
from analyst.agent.planners.builtin.vocabulary import Concept, Phrase, english, stems
from analyst.tools.catalog import Table

_NAMING = frozenset(stems(["name", "title", "full", "description"]))


class Schema:
    def __init__(self, table: Table) -> None:
        self.table = table
        self.title = stems(plain_words(f"{table.name} {table.caption}"))
        read = [read_column(column, table.rows) for column in table.columns if column.kind != "nested"]
        self.columns = [replace(field, unique=True) if _key_of(field, read).unique else field for field in read]
        self.fields = self.columns + self._revenue() + self._full_name()

    @cached_property
    def row_kinds(self) -> set[Concept]:
        """What the rows are: by the table's name and its keys, else by the company that its columns keep."""
        kinds = [concept for concept in vocabulary.concepts().values() if is_row_kind(concept)]
        repeated = {
            concept for field in self.columns if field.is_entity and not field.unique for concept in field.concepts
        }
        kinds = [concept for concept in kinds if concept not in repeated]
        keys = [
            word
            for at, field in enumerate(self.columns)
            if field.unique and field.is_entity and (at < 2 or field.is_code)
            for word in field.stems
        ]
        words = {(word,) for field in self.columns for word in field.stems} | {(word,) for word in self.title}
        support = {concept: len(concept.cues & words) for concept in kinds}
        if named := {concept for concept in kinds if any((word,) in concept.names for word in (*self.title, *keys))}:
            people = any("person" in concept.traits for concept in named)
            # Beside `nights` and `guests`, a `booking_value` says that the rows are bookings.
            titled = any((word,) in concept.names for concept in named for word in self.title)
            heads = {field.stems[:1] for field in self.columns if len(field.words) == 2 and not titled}
            plain = {concept for concept, cues in support.items() if cues > (1 if concept.names & heads else 3)}
            return named | plain | ({vocabulary.concepts()["person"]} if people else set())
        return {concept for concept, cues in support.items() if cues and cues >= max(support.values()) - 1}

    @cached_property
    def row_nouns(self) -> set[Phrase]:
        kinds = {phrase for concept in self.row_kinds for phrase in concept.names | concept.said}
        keys = {field.stems[:1] for field in self.columns if field.unique and field.is_code and len(field.stems) == 2}
        named = stems(word for word in plain_words(self.table.name) if word != vocabulary.singular(word))
        return (kinds or set(english("occasions"))) | keys | english("row_nouns") | {(word,) for word in named}

    @cached_property
    def key(self) -> Field | None:
        return next((field for field in self.columns if field.unique and field.is_code and not field.part), None)

    @cached_property
    def label(self) -> Field | None:
        """What a row is called."""
        texts = [field for field in reversed(self.fields[len(self.columns) :]) if field.kind == "text"]
        texts += [field for field in self.columns if field.kind == "text" and not field.is_code]
        for field in texts:
            rest = tuple(word for word in field.stems if word not in _NAMING)
            if (rest in self.row_nouns and field.unique) or (
                not rest and field.words and (field.unique or field.words != ("description",))
            ):
                return field
        return self.key or next((field for field in self.columns[:2] if field in texts and field.unique), None)

    @cached_property
    def summary(self) -> tuple[Field, str] | None:
        """A cell such as "World" that marks a row as the sum of the others, where reading the file left it in."""
        cells = ((field, value) for field in self.columns[:3] for value, count in field.column.values if count == 1)
        headers = {word for field in self.columns if field.is_measure for word in field.stems}
        for field, value in cells:
            words = stems(plain_words(value)) if len(value) < 24 else ()
            if words in english("summaries") or (words[:1] == ("total",) and words[-1] in headers):
                return field, value
        return None

    @cached_property
    def volumes(self) -> list[Field]:
        """The columns that count goods, people or uses, so that one row may stand for many."""
        return [
            field
            for field in self.columns
            if field.is_measure
            and (
                any(map(field.is_about, ("quantity", "visitors", "crowd", "views", "downloads", "traveller")))
                or "times" in plain_words(field.text)
            )
        ]

    @cached_property
    def worth(self) -> Field | None:
        """The sum of money that a row stands for: of a price and a total, the total."""
        money = [field for field in self.columns if field.is_money]
        if money:
            money += [field for field in self.fields if field.is_measure and field.is_takings and field not in money]
        takings = [field for field in money if field.adds and field.is_takings] if len(money) > 1 else money
        return takings[0] if len(takings) == 1 else None

    def naming(self, noun: Phrase) -> Field | None:
        """What names the rows that go by this noun: an order has a number, whoever placed it."""
        return self.key or self.label if is_event(noun) else self.label

    def identity(self, field: Field) -> Field:
        """What tells its values apart: two customers may share a name, but not an id."""
        return _key_of(field, self.columns)

    def unsaid(self, ask: str) -> Field | None:
        """The column that "who", "when" or "where" asks for."""
        if ask == "where":
            return _only([field for field in self.columns if field.kind == "text" and field.has("place")], "where")
        return self._person() if ask == "who" else self.clock() if ask == "when" else None

    @cached_property
    def is_of_people(self) -> bool:
        return any("person" in kind.traits for kind in self.row_kinds)

    def _person(self) -> Field:
        people = [field for field in self.columns if field.is_entity and field.has("person") and field.kind == "text"]
        people += [field for field in self.columns if field.is_agent and not self.is_of_people]
        people = [field for field in people if not field.is_code] or people
        if self.label and (not people or self.is_of_people) and self.label.may_name_someone:
            return self.label
        return _only(people or [field for field in self.columns if field.is_entity and field.has("person")], "who")

    def clock(self) -> Field:
        """The column that dates a row, when the question names none."""
        times = [field for field in self.columns if field.is_time]
        plain = [field for field in times if self.is_plain_time(field)]
        return _only([field for field in plain if field.kind == "date"] or plain or times, "the date")

    def is_plain_time(self, field: Field) -> bool:
        rest = zip(field.words, field.stems, strict=True)
        return all(word in TIME_WORDS or (root,) in self.row_nouns | english("spare") for word, root in rest)

    def part(self, part: str, of: Field | None = None) -> Field:
        """A part of the date: a column of its own if there is one."""
        wanted = (
            (part, "weekday") if part == "day" and not any(field.kind == "date" for field in self.columns) else (part,)
        )
        own = [
            field
            for field in self.columns
            if field.part in wanted and (of is field or (not of and (part != "year" or self.is_plain_time(field))))
        ]
        if own:
            return own[0]
        of = of or self.clock()
        if of.part == part or (part == "day" and of.column.type == "DATE"):
            return of
        if of.kind != "date" or (part == "hour" and of.column.type == "DATE"):
            raise Misfit
        return _date_part(part, of)

    def _revenue(self) -> list[Field]:
        """Price times quantity, where no column holds the takings and none could alter them."""
        measures = [field for field in self.columns if field.is_measure]
        prices = [field for field in measures if field.is_about("price")]
        counts = [
            field
            for field in measures
            if field.is_about("quantity") and not field.is_money and not field.is_about("stock")
        ]
        others = [
            field
            for field in measures
            if field not in prices and (field.is_money or field.is_about("discount") or "total" in field.words)
        ]
        if len(prices) != 1 or len(counts) != 1 or others or prices[0].adds:
            return []
        product = Expression(f"({prices[0].sql} * {counts[0].sql})", f"{prices[0].text} × {counts[0].text}")
        return [computed(product, prices[0], counts[0], words=("sale", "amount"))]

    def _full_name(self) -> list[Field]:
        halves = {field.words: field for field in self.columns}
        first, last = halves.get(("first", "name")), halves.get(("last", "name")) or halves.get(("surname",))
        if not first or not last:
            return []
        whole = Expression(f"concat_ws(' ', {first.sql}, {last.sql})", "full name", "string")
        return [computed(whole, first, last, words=("full", "name"), unique=bool(self.key))]


def is_event(noun: Phrase) -> bool:
    return noun in english("occasions") or vocabulary.names_a("event", noun)


def sole_year(field: Field) -> int | None:
    first, last = (field.column.min or "")[:4], (field.column.max or "")[:4]
    return int(first) if first == last and first.isdigit() else None


def _date_part(part: str, date: Field) -> Field:
    """Over several years, a month or a quarter is that of one year."""
    sql, one_year = date.sql, sole_year(date)
    value = {
        "year": f"year({sql})",
        "quarter": f"'Q' || quarter({sql})" if one_year else f"year({sql}) || '-Q' || quarter({sql})",
        "month": f"monthname({sql})" if one_year else f"strftime({sql}, '%Y-%m')",
        "week": f"CAST(date_trunc('week', {sql}) AS DATE)",
        "day": f"CAST({sql} AS DATE)",
        "day_of_month": f"day({sql})",
        "weekday": f"dayname({sql})",
        "hour": f"hour({sql})",
    }[part]
    sort = {"month": f"date_trunc('month', {sql})", "weekday": f"isodow({sql})"}.get(part)
    text = f"{part.replace('_', ' ')} of {date.text}"
    whole = part in ("year", "day_of_month", "hour")
    return computed(Expression(value, text, "integer" if whole else "string", sort), date, part=part)


def _key_of(field: Field, columns: list[Field]) -> Field:
    noun = tuple(word for word in field.words if word != "name")
    if field.kind != "text" or not noun:
        return field
    return next((other for other in columns if other.words == (*noun, "id")), field)


def _only(fields: list[Field], what: str) -> Field:
    if len(fields) > 1:
        raise Unclear(f"{what} could be {' or '.join(field.text for field in fields)}")
    if not fields:
        raise Misfit
    return fields[0]
