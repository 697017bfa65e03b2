"""Cut any document's text into passages."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from analyst.tools.catalog import Passage
from analyst.tools.readers.parts import Text

LONGEST_PASSAGE = 2000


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
