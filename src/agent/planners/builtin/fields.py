"""What a column is about, judged from its header and its profile, and the phrases that can name it."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

from analyst.agent.plan import OutputType
from analyst.agent.planners.builtin import vocabulary
from analyst.agent.planners.builtin.query import Expression, identifier, literal
from analyst.agent.planners.builtin.tokens import tokenise
from analyst.agent.planners.builtin.vocabulary import Concept, Phrase, english, is_plural, stem, stems
from analyst.tools.catalog import Column, Table
from analyst.tools.facts.names import identified, is_label_number

CURRENCIES = frozenset({"dollar", "euro", "pound", "rupee", "yen"})
TIME_WORDS = frozenset({"date", "year", "time", "timestamp", "datetime", "day", "season"})
_PARTS = {
    ("year",): "year",
    ("quarter",): "quarter",
    ("month",): "month",
    ("week",): "week",
    ("hour",): "hour",
    ("weekday",): "weekday",
    ("day", "of", "week"): "weekday",
    ("day",): "day",
}
STATISTICS = frozenset({"max", "min", "maximum", "minimum", "average", "mean", "median", "high", "low"})
PERIODIC = {"daily": "day", "weekly": "week", "monthly": "month", "annual": "year", "yearly": "year"}
_SO_FAR = (("ytd",), ("this", "year"), ("this", "month"), ("to", "date"))
_ENDINGS = {"date": "date", "text": "name"}
_YES_NO = ({"yes", "no"}, {"y", "n"}, {"true", "false"}, {"t", "f"})


@dataclass(frozen=True)
class Name:
    """One way to say some of a header's words."""

    covers: frozenset[int]
    cost: int
    via: str = ""
    """Empty for a noun; `said` for a word that only points to the column; `echo` for one that cannot stand alone."""
    stands_for: Concept | None = None
    """It is a stand-in: it serves only where the header says nothing else, and no other column is about this."""


@dataclass(frozen=True, eq=False)
class Field:
    """A column, or a value computed from a row's columns."""

    expression: Expression
    column: Column
    words: Phrase = ()
    """The header's words without its unit, in the singular and spelled out."""
    units: frozenset[str] = frozenset()
    scale: int = 1
    unique: bool = False
    """Each row has a value of its own."""
    part: str | None = None
    """The part of a date that it holds."""
    sources: tuple[Field, ...] = field(default=(), repr=False)
    rows_each: float = 0
    """The mean number of rows that share one of its values."""
    points: bool = False
    """It is an id of another table's rows. Only its whole header names it."""
    sampled: bool = False
    """Its profile was made from some of the rows."""
    hops: int = 0
    """The number of keys that lead to its table."""
    key: Field | None = field(default=None, repr=False)
    """Where it names the rows of another table, the column that points to them."""
    unused: bool = False
    """Some rows of that other table are never pointed to."""
    metric: Expression | None = None
    """The aggregate that the project defines it as."""

    @property
    def sql(self) -> str:
        return self.expression.sql

    @property
    def text(self) -> str:
        return self.expression.text

    @property
    def spoken(self) -> str:
        return self.text.replace("_", " ")

    @cached_property
    def kind(self) -> str:
        return self.column.kind

    @cached_property
    def stems(self) -> Phrase:
        return tuple(map(stem, self.words))

    @cached_property
    def head(self) -> int:
        """The place of the word that says what it is: `price` in "unit price" and in "price per unit"."""
        links = (at for at, word in enumerate(self.words) if word in ("per", "of", "in", "at", "by") and at)
        end = next((at for at in links if self.words[at - 1] != "number"), len(self.words))
        nouns = (
            at
            for at in range(end)
            if self.words[at].isalpha() and not is_participle(self.words[at]) and self.words[at] not in STATISTICS
        )
        return max(nouns, default=0)

    @cached_property
    def concepts(self) -> dict[Concept, frozenset[int]]:
        """What its header names, and with which words."""
        found = {concept: self.find(concept.names) for concept in self._near_concepts}
        if {"price", "cost"} & set(self.words):
            found.pop(vocabulary.concepts()["quantity"], None)  # A unit price is no count of units.
        if self.words[-1:] == ("id",):
            found.pop(vocabulary.concepts()["revenue"], None)  # Nor is a sale's id the sales.
        return {
            concept: covers
            for concept, covers in found.items()
            if covers
            and ("time" not in concept.traits or self.is_time)
            and (self.kind != "date" or "time" in concept.traits)
        }

    @cached_property
    def _near_concepts(self) -> list[Concept]:
        return list(
            dict.fromkeys(concept for word in self.stems for concept in vocabulary.concepts_by_word().get(word, []))
        )

    def is_about(self, name: str) -> bool:
        return vocabulary.concepts()[name] in self.concepts

    def has(self, trait: str) -> bool:
        """Whether the thing itself has a trait: `customer_age` is no person, but `customer_name` is."""
        return any(trait in concept.traits for concept in self.main_concepts)

    @cached_property
    def main_concepts(self) -> list[Concept]:
        for at in range(self.head, -1, -1):
            named = [concept for concept, covers in self.concepts.items() if at in covers]
            if named or not self.words or (self.stems[at],) not in english("spare") | english("endings"):
                return named
        return []

    @cached_property
    def is_time(self) -> bool:
        return self.kind == "date" or self.part == "year"

    @cached_property
    def is_code(self) -> bool:
        named = is_label_number(self.column) or (self.kind != "date" and identified(self.column.name) is not None)
        if self.points or self.words[-1:] in (("id",), ("sku",)) or (named and self.words != ("number",)):
            return True
        size = self.column.distinct or 0
        low, high = self.column.min or "", self.column.max or ""
        serial = self.unique and size > 5 and (low + high).isdecimal() and int(high) - int(low) == size - 1
        # A column headed "Game" numbers the games; one headed "Games" counts them.
        measured = any(
            concept.adds is False or "money" in concept.traits for concept in self.concepts
        ) or self.is_about("quantity")
        labels = self.has("code") or (serial and not measured)
        return labels and self.kind == "number" and not self.units and not self.is_plural

    @cached_property
    def is_plural(self) -> bool:
        return any(is_plural(token.text) for token in tokenise(self.column.name))

    @cached_property
    def is_personal(self) -> bool:
        """It dates a person's birth or arrival, and so says nothing of when their figures hold."""
        return self.is_time and bool({"birth", "hire", "join"} & set(self.stems))

    @cached_property
    def is_measure(self) -> bool:
        return self.kind == "number" and not self.is_code and not self.part

    @cached_property
    def is_money(self) -> bool:
        return self.is_measure and (bool(self.units & CURRENCIES) or (not self.units and self.has("money")))

    @cached_property
    def is_takings(self) -> bool:
        return self.is_about("revenue") or self.is_about("spending") or self.words == ("total",)

    @cached_property
    def has_few_values(self) -> bool:
        """Whole numbers that can serve as categories, such as a number of bedrooms."""
        return "INT" in self.column.type and (self.column.distinct or 99) <= 12 and not self.unique and not self.adds

    @cached_property
    def is_stock(self) -> bool:
        """It counts goods, whether held or sold."""
        return self.is_measure and (self.is_about("quantity") or self.is_about("stock"))

    @cached_property
    def is_entity(self) -> bool:
        """It names people or things that rows can be about, as against a quality such as a colour."""
        return bool(self.key) or (
            not self.is_measure
            and not self.is_time
            and any(is_row_kind(concept) for concept in self.concepts)
            and all(
                at in self.entity_words or (word,) in english("spare") or word in ("no", "full", "or")
                for at, word in enumerate(self.stems)
            )
        )

    @cached_property
    def is_agent(self) -> bool:
        """It says who did something, as `Raised By` does."""
        return self.kind == "text" and len(self.words) == 2 and self.words[1] == "by" and not self.is_about("payment")

    @cached_property
    def is_trade(self) -> bool:
        return self.kind == "text" and self.text.lower().endswith(("er", "or", "ant", "ist", "ee", "ian"))

    @cached_property
    def may_name_someone(self) -> bool:
        figures = not self.is_code and any(value[:1].isdigit() for value, _ in self.column.values[:3])
        figures |= self.kind == "number" and not self.has("person")
        return not figures and not self.has("object") and not (self.is_code and self.has("event"))

    @cached_property
    def entity_words(self) -> set[int]:
        return {at for concept, covers in self.concepts.items() if is_row_kind(concept) for at in covers}

    @cached_property
    def adds(self) -> bool | None:
        """Whether a total of it is what people mean by "the X of a group"; None where the header does not tell."""
        if self.metric:
            return True
        if self.is_about("rate") or "percent" in self.units or self.words[:2] == ("unit", "cost"):
            return False
        if "total" in self.words or self.words[:1] == ("number",):
            return True
        verdicts = {concept.adds for concept in self.main_concepts} - {None}
        return verdicts.pop() if len(verdicts) == 1 else None

    @cached_property
    def truth(self) -> str | None:
        """For a yes-or-no column, the test for yes."""
        column = self.column
        if column.kind == "boolean":
            return self.sql
        if "INT" in column.type and (column.min, column.max) == ("0", "1") and self.adds is None:
            return f"{self.sql} = 1"
        values = {value.lower(): value for value, _ in column.values}
        if set(values) in _YES_NO and len(values) == len(column.values):
            return f"{self.sql} = {literal(next(value for key, value in values.items() if key[0] in 'yt'))}"
        return None

    @cached_property
    def names(self) -> dict[Phrase, list[Name]]:
        found: dict[Phrase, list[Name]] = {}
        for phrase, name in self._names():
            found.setdefault(phrase, []).append(name)
        return found

    def _names(self) -> Iterator[tuple[Phrase, Name]]:
        everything = frozenset(range(len(self.words)))
        for at, word in enumerate(self.stems):
            yield (word,), Name(frozenset({at}), 0)
        if len(self.words) > 1:
            yield (stem("".join(self.words)),), Name(everything, 0)
        for concept in self._near_concepts:
            for name in self.names_for(concept):
                for phrase in concept.names if concept.synonymous else ():
                    yield phrase, name
                for phrase in concept.said:
                    yield phrase, replace(name, via="said")
                for phrase in concept.echoes:
                    yield phrase, replace(name, via="echo")

    def names_for(self, concept: Concept) -> list[Name]:
        if covers := self.concepts.get(concept):
            return [Name(covers, 2)]
        covers = self.find(concept.stand_ins)
        suits = self.is_time == ("time" in concept.traits) and (concept.adds is None or self.kind == "number")
        return [Name(covers, 3, stands_for=concept)] if covers and suits else []

    def find(self, phrases: frozenset[Phrase]) -> frozenset[int]:
        """The places of the header's words that spell any of the phrases."""
        return frozenset(at for phrase in phrases & self._spans.keys() for at in self._spans[phrase])

    @cached_property
    def _spans(self) -> dict[Phrase, range]:
        ends = range(len(self.stems) + 1)
        return {self.stems[start:end]: range(start, end) for start in ends for end in ends[start + 1 : start + 4]}


def is_participle(word: str) -> bool:
    return vocabulary.is_past(word) or word in ("sell", "spend", "take", "fly", "drive")


def is_row_kind(concept: Concept) -> bool:
    return bool(concept.cues) or bool({"person", "source"} & concept.traits)


def read_column(column: Column, table: Table, keys: Collection[str], *, qualified: bool) -> Field:
    """`keys` are the table's columns that a key leads from or to."""
    rows = table.rows
    words, units, scale = _split_header(
        column, "id" if column.name in keys and column.name.endswith("id") else _ENDINGS.get(column.kind, "")
    )
    whole = "INT" in column.type
    part = _PARTS.get(words)
    begun = stems(words) in vocabulary.concepts()["making"].names | {("birth",), ("season",), ("vintag",)}
    happened = len(words) == 1 and vocabulary.is_past(words[0]) and (column.min or "") >= "1800"
    dated = "year" in words or ((begun or happened) and "1000" <= (column.min or "") <= (column.max or "") <= "2100")
    if whole and dated and all(len(end or "") == 4 for end in (column.min, column.max)):
        part = "year"
    elif column.kind == "date" or (column.kind == "number" and (not whole or column.name.lower().endswith("s"))):
        part = None  # "Hours" and "days" measure something.
    elif part == "day" and any(value.lower() in vocabulary.numbered("weekdays") for value, _ in column.values):
        part = "weekday"
    kinds: dict[str, OutputType] = {"boolean": "boolean", "number": "integer" if whole else "number"}
    kind = kinds.get(column.kind, "string")
    # The distinct count of a large table is an estimate.
    unique = not column.nulls and (column.distinct or 0) >= (rows if rows < 50_000 else rows * 0.97)
    unique |= table.primary_key == [column.name]
    sql = f"{identifier(table.name)}." * qualified + identifier(column.name)
    calendar = (
        vocabulary.numbered({"month": "months", "weekday": "weekdays"}[part]) if part in ("month", "weekday") else {}
    )
    named = sorted(
        (value for value, _ in column.values if value.lower() in calendar), key=lambda value: calendar[value.lower()]
    )
    sort = f"list_position([{', '.join(map(literal, named))}], {sql})" if named else None
    return Field(
        Expression(sql, column.name, kind, sort, date=sql if column.kind == "date" else None),
        column,
        words,
        units,
        scale,
        unique,
        part,
        rows_each=rows / (column.distinct or 1),
        sampled=table.rows_estimated,
    )


def computed(
    expression: Expression, *sources: Field, part: str | None = None, words: Phrase = (), unique: bool = False
) -> Field:
    kind = {"string": "VARCHAR", "integer": "BIGINT"}.get(expression.type, "DOUBLE")
    return Field(expression, Column(name=expression.text, type=kind), words, unique=unique, part=part, sources=sources)


def _split_header(column: Column, ending: str) -> tuple[Phrase, frozenset[str], int]:
    """A header's words, its unit and its scale: "Budget ($m)" is a budget in millions of dollars.

    `ending` is a word that may be run together with the one before it, as in `orderdate`.
    """
    typed = [token.text for token in tokenise(column.name) if token.kind != "mark" or token.text in "$€£₹¥"]
    if len(typed) == 1 and ending and typed[0].endswith(ending) and len(typed[0]) >= len(ending) + 4:
        typed = [typed[0].removesuffix(ending), ending]
    words = list(vocabulary.expanded(typed))
    if len(words) > 1 and words[-1] == "no":
        words[-1] = "number"
    if column.kind != "number":
        return tuple(words), frozenset(), 1
    for span in _SO_FAR:
        if len(words) > len(span) and tuple(words[-len(span) :]) == span:
            del words[-len(span) :]
    known = vocabulary.units(in_header=True)
    stated = vocabulary.expanded(token.text for token in tokenise(column.unit or "") if token.text != "us")
    units, scale = set(known.get(stated, ())), 1
    in_years = all(len(end or "") == 4 for end in (column.min, column.max))
    while len(words) > 1 and not (words[-1] == "year" and in_years) and words[-2] != "of":
        size = next((size for size in (3, 2, 1) if len(words) > size and tuple(words[-size:]) in known), 0)
        sized = {"height", "length", "distance", "depth", "width", "elevation", "altitude"} & set(words)
        # A bare "min" after a temperature is its lowest, not minutes of it.
        lowest = words[-1] == "min" and any(
            concept.adds is False for concept in vocabulary.concepts_by_word().get(stem(words[-2]), [])
        )
        inward = typed[-1] == "in" and not sized and not {"rain", "rainfall", "precipitation", "snow"} & set(words)
        if lowest or inward or set(words[:-1]) <= STATISTICS:
            break
        if words[-1] in vocabulary.scales() and not (size and sized) and words[-1] != "b":
            scale = vocabulary.scales()[words.pop()]
        elif size and words[-size - 1] != "per":
            units |= known[tuple(words[-size:])]
            del words[-size:]
        elif words[-1] in ("in", "us", "degree", "deg"):
            words.pop()
        else:
            break
    for word in words if not units and not in_years else ():
        if "per" not in words and (word != "hr" or "hrs" in typed):  # A bare HR is a heart rate, or home runs.
            units |= vocabulary.units(in_header=False).get((word,), set())
    return tuple(words), frozenset(units), scale
