"""What a question is about, and how far a sentence is about the same thing."""

from __future__ import annotations

import re
from dataclasses import dataclass
from itertools import pairwise

from analyst.tools.passages.collection import LONGEST_PASSAGE, Collection
from analyst.tools.passages.quotes import Quote
from analyst.tools.passages.words import WORD, is_content, likeness, names, remembered, stem, stems

# Words that shape a question, or name the kind of its answer, and that the answer need not repeat.
_FRAMING = frozenset(
    stems(
        """according actual approximately called current currently date describe document exact exactly example
        explain find happen kind long mention name number often one period place please say sort specific
        stated still take tell term time type usually year"""
    )
)
_YES_NO = re.compile(r"\W*(?:is|are|was|were|do|does|did|can|could|may|must|will|would|should|has|have|had)\b", re.I)
_OPEN = re.compile(r"\b(?:what|which|who|whom|whose|when|where|why|how)\b", re.I)
_SUBORDINATE = re.compile(r"(?<= )(?:before|after|until|once|so that) .*")
PERIOD = re.compile(r"\b(?:hour|dai|night|week|month|quarter|year)ly\b", re.I)

Pair = tuple[str, str]


@dataclass(frozen=True)
class Topic:
    text: str
    weights: dict[str, float]
    """The stems that matter, by rarity."""
    spelled: dict[str, str]
    specific: frozenset[str]
    """The stems of names and numbers."""
    pairs: frozenset[Pair]

    @classmethod
    def of(cls, question: str, collection: Collection) -> Topic:
        spelled = {stem(word): word for word in WORD.findall(question) if is_content(word)}
        specific = _specific(question)
        terms = [term for term in spelled if term in specific or term not in _FRAMING] or list(spelled)
        return cls(question, {term: collection.rarity(term) for term in terms}, spelled, specific, pairs(question))

    @property
    def is_open(self) -> bool:
        """Whether it asks for a fact, as opposed to a yes or no, or a verdict on a claim."""
        return bool(_OPEN.search(self.text)) and not _YES_NO.match(self.text) and not self.text.endswith(".")

    def matches(self, quote: Quote) -> dict[str, float]:
        """How well each term is met: in full by the quote or its headings, by half by the rest of its passage."""
        own, above, around = terms(quote.text), terms(quote.place.setting), terms(quote.place.text)
        return {
            term: max(likeness(term, own), 0.9 * likeness(term, above), 0.5 * likeness(term, around))
            for term in self.weights
        }

    def coverage(self, quotes: list[Quote]) -> float:
        matches = [self.matches(quote) for quote in quotes]
        met = sum(weight * max(match[term] for match in matches) for term, weight in self.weights.items())
        return met / (sum(self.weights.values()) or 1)

    def swaps(self, quotes: list[Quote]) -> list[Pair]:
        """The question's two-word terms of which the quotes have a sibling, as "night shift" is to "day shift"."""
        known = terms("\n".join(f"{quote.text}\n{quote.place.setting}" for quote in quotes))
        theirs = frozenset().union(*(pairs(f"{quote.text}\n{quote.place.label}") for quote in quotes))
        their_names = _specific("\n".join(f"of {quote.text} {quote.place.label}" for quote in quotes))
        main_clause = terms(_SUBORDINATE.sub("", self.text))
        swapped = []
        for pair in sorted(self.pairs):
            # The word that tells siblings apart comes first, unless it is a name or a number: "floor 3".
            for at in (0, 1) if pair[1] in self.specific else (0,):
                word, shared = pair[at], pair[1 - at]
                rivals = {other[at] for other in theirs if other[1 - at] == shared} - self.spelled.keys()
                if word in self.specific:
                    rivals &= their_names
                elif word not in main_clause or self.is_loose(word):
                    continue
                if rivals and word in self.weights and not likeness(word, known):
                    swapped.append(pair)
        return swapped

    def is_loose(self, term: str) -> bool:
        """Verbs and adverbs are reworded more freely than the nouns that say what is meant."""
        word = self.spelled[term]
        return word.islower() and word.endswith(("ed", "ly")) and not PERIOD.fullmatch(word)

    def spell(self, *wanted: str) -> str:
        return " ".join(self.spelled[term] for term in wanted)


@remembered(512, longest=LONGEST_PASSAGE)
def terms(text: str) -> frozenset[str]:
    return frozenset(stems(text))


@remembered(512, longest=LONGEST_PASSAGE)
def pairs(text: str) -> frozenset[Pair]:
    """The stems of content words that stand side by side."""
    return frozenset(
        (stem(first[0]), stem(second[0]))
        for first, second in pairwise(WORD.finditer(text))
        if is_content(first[0]) and is_content(second[0]) and text[first.end() : second.start()] in (" ", "-")
    )


def _specific(text: str) -> frozenset[str]:
    return frozenset(map(stem, [*names(text), *(word for word in WORD.findall(text) if re.search(r"\d", word))]))
