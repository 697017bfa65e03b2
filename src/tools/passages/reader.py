"""The extractive reader: find the sentences closest to a question, and let trained models judge whether one answers."""

import math
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from analyst.tools.passages.collection import Collection, Place, is_label
from analyst.tools.passages.embeddings import Embedder
from analyst.tools.passages.judge import Judge
from analyst.tools.passages.outline import SEPARATOR
from analyst.tools.passages.quotes import Quote
from analyst.tools.passages.sentences import says_absent, sentence_spans
from analyst.tools.passages.topics import Topic, terms

# Embedding a sentence takes about 10 ms. A collection with more than the time allows is first narrowed by its words.
_MOST_SENTENCES = 1500
_SENTENCES_A_SECOND = 20
_NARROWED_SENTENCES = 100
_BATCH = 16
_SHORTLIST = 4
_LONGEST_QUESTION = 500
_TABLE_HEAD = re.compile(r"(\|.*)\n[-|: ]+\n")

# Fitted on evals/handbooks. The unit is the log odds of `Judge.fits`.
_SIMILARITY_WEIGHT = 10
_MARGIN_WEIGHT = 0.7
_LEAST_SCORE = 0.5
# With no judge: the share of the question's words that a sentence must hold to be offered, unconfirmed.
_MOST_WORDS = 0.75


@dataclass(frozen=True)
class Extract:
    quote: Quote | None = None
    """The sentence that answers. None is an abstention."""
    closest: Quote | None = None
    """Beside an abstention: the best of the sentences that were not good enough."""
    notes: list[Quote] = field(default_factory=list)
    """Sentences which say that the fact is not on record. Beside a quote: that part of it is not."""


class Reader:
    """Without an embedder it searches by words, and without a judge its answers are unconfirmed. It blocks."""

    def __init__(
        self,
        collection: Collection,
        embedder: Embedder | None = None,
        judge: Judge | None = None,
        seconds_left: Callable[[], float] = lambda: math.inf,
    ) -> None:
        self._collection, self._embedder, self._judge, self._seconds_left = collection, embedder, judge, seconds_left
        self._has_current = any(not place.outdated for place in collection.places)
        self._vectors: dict[Quote, Any] = {}
        most = int(min(_MOST_SENTENCES, _SENTENCES_A_SECOND * max(0, seconds_left())))
        self._all = list(islice(self._sentences(collection.places), most + 1))
        self.narrows = embedder is None or len(self._all) > most
        """Whether it sees only the passages that share words with a question."""

    def read(self, question: str) -> Extract:
        """Raises `TimeoutError` when no seconds are left."""
        self._check_time()
        question = question[:_LONGEST_QUESTION]
        topic = Topic.of(question, self._collection)
        matching = islice(self._sentences(self._collection.search(question, 30)), _NARROWED_SENTENCES)
        shared = {quote: topic.coverage([quote]) for quote in matching}
        similar = self._similarities(question, list(shared) if self.narrows else self._all) or shared
        if not (similar and topic.weights):
            return Extract()
        by_meaning = sorted(similar, key=lambda quote: -similar[quote])[:_SHORTLIST]
        by_words = sorted(shared, key=lambda quote: (-shared[quote], -similar[quote]))[:1]
        shortlist = list(dict.fromkeys(by_meaning + by_words))

        if self._judge:
            self._check_time()
            fits = dict(zip(shortlist, self._judge.fits(question, list(map(_in_setting, shortlist))), strict=True))
            shortlist.sort(key=lambda quote: -fits[quote] - _SIMILARITY_WEIGHT * similar[quote])
            self._check_time()
            best = shortlist[0]
            answers = fits[best] + _MARGIN_WEIGHT * self._judge.margin(question, _in_setting(best)) >= _LEAST_SCORE
        else:
            answers = len(topic.weights) > 1 and any(shared[quote] >= _MOST_WORDS for quote in by_words)
            best = by_words[0] if answers else by_meaning[0]

        if says_absent(best.text, question):
            return Extract(notes=[best])
        on_topic = [
            quote for quote in shortlist if 3 * len(terms(quote.text) & set(topic.weights)) >= len(topic.weights)
        ]
        notes = [quote for quote in on_topic if says_absent(quote.text, question)]
        if answers:
            return Extract(best, notes=[note for note in notes if note.place == best.place])
        return Extract(closest=best, notes=notes)

    def _sentences(self, places: Iterable[Place]) -> Iterator[Quote]:
        """Those that can answer: no heading, no question, and nothing from an outdated file if there is another."""
        for place in places:
            if not (place.outdated and self._has_current) and not (is_label(place.text) and place.text.count(" ") < 6):
                head = _TABLE_HEAD.match(place.text)
                spans = [span for span in sentence_spans(place.text) if not head or span[0] >= head.end()]
                quotes = (Quote(place, *span) for span in spans)
                yield from (quote for quote in quotes if re.search(r"\w", quote.text) and not quote.text.endswith("?"))

    def _similarities(self, question: str, quotes: list[Quote]) -> dict[Quote, float]:
        if self._embedder is None:
            return {}
        new = [quote for quote in quotes if quote not in self._vectors]
        for start in range(0, len(new), _BATCH):
            self._check_time()
            batch = new[start : start + _BATCH]
            self._vectors.update(zip(batch, self._embedder.embed(list(map(_in_setting, batch))), strict=True))
        (asked,) = self._embedder.embed([question])
        return {quote: float(self._vectors[quote] @ asked) for quote in quotes}

    def _check_time(self) -> None:
        if self._seconds_left() <= 0:
            raise TimeoutError


def _in_setting(quote: Quote) -> str:
    """The sentence under its nearest headings, which often name what it is about. A title seldom does."""
    headings = quote.place.heading.split(SEPARATOR)
    label = quote.place.label if quote.place.label != quote.place.text else ""
    setting = ", ".join(name for name in [*(headings[1:] or headings), label][-3:] if name)
    return " ".join(f"{setting}: {_as_prose(quote)}".removeprefix(": ").split())


def _as_prose(quote: Quote) -> str:
    """The models were trained on sentences, so each cell of a table's row is given its column's name."""
    if head := _TABLE_HEAD.match(quote.place.text):
        names, cells = (row.strip("| ").split("|") for row in (head[1], quote.text))
        if len(names) == len(cells):
            return ", ".join(f"{name.strip()} is {cell.strip()}" for name, cell in zip(names, cells, strict=True)) + "."
    return quote.text
