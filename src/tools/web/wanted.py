"""What a scrape is after, and the messages between it and the worker that merges its pages."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from analyst.tools.catalog import Table

_GRAMMAR = frozenset(("the", "and", "for", "from", "with", "that", "table", "page", "list", "link", "text", "all"))


class Wanted(BaseModel):
    name: str
    follow: Literal["none", "next", "links"]
    links: str
    table: str
    pages: int
    question: str

    def fit(self, caption: str, names: Sequence[str]) -> tuple[int, int]:
        """How many words of `table`, and of the question, a table's caption and header have."""
        words = _words(" ".join([caption, *names]))
        question = re.sub(r"https?://\S+", "", self.question)
        return len(words & _words(self.table)), len({word for word in words & _words(question) if len(word) > 2})

    def is_named(self, caption: str, names: Sequence[str]) -> bool:
        return bool(self.fit(caption, names)[0]) or not _words(self.table)


class Harvest(BaseModel):
    wanted: Wanted
    pages: list[tuple[str, Path]]
    """Each page's URL and file."""
    details: bool
    """Whether the pages were reached by links, so that each may describe one thing."""
    folder: Path


class Merged(BaseModel):
    table: Table
    warnings: list[str]


def _words(text: str) -> set[str]:
    return {word.removesuffix("s") or word for word in re.findall(r"[^\W_]+", text.lower())} - _GRAMMAR
