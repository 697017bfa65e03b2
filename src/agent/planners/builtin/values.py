"""Link the words of a question to the cell values that the profile lists."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from analyst.agent.planners.builtin import vocabulary
from analyst.agent.planners.builtin.fields import Field
from analyst.agent.planners.builtin.query import Expression, literal
from analyst.agent.planners.builtin.schema import Schema
from analyst.agent.planners.builtin.terms import Condition
from analyst.agent.planners.builtin.tokens import Token, plain_words, tokenise
from analyst.agent.planners.builtin.vocabulary import Phrase, singular, stem

_FEW = 30
_LONGEST = 14
_LIST_MARKS = frozenset(",;|/(&\n")


@dataclass(frozen=True)
class Match:
    size: int
    cost: int
    field: Field
    values: tuple[str, ...]

    @property
    def condition(self) -> Condition:
        cells = ", ".join(map(literal, self.values))
        sql = f"{self.field.sql} = {cells}" if len(self.values) == 1 else f"{self.field.sql} IN ({cells})"
        test = Expression(sql, f"{self.field.text} is {self.values[0]}")
        return Condition(self.field, test, (test,))


class Values:
    """The values of a table's text columns that share a word's start with a text."""

    def __init__(self, schema: Schema, text: str) -> None:
        starts = {word[:3] for word in plain_words(text)}
        self._ways: dict[tuple[str, Phrase | int], dict[Field, list[str]]] = defaultdict(lambda: defaultdict(list))
        self.words: set[str] = set()
        for field in schema.fields:
            if field.kind != "text" or field.truth or field.sources:
                continue
            values = dict.fromkeys([value for value, _ in field.column.values] + field.column.matches)
            for value in values:
                if len(value) < 200 and (len(values) <= _FEW or any(word[:3] in starts for word in plain_words(value))):
                    self._index(field, value)

    def _index(self, field: Field, value: str) -> None:
        words = _words(tokenise(value))
        self.words.update(words)
        self._ways["exact", words][field].append(value)
        self._ways["joined", ("".join(words),)][field].append(value)
        self._ways["plural", tuple(map(singular, words))][field].append(value)
        self._ways["stem", tuple(map(stem, words))][field].append(value)
        group = vocabulary.same_values().get(tuple(map(singular, words)))
        if group is not None and (len(value) > 1 or len(field.column.values) <= 3):
            self._ways["same", group][field].append(value)
        # "Leeds" is not all of the games against Leeds, if some are "at Leeds".
        listed = bool(_LIST_MARKS & set(value)) or words[:1] in (("at",), ("vs",), ("v",))
        plain = tuple(map(singular, words))
        for start in range(len(words) * listed):
            for end in range(start + 1, min(start + 5, len(words) - (start == 0)) + 1):
                self._ways["listed", plain[start:end]][field].append(value)

    def matches(self, tokens: Sequence[Token], at: int) -> Iterator[Match]:
        for size in range(1, min(_LONGEST, len(tokens) - at) + 1):
            span = tokens[at : at + size]
            if span[0].kind == "mark" or (span[-1].kind == "mark" and span[-1].text not in "+)"):
                continue
            words = _words(span)
            plain = tuple(map(singular, words))
            ways: list[tuple[int, tuple[str, Phrase | int]]] = [
                (0, ("exact", words)),
                (0, ("plural", plain)),
                (1, ("joined", ("".join(words),) if all(word.isalpha() for word in words) else ())),
                (1, ("same", vocabulary.same_values().get(plain, -1))),
                (1, ("stem", tuple(map(stem, words)))),
            ]
            seen = set()
            for cost, way in ways:
                for field, values in self._ways.get(way, {}).items():
                    if field not in seen and self._is_whole(way[0], field, values, plain):
                        yield Match(
                            size, cost, field, tuple(self._ways["plural", plain][field] if cost == 0 else values)
                        )
                    seen.add(field)

    def _is_whole(self, way: str, field: Field, values: list[str], words: Phrase) -> bool:
        """Whether these values are all that the words could mean: "Drama" is also in "Drama, Comedy"."""
        if field in self._ways.get(("listed", words), {}):
            return False
        return way != "stem" or len({value.lower() for value in values}) == 1


def _words(tokens: Sequence[Token]) -> Phrase:
    """Signs that tell grades and blood groups apart are kept; other punctuation is not."""
    last = len(tokens) - 1
    return tuple(
        token.text
        for at, token in enumerate(tokens)
        if token.kind != "mark" or token.text in "+<>" or (token.text == "-" and at == last)
    )
