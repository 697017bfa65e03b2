"""Plain text, with any table in it."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from analyst.tools.catalog import Passage
from analyst.tools.readers.aligned import aligned_grid
from analyst.tools.readers.decoding import read_text
from analyst.tools.readers.parts import Part, Text
from analyst.tools.readers.passages import cut

TABLE_RULE = re.compile(r"-\s*:?\s*\||\|\s*:?-")
"""Part of the line under a Markdown table's header."""
_UNDERLINED = re.compile(r"(.{1,100})\n *([=~-])\2{2,} *(?:\n|$)")
_MARKED = re.compile(r"(?:#{1,6} +|={1,6} *)(\w.{0,100}?)[ #=]*(?:\n|$)")


def read(path: Path, name: str, folder: Path) -> Iterable[Part]:
    text = read_text(path)
    if TABLE_RULE.search(text):
        from analyst.tools.readers.markdown import tables  # Slow to import.

        yield from tables(text)
    elif aligned := aligned_grid(text):
        yield aligned
    yield Text(text, list(_passages(text)))


def _passages(text: str) -> Iterator[Passage]:
    heading = ""
    pages = text.split("\f")
    for number, page in enumerate(pages, 1):
        for block in map(str.strip, re.split(r"\n\s*\n", page)):
            if title := _UNDERLINED.match(block) or _MARKED.match(block):
                # A line that only looks like a heading (a comment in a log, say) must stay findable.
                heading = title[1].strip()
            elif block.isupper() and len(block) < 80 and "\n" not in block and not re.search(r"[\d.]$", block):
                heading = block
            yield from cut(block, heading, number if len(pages) > 1 else None)
