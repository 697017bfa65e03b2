"""A set of documents as numbered passages, searched with BM25."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

from analyst.tools.catalog import Document
from analyst.tools.passages.outline import SEPARATOR
from analyst.tools.passages.sentences import sentence_spans
from analyst.tools.passages.words import stems

if TYPE_CHECKING:
    from analyst.tools.passages.index import Index

LONGEST_PASSAGE = 4000
_OUTDATED_NAME = re.compile(r"(?<![a-z])(?:archived|superseded|obsolete|deprecated|outdated|old|draft)(?![a-z])", re.I)
_OUTDATED_NOTICE = re.compile(
    r"\bstatus\W+(?:archived|superseded|obsolete|deprecated|withdrawn|draft)"
    r"|\bthis \w+ [^.]{0,80}\b(?:superseded|replaced by|obsolete|no longer (?:valid|in force|applies))",
    re.I,
)


@dataclass(frozen=True)
class Place:
    """A passage, and where it stands."""

    number: int
    source: str
    text: str
    title: str
    heading: str
    page: int | None
    label: str
    """The short line above it that serves as a heading without being marked as one."""
    outdated: bool
    """Its document calls itself archived, superseded or a draft."""

    @property
    def setting(self) -> str:
        """The words that say what the passage is about, without being part of it."""
        return f"{PurePosixPath(self.source).stem}\n{self.title}\n{self.heading}\n{self.label}"


class Collection:
    """Indexing happens on first use, and blocks."""

    def __init__(self, documents: Sequence[Document]) -> None:
        self.places: list[Place] = []
        self.by_source: dict[str, list[Place]] = {}
        for document in documents:
            places = list(_places(document, len(self.places)))
            self.places += places
            self.by_source.setdefault(document.source, []).extend(places)

    def search(self, question: str, limit: int) -> list[Place]:
        """The passages that share most with the question, best first. Those that share nothing are left out."""
        import numpy as np

        scores = self._index.scores_for(stems(question))
        best = np.argpartition(-scores, min(limit, len(scores) - 1))[:limit]
        return [self.places[at] for at in sorted(best, key=lambda at: (-scores[at], at)) if scores[at] > 0]

    def rarity(self, term: str) -> float:
        """From near 0 for a stem that is everywhere, to 1 for one that is in one passage or none."""
        count = len(self.places) + 10  # a few passages say little about how common a word is
        return math.log(1 + count / max(1, self._index.frequency(term))) / math.log(1 + count)

    @cached_property
    def _index(self) -> Index:
        from analyst.tools.passages.index import Index

        return Index(f"{place.heading} {place.label} {place.text}" for place in self.places)


def is_label(text: str) -> bool:
    return len(text) <= 80 and "\n" not in text and not re.search(r"[.?!。|]\W*$|: \S|^\s*[-*•]\s", text)


def _places(document: Document, number: int) -> Iterator[Place]:
    passages = [passage for passage in document.passages if passage.text.strip()]
    if not passages:
        return
    title = passages[0].heading.partition(SEPARATOR)[0] or (passages[0].text if is_label(passages[0].text) else "")
    opening = " ".join(passage.text[:400] for passage in passages[:2])
    outdated = bool(_OUTDATED_NAME.search(f"{document.source} {title}") or _OUTDATED_NOTICE.search(opening))
    label = heading = ""
    for passage in passages:
        if is_label(passage.text) or passage.heading != heading:
            label, heading = passage.text if is_label(passage.text) else "", passage.heading
        for text in _pieces(passage.text):
            yield Place(number, document.source, text, title, heading, passage.page, label, outdated)
            number += 1


def _pieces(text: str) -> Iterator[str]:
    """A text without paragraph breaks is cut between sentences, so that a passage always fits a prompt."""
    start = 0
    while len(text) - start > LONGEST_PASSAGE:
        window = text[start : start + LONGEST_PASSAGE]
        cut = sentence_spans(window)[-1][0] if window.strip() else 0
        cut = cut or window.rfind("\n") + 1 or window.rfind(" ") + 1 or LONGEST_PASSAGE
        if window[:cut].strip():
            yield window[:cut].strip()
        start += cut
    yield text[start:]
