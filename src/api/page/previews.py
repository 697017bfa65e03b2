"""A Markdown or CSV deliverable as plain data, from which the page builds elements without parsing any markup."""

import csv
from collections.abc import Iterator
from itertools import accumulate
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

from pydantic import BaseModel

from analyst.agent.deliverables.tables import csv_rows

if TYPE_CHECKING:
    from markdown_it.tree import SyntaxTreeNode

MOST_CHARS = 100_000
MOST_ROWS = 200
_DEEPEST = 18  # From 20 levels on, the parser drops what it finds.


class Element(BaseModel):
    tag: str
    children: list["Element | str"] = []
    align: str | None = None
    start: int | None = None


class Report(BaseModel):
    content: list[Element | str]
    cut: bool


class Rows(BaseModel):
    columns: list[str]
    rows: list[list[str]]
    total_rows: int


def preview(name: str, text: str) -> Report | Rows | None:
    """None for a file that is best shown as the text that it is. Blocks."""
    match PurePosixPath(name).suffix.lower():
        case ".md":
            return _report(text)
        case ".csv":
            return _rows(text, ",")
        case ".tsv":
            return _rows(text, "\t")
    return None


def _rows(text: str, delimiter: str) -> Rows | None:
    try:
        columns, *rows = csv_rows(text, delimiter) or [[]]
        return Rows(columns=columns, rows=rows[:MOST_ROWS], total_rows=len(rows))
    except csv.Error:
        return None


def _report(text: str) -> Report | None:
    from markdown_it import MarkdownIt
    from markdown_it.tree import SyntaxTreeNode

    # Cut at a line's end, so that no figure is shown in part.
    shown = text if len(text) <= MOST_CHARS else text[:MOST_CHARS].rpartition("\n")[0]
    tokens = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"]).parse(shown)
    depths = accumulate(inner.nesting for token in tokens for inner in token.children or [token])
    if max(depths, default=0) > _DEEPEST:
        return None
    return Report(content=list(_content(SyntaxTreeNode(tokens))), cut=shown != text)


def _content(parent: "SyntaxTreeNode") -> Iterator[Element | str]:
    """A link or an image becomes its words and its address, since a model or a cell may have written it."""
    for node in parent.children:
        inner = list(_content(node))
        match node.type:
            case "text":
                yield node.content
            case "softbreak":
                yield "\n"
            case "code_inline" | "code_block" | "fence":
                yield Element(tag="code" if node.type == "code_inline" else "pre", children=[node.content])
            case "link" | "image":
                yield from inner
                if node.markup != "autolink":
                    yield f" ({node.attrs.get('href') or node.attrs.get('src', '')})"
            case _ if node.type == "inline" or node.hidden:
                yield from inner
            case _:
                align = str(node.attrs.get("style", "")).removeprefix("text-align:") or None
                start = int(node.attrs["start"]) if "start" in node.attrs else None
                yield Element(tag=node.tag, children=inner, align=align, start=start)
