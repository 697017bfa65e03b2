"""Read a question against a run's tables: choose the one that it is about, and decline with the real cause."""

from collections.abc import Iterable
from contextlib import suppress
from itertools import islice

from analyst.agent.plan import OutputType
from analyst.agent.planners.builtin.joins import is_on_page
from analyst.agent.planners.builtin.query import Reading
from analyst.agent.planners.builtin.reader import TOO_LONG, Declined, Found, TableReader, unmatched
from analyst.agent.planners.builtin.schema import Schema, Schemas
from analyst.agent.planners.builtin.tokens import described, plain_words, spaced
from analyst.agent.planners.builtin.vocabulary import stems
from analyst.tools.catalog import Catalog, Problem, Table
from analyst.tools.facts import find_doubts

_MOST_COLUMNS = 1000
_LONGEST_TEXT = 4000
"""In characters. A longer question or context is declined unread."""
_CLEAR_LEAD = 2
"""By how much a reading must cost less than one in another table."""
_MOST_TRIES = 12
_NO_TABLE = "Without a model, questions are answered from tables, and none was given."
_SEVERAL_TABLES = "Its words belong to several tables, and combining them this way needs a model."


class Reader:
    """`request` is all of the request's text, and `context` the part of it that is no question."""

    def __init__(self, catalog: Catalog, context: str = "", request: str = "") -> None:
        self._catalog, self._request = catalog, request[: 5 * _LONGEST_TEXT]
        # A column's description, such as "amount: the order's value", is no instruction.
        headers = {tuple(plain_words(column.name)) for table in catalog.tables for column in table.columns}
        self._context = "\n".join(line for line in context.splitlines() if described(line) not in headers)
        self._titles = {
            word
            for table in catalog.tables
            for word in stems(plain_words(f"{table.name} {table.source} {table.caption}"))
        }
        self._unread = [
            each for each in catalog.problems if all(each.source != table.source for table in catalog.tables)
        ]
        self.schemas = Schemas(catalog)
        self._readers: dict[str, TableReader] = {}
        self.assumptions: list[str] = []

    def read(self, question: str, wanted: OutputType | None) -> Reading:
        if max(len(question), len(self._context)) > _LONGEST_TEXT:
            raise Declined(TOO_LONG)
        named = self._named(question) or self._named(self._request)
        tables = named or self.whole_tables()
        # An answer from the other files would pass for one from the file that was meant.
        for problem in self._unread:
            if _names_file(problem.source, question) or (not named and _names_file(problem.source, self._request)):
                raise Declined(_unreadable(problem))
        try:
            best, *others = self._read(question, self._context, wanted, tables)
        except Declined as refusal:
            raise self._explained(refusal, question, wanted, tables) from None
        if others:
            table, rivals = best.schema.table, ", ".join(each.schema.table.name for each in others)
            caption = f' ("{table.caption}")' if table.caption else ""
            note = f"Used {table.name}{caption}, which fits the request best; {rivals} could also have answered."
            self.assumptions += [note] * (note not in self.assumptions)
        return best.reading

    def answerable(self, questions: Iterable[str], schema: Schema, limit: int) -> list[str]:
        """Those that this table answers when each is asked alone, its name added if need be. Each reads differently."""
        kept: dict[Reading, str] = {}
        for question in islice(dict.fromkeys(questions), _MOST_TRIES):
            named = [f"{question[:-1]} in the {schema.name} table{question[-1:]}"] * (len(self._catalog.tables) > 1)
            for text in (question, *named):
                with suppress(Declined):
                    best = self._read(text, "", None, self._named(text) or self.whole_tables())[0]
                    # A query that checks itself against the data may yet refuse.
                    if best.schema is schema and "error(" not in best.reading.program:
                        kept.setdefault(best.reading, text)
                        break
            if len(kept) == limit:
                break
        return list(kept.values())

    def whole_tables(self) -> list[Table]:
        """All but the parts of a combined table."""
        parts = {name for table in self._catalog.tables for name in table.members}
        return [table for table in self._catalog.tables if table.name not in parts]

    def _named(self, text: str) -> list[Table]:
        """The tables that a text names. All the parts of a combined table stand for that one."""
        own = [table for table in self._catalog.tables if _names_table(table, text)]
        # "The orders table in shop.db" does not name the other tables of that file.
        sources = {table.source for table in self._catalog.tables} - {table.source for table in own}
        sources = {source for source in sources if "://" not in source and _names_file(source, text)}
        named = own + [table for table in self._catalog.tables if table.source in sources]
        names = {table.name for table in named}
        return [table for table in self._catalog.tables if table.members and names >= set(table.members)] or named

    def _read(self, question: str, context: str, wanted: OutputType | None, tables: list[Table]) -> list[Found]:
        """The readings, best first."""
        if sum(len(table.columns) for table in tables) > _MOST_COLUMNS:
            raise Declined(f"Without a model, at most {_MOST_COLUMNS:,} columns are searched; name the table to use.")
        for name, fault in self.schemas.faults.items():
            if set(stems(plain_words(name))) <= set(stems(plain_words(question))):
                raise Declined(f"The metric {name} cannot be used: {fault}.")
        found, refusals = [], []
        for table in tables:
            if table.name not in self._readers:
                self._readers[table.name] = TableReader(self.schemas.of(table), self._request, self._titles)
            try:
                found.append(self._readers[table.name].read(question, context, wanted))
            except Declined as refusal:
                refusals.append(refusal)
        found.sort(key=lambda each: each.cost)
        unclear = {refusal: refusal.cost for refusal in refusals if refusal.cost is not None}
        if unclear and (not found or min(unclear.values()) < found[0].cost + _CLEAR_LEAD):
            raise min(unclear, key=unclear.__getitem__)
        if not found:
            closest = min(refusals, key=lambda refusal: _distance(refusal, question), default=Declined(_NO_TABLE))
            if not closest.unknown:
                raise closest
            nowhere = [word for word in closest.unknown if all(word in each.unknown for each in refusals)]
            raise Declined(unmatched(nowhere) if nowhere else _SEVERAL_TABLES, closest.schema, unknown=closest.unknown)
        found = self._ranked(found)
        for doubt in find_doubts(found[0].reading.program, self._catalog, question=question):
            raise Declined(doubt.text, found[0].schema)
        return found

    def _ranked(self, found: list[Found]) -> list[Found]:
        """Within one page, a table's caption and then its place decide. Elsewhere the words must."""
        tables = [each.schema.table for each in found]
        if is_on_page(tables[0]) and all(table.source == tables[0].source for table in tables):
            words = set(stems(plain_words(self._request)))
            places = {table.name: at for at, table in enumerate(self._catalog.tables)}
            return sorted(
                found, key=lambda each: (-_caption_fit(each.schema.table, words), places[each.schema.table.name])
            )
        if len(found) > 1 and found[1].cost - found[0].cost < _CLEAR_LEAD:
            raise Declined(
                f"Both {tables[0].name} and {tables[1].name} could answer it; name the one to use.", found[0].schema
            )
        return found

    def _explained(self, refusal: Declined, question: str, wanted: OutputType | None, tables: list[Table]) -> Declined:
        """A fault of the data or of an instruction comes before one of the question."""
        if self._unread and (refusal.unknown or not tables):
            return Declined(_unreadable(self._unread[0]), refusal.schema)
        if refusal.schema and not refusal.schema.table.rows and not refusal.schema.table.rows_estimated:
            return Declined(f"The table {refusal.schema.table.name} in {refusal.schema.table.source} has no rows.")
        with suppress(Declined):
            schema = self._read(question, "", wanted, tables)[0].schema
            instructions = " ".join(self._readers[schema.table.name].instructions(self._context) or [self._context])
            return Declined(f'Without a model, this instruction cannot be applied: "{instructions[:200]}"', schema)
        return refusal


def _distance(refusal: Declined, question: str) -> tuple[int, bool, int]:
    """The table to explain by knows the most words. Next comes one that they name, then the largest."""
    assert refusal.schema
    named = set(refusal.schema.noun) <= set(stems(plain_words(question)))
    return len(refusal.unknown), not named, -refusal.schema.table.rows


def _says(text: str, phrases: Iterable[str]) -> bool:
    said = spaced(text)
    return any(spaced(phrase) in said for phrase in phrases)


def _names_file(source: str, text: str) -> bool:
    name = source.rstrip("/").rpartition("/")[2]
    return "." in name and _says(text, [name, f"the {name.rpartition('.')[2]} data"])


def _names_table(table: Table, text: str) -> bool:
    names = [name.removesuffix("_data") for name in (table.name, *table.aliases)]
    return _says(text, (f"{name} {noun}" for name in names for noun in ("table", "file", "sheet", "data")))


def _unreadable(problem: Problem) -> str:
    return f"Could not read {problem.source}: {problem.cause.rstrip('.')}."


def _caption_fit(table: Table, words: set[str]) -> float:
    """A caption counts against its table by the words of it that the request lacks."""
    caption = {word for word in stems(plain_words(table.caption)) if len(word) > 2}
    return -len(caption - words) + len(caption & words) / 100 if caption else -0.5
