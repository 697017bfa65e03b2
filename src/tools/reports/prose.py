"""Markdown as blocks of plain spans. Headings, lists, tables and emphasis count; links and HTML stay text."""

import re
from collections.abc import Iterator, Sequence

from markdown_it import MarkdownIt
from markdown_it.token import Token

from analyst.tools.reports.model import Block, Exhibit, Span, Table
from analyst.tools.reports.styles import Style

_PARSER = MarkdownIt("zero").enable(["heading", "list", "emphasis", "backticks", "escape", "newline", "table"])
# Unicode reserves these two for a program's own use.
_OPEN, _CLOSE = "\ufdd0", "\ufdd1"
_FIGURE = re.compile(rf"{_OPEN}(\d+){_CLOSE}")
_NUMBER = re.compile(r"(\b(?:\d\d? )?[A-Z][a-z]+ \d{4}\b|(?<!\w)[-$€£]*\d(?:[\d,.:-]*\d)?%?)")

Figures = Sequence[tuple[str, int | None]]


def read_prose(markdown: str, figures: Figures = ()) -> list[Block | Exhibit]:
    """`figures` are the computed parts of the text, in order, each with its program. They are never read as markup.

    >>> [(span.text, span.bold, span.program) for span in read_prose("**Top:** *a*", [("*a*", 2)])[0].spans]
    [('Top:', True, None), (' ', False, None), ('*a*', False, 2)]
    """
    blocks: list[Block | Exhibit] = []
    table, depth, marker = Table([], [], [], 0), 0, ""
    tokens = _PARSER.parse(_without_figures(markdown, figures))
    for at, token in enumerate(tokens):
        if token.type.endswith(("list_open", "list_close")):
            depth += token.nesting
        elif token.type == "list_item_open":
            marker = f"{token.info}." if token.info else "•"
        elif token.type == "table_open":
            blocks.append(Exhibit("", table := Table([], [], [], 0)))
        elif token.type == "tr_open" and table.columns:
            table.rows.append([])
            table.total_rows, table.styles = len(table.rows), [Style()] * len(table.columns)
        elif token.type == "inline":
            spans, opening = list(_spans(token, figures)), tokens[at - 1]
            if opening.tag in ("th", "td"):
                (table.rows[-1] if table.rows else table.columns).append("".join(span.text for span in spans))
            elif opening.type == "heading_open":
                blocks.append(Block("heading", spans, int(opening.tag[1])))
            else:
                blocks.append(Block("item", spans, depth, marker) if depth else Block("paragraph", spans))
            marker = ""
    return blocks


def _without_figures(markdown: str, figures: Figures) -> str:
    """Each figure is sought after the one before it, and then anywhere."""
    text = free = markdown.replace(_OPEN, "").replace(_CLOSE, "")
    places, start = [], 0
    for number, (figure, _) in enumerate(figures):
        # The figure 5 is not the one in "2025", "1.5" or a list's "5. ".
        alone = re.compile(rf"(?<!\w)(?<!\d[.,])(?!(?<=\n)\d+\. ){re.escape(figure)}(?![.,]?\d)")
        found = alone.search(free, start) or alone.search(free) or re.search(re.escape(figure), free)
        if figure and found:
            start = found.end()
            free = free[: found.start()] + _OPEN * len(figure) + free[start:]
            places.append((found.start(), start, number))
    for start, end, number in sorted(places, reverse=True):
        text = f"{text[:start]}{_OPEN}{number}{_CLOSE}{text[end:]}"
    return text


def _spans(inline: Token, figures: Figures) -> Iterator[Span]:
    depth = {"strong": 0, "em": 0}
    for token in inline.children or []:
        if token.tag in depth:
            depth[token.tag] += token.nesting
        for at, part in enumerate(_FIGURE.split(" " if token.type.endswith("break") else token.content)):
            text, program = figures[int(part)] if at % 2 else (part, None)
            # Where a whole sentence was computed, its numbers lead to the program.
            is_sentence = program and text.endswith(".") and text.count(" ") > 2
            for place, piece in enumerate(_NUMBER.split(text) if is_sentence else [text]):
                if piece:
                    is_figure = place % 2 or not is_sentence
                    yield Span(piece, depth["strong"] > 0, depth["em"] > 0, program if is_figure else None)
