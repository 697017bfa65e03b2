"""Part a grid into the blocks of rows that are its tables, whether stacked or side by side."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise

from analyst.tools.cleaning.headers import is_header
from analyst.tools.cleaning.readings import BLANKS
from analyst.tools.cleaning.sheet import Row, value_columns

_SHORT = 30
"""Longer blocks that end on the same row are one table with an empty column in it."""


def drop_blank_rows(cells: Sequence[list[str]]) -> list[Row]:
    lines = [line for line, row in enumerate(cells) if "".join(row).strip(BLANKS)]
    gaps = {line for before, line in pairwise(lines) if line - before > 1}
    double_spaced = len(gaps) == len(lines) - 1 > 1
    return [Row(cells[line], line, line in gaps and not double_spaced) for line in lines]


def split_stacked(rows: list[Row]) -> Iterator[list[Row]]:
    """Tables that are stacked on one sheet, with blank rows between them."""
    start = 0
    for at, row in enumerate(rows):
        if row.after_gap and at > start:
            above, below = _opening(rows[start : min(at, start + 60)]), _opening(rows[at : at + 4], titles=2)
            # Two columns of labels and values above a broader table are its preamble.
            if not above or not below or above == below or len(above) < min(3, len(below)) or above[0][-1] == ":":
                continue
            # A row of the same shape with one word for a figure is data.
            if row.filled() != below or len(above) != len(below) or len(value_columns(rows[at + 1 : at + 2])) > 1:
                yield rows[start:at]
                start = at
    if rows:
        yield rows[start:]


def _opening(rows: Sequence[Row], titles: int = 40, figures: bool = True) -> list[str] | None:
    """The header with which these rows begin a table, under any titles. With `figures`, only a table of values."""
    for row, following in pairwise(rows[: titles + 2]):
        if len(set(row.filled())) > 1:
            return row.filled() if is_header(row) and (not figures or value_columns([following])) else None
    return None


def split_side_by_side(cells: Sequence[list[str]]) -> list[tuple[int, Sequence[list[str]]]]:
    """Each table's first column and its cells. Empty columns part tables that each have a header."""
    top = [row for row in drop_blank_rows(cells[:200]) if len(set(row.filled())) > 1]
    width = max((len(row.cells) for row in top), default=0)
    runs = groupby(range(width), lambda column: any(row.text(column) for row in top))
    starts = [next(run) for filled, run in runs if filled]
    if len(starts) < 2:
        return [(0, cells)]
    parts = [
        (left, [row[left:right] for row in cells])
        for left, right in pairwise([0, *starts[1:], None])
        if left is not None
    ]
    blocks = [drop_blank_rows(part) for _, part in parts]
    headers = [_opening(rows, figures=not at) for at, rows in enumerate(blocks)]
    for (upper, before), (header, rows) in pairwise(zip(headers, blocks, strict=True)):
        if not upper or not header or not _stands_alone(header, rows, upper, before):
            return [(0, cells)]
    return list(parts)


def _stands_alone(header: list[str], rows: list[Row], upper: list[str], before: list[Row]) -> bool:
    """Whether a block is a table of its own, and not more columns of the block on its left."""
    body = rows[next(at for at, row in enumerate(rows) if row.filled() == header) + 1 :]
    if not all(row.text(0) for row in body[:3]) or 4 * sum(row.after_gap for row in body) > len(body):
        return False
    labelled = value_columns(body).get(0) != "number"
    if header[0] == upper[0] or rows[-1].line != before[-1].line:
        return labelled or header[0] == upper[0] or abs(rows[-1].line - before[-1].line) > 1
    return labelled and len(rows) <= _SHORT and bool(value_columns(body))
