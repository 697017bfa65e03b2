"""Find a table's header under its titles, and make distinct column names of it."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from statistics import median_high

from analyst.tools.catalog import Note
from analyst.tools.cleaning.dates import is_year
from analyst.tools.cleaning.numbers import UNITS
from analyst.tools.cleaning.readings import FOOTNOTES, counted
from analyst.tools.cleaning.sheet import Row, Sheet, kind_of, value_columns

_MAX_TITLE_ROWS = 40
_MAX_HEADER_ROWS = 3
_UNIT_LABEL = re.compile(rf"[(\[].+[)\]]|{UNITS}|[$€£]|USD|EUR|GBP")
_KEY_NAME = re.compile(r"(?i)(?:^|[^a-z])(?:id|name|date|time|code|key|symbol|item|sku)$")
_END_NAME = re.compile(r"(?i)source|src|target|dst|from|to|start|end|parent|child|node|name|word")


def drop_titles(sheet: Sheet) -> Sheet:
    rows = sheet.rows
    start = _first_table_row(rows) if sheet.header_rows is None else _spanning_rows(rows[: sheet.header_rows][:-1])
    if not start:
        return sheet
    title = " / ".join(" ".join(dict.fromkeys(row.filled())) for row in rows[:start])
    header_rows = sheet.header_rows and sheet.header_rows - start
    sheet = replace(sheet, rows=rows[start:], title=title, header_rows=header_rows)
    return sheet.noting(Note(text=f"{counted(start, 'title row')} above the header left out"))


def _spanning_rows(rows: Sequence[Row]) -> int:
    return next((at for at, row in enumerate(rows) if not row.spans_all()), len(rows))


def _breadth(row: Row) -> int:
    filled = row.filled()
    return 1 if len(set(filled)) == 1 and kind_of(filled[0]) == "text" else len(filled)


def _first_table_row(rows: Sequence[Row]) -> int:
    if comments := _leading_comments(rows):
        return comments + _first_table_row(rows[comments:])
    top = rows[: _MAX_TITLE_ROWS + 1]
    usual = median_high(map(_breadth, rows[:200][len(rows[:200]) // 2 :]))
    start = next((at for at, row in enumerate(top) if _breadth(row) >= max(min(2, usual), 0.6 * usual)), 0)
    # A preamble of labels and values can be nearly as broad as a narrow table; a gap or its labels give it away.
    for at, row in enumerate(top[:-1]):
        above = top[start:at]
        if above and is_header(row) and all(_is_preamble(other, row) for other in above):
            start = at
            break
    if below_notes := _header_under_notes(rows[start : start + 60]):
        return start + below_notes
    if start and not rows[start].after_gap and _heads(rows[start - 1], rows[start:]):
        start -= 1
    return start


def _leading_comments(rows: Sequence[Row]) -> int:
    """How many lines that begin with # stand above the header. Above data, the last of them may be the header."""
    count = next((at for at, row in enumerate(rows) if not row.cells[0].startswith("#")), 0)
    if not count or any(re.match("#[0-9]", row.cells[0]) for row in rows[:count]):
        return 0
    first, below = rows[count], [row for row in rows[count + 1 : count + 40] if not row.cells[0].startswith("#")]
    if is_header(first) and (value_columns(below) or re.search("^##| ", rows[0].cells[0])):
        return count
    named = [at for at in range(count) if len(rows[at].cells) == len(first.cells)]
    if not named or not _is_data(first, below):
        return 0
    return named[-2] if len(named) > 1 and any(map(_UNIT_LABEL.fullmatch, rows[named[-1]].filled()[1:])) else named[-1]


def _header_under_notes(rows: Sequence[Row]) -> int:
    """The place of a header that names every column, where the rows above it hold scattered words. Else 0."""
    for at, (row, following) in enumerate(pairwise(rows[:12])):
        names = row.filled()
        if not is_header(row) and value_columns([row]):
            return 0
        if len(set(names)) == len(names) >= max(3, len(following.filled())) and value_columns([following]):
            if not at or any(map(_UNIT_LABEL.fullmatch, names)):
                return 0
            broadest = max(len(set(other.filled())) for other in rows[:at])
            sparse = broadest < len(names) if at > 1 else broadest <= min(len(names) - 2, 2 * len(names) / 3)
            return at if sparse and not _names_groups(rows[at - 1], row) else 0
    return 0


def _names_groups(upper: Row, row: Row) -> bool:
    """Whether most of a row's labels stand over several of the names under it."""
    columns = [at for at in range(len(row.cells)) if row.text(at)]
    starts = [at for at in columns if upper.text(at) and (not at or upper.text(at) != upper.text(at - 1))]
    spans = [end - at for at, end in pairwise([*starts, columns[-1] + 1]) if upper.text(at) != row.text(at)]
    return 2 * sum(span > 1 for span in spans) > len(spans)


def _is_preamble(row: Row, header: Row) -> bool:
    first, narrower = row.filled()[0], _breadth(row) < _breadth(header)
    if first.endswith(":") or first.startswith(("# ", "//")):
        return narrower or header.after_gap or len(row.cells) != len(header.cells)
    return header.after_gap and (narrower or (_breadth(row) == 2 and not is_header(row) and kind_of(first) == "text"))


def _heads(row: Row, below: Sequence[Row]) -> bool:
    """Whether a sparse row is a header with empty names, or names groups of the columns under it."""
    if row.spans_all() or row.filled()[0].endswith(":"):
        return False
    if _is_data(below[0], below[1:]):
        return len(row.filled()) > 1 or len(row.cells) >= len(below[0].cells)
    names = [below[0].text(column) for column in range(len(below[0].cells))]
    first = next(column for column in range(len(row.cells)) if row.text(column))
    if len(row.filled()) == 1:
        return first > 0 and (len(names) == 2 or not any(names[:first])) and bool(names[0] or below[1:2])
    return first > 0 or not names[0] or len(set(filter(None, names))) < len(below[0].filled())


def is_header(row: Row) -> bool:
    filled = row.filled()
    return len(set(filled)) > 1 and all(kind_of(cell) == "text" for cell in filled)


def _is_data(row: Row, below: Sequence[Row]) -> bool:
    """Whether a row holds values like those under it. Years and 0, 1, 2… are names."""
    columns = value_columns(below or [row])
    values = [row.text(column) for column in columns if kind_of(row.text(column)) != "null"]
    if not values or any(kind_of(row.text(column)) not in (kind, "null") for column, kind in columns.items()):
        return False
    if all(map(is_year, values)) and not all(is_year(other.text(c)) for other in below[:5] for c in columns):
        return False
    if len(values) > 1 and all(value.isascii() and value.isdigit() for value in values):
        counting = all(int(b) == int(a) + 1 for a, b in pairwise(values))
        return not (counting and _numbers_columns(values, row, below))
    return True


def _numbers_columns(run: list[str], row: Row, below: Sequence[Row]) -> bool:
    """Whether numbers that count up are names. Above other pairs of whole numbers, `0,1` is the first pair."""
    if run[0] == "0":
        return len(row.cells) > 2 or not all(cell.isdecimal() for other in below[:20] for cell in other.filled())
    return len(run) > 2 and (is_year(run[0]) or (run[0] == "1" and len(run) < len(row.cells)))


def _is_link(row: Row, below: Sequence[Row]) -> bool:
    """Whether a row is the first of a list of pairs: both columns draw on one set of names, and it holds one."""
    ends = row.filled()
    if len(row.cells) != 2 or len(ends) != 2 or any(map(_END_NAME.fullmatch, ends)) or value_columns(below):
        return False
    pairs = [other for other in below if other.filled() != ends]
    left, right = ({other.text(column) for other in pairs} - {""} for column in (0, 1))
    shared = 4 * len(left & right) >= min(len(left), len(right))
    hub = sum(other.text(0) == ends[0] for other in pairs) > 1
    return hub or (shared and not (left | right).isdisjoint(ends))


def count_header_rows(sheet: Sheet) -> Sheet:
    rows = sheet.rows
    if sheet.header_rows is not None:
        return sheet
    if _is_data(rows[0], rows[1:]) or _is_link(rows[0], rows[1:]):
        text = "the first row looks like data, not a header, so the columns are numbered"
        return replace(sheet, header_rows=0).noting(Note(level="assumption", text=text))
    count = 1
    while count < min(_MAX_HEADER_ROWS, len(rows) - 1) and _continues(rows[count - 1], rows[count], rows[count + 1 :]):
        count += 1
    return replace(sheet, header_rows=count)


def _continues(upper: Row, row: Row, below: Sequence[Row]) -> bool:
    """Whether `row` is more of the header: names under merged cells, or units."""
    columns = value_columns(below)
    labels = [text for column in columns if (text := row.text(column))]
    if not labels or row.spans_all() or row.cells == upper.cells or row.cells[0].startswith("#"):
        return False
    units = [text for text in row.filled() if kind_of(text) != "null"]
    if units and all(_UNIT_LABEL.fullmatch(text) and kind_of(text) == "text" for text in units):
        return True
    names = [upper.text(column) for column in range(len(row.cells))]
    spanned = [at for at, name in enumerate(names) if at and row.text(at) and name in ("", names[at - 1])]
    merged = any(at in columns or len(labels) > 1 for at in spanned)
    years = all(map(is_year, labels)) and not _is_data(row, below)
    return merged and (years or all(kind_of(label) == "text" for label in labels))


def name_columns(sheet: Sheet) -> Sheet:
    header, rows = sheet.rows[: sheet.header_rows], sheet.rows[sheet.header_rows :]
    width = max(len(row.cells) for row in sheet.rows)
    levels = [[_tidy(row.text(column)) for column in range(width)] for row in header]
    if sheet.row_names and len(header) == 1 and _lacks_index_name(header[0], rows):
        levels = [["", *levels[0][:-1]]]
        text = "every row has one cell more than the header, so the first was taken for the row's name"
        sheet = sheet.noting(Note(level="assumption", text=text))
    levels[1:] = [["" if name in ("-", "–", "—") else name for name in level] for level in levels[1:]]
    for level, lower in pairwise(levels):
        for column in range(1, width):
            if not level[column] and lower[column] and lower[column - 1] and not _UNIT_LABEL.fullmatch(lower[column]):
                level[column] = level[column - 1]
    names = [" ".join(dict.fromkeys(level[column] for level in levels if level[column])) for column in range(width)]
    sheet = replace(sheet, header=header, rows=rows, names=names)
    return sheet.noting(Note(text=f"{len(header)} header rows joined")) if len(header) > 1 else sheet


def _lacks_index_name(header: Row, rows: Sequence[Row]) -> bool:
    """R writes its row names with no name above them, so that the header is one cell short."""
    width = len(header.cells)
    counted_rows = [row.text(0) for row in rows[:2]] == ["1", "2"]
    if _KEY_NAME.search(header.text(0)) or (0 in value_columns(rows) and not counted_rows):
        return False
    # A last cell that is the same in each row, or a word after figures, is likelier to be a flag with no name.
    figures = value_columns(rows)
    if len({row.text(width) for row in rows}) == 1 or (
        not counted_rows and width not in figures and figures.keys() >= set(range(1, width)) != set()
    ):
        return False
    firsts = {row.text(0) for row in rows}
    return len(firsts) == len(rows) > 1 and all(len(row.cells) == width + 1 and row.text(width) for row in rows)


def _tidy(name: str) -> str:
    name = " ".join(re.sub('^="(.*)"$', r"\1", name).replace("\0", "").split())
    return name if re.search(r"\w\[[a-z]\]$| \[[a-z]\]$", name) else FOOTNOTES.sub("", name) or name


def distinct_names(names: Sequence[str]) -> list[str]:
    """SQL does not tell letter cases apart. A printed name is never given to another column.

    >>> distinct_names(["a", "", "A", "a_2"])
    ['a', 'column2', 'A_3', 'a_2']
    """
    printed, used = {name.lower() for name in names}, set[str]()
    found = []
    for place, name in enumerate(names, 1):
        base = candidate = name or f"column{place}"
        repeat = 1
        while candidate.lower() in used or (candidate != name and candidate.lower() in printed):
            repeat += 1
            candidate = f"{base}_{repeat}"
        used.add(candidate.lower())
        found.append(candidate)
    return found
