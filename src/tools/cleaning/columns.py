"""Choose how to read each column, from a sample of its cells."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from analyst.tools.cleaning import marks
from analyst.tools.cleaning.dates import read_dates, read_serial_dates, shows_day_first, utc_offsets
from analyst.tools.cleaning.durations import read_durations
from analyst.tools.cleaning.missing import blank_declared, blank_missing, blank_null_words, blank_obvious_codes
from analyst.tools.cleaning.numbers import read_choices, read_numbers, shows_decimal_comma
from analyst.tools.cleaning.readings import Cells, Habits, Reading
from analyst.tools.sql.engine import quote_text


def read_booleans(cells: Cells, _: Habits) -> Reading | None:
    if not all(cell.lower() in ("true", "false") for cell in cells.counts):
        return None
    sql = f"CASE lower({cells.ref}) WHEN 'true' THEN true WHEN 'false' THEN false END"
    return Reading(cells, "BOOLEAN", sql, tolerant=False)


def read_text(cells: Cells) -> Reading:
    """Null words stay in text, where `NA` may be Namibia."""
    for clean in (marks.strip_controls, marks.strip_formulas, marks.strip_footnotes, marks.even_spaces):
        cells = clean(cells)
    return Reading(cells, "VARCHAR", cells.ref)


VALUE_PASSES: tuple[Callable[[Cells], Cells], ...] = (
    marks.strip_controls,
    marks.strip_formulas,
    marks.strip_apostrophes,
    marks.strip_footnotes,
    marks.strip_stars,
    marks.narrow_digits,
    marks.strip_status_letters,
    marks.sign_credits,
    blank_null_words,
    blank_obvious_codes,
)
READINGS: tuple[Callable[[Cells, Habits], Reading | None], ...] = (
    read_booleans,
    read_dates,
    read_serial_dates,
    read_durations,
    read_choices,
    read_numbers,
)


def choose_readings(columns: Sequence[Cells], hints: Habits) -> tuple[list[Reading], Habits]:
    """`hints` is what is known before any cell is looked at. The habits that come back are what the cells show."""
    columns = [blank_missing(cells, hints.options.missing or ()) for cells in columns]
    bare = [_strip(blank_declared(cells, hints.missing_codes)) for cells in columns]
    habits = replace(
        hints, decimal_comma=_agreed(map(shows_decimal_comma, bare)), day_first=_agreed(map(shows_day_first, bare))
    )
    offsets = {offset for cells in bare for offset in utc_offsets(cells)}
    habits = replace(habits, local_times=any(offsets) and max(offsets) - min(offsets) <= 60)
    return [_choose(cells, values, habits) for cells, values in zip(columns, bare, strict=True)], habits


def _strip(cells: Cells) -> Cells:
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
