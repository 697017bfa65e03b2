"""Passes that set aside the rows under a header that are not data: rules, descriptions, headings and notes."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from analyst.tools.catalog import Note
from analyst.tools.cleaning.readings import counted, quoted
from analyst.tools.cleaning.sheet import CellKind, Row, Sheet, kind_of, value_columns

_MAX_FOOTER_ROWS = 30
_RULE = re.compile(r"[-=+_| ]{4,}")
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


def set_aside_rules(sheet: Sheet) -> Sheet:
    rules = list(filter(is_rule, sheet.rows))
    return sheet.without(rules, Note(text=f"{counted(len(rules), 'rule')} set aside"))


def is_rule(row: Row) -> bool:
    """A line of dashes, as database shells and reports print. Short dashes in several cells are null words."""
    return bool(_RULE.fullmatch("".join(row.cells))) and (len(row.filled()) == 1 or max(map(len, row.filled())) > 3)


def set_aside_comments(sheet: Sheet) -> Sheet:
    """Lines that begin with # where the others begin with a number or a date."""
    rows = sheet.body()
    comments = [row for row in rows if row.cells[0].startswith("#") and kind_of(row.cells[0]) == "text"]
    comments = [row for row in comments if not row.cells[0][1:2].isdigit()]
    if not comments or 0 not in value_columns([row for row in rows if not row.cells[0].startswith("#")]):
        return sheet
    return sheet.without(comments, Note(text=f"{counted(len(comments), 'comment line')} set aside"))


def set_aside_descriptions(sheet: Sheet) -> Sheet:
    """Rows between the header and the data: a survey's questions and ids, or a series' unit and release date."""
    rows = sheet.body()[:60]
    if not sheet.header or len(rows) < 3 or kind_of(rows[0].filled()[0]) in ("number", "date"):
        return sheet
    later = rows[-max(2, len(rows) // 3) :]
    columns, keyed = value_columns(later), all(row.text(0)[:1].isdigit() for row in later)
    count = 0
    for at, row in enumerate(rows[: -len(later)]):
        # Where the data begins with years or ids, a row that begins with a word is none of it.
        unkeyed = keyed and not re.search("[0-9]", row.text(0)) and len(columns.keys() - {0}) > (not row.text(0))
        asks = _asks(row, sheet.names, columns) and not any(_asks(other, sheet.names, columns) for other in later)
        worded = any(kind_of(row.text(column)) == "text" for column in (0, *columns))
        if (asks or (unkeyed and worded)) and not _has_values(row, columns):
            count = at + 1
        elif not unkeyed:
            break
    if count and (len(sheet.names) > 2 or _asks(rows[0], sheet.names, columns)):
        said = zip(map(rows[0].text, range(len(sheet.names))), sheet.names, strict=True)
        sheet = replace(sheet, comments=tuple(text[:200] * (_letters(text) != _letters(name)) for text, name in said))
    text = f"{counted(count, 'row')} between the header and the data set aside as descriptions: "
    note = Note(level="assumption", text=text + quoted(" ".join(r.filled()) for r in rows[:count]), shows_cells=True)
    return sheet.without(rows[:count], note)


def _asks(row: Row, names: Sequence[str], columns: Mapping[int, CellKind]) -> bool:
    """Whether several cells are questions, ids in JSON, their columns' names again, or phrases among figures."""
    signs = set()
    for column, name in enumerate(names):
        cell = row.text(column)
        phrase = column in columns and " " in cell and kind_of(cell) == "text" and cell[0].isupper()
        if cell and (phrase or cell.endswith("?") or cell.startswith('{"') or _letters(cell) == _letters(name)):
            signs.add(cell)
    return len(signs) > 1


def _letters(text: str) -> str:
    return re.sub(r"[\W_]", "", text).lower() or text


def _has_values(row: Row, columns: Mapping[int, CellKind]) -> bool:
    return any(kind_of(row.text(column)) == kind for column, kind in columns.items())


def set_aside_scattered_notes(sheet: Sheet) -> Sheet:
    """A stray cell, or last rows of words typed into any cells under a table whose first column is always filled."""
    rows = sheet.body()
    if not any(not row.text(0) for row in rows[-_MAX_FOOTER_ROWS:]):
        return sheet
    last = rows[-1]
    if last.after_gap and sheet.names[0] and not any(name and last.text(at) for at, name in enumerate(sheet.names)):
        return _without_notes(sheet, [last])
    columns, start = value_columns(rows), len(rows)
    while (
        start > 2
        and not _has_values(last := rows[start - 1], columns)
        and 2 * len(set(last.filled())) <= len(sheet.names)
    ):
        start -= 1
    notes = rows[start:]
    astray = any(not row.text(0) and any(kind_of(row.text(at)) == "text" for at in columns) for row in notes)
    if not astray or not all(row.text(0) and _has_values(row, columns) for row in rows[:start][-20:]):
        return sheet
    return _without_notes(sheet, notes)


def _without_notes(sheet: Sheet, rows: Sequence[Row]) -> Sheet:
    text = f"{counted(len(rows), 'row')} of notes at the end set aside: {quoted(row.filled()[0] for row in rows)}"
    return sheet.without(rows, Note(text=text, shows_cells=True))


def set_aside_footers(sheet: Sheet) -> Sheet:
    rows, width = sheet.body(), sum(map(bool, sheet.names)) or len(sheet.names)
    start = len(rows)
    while start > max(1, len(rows) - _MAX_FOOTER_ROWS) and _is_sparse(rows[start - 1], width):
        start -= 1
    columns = value_columns(rows[:start])
    for at in range(start, len(rows)):
        if _is_remark(rows[at], rows[max(0, at - 20) : at], columns):
            return _without_notes(sheet, rows[at:])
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
