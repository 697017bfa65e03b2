"""Markdown: its tables, and its text as written, under its headings."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from markdown_it import MarkdownIt
from markdown_it.token import Token

from analyst.tools.catalog import Note, Passage
from analyst.tools.readers.decoding import read_text
from analyst.tools.readers.parts import Grid, Part, Text
from analyst.tools.readers.passages import LONGEST_PASSAGE, cut

_FRONT_MATTER = re.compile(r"\A---\n\w[^\n]*:.*?\n---(?=\n)", re.DOTALL)
_CELL_TAG = re.compile(r"</?(a|b|br|code|em|i|img|kbd|s|small|span|strong|sub|sup|u)\b", re.I)
_PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
_BLOCK_PARSER = MarkdownIt("commonmark").enable("table").disable(["inline", "text_join"])


def read(path: Path, name: str, folder: Path) -> Iterable[Part]:
    text = read_text(path)
    yield from tables(text)
    yield Text(text, list(_passages(text)))


def tables(text: str) -> list[Grid]:
    """The pipe tables of a text, then its HTML tables.

    >>> tables("| Pier | Boats |\\n|---|--:|\\n| **North** | 4 |")[0].rows
    [['Pier', 'Boats'], ['North', '4']]
    """
    grids: list[Grid] = []
    lines = text.split("\n")
    tokens = _BLOCK_PARSER.parse(text)
    heading, row_line = "", 0
    for at, token in enumerate(tokens):
        if token.type == "heading_open":
            heading = _plain(tokens[at + 1].content)
        elif token.type == "table_open":
            grids.append(Grid([], caption=heading, header_rows=1))
        elif token.type == "tr_open" and token.map:
            grids[-1].rows.append([])
            row_line = token.map[0]
        elif token.type in ("th_open", "td_open"):
            grids[-1].rows[-1].append(_plain(tokens[at + 1].content))
        elif token.type == "tr_close" and _cell_count(lines[row_line]) > len(grids[-1].rows[-1]):
            cause = f"line {row_line + 1} has more cells than the header, and the extra ones were left out"
            grids[-1].notes = grids[-1].notes or [Note(level="warning", text=cause)]
    markup = "\n".join(token.content for token in tokens if token.type == "html_block")
    if "<table" in markup.lower():
        from analyst.tools.readers import html, html_tables, html_text

        root = html.parse_text(markup)
        html_text.prune(root)
        grids += html_tables.find_tables(root)
    return [grid for grid in grids if len(grid.rows) > 1]


def _cell_count(line: str) -> int:
    return len(re.split(r"(?<!\\)\|", line.strip(" \t>|")))


def _plain(source: str) -> str:
    """Inline Markdown as the text that it shows."""
    source = re.sub(r"\[\^\w+\]", "", source)
    if not re.search(r"[*_`~\[<&\\]", source):
        return source.strip()
    if _CELL_TAG.search(source):
        from analyst.tools.readers import html, html_text

        root = html.parse_text(f"<p>{_PARSER.renderInline(source)}</p>")
        html_text.prune(root)
        return html_text.text_of(root)
    pieces = _PARSER.parseInline(source)[0].children or []
    # In 2*3*4 the stars are data, though Markdown would take them for emphasis.
    return source.strip() if re.search(r"\d\*+\d", source) else "".join(piece.content for piece in pieces).strip()


def _passages(text: str) -> Iterator[Passage]:
    lines = text.split("\n")
    front = _FRONT_MATTER.match(text)
    if front:
        yield from cut(front[0])
    # Front matter would parse as a heading; blank lines in its place keep the line numbers.
    tokens = _BLOCK_PARSER.parse("\n" * front[0].count("\n") + text[front.end() :] if front else text)

    def source(token: Token) -> str:
        return "\n".join(lines[token.map[0] : token.map[1]]) if token.map else ""

    heading, by_item = "", False
    for at, token in enumerate(tokens):
        if token.type == "heading_open" and token.level == 0:
            heading = _plain(tokens[at + 1].content)
        elif token.level == 0 and token.type != "hr":
            by_item = token.type.endswith("list_open") and len(source(token)) > LONGEST_PASSAGE
            if not by_item:
                yield from cut(source(token), heading)
        elif by_item and token.level == 1:
            yield from cut(source(token), heading)
