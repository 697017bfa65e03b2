"""A table as the parser sees it: its fields, what its rows are, and the columns that a question may leave unsaid."""

from collections import defaultdict
from dataclasses import replace
from functools import cached_property
from itertools import chain

from analyst.agent.planners.builtin import vocabulary
from analyst.agent.planners.builtin.fields import TIME_WORDS, Field, computed, is_row_kind, read_column
from analyst.agent.planners.builtin.joins import Join, find_joins, is_on_page, reached
from analyst.agent.planners.builtin.metrics import read_metric, stated_revenue
from analyst.agent.planners.builtin.query import Expression, Misfit, Unclear
from analyst.agent.planners.builtin.tokens import plain_words
from analyst.agent.planners.builtin.vocabulary import Concept, Phrase, english, stems
from analyst.tools.catalog import Catalog, Table

_NAMING = frozenset(stems(["name", "title", "full", "description"]))


class Schemas:
    """The schemas of a catalog's tables, each made when it is first needed."""

    def __init__(self, catalog: Catalog) -> None:
        self.catalog = catalog
        self.nouns = {stems(plain_words(_own_name(table))) for table in catalog.tables if not is_on_page(table)}
        self.keys: dict[str, set[str]] = {table.name: set(table.primary_key) for table in catalog.tables}
        for table in catalog.tables:
            for link in table.links:
                self.keys[table.name].update(link.columns)
                self.keys.get(link.table, set()).update(link.to)
        self.metrics: dict[str, list[Field]] = defaultdict(list)
        self.faults: dict[str, str] = {}
        """Why a metric cannot be used, by its name."""
        stated = (metric for table in catalog.tables for metric in stated_revenue(table, self.columns(table)))
        for metric in catalog.metrics or stated:
            try:
                if not (found := catalog.table(metric.table)):
                    raise ValueError(f"there is no table {metric.table}")
                columns = {field.text.lower(): field.sql for field in self.columns(found)}
                self.metrics[found.name].append(read_metric(metric, columns))
            except ValueError as fault:
                self.faults[metric.name] = str(fault)
        self._made: dict[tuple[str, bool], Schema] = {}

    def of(self, table: Table, *, joined: bool = True) -> "Schema":
        if (table.name, joined) not in self._made:
            self._made[table.name, joined] = Schema(table, self, find_joins(table, self.catalog) if joined else [])
        return self._made[table.name, joined]

    def columns(self, table: Table) -> list[Field]:
        linked = any(other.links for other in self.catalog.tables)
        return [
            read_column(column, table, self.keys[table.name], qualified=linked)
            for column in table.columns
            if column.kind != "nested"
        ]


class Schema:
    def __init__(self, table: Table, schemas: Schemas, joins: list[Join]) -> None:
        self.table, self.joins = table, joins
        self.name = _own_name(table).replace("_", " ")
        self.noun = stems(plain_words(self.name))
        self.is_plural = vocabulary.is_plural(self.name.rpartition(" ")[2])
        self.other_nouns = schemas.nouns - {self.noun}
        """The names of the other tables. Such a word never stands for this one's rows, or for a column like it."""
        self.title = stems(plain_words(f"{self.name} {table.caption}"))
        defined = {field.words for fields in schemas.metrics.values() for field in fields}
        read = [field for field in schemas.columns(table) if field.words not in defined]
        self.columns = [replace(field, unique=True) if _key_of(field, read).unique else field for field in read]
        self.full_name = self._full_name()
        self.columns += schemas.metrics[table.name]
        self.fields = self.columns + self.full_name
        for join in joins:
            self._reach(join, schemas.of(join.source, joined=False), schemas.of(join.target, joined=False))

    def _reach(self, join: Join, source: "Schema", target: "Schema") -> None:
        """The name of what a key points to takes the key's place. Its figures stay out: they would count once a row."""
        key = next((field for field in source.columns if field.column.name == join.column), None)
        if not key or key.part:
            return
        noun = vocabulary.expanded(plain_words(target.name))
        label = target.label if target.label and not target.label.is_code else key
        attributes = [field for field in target.columns if not (field.is_measure or field.is_code or field is label)]
        self.fields += [reached(field, join, noun) for field in attributes]
        if key.is_code or key.is_measure or key.words == noun:
            named = reached(label, join, noun, key)
            self.columns = [named if field.sql == key.sql and not key.unique else field for field in self.columns]
            pointer = [replace(key, points=True)] if join.hops == 1 and key.words != noun else []
            self.fields = [*(field for field in self.fields if field.sql != key.sql), named, *pointer]

    @cached_property
    def row_kinds(self) -> set[Concept]:
        """What the rows are: by the table's name and its keys, else by the company that its columns keep."""
        kinds = [concept for concept in vocabulary.concepts().values() if is_row_kind(concept)]
        repeated = {
            concept for field in self.columns if field.is_entity and not field.unique for concept in field.concepts
        }
        kinds = [concept for concept in kinds if concept not in repeated]
        kinds = [concept for concept in kinds if "event" in concept.traits or not self.parent]
        keys = [
            word
            for at, field in enumerate(self.columns)
            if field.unique and field.is_entity and (at < 2 or field.is_code)
            for word in field.stems
        ]
        kinds = [concept for concept in kinds if concept.names.isdisjoint(self.other_nouns)]
        # A table with one row for each department is no table of employees.
        own = [field.stems for field in self.columns[:2] if field.unique and field.kind == "text"]
        words = {(word,) for word in chain(self.title, *(field.stems for field in self.columns))} - set(own)
        words = set() if self.title[-1:] in own else words
        support = {concept: len(concept.cues & words) for concept in kinds}
        if named := {concept for concept in kinds if any((word,) in concept.names for word in (*self.title, *keys))}:
            people = any("person" in concept.traits for concept in named)
            return named | ({vocabulary.concepts()["person"]} if people else set())
        return {concept for concept, cues in support.items() if cues and cues >= max(support.values()) - 1}

    @cached_property
    def row_nouns(self) -> set[Phrase]:
        kinds = {phrase for concept in self.row_kinds for phrase in concept.names | concept.said}
        keys = {field.stems[:1] for field in self.columns if field.unique and field.is_code and len(field.stems) == 2}
        named = {
            stems([word])
            for word in plain_words(f"{self.name} {self.table.caption}")
            if word != vocabulary.singular(word)
        }
        whole = {self.noun} if self.is_plural or self.other_nouns else set()
        return ((kinds or set(english("occasions"))) | keys | english("row_nouns") | named | whole) - self.other_nouns

    @cached_property
    def parent(self) -> Field | None:
        """The id that opens the table and repeats, where its rows are only the parts or the history of something."""
        copied = {fact.column for fact in self.table.facts or () if fact.kind == "repeats"}
        ids = (f for f in self.columns[:2] if (f.is_code or f.column.name in copied) and f.rows_each > 1.2)
        return None if self.key else next(ids, None)

    @cached_property
    def key(self) -> Field | None:
        return next((field for field in self.columns if field.unique and field.is_code and not field.part), None)

    @cached_property
    def label(self) -> Field | None:
        """What a row is called."""
        texts = self.full_name + [
            field for field in self.columns if field.kind == "text" and not field.is_code and not field.key
        ]
        for field in texts:
            rest = tuple(word for word in field.stems if word not in _NAMING)
            if (rest in self.row_nouns and field.unique) or (
                not rest and field.words and (field.unique or field.words != ("description",))
            ):
                return field
        leading = [field for field in self.columns[:2] if field in texts and field.unique]
        numbered = self.key and self.key.words in (("number",), ("no",))
        named = [field for field in leading if numbered or _NAMING & set(field.stems)]
        return next(filter(None, [*named, self.key, *leading]), None)

    @cached_property
    def volumes(self) -> list[Field]:
        """The columns that count goods, people or uses, so that one row may stand for many."""
        return [
            field
            for field in self.columns
            if field.is_measure
            and (
                any(map(field.is_about, ("quantity", "visitors", "crowd", "views", "downloads", "traveller")))
                or (field.is_plural and "INT" in field.column.type and not field.units and not field.concepts)
                or "times" in plain_words(field.text)
            )
        ]

    def naming(self, noun: Phrase) -> Field | None:
        """What names the rows that go by this noun: an order has a number, whoever placed it."""
        return self.key or self.label if is_event(noun) else self.label

    def called(self, field: Field, words: str) -> Field:
        """A product goes by its name, unless its code is asked for."""
        if not (field.is_code and field.is_about("product")) or field.stems[-1] in stems(words.split()):
            return field
        names = (other for other in self.columns if _NAMING & set(other.stems) and not other.is_code)
        return next((name for name in names if name.column.distinct == field.column.distinct), field)

    def identity(self, field: Field) -> Field:
        """What tells its values apart: two customers may share a name, but not an id."""
        return field.key or _key_of(field, self.columns)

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
        # A trade that the word lists lack, as in `Plumber`, may be who is meant.
        people += [f for f in self.columns if people and f.is_trade and not f.concepts]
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

    def _full_name(self) -> list[Field]:
        halves = {field.words: field for field in self.columns}
        first, last = halves.get(("first", "name")), halves.get(("last", "name")) or halves.get(("surname",))
        if not first or not last:
            return []
        whole = Expression(f"concat_ws(' ', {first.sql}, {last.sql})", "full name", "string")
        return [computed(whole, first, last, words=("full", "name"), unique=bool(self.key))]


def _own_name(table: Table) -> str:
    """Without its file's name: `orders` for the table `shop_orders` of shop.db."""
    return next((alias for alias in table.aliases if table.name.endswith(f"_{alias}")), table.name)


def is_event(noun: Phrase) -> bool:
    return noun in english("occasions") or vocabulary.names_a("event", noun)


def sole_year(field: Field) -> int | None:
    first, last = (field.column.min or "")[:4], (field.column.max or "")[:4]
    return int(first) if first == last and first.isdigit() and not field.sampled else None


def _date_part(part: str, date: Field) -> Field:
    """Over several years, a month or a quarter is that of one year."""
    sql, one_year = date.sql, sole_year(date)
    value = {
        "year": f"year({sql})",
        "quarter": f"'Q' || quarter({sql})" if one_year else f"year({sql}) || '-Q' || quarter({sql})",
        "month": f"monthname({sql})" if one_year else f"strftime({sql}, '%Y-%m')",
        "week": sql if "week" in date.words else f"CAST(date_trunc('week', {sql}) AS DATE)",
        "day": f"CAST({sql} AS DATE)",
        "day_of_month": f"day({sql})",
        "weekday": f"dayname({sql})",
        "hour": f"hour({sql})",
    }[part]
    sort = {"month": f"date_trunc('month', {sql})", "weekday": f"isodow({sql})"}.get(part)
    start = f"date_trunc('{part}', {sql})" if part in ("year", "quarter", "month", "week", "day") else None
    text = f"{part.replace('_', ' ')} of {date.text}"
    whole = part in ("year", "day_of_month", "hour")
    return computed(Expression(value, text, "integer" if whole else "string", sort, date=start), date, part=part)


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
