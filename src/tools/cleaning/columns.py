"""Choose how to read each column, from a sample of its cells."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from analyst.tools.cleaning.dates import read_dates, read_serial_dates, shows_day_first
from analyst.tools.cleaning.missing import blank_missing, blank_null_words
from analyst.tools.cleaning.numbers import is_number, read_numbers, shows_decimal_comma
from analyst.tools.cleaning.readings import FOOTNOTES, Cells, Habits, Reading
from analyst.tools.sql.engine import quote_text

_STARS = re.compile(r" ?\*{1,3}$")
_LATE_LETTER = re.compile(r"\[[i-z]\]")
_WIDE, _NARROW = "０１２３４５６７８９．，－＋％／：", "0123456789.,-+%/:"
_NO_BREAK = re.compile("[\u00a0\u202f]")
_WIDE_DIGIT = re.compile("[０-９]")


def _remove(cells: Cells, marks: re.Pattern[str], endings: str) -> Cells:
    """A cell that is nothing but a mark is kept."""
    marked = [cell for cell in cells.counts if cell[-1] in endings and marks.search(cell, 1) and not marks.match(cell)]
    if not marked:
        return cells
    counts = cells.counts.copy()
    for cell in marked:
        counts[marks.sub("", cell)] += counts.pop(cell)
    sql = f"coalesce(nullif(regexp_replace({cells.sql}, {quote_text(marks.pattern)}, ''), ''), {cells.sql})"
    return replace(cells, sql=sql, counts=counts, notes=(*cells.notes, cells.note("footnote marks removed")))


def strip_footnotes(cells: Cells) -> Cells:
    """Brackets stay where they are subscripts or sizes, as in `x[0]` and `Hat [m]`, or all that tells cells apart."""
    stripped = _remove(cells, FOOTNOTES, "]†‡")
    if stripped is cells:
        return cells
    bracketed = [cell for cell in cells.counts if cell.endswith("]") and not is_number(FOOTNOTES.sub("", cell))]
    marks = {cell[-3:] for cell in bracketed}
    # Footnotes are counted from 1 or from a.
    subscripts = "[0]" in marks or ("[a]" not in marks and any(map(_LATE_LETTER.fullmatch, marks)))
    spaced = [cell.rpartition(" [")[0] for cell in bracketed if " [" in cell]
    numbered = len(set(spaced)) < len(spaced)
    return cells if subscripts or numbered or 2 * len(stripped.counts) <= len(cells.counts) else stripped


def strip_stars(cells: Cells) -> Cells:
    return _remove(cells, _STARS, "*")


def even_spaces(cells: Cells) -> Cells:
    """Text pasted from a page has no-break spaces, which would make two groups of one name."""
    return _translate(cells, _NO_BREAK, "\u00a0\u202f", "  ", "no-break spaces read as spaces")


def narrow_digits(cells: Cells) -> Cells:
    """East Asian keyboards type digits and signs at full width."""
    return _translate(cells, _WIDE_DIGIT, _WIDE, _NARROW, "full-width digits read as digits")


def _translate(cells: Cells, sign: re.Pattern[str], old: str, new: str, change: str) -> Cells:
    if not any(map(sign.search, cells.counts)):
        return cells
    counts = Counter[str]()
    for cell, count in cells.counts.items():
        counts[cell.translate(str.maketrans(old, new))] += count
    sql = f"translate({cells.sql}, '{old}', '{new}')"
    return replace(cells, sql=sql, counts=counts, notes=(*cells.notes, cells.note(change)))


def read_booleans(cells: Cells, _: Habits) -> Reading | None:
    if not all(cell.lower() in ("true", "false") for cell in cells.counts):
        return None
    sql = f"CASE lower({cells.ref}) WHEN 'true' THEN true WHEN 'false' THEN false END"
    return Reading(cells, "BOOLEAN", sql, tolerant=False)


def read_text(cells: Cells) -> Reading:
    """Null words stay in text, where `NA` may be Namibia."""
    return Reading(even_spaces(strip_footnotes(cells)), "VARCHAR", cells.ref)


VALUE_PASSES: tuple[Callable[[Cells], Cells], ...] = (strip_footnotes, strip_stars, narrow_digits, blank_null_words)
READINGS: tuple[Callable[[Cells, Habits], Reading | None], ...] = (
    read_booleans,
    read_dates,
    read_serial_dates,
    read_numbers,
)


def choose_readings(columns: Sequence[Cells], hints: Habits) -> tuple[list[Reading], Habits]:
    """`hints` is what is known before any cell is looked at. The habits that come back are what the cells show."""
    columns = [blank_missing(cells, hints.options.missing or ()) for cells in columns]
    bare = [_undress(cells) for cells in columns]
    habits = replace(
        hints, decimal_comma=_agreed(map(shows_decimal_comma, bare)), day_first=_agreed(map(shows_day_first, bare))
    )
    return [_choose(cells, values, habits) for cells, values in zip(columns, bare, strict=True)], habits


def _undress(cells: Cells) -> Cells:
    for clean in VALUE_PASSES:
        cells = clean(cells)
    return cells


def _agreed(votes: Iterable[bool | None]) -> bool | None:
    cast = set(votes) - {None}
    return cast.pop() if len(cast) == 1 else None


def _choose(cells: Cells, values: Cells, habits: Habits) -> Reading:
    if not values.counts:
        # Nothing but null words fits, so that a value beyond the sample brings the column back here.
        words = ", ".join(map(quote_text, cells.counts)) or "NULL"
        return Reading(cells, "VARCHAR", f"CASE WHEN {cells.ref} IN ({words}) THEN {cells.ref} END", tolerant=False)
    return next(filter(None, (read(values, habits) for read in READINGS)), None) or read_text(cells)
