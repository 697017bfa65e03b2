"""Read one question against one table: set idle sentences aside, link the rest, and keep a clear winner."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from analyst.agent.plan import IMAGE_TYPES, OutputType
from analyst.agent.planners.builtin import vocabulary
from analyst.agent.planners.builtin.followups import names_its_subject, points_back
from analyst.agent.planners.builtin.linking import Linker
from analyst.agent.planners.builtin.network import Network
from analyst.agent.planners.builtin.parsing import parse
from analyst.agent.planners.builtin.query import Misfit, Reading, Unclear
from analyst.agent.planners.builtin.schema import Schema
from analyst.agent.planners.builtin.sql import compile_query
from analyst.agent.planners.builtin.terms import Term, of_kind
from analyst.agent.planners.builtin.tokens import Token, date_format, plain_words, sentences, tokenise
from analyst.agent.planners.builtin.values import Values
from analyst.agent.planners.builtin.vocabulary import english, listed, stems

TOO_LONG = "Without a model, only short questions of one step are read."
_FOLLOW_UP = "This leans on an earlier question, so it needs a model or a complete question."
_MOST_TOKENS = 80
_STOP = Token("mark", ".", ".")


class Declined(Exception):
    """Its text is the cause. `cost` is that of the linking that was unclear, and `unknown` has the unlinked words."""

    def __init__(
        self, cause: str, schema: Schema | None = None, *, cost: int | None = None, unknown: Sequence[str] = ()
    ) -> None:
        super().__init__(cause)
        self.schema, self.cost, self.unknown = schema, cost, unknown
        self.question = ""


@dataclass(frozen=True)
class Found:
    cost: int
    reading: Reading
    schema: Schema


class TableReader:
    def __init__(self, schema: Schema, request: str, titles: set[str]) -> None:
        """`titles` holds the words that name any of the run's tables."""
        self.schema, self._titles = schema, titles
        self.values = Values(schema, request)
        self.network = Network.find(schema, set(plain_words(request)))
        self._headers = {word for field in schema.columns for word in stems(plain_words(field.text))}

    def read(self, question: str, context: str, wanted: OutputType | None) -> Found:
        """Instructions in the context are read as a part of the question, so they are obeyed or it is declined."""
        parts = [part for part in sentences(question) if not self._is_idle(part)] or sentences(question)
        instructions = self.instructions(context)
        tokens = [token for part in (*parts, *instructions) for token in (*tokenise(part), _STOP)]
        if not parts:
            raise Declined("The request holds no question.", self.schema)
        if len(tokens) > _MOST_TOKENS:
            raise Declined(TOO_LONG, self.schema)
        if points_back(parts[0]):
            raise Declined(_FOLLOW_UP, self.schema)
        found = self._as_network(tokens, wanted) or self._as_table(tokens, wanted, date_format(f"{question} {context}"))
        applied = "".join(f' Applied: "{sentence}"' for sentence in instructions)
        return replace(found, reading=replace(found.reading, sentence=found.reading.sentence + applied))

    def instructions(self, context: str) -> list[str]:
        return [sentence for sentence in sentences(context) if not self._is_idle(sentence)]

    def _as_network(self, tokens: list[Token], wanted: OutputType | None) -> Found | None:
        try:
            return Found(0, self.network.read(tokens, self.values, wanted), self.schema) if self.network else None
        except Misfit:
            return None
        except Unclear as doubt:
            raise Declined(f"The question is ambiguous: {doubt}.", self.schema, cost=0) from None

    def _as_table(self, tokens: list[Token], wanted: OutputType | None, dates: str | None) -> Found:
        linker = Linker(self.schema, self.values, tokens)
        linkings = linker.linkings()
        if linkings and tokens[0].text in listed("continuing") and not names_its_subject(linkings[0][1]):
            raise Declined(_FOLLOW_UP, self.schema)
        found: list[Found] = []
        for cost, terms in linkings:
            if found and cost > found[0].cost:
                break
            try:
                query = parse(list(terms), self.schema, drawn=wanted in IMAGE_TYPES, dates=dates)
            except Misfit:
                continue
            except Unclear as doubt:
                raise Declined(
                    f"The question is ambiguous: {doubt}.", self.schema, cost=cost + _detour(terms)
                ) from None
            found.append(Found(cost, compile_query(query, self.schema), self.schema))
            # What one thing has is best read from its own table. A total could come from either.
            detour = 0 if "sum(" in found[0].reading.program else _detour(terms)
        readings = list(dict.fromkeys(each.reading for each in found))
        if len(readings) > 1:
            first, second = (
                reading.sentence.rpartition(", in ")[0].partition(" (checked")[0] for reading in readings[:2]
            )
            cause = f'The question could mean "{first}" or "{second}".'
            raise Declined(cause, self.schema, cost=found[0].cost + detour)
        if found:
            return replace(found[0], cost=found[0].cost + detour)
        if unknown := list(dict.fromkeys(linker.unknown)):
            raise Declined(unmatched(unknown), self.schema, unknown=unknown)
        raise Declined("A question put this way needs a model.", self.schema)

    def _is_idle(self, sentence: str) -> bool:
        """Whether a sentence only says where the data is, what it holds, or how to lay out the answer."""
        marked = [token.text for token in tokenise(sentence)]
        words = [token.text for token in tokenise(sentence) if token.kind != "mark"]
        roots = [stems([word]) for word in words]
        if marked[-1:] == ["?"] or words[:1] in (["plot"], ["chart"], ["graph"]):
            return False
        if words[:1] in (["return"], ["answer"], ["give"], ["take"], ["use"]) and {"row", "sample"} & set(words):
            return False
        describes = words[:1] != ["use"] and ("columns" in words or not english("describing").isdisjoint(roots))
        # After "scrape", "the file is" or "the file, a", free prose says what the data is.
        after_file = marked[marked.index("file") + 1 :] if "file" in marked else []
        introduces = (
            ("://" in self.schema.table.source and not english("fetching").isdisjoint(roots[:1]))
            or after_file[:2] in ([",", "a"], [",", "an"], [",", "which"])
            or stems(after_file[:1]) in english("describing") | {("is",), ("list",)}
        )
        for at, (word, root) in enumerate(zip(words, roots, strict=True)):
            kinds = {kind for kind, _ in vocabulary.grammar().get((word,), [])}
            if (
                (
                    self.network
                    and dict(vocabulary.grammar("network").get((word,), [])).keys() & {"network", "edge", "node"}
                )
                or word in ("64", "base64")
                or root[0] in self._titles
                or (describes and root[0] in self._headers)
            ):
                continue
            if "column" in words[at + 1 : at + 2] and not describes:
                return False
            plain = "filler" in kinds or root in english("instructions")
            plain |= root in self.schema.row_nouns and word not in self.values.words
            if not plain and not (introduces and self._is_prose(word, kinds)):
                return False
        return True

    def _is_prose(self, word: str, kinds: set[str]) -> bool:
        """A word that filters, or names a unit or a cell, may be saying how to read the figures."""
        unit = word in vocabulary.scales() or vocabulary.expanded([word]) in vocabulary.units(in_header=False)
        filters = kinds & {"not", "compare", "timing", "use"} or any(self.values.matches(tokenise(word), 0))
        return word.isalpha() and not unit and not filters


def unmatched(words: Sequence[str]) -> str:
    quoted = ", ".join(f'"{word}"' for word in words[:5])
    return f"No column, value or known word matches {quoted}, so this needs a model."


def _detour(terms: Sequence[Term]) -> int:
    """What it costs, against a reading in another table, to reach what the terms name through keys."""
    fields = [term.value for term in of_kind(terms, "field")] + [
        term.value.field for term in of_kind(terms, "condition")
    ]
    return 4 * sum(field.hops for field in fields)
