"""Find the tables in a grid of cells: their headers, their data rows, and the rows that are neither."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import pairwise

from analyst.tools.catalog import Note
from analyst.tools.cleaning import asides
from analyst.tools.cleaning.blocks import drop_blank_rows, split_side_by_side, split_stacked
from analyst.tools.cleaning.headers import count_header_rows, drop_titles, name_columns
from analyst.tools.cleaning.readings import BLANKS, counted
from analyst.tools.cleaning.sheet import Sheet, value_columns
from analyst.tools.cleaning.totals import (
    set_aside_average,
    set_aside_parents,
    set_aside_totals,
    set_aside_unlabelled_total,
)


def report_ragged_rows(sheet: Sheet) -> Sheet:
    if not sheet.header:
        return sheet
    rows, width = sheet.body(), max(len(row.cells) for row in sheet.header)
    if short := sum(len(row.cells) < width and any(sheet.names[len(row.cells) :]) for row in rows):
        sheet = sheet.noting(Note(text=f"{counted(short, 'short row')} padded with nulls"))
    long = [row for row in rows if len(row.cells) > width and "".join(row.cells[width:]).strip(BLANKS)]
    if long and not any(sheet.names[width:]):
        text = (
            f"{counted(len(long), 'row')} with more cells than the header (the first is row {long[0].line + 1}); "
            "the extra cells are in added columns, and an unquoted separator may have shifted the others"
        )
        sheet = sheet.noting(Note(level="warning", text=text))
    return sheet


def report_group_labels(sheet: Sheet) -> Sheet:
    """A pivot table names each group on its first row only. Blanks may also be missing, so none is filled."""
    rows = sheet.body()
    labels = [text for row in rows if (text := row.text(0))]
    if not (1 < len(labels) <= 0.6 * len(rows) and rows[0].text(0) and all(row.text(1) for row in rows)):
        return sheet
    if len(set(labels)) < len(labels) or 0 in value_columns(rows):
        return sheet
    text = "the first column's blank cells may stand for the label above them, but were read as null"
    return sheet.noting(Note(level="warning", text=text))


PASSES: tuple[Callable[[Sheet], Sheet], ...] = (
    drop_titles,
    count_header_rows,
    name_columns,
    asides.set_aside_rules,
    asides.set_aside_repeated_headers,
    asides.set_aside_comments,
    asides.set_aside_scattered_notes,
    asides.set_aside_footers,
    asides.set_aside_descriptions,
    set_aside_parents,
    set_aside_totals,
    set_aside_average,
    set_aside_unlabelled_total,
    asides.set_aside_banners,
    report_ragged_rows,
    report_group_labels,
)


def find_tables(
    cells: Sequence[list[str]],
    header_rows: int | None = None,
    partial: bool = False,
    single: bool = False,
    row_names: bool = False,
) -> list[Sheet]:
    """
    >>> [sheet] = find_tables([["Stock"], [], ["item", "n"], ["nut", "10"], ["bolt", "20"], ["Total", "30"]])
    >>> sheet.title, sheet.names, [row.cells for row in sheet.body()]
    ('Stock', ['item', 'n'], [['nut', '10'], ['bolt', '20']])
    """
    whole = single or header_rows is not None
    sides = [(0, cells)] if whole or partial else split_side_by_side(cells)
    sheets = []
    for left, side in sides:
        rows = drop_blank_rows(side)
        depth = None if header_rows is None else sum(row.line < header_rows for row in rows)
        for block in [rows] * bool(rows) if whole else split_stacked(rows):
            sheet = Sheet(block, depth, partial=partial, left=left, row_names=row_names)
            for clean in PASSES:
                sheet = clean(sheet)
            if gaps := sum(b.line - a.line - 1 for a, b in pairwise(sheet.body()) if b.after_gap):
                sheet = sheet.noting(Note(text=f"{counted(gaps, 'blank row')} left out"))
            if len(sides) > 1:
                sheet = sheet.noting(Note(text=f"one of {len(sides)} tables that stand side by side"))
            sheets.append(sheet)
    return sheets
