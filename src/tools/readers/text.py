"""Plain text, and the cutting of any document's text into passages."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from analyst.tools.catalog import Passage
from analyst.tools.readers.encoding import read_text
from analyst.tools.readers.parts import Part, Text

LONGEST_PASSAGE = 2000
TABLE_RULE = re.compile(r"-\s*:?\s*\||\|\s*:?-")
"""Part of the line under a Markdown table's header."""
_UNDERLINED = re.compile(r"(.{1,100})\n *([=~-])\2{2,} *(?:\n|$)")
_MARKED = re.compile(r"(?:#{1,6} +|={1,6} *)(\w.{0,100}?)[ #=]*(?:\n|$)")


def read(path: Path, name: str, folder: Path) -> Iterable[Part]:
    text = decode(path)
    if TABLE_RULE.search(text):
        from analyst.tools.readers.markdown import tables  # which imports this module

        yield from tables(text)
    yield Text(text, list(_passages(text)))


def decode(path: Path) -> str:
    return read_text(path).replace("\r\n", "\n").replace("\r", "\n")


def assemble(blocks: Iterable[tuple[Passage, bool]]) -> Text:
    """A document from its blocks, each with whether it is a passage: a heading is only part of the text."""
    texts: list[str] = []
    passages: list[Passage] = []
    for block, is_passage in blocks:
        texts.append(block.text)
        if is_passage:
            passages += cut(block.text, block.heading, block.page)
    return Text("\n\n".join(texts), passages)


def cut(text: str, heading: str = "", page: int | None = None) -> Iterator[Passage]:
    """A block as verbatim passages. A long one is cut at the end of a sentence, else of a line, else of a word."""
    start = 0
    while start < len(text):
        end = start + LONGEST_PASSAGE
        if end < len(text):
            for marks in ((".\n", ". ", "? ", "! ", "。"), ("\n",), (" ",)):
                at = max(text.rfind(mark, start + LONGEST_PASSAGE // 3, end) for mark in marks)
                if at > 0:
                    end = at + 1
                    break
        if piece := text[start:end].strip():
            yield Passage(text=piece, heading=heading, page=page)
        start = end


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
