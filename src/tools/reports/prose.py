"""Markdown as blocks of plain spans. Only headings, lists and emphasis count: links, images and HTML stay text."""

import re
from collections.abc import Iterator, Sequence

from markdown_it import MarkdownIt
from markdown_it.token import Token

from analyst.tools.reports.model import Block, Span

_PARSER = MarkdownIt("zero").enable(["heading", "list", "emphasis", "backticks", "escape", "newline"])
# Unicode reserves these two for a program's own use.
_OPEN, _CLOSE = "\ufdd0", "\ufdd1"
_FIGURE = re.compile(rf"{_OPEN}(\d+){_CLOSE}")

Figures = Sequence[tuple[str, int | None]]


def read_prose(markdown: str, figures: Figures = ()) -> list[Block]:
    """`figures` are the computed parts of the text, in order, each with its program. They are never read as markup.

    >>> [(span.text, span.bold, span.program) for span in read_prose("**Top:** *a*", [("*a*", 2)])[0].spans]
    [('Top:', True, None), (' ', False, None), ('*a*', False, 2)]
    """
    blocks, depth, marker = [], 0, ""
    tokens = _PARSER.parse(_without_figures(markdown, figures))
    for at, token in enumerate(tokens):
        if token.type.endswith(("list_open", "list_close")):
            depth += token.nesting
        elif token.type == "list_item_open":
            marker = f"{token.info}." if token.info else "•"
        elif token.type == "inline":
            spans, opening = list(_spans(token, figures)), tokens[at - 1]
            if opening.type == "heading_open":
                blocks.append(Block("heading", spans, int(opening.tag[1])))
            else:
                blocks.append(Block("item", spans, depth, marker) if depth else Block("paragraph", spans))
            marker = ""
    return blocks


def _without_figures(markdown: str, figures: Figures) -> str:
    rest, done = markdown.replace(_OPEN, "").replace(_CLOSE, ""), []
    for number, (text, _) in enumerate(figures):
        # The figure 5 is not the one in "2025", "1.5" or a list's "5. ".
        alone = rf"(?<!\w)(?<!\d[.,])(?!(?<=\n)\d+\. ){re.escape(text)}(?![.,]?\d)"
        if text and (found := re.search(alone, rest) or re.search(re.escape(text), rest)):
            done.append(f"{rest[: found.start()]}{_OPEN}{number}{_CLOSE}")
            rest = rest[found.end() :]
    return "".join(done) + rest


def _spans(inline: Token, figures: Figures) -> Iterator[Span]:
    depth = {"strong": 0, "em": 0}
    for token in inline.children or []:
        if token.tag in depth:
            depth[token.tag] += token.nesting
        for at, part in enumerate(_FIGURE.split(" " if token.type.endswith("break") else token.content)):
            text, program = figures[int(part)] if at % 2 else (part, None)
            if text:
                yield Span(text, depth["strong"] > 0, depth["em"] > 0, program)
