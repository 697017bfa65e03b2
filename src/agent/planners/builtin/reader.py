"""Read one question against the run's tables, and keep the reading only if it clearly wins."""

from collections.abc import Sequence
from dataclasses import dataclass

from analyst.agent.plan import IMAGE_TYPES, OutputType
from analyst.agent.planners.builtin import vocabulary
from analyst.agent.planners.builtin.cells import Cells
from analyst.agent.planners.builtin.linking import Linker
from analyst.agent.planners.builtin.network import Network
from analyst.agent.planners.builtin.parsing import parse
from analyst.agent.planners.builtin.query import Misfit, Reading, Unclear
from analyst.agent.planners.builtin.schema import Schema
from analyst.agent.planners.builtin.sql import compile_query
from analyst.agent.planners.builtin.tokens import Token, plain_words, sentences, tokenise
from analyst.agent.planners.builtin.vocabulary import english, stems
from analyst.tools.catalog import Table

_MOST_TOKENS = 80
_MOST_COLUMNS = 1000
_LONGEST_TEXT = 4000
"""In characters. A longer question or context is declined unread."""
_TOO_LONG = "it reads short questions of one step only"
_STOP = Token("mark", ".", ".")


class Declined(Exception):
    """Its text says what was not understood."""

    def __init__(self, cause: str, schema: Schema | None, distance: int = 0) -> None:
        super().__init__(cause)
        self.schema, self.distance = schema, distance


@dataclass(frozen=True)
class Found:
    cost: int
    reading: Reading
    table: Table


class TableReader:
    def __init__(self, table: Table, context: str, request: str, titles: set[str]) -> None:
        """`titles` holds the words that name any of the run's tables."""
        self.schema = Schema(table)
        self.cells = Cells(self.schema, request)
        self.network = Network.find(self.schema, set(plain_words(request)))
        self._own = titles
        self._headers = {word for field in self.schema.columns for word in stems(plain_words(field.text))}
        # Whatever else the context says is read as a part of each question, so it is obeyed or nothing is answered.
        self._context = [sentence for sentence in map(tokenise, sentences(context)) if not self._is_idle(sentence)]

    def read(self, question: str, wanted: OutputType | None) -> Found:
        parts = list(map(tokenise, sentences(question)))
        parts = [part for part in parts if not self._is_idle(part)] or parts
        tokens = [token for part in parts + self._context for token in (*part, _STOP)]
        if not parts or len(tokens) > _MOST_TOKENS:
            raise Declined(_TOO_LONG, self.schema, len(tokens))
        try:
            return self._as_network(tokens, wanted) or self._as_table(tokens, wanted)
        except Unclear as doubt:
            raise Declined(f"the question has more than one reading: {doubt}", self.schema) from None

    def _as_network(self, tokens: list[Token], wanted: OutputType | None) -> Found | None:
        try:
            return Found(0, self.network.read(tokens, self.cells, wanted), self.schema.table) if self.network else None
        except Misfit:
            return None

    def _as_table(self, tokens: list[Token], wanted: OutputType | None) -> Found:
        linker = Linker(self.schema, self.cells, tokens)
        found: list[Found] = []
        for cost, terms in linker.linkings():
            if found and cost > found[0].cost:
                break
            try:
                query = parse(list(terms), self.schema, drawn=wanted in IMAGE_TYPES)
            except Misfit:
                continue
            found.append(Found(cost, compile_query(query, self.schema.table.name), self.schema.table))
        readings = list(dict.fromkeys(each.reading for each in found))
        if len(readings) > 1:
            raise Unclear(" Or: ".join(reading.sentence for reading in readings[:2]).rstrip("."))
        if found:
            return found[0]
        if strange := list(dict.fromkeys(linker.strange)):
            quoted = ", ".join(f'"{word}"' for word in strange[:8])
            raise Declined(f"it did not understand {quoted}", self.schema, 1 + len(strange))
        typed = " ".join(token.typed for token in tokens if token.kind != "mark")
        raise Declined(f'it knows the words of "{typed}", but not this way of combining them', self.schema, 1)

    def _is_idle(self, sentence: Sequence[Token]) -> bool:
        """Whether a sentence only says where the data is, what it holds, or how to lay out the answer."""
        words = [token.text for token in sentence if token.kind != "mark"]
        roots = [stems([word]) for word in words]
        describes = words[:1] != ["use"] and (
            "columns" in words or any(root in english("describing") for root in roots)
        )
        introduces = "://" in self.schema.table.source and bool(roots) and roots[0] in english("fetching")
        marked = [token.text for token in sentence]
        # "The file is a log of ...", "Use the file, a log of ...": what follows says what the data is.
        after_file = marked[marked.index("file") + 1 :] if "file" in marked else []
        introduces |= bool(after_file) and (
            after_file[:2] in ([",", "a"], [",", "an"], [",", "which"])
            or stems(after_file[:1]) in english("describing") | {("is",), ("list",)}
        )
        if (sentence and sentence[-1].text == "?") or words[:1] in (["plot"], ["chart"], ["graph"]):
            return False
        if words[:1] in (["return"], ["answer"], ["give"], ["take"], ["use"]) and {"row", "sample"} & set(words):
            return False
        for at, (word, root) in enumerate(zip(words, roots, strict=True)):
            kinds = {kind for kind, _ in vocabulary.grammar().get((word,), [])}
            of_network = self.network and any(
                kind in ("network", "edge", "node") for kind, _ in vocabulary.grammar("network").get((word,), [])
            )
            if (
                of_network
                or word in ("64", "base64")
                or root[0] in self._own
                or (describes and root[0] in self._headers)
            ):
                continue
            if (
                word in self.cells.words
                and "glue" not in kinds
                and not introduces
                and root not in english("instructions")
            ):
                return False
            if "column" in words[at + 1 : at + 2] and not describes:
                return False
            # What the data is about need not be in its name.
            titled = (
                introduces
                and word.isalpha()
                and not kinds & {"not", "compare", "timing", "use"}
                and word not in ("only", "just")
                and not self._is_unit(word)
                and not any(self.cells.matches(tokenise(word), 0))
            )
            if (
                "glue" not in kinds
                and root not in english("instructions")
                and root not in self.schema.row_nouns
                and not titled
            ):
                return False
        return True

    def _is_unit(self, word: str) -> bool:
        """Prose that names a unit or a scale may be saying how to read the figures."""
        return word in vocabulary.scales() or vocabulary.expanded([word]) in vocabulary.units(in_header=False)


class Reader:
    """Reads questions against every table. `request` is all of the request's text."""

    def __init__(self, tables: Sequence[Table], context: str, request: str) -> None:
        request = request[: 5 * _LONGEST_TEXT]
        self._request = " ".join(plain_words(request))
        self._titles = {
            word for table in tables for word in stems(plain_words(f"{table.name} {table.source} {table.caption}"))
        }
        self._tables, self._context, self._typed = tables, context, request
        self._readers: dict[str, TableReader] = {}
        self.assumptions: list[str] = []

    def read(self, question: str, wanted: OutputType | None) -> Reading:
        if max(len(question), len(self._context)) > _LONGEST_TEXT:
            raise Declined(_TOO_LONG, None)
        readers = [self._reader(table) for table in self._candidates(question)]
        found, refusals = [], []
        for reader in readers:
            try:
                found.append(reader.read(question, wanted))
            except Declined as refusal:
                refusals.append(refusal)
        closest = min(refusals, key=lambda refusal: refusal.distance, default=None)
        if closest and (not found or closest.distance == 0):
            raise closest
        return self._choose(found, readers[0].schema).reading

    def _candidates(self, question: str) -> Sequence[Table]:
        """The tables that the question names, else those that the request names, else all."""
        texts = (" ".join(plain_words(question)), self._request)
        named = ([table for table in self._tables if _is_named(table, words)] for words in texts)
        tables = next(filter(None, named), self._tables)
        if sum(len(table.columns) for table in tables) > _MOST_COLUMNS:
            raise Declined(f"it searches at most {_MOST_COLUMNS:,} columns; name the table to use", None)
        return tables

    def _reader(self, table: Table) -> TableReader:
        if table.name not in self._readers:
            self._readers[table.name] = TableReader(table, self._context, self._typed, self._titles)
        return self._readers[table.name]

    def _choose(self, found: list[Found], schema: Schema) -> Found:
        """The table that fits the words best. Within one page or workbook, its caption and then its place decide."""
        words = set(stems(self._request.split()))
        if len({each.table.source for each in found}) == 1 and "://" in found[0].table.source:
            best = max(found, key=lambda each: _caption_fit(each.table, words))
        else:
            best, *others = sorted(found, key=lambda each: each.cost)
            if others and others[0].cost - best.cost < 2:
                raise Declined(
                    f"both {best.table.name} and {others[0].table.name} could answer it; name the one to use", schema
                )
        if len(found) > 1:
            rivals = ", ".join(each.table.name for each in found if each is not best)
            caption = f' ("{best.table.caption}")' if best.table.caption else ""
            note = f"Used {best.table.name}{caption}, which fits the request best; {rivals} could also have answered."
            self.assumptions += [note] * (note not in self.assumptions)
        return best


def _is_named(table: Table, words: str) -> bool:
    """By its file's name, or by its own as in "the stock table"."""
    file, name = (" ".join(plain_words(name)) for name in (table.source.rpartition("/")[2], table.name))
    ways = [file] if "." in table.source else []
    ways += [f"{name.removesuffix(' data')} {noun}" for noun in ("table", "file", "sheet", "data")]
    return "://" not in table.source and any(f" {way} " in f" {words} " for way in ways)


def _caption_fit(table: Table, words: set[str]) -> float:
    """A caption counts against its table by the words of it that the request lacks."""
    caption = {word for word in stems(plain_words(table.caption)) if len(word) > 2}
    return -len(caption - words) + len(caption & words) / 100 if caption else -0.5
