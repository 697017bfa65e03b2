"""Tables in a PDF, whether ruled or only aligned. One that runs over several pages is joined."""

from __future__ import annotations

import re
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

import pdfplumber
from pdfplumber.page import Page
from pdfplumber.table import Table, merge_edges
from pdfplumber.utils.clustering import cluster_objects

from analyst.tools.catalog import Note
from analyst.tools.errors import ToolError
from analyst.tools.readers.parts import Grid

SECONDS = 30
_MARGIN = 0.1
"""The share of a page's height, at its top and its foot, where running heads and page numbers are."""
_TALLEST_ROW = 60
_FIGURE = re.compile(r"[-−+($€£ ]*\d[\d.,/: -]*[%)€]?")


@dataclass
class _Phrase:
    """Words of one line with no more than a space between them."""

    text: str
    left: float
    right: float
    top: float
    bottom: float


_Line = list[_Phrase]
_Span = tuple[float, float]


@dataclass
class _Piece:
    """A table, or the part of one that is on one page."""

    rows: list[list[str]]
    columns: list[_Span]
    top: float
    bottom: float
    ruled: bool


def read_tables(path: Path, pages: Sequence[int]) -> Iterator[Grid]:
    if not pages:
        return
    stop = time.monotonic() + SECONDS
    grid: Grid | None = None
    last: _Piece | None = None  # the piece that ended the page before, if nothing followed it
    previous = 0
    with pdfplumber.open(path, pages=list(pages)) as document:
        for page in document.pages:
            if time.monotonic() > stop:
                cause = f"tables were read only up to page {previous}, for lack of time; split the PDF"
                yield from [grid] if grid else []
                raise ToolError(cause)
            last = last if page.page_number == previous + 1 else None
            lines = _lines(page)
            pieces = _pieces(page, lines, last)
            body = [line for line in lines if _MARGIN < line[0].top / page.height < 1 - _MARGIN]
            for piece in pieces:
                above = [line for line in body if line[0].bottom <= piece.top + 1]
                if grid and last and _continues(grid, last, piece, opens_page=not above):
                    _join(grid, piece, page.page_number)
                else:
                    yield from [grid] if grid else []
                    grid = _start(piece, lines, page.page_number)
                last = None
            ends_page = pieces and sum(line[0].top >= pieces[-1].bottom for line in body) <= 1
            last, previous = pieces[-1] if ends_page else None, page.page_number
            page.close()
    yield from [grid] if grid else []


def _start(piece: _Piece, lines: list[_Line], page: int) -> Grid:
    titles = [line[0].text for line in lines if -1 <= piece.top - line[0].bottom < 40 and len(line) == 1]
    caption = f"{titles[-1][:150]} (page {page})" if titles else f"page {page}"
    unruled = Note(level="assumption", text="the table has no ruled grid, so its columns were told by their alignment")
    return Grid(piece.rows, caption=caption, notes=[] if piece.ruled else [unruled])


def _continues(grid: Grid, last: _Piece, piece: _Piece, *, opens_page: bool) -> bool:
    if len(piece.columns) != len(last.columns) or not opens_page:
        return False
    if piece.rows[0] == grid.rows[0]:
        return True
    aligned = all(a[0] < b[1] and b[0] < a[1] for a, b in zip(last.columns, piece.columns, strict=True))
    # Words where the table so far has figures are the header of another table.
    figures = [at for at, cell in enumerate(grid.rows[-1]) if _FIGURE.fullmatch(cell)]
    return aligned and not (figures and all(re.search(r"[^\W\d]{2}", piece.rows[0][at]) for at in figures))


def _join(grid: Grid, piece: _Piece, page: int) -> None:
    repeated = 0
    while repeated < min(len(piece.rows), len(grid.rows), 3) and piece.rows[repeated] == grid.rows[repeated]:
        repeated += 1
    grid.rows += piece.rows[repeated:]
    grid.notes = [note for note in grid.notes if note.level != "change"]
    grid.notes.append(Note(text=f"the table runs on to page {page}, and its parts were joined"))


def _lines(page: Page) -> list[_Line]:
    words = [word for word in page.extract_words(x_tolerance_ratio=0.15) if word["upright"]]
    lines = []
    for cluster in cluster_objects(words, "bottom", 3):
        line: _Line = []
        for word in sorted(cluster, key=lambda word: word["x0"]):
            if line and word["x0"] - line[-1].right < 0.75 * word["height"]:
                line[-1].text += f" {word['text']}"
                line[-1].right = word["x1"]
            else:
                line.append(_Phrase(word["text"], word["x0"], word["x1"], word["top"], word["bottom"]))
        lines.append(line)
    return lines


def _pieces(page: Page, lines: list[_Line], last: _Piece | None) -> list[_Piece]:
    fewest = 1 if last else 2
    tables = page.find_tables({"explicit_horizontal_lines": list(_missing_rules(page))})
    ruled = [piece for piece in map(_ruled, tables) if len(piece.rows) >= fewest and _is_grid(piece)]
    free = [line for line in lines if not any(piece.top - 1 <= line[0].top < piece.bottom for piece in ruled)]
    aligned = (_aligned(run, last) for run in _runs(free))
    return sorted([*ruled, *filter(None, aligned)], key=lambda piece: piece.top)


def _missing_rules(page: Page) -> Iterator[dict[str, Any]]:
    """A page break often leaves a table without its top or bottom rule, and the row there would be lost."""
    uprights = merge_edges(page.vertical_edges, 3, 3, 3, 3)
    for end in ("top", "bottom"):
        for edges in cluster_objects(uprights, end, 3):
            left, right, level = min(edge["x0"] for edge in edges), max(edge["x0"] for edge in edges), edges[0][end]
            across = (rule["top"] for rule in page.horizontal_edges if rule["x0"] < right and rule["x1"] > left)
            inward = (y - level if end == "top" else level - y for y in across)
            if len(edges) > 2 and 3 < min((gap for gap in inward if gap > -3), default=0) < _TALLEST_ROW:
                box = {"x0": left, "x1": right, "top": level, "bottom": level, "width": right - left, "height": 0}
                yield {"object_type": "line", **box}


def _ruled(table: Table) -> _Piece:
    edges = [*sorted({cell[0] for cell in table.cells}), table.bbox[2]]
    texts = table.extract(x_tolerance_ratio=0.15)
    cells = [
        (box, text or "")
        for row, row_texts in zip(table.rows, texts, strict=True)
        for box, text in zip(row.cells, row_texts, strict=True)
        if box
    ]
    tops = sorted({box[1] for box, _ in cells})
    rows = [[""] * (len(edges) - 1) for _ in tops]
    for (left, top, right, bottom), text in cells:
        # A merged cell's text goes to each place that it covers. Figures on separate lines stay apart.
        shown = " ".join(re.sub(r"(?<=\d)\n(?=\d)", "; ", text).split())
        for row in (row for row, start in zip(rows, tops, strict=True) if top <= start < bottom - 1):
            for at in (at for at, edge in enumerate(edges[:-1]) if left <= edge < right - 1):
                row[at] = shown
    return _Piece([row for row in rows if any(row)], list(pairwise(edges)), table.bbox[1], table.bbox[3], ruled=True)


def _is_grid(piece: _Piece) -> bool:
    """Not a box around text, a chart's grid lines, or a frame that rules columns and leaves rows unruled."""
    cells = [cell for row in piece.rows for cell in row]
    piled = any(sum(cell.count("; ") >= 2 for cell in row) * 2 >= len(row) for row in piece.rows[:3])
    return len(piece.columns) > 1 and sum(map(bool, cells)) * 3 > len(cells) and not (piled and len(piece.rows) < 4)


def _runs(lines: list[_Line]) -> Iterator[list[_Line]]:
    """Neighbouring lines that have gaps in them. A short line between two of them belongs to the run."""
    run: list[_Line] = []
    for line, following in zip(lines, [*lines[1:], []], strict=False):
        near = bool(run) and line[0].top - run[-1][0].bottom < 2.2 * (line[0].bottom - line[0].top)
        short = near and line[0].right - line[0].left < (run[0][-1].right - run[0][0].left) / 2
        belongs = len(line) > 1 or (short and len(following) > 1 and _has_figure(following))
        if run and not (belongs and near):
            yield run
            run = []
        if belongs:
            run.append(line)
    if run:
        yield run


def _has_figure(line: _Line) -> bool:
    return any(_FIGURE.fullmatch(phrase.text) for phrase in line)


def _aligned(run: list[_Line], last: _Piece | None) -> _Piece | None:
    """A run of lines as a table: its columns are what the gaps that go through its fullest lines leave."""
    fullest = max(map(len, run))
    columns = _merged([(phrase.left, phrase.right) for line in run if len(line) == fullest for phrase in line])
    if last and not last.ruled and len(_merged(columns + last.columns)) == len(last.columns):
        columns = _merged(columns + last.columns)
    elif len(run) < 3:
        return None
    loose = [(phrase.left, phrase.right) for line in run if len(line) > 1 for phrase in line]
    columns = _merged(columns + [span for span in loose if not any(_overlap(span, column) > 0 for column in columns)])
    if len(columns) < 2 or sum(map(_has_figure, run)) * 2 < len(run):
        return None
    rows = []
    for line in run:
        row = [""] * len(columns)
        for phrase in line:
            at = max(range(len(columns)), key=lambda at: _overlap((phrase.left, phrase.right), columns[at]))
            row[at] = f"{row[at]}; {phrase.text}" if row[at] else phrase.text
        rows.append(row)
    return _Piece(rows, columns, run[0][0].top, run[-1][0].bottom, ruled=False)


def _merged(spans: list[_Span]) -> list[_Span]:
    merged: list[_Span] = []
    for left, right in sorted(spans):
        if merged and left <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(right, merged[-1][1]))
        else:
            merged.append((left, right))
    return merged


def _overlap(one: _Span, other: _Span) -> float:
    return min(one[1], other[1]) - max(one[0], other[0])
