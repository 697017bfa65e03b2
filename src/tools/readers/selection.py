"""Keep the sheet, the cells and the header row that the reading options name."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice

from analyst.tools.errors import ToolError
from analyst.tools.read_options import ReadOptions
from analyst.tools.readers.parts import Grid, LongGrid

_RANGE = re.compile(r"([A-Z]{1,3})([1-9][0-9]{0,8})?:([A-Z]{1,3})([1-9][0-9]{0,8})?")


def chosen_sheets(names: Sequence[str], options: ReadOptions) -> Sequence[str]:
    if options.sheet is None:
        return names
    if chosen := [name for name in names if name.strip().casefold() == options.sheet.strip().casefold()]:
        return chosen
    raise ToolError(f'it has no sheet "{options.sheet}"; its sheets are: {", ".join(names[:30])}')


def column_number(letters: str) -> int:
    """
    >>> column_number("A"), column_number("AB")
    (0, 27)
    """
    return int(sum((ord(letter) - 64) * 26**power for power, letter in enumerate(reversed(letters)))) - 1


def select_cells(part: Grid | LongGrid, options: ReadOptions) -> Grid | LongGrid:
    """Rows above the selection are emptied and not removed, so that the others keep their numbers."""
    header = options.header_row
    if options.range is None and header is None:
        return part
    top, bottom, columns = _corners(options.range)
    if header and not top < header <= (bottom or header):
        raise ToolError(f"header_row {header} is outside the range {options.range}")

    def selected(rows: Iterable[list[str]]) -> Iterator[list[str]]:
        first = header - 1 if header else top
        return (row[columns] if at >= first else [] for at, row in enumerate(islice(rows, bottom)))

    if isinstance(part, Grid):
        return _with_rows(part, list(selected(part.rows)), options, columns.start)
    if options.range or (header or 0) >= len(part.head.rows):
        return _with_rows(part.head, list(selected(part.rows())), options, columns.start)
    head = _with_rows(part.head, list(selected(part.head.rows)), options, 0)
    return replace(part, head=head, rows=lambda: selected(part.rows()))


def _corners(cells: str | None) -> tuple[int, int | None, slice]:
    if cells is None:
        return 0, None, slice(0, None)
    if found := _RANGE.fullmatch(re.sub(r"[$\s]", "", cells.upper())):
        left, right = column_number(found[1]), column_number(found[3]) + 1
        top, bottom = int(found[2] or 1) - 1, int(found[4]) if found[4] else None
        if left < right and (bottom is None or top < bottom):
            return top, bottom, slice(left, right)
    raise ToolError(f'"{cells}" is not a range of cells; write it as B3:F40, or as B3:F to read to the end')


def _with_rows(grid: Grid, rows: list[list[str]], options: ReadOptions, left: int) -> Grid:
    header = options.header_row
    if header and not any(map("".join, rows[header - 1 : header])):
        raise ToolError(f"header_row {header} is empty or past the end")
    if options.range and not any(map("".join, rows)):
        raise ToolError(f"the range {options.range} is empty")
    typed = frozenset(at - left for at in grid.typed)
    return replace(grid, rows=rows, header_rows=header, typed=typed, single=True)
