"""Find the tables in a grid of cells: their headers, their data rows, and the rows that are neither."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import pairwise

from analyst.tools.catalog import Note
from analyst.tools.cleaning.headers import count_header_rows, drop_titles, is_header, name_columns
from analyst.tools.cleaning.readings import BLANKS, counted, quoted
from analyst.tools.cleaning.sheet import CellKind, Row, Sheet, kind_of, value_columns
from analyst.tools.cleaning.totals import set_aside_average, set_aside_totals, set_aside_unlabelled_total

_MAX_FOOTER_ROWS = 30
_RULE = re.compile(r"[-=+ ]{4,}")
_REMARK = re.compile(
    r"(?i)(?:sources?|notes?|quelle|generated|exported|printed|created|copyright|last updated|end of|completion time)"
    r"\b[ :]"
    r"|[*†‡©#] ?\S|\(?[0-9]+ (?:rows?|records?)\b|\[[0-9a-z]\] "
)


def set_aside_repeated_headers(sheet: Sheet) -> Sheet:
    headers = [row.filled() for row in sheet.header]
    firsts = {header[0] for header in headers}
    repeats = [
        row for row in sheet.rows if not firsts.isdisjoint(map(str.strip, row.cells)) and row.filled() in headers
    ]
    return sheet.without(repeats, Note(text=f"{counted(len(repeats), 'repeated header row')} set aside"))


def set_aside_rule(sheet: Sheet) -> Sheet:
    """The line of dashes that database shells print under the header."""
    rules = [row for row in sheet.rows[:1] if sheet.header and _RULE.fullmatch("".join(row.cells))]
    longer = [row for row in rules if len(row.filled()) == 1 or any(len(cell) > 3 for cell in row.filled())]
    return sheet.without(longer, Note(text="a rule under the header set aside"))


def set_aside_footers(sheet: Sheet) -> Sheet:
    rows, width = sheet.body(), sum(map(bool, sheet.names)) or len(sheet.names)
    start = len(rows)
    while start > max(1, len(rows) - _MAX_FOOTER_ROWS) and _is_sparse(rows[start - 1], width):
        start -= 1
    columns = value_columns(rows[:start])
    for at in range(start, len(rows)):
        if _is_remark(rows[at], rows[max(0, at - 20) : at], columns):
            footers = rows[at:]
            text = f"{counted(len(footers), 'row')} of notes at the end set aside: "
            note = Note(text=text + quoted(row.filled()[0] for row in footers), shows_cells=True)
            return sheet.without(footers, note)
    return sheet


def _is_sparse(row: Row, width: int) -> bool:
    filled = row.filled()
    if kind_of(filled[0]) != "text":
        return False
    if width == 1:
        return row.after_gap and bool(_REMARK.match(filled[0]))
    return len(set(filled)) == 1 or (len(filled) < width and bool(_REMARK.match(filled[0])))


def _is_remark(row: Row, above: Sequence[Row], columns: Mapping[int, CellKind]) -> bool:
    """A last row with a name and no figures is data, unless something else marks it."""
    text = row.filled()[0]
    if row.after_gap or (row.spans_all() and len(row.cells) > 2 and columns):
        return True
    figures = any(kind == "number" == kind_of(row.text(column)) for column, kind in columns.items())
    if not row.text(0) or (figures and not text.endswith(":")):
        return False
    marked = _REMARK.match(text) and not any(_REMARK.match(other.text(0)) for other in above)
    words, longest = len(text.split()), max(len(other.text(0).split()) for other in above)
    sentence = words > max(4, 2 * longest) and (text.endswith(".") or len(row.cells) == 1)
    return bool(marked) or sentence or (0 in columns and words > 1)


def set_aside_banners(sheet: Sheet) -> Sheet:
    """Rows of one cell merged across the table, which head its sections."""
    if len(sheet.names) < 3:
        return sheet
    rows = sheet.body()
    banners = [r for r in rows if r.spans_all() and len(r.cells) == len(sheet.names) and kind_of(r.text(0)) == "text"]
    # In a table of words alone, such a row may be someone who gave one answer to every question.
    if not banners or not value_columns(rows):
        return sheet
    text = f"{counted(len(banners), 'section heading row')} set aside: {quoted(row.text(0) for row in banners)}"
    return sheet.without(banners, Note(text=text, shows_cells=True))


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
    set_aside_rule,
    set_aside_repeated_headers,
    set_aside_footers,
    set_aside_totals,
    set_aside_average,
    set_aside_unlabelled_total,
    set_aside_banners,
    report_ragged_rows,
    report_group_labels,
)


def find_tables(
    cells: Sequence[list[str]], header_rows: int | None = None, partial: bool = False, single: bool = False
) -> list[Sheet]:
    """
    >>> [sheet] = find_tables([["Stock"], [], ["item", "n"], ["nut", "10"], ["bolt", "20"], ["Total", "30"]])
    >>> sheet.title, sheet.names, [row.cells for row in sheet.body()]
    ('Stock', ['item', 'n'], [['nut', '10'], ['bolt', '20']])
    """
    rows = _drop_blank_rows(cells)
    if header_rows is not None:
        header_rows = sum(row.line < header_rows for row in rows)
    sheets = []
    for block in _split_at_new_headers(rows) if header_rows is None and not single else [rows] * bool(rows):
        sheet = Sheet(block, header_rows, partial=partial)
        for clean in PASSES:
            sheet = clean(sheet)
        if gaps := sum(b.line - a.line - 1 for a, b in pairwise(sheet.body()) if b.after_gap):
            sheet = sheet.noting(Note(text=f"{counted(gaps, 'blank row')} left out"))
        sheets.append(sheet)
    return sheets


def _drop_blank_rows(cells: Sequence[list[str]]) -> list[Row]:
    lines = [line for line, row in enumerate(cells) if "".join(row).strip(BLANKS)]
    gaps = {line for before, line in pairwise(lines) if line - before > 1}
    double_spaced = len(gaps) == len(lines) - 1 > 1
    return [Row(cells[line], line, line in gaps and not double_spaced) for line in lines]


def _split_at_new_headers(rows: list[Row]) -> Iterator[list[Row]]:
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


def _opening(rows: Sequence[Row], titles: int = 40) -> list[str] | None:
    """The header with which these rows begin a table of values, under any titles."""
    for row, following in pairwise(rows[: titles + 2]):
        if len(set(row.filled())) > 1:
            return row.filled() if is_header(row) and value_columns([following]) else None
    return None
