"""Find a quotation in its source. What comes back is always the source's own text."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from analyst.tools.passages.collection import Place
from analyst.tools.passages.sentences import sentence_spans
from analyst.tools.passages.words import WORD, stems

_FILLER = "[\\s*_`\u00ad\u200b]"
_ALIKE = {char: f"[{re.escape(group)}]" for group in ("'‘’\"“”„«»", "-‐‑‒–—−") for char in group}
_LIGATURES = {"ffi": "ffi|ﬃ|fﬁ|ﬀi", "ffl": "ffl|ﬄ|fﬂ|ﬀl", "ff": "ff|ﬀ", "fi": "fi|ﬁ", "fl": "fl|ﬂ"}
_LONGEST_SENTENCE = 700


@dataclass(frozen=True)
class Quote:
    place: Place
    start: int
    end: int

    @property
    def text(self) -> str:
        return self.place.text[self.start : self.end]

    def widened(self) -> Quote:
        """To whole sentences, so that a "not" or an "unless" is never cut off."""
        spans = [span for span in sentence_spans(self.place.text) if span[0] < self.end and span[1] > self.start]
        start, end = min(spans[0][0], self.start), max(spans[-1][1], self.end)
        if end - start > self.end - self.start + _LONGEST_SENTENCE:  # a list or a log, where the line is the unit
            start = max(start, self.place.text.rfind("\n", 0, self.start) + 1)
            end = min(end, (self.place.text + "\n").find("\n", self.end))
        return replace(self, start=start, end=end)


def find_quote(words: str, places: Sequence[Place], about: str = "") -> list[Quote]:
    """Where the words stand, whatever the spacing, case, emphasis marks and style of dashes and quotation marks.

    Words that skip with an ellipsis or run over several passages give one quote for each part. The list is empty
    unless every part is found. Of several occurrences, the one that shares most with `about` is taken.
    """
    if whole := _find(words, places, about):
        return [whole]
    parts = [part for part in re.split(r"\[?(?:\.\.\.|…)\]?|\n|(?<=[.?!])\s+(?=[A-Z])", words) if WORD.search(part)]
    found = [quote for part in parts if (quote := _find(part, places, about))]
    return found if len(found) == len(parts) else []


def joined(quotes: Iterable[Quote]) -> list[Quote]:
    """One quote for each passage, from its first quoted word to its last, in the order first cited."""
    by_place: dict[int, Quote] = {}
    for quote in quotes:
        other = by_place.get(quote.place.number, quote)
        by_place[quote.place.number] = Quote(quote.place, min(quote.start, other.start), max(quote.end, other.end))
    return list(by_place.values())


def _find(words: str, places: Sequence[Place], about: str) -> Quote | None:
    tokens = re.findall(r"[^\W_]+|[^\s*_`\u00ad\u200b]", words.strip(" \n\"'“”‘’").rstrip(".,;:"))
    if not any(token.isalnum() for token in tokens):
        return None
    body = _spellings(tokens[0])
    for before, token in pairwise(tokens):
        body += _FILLER + ("+" if before[-1].isdigit() and token[0].isdigit() else "*") + _spellings(token)
    # Neither end may fall inside a word or a number: "8 days" does not stand in "18 days" or "1.8 days".
    pattern = re.compile(rf"(?<![a-z\d])(?<!\d[.,](?=\d)){body}(?![a-z\d])(?!(?<=\d)[.,]\d)", re.I)
    found = [Quote(place, *match.span()) for place in places for match in pattern.finditer(place.text)]
    wanted = set(stems(about))
    return max(
        found[:200],
        key=lambda quote: len(wanted.intersection(stems(f"{quote.widened().text} {quote.place.setting}"))),
        default=None,
    )


def _spellings(token: str) -> str:
    """Text from a PDF may hold ligatures."""
    return _ALIKE.get(token) or re.sub("f(?:f?[il]|f)", lambda match: f"(?:{_LIGATURES[match[0]]})", re.escape(token))
