"""Passes that take off what is written around a value: footnote marks, status letters, guards and the like."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import replace

from analyst.tools.catalog import Note
from analyst.tools.cleaning.numbers import is_number
from analyst.tools.cleaning.readings import FOOTNOTES, Cells
from analyst.tools.sql.engine import quote_text

_STARS = re.compile(r" ?\*{1,3}$")
_LATE_LETTER = re.compile(r"\[[i-z]\]")
_WIDE, _NARROW = "０１２３４５６７８９．，－＋％／：", "0123456789.,-+%/:"
_NO_BREAK = re.compile("[\u00a0\u202f]")
_WIDE_DIGIT = re.compile("[０-９]")
_CONTROLS = re.compile(r"\x00|\x1b\[[0-9;]*m")
_FORMULA = re.compile(r'^="(.*)"$')
_APOSTROPHE = re.compile(r"^'([-+].+|[0-9][0-9.,]{2,})$")
_STATUS = re.compile(r"^(.*[0-9%:])(?: [bdeprsu]{1,3}| [cfnzEPR]| ?[(\[][bceprux][)\]])$")
_SIDES = {side: re.compile(rf"(?i)^(.*[0-9]) ?{side}\.?$") for side in ("CR", "DR")}
_MARKS = (_FORMULA, _APOSTROPHE, *_SIDES.values())


def unmarked(cell: str) -> str:
    """One cell without its marks, for telling what kind of thing it holds.

    >>> [unmarked(cell) for cell in ("4[1]", "'-7.5", "12.00 CR", '="15"')]
    ['4', '-7.5', '12.00', '15']
    """
    if cell.endswith(("]", "†", "‡")):
        return FOOTNOTES.sub("", cell)
    if cell.startswith(("=", "'")) or cell[-2:].upper() in _SIDES:
        return next((found[1] for mark in _MARKS if (found := mark.match(cell))), cell)
    return cell


def _matching(cells: Cells, pattern: re.Pattern[str]) -> list[str]:
    return list(filter(pattern.search, cells.counts))


def _rewrite(cells: Cells, pattern: re.Pattern[str], template: str, note: Note | None) -> Cells:
    counts = cells.counts.copy()
    for cell in _matching(cells, pattern):
        counts[pattern.sub(template, cell)] += counts.pop(cell)
    del counts[""]
    sql = f"nullif(regexp_replace({cells.sql}, {quote_text(pattern.pattern)}, {quote_text(template)}, 'g'), '')"
    return replace(cells, sql=sql, counts=counts, notes=(*cells.notes, note) if note else cells.notes)


def strip_controls(cells: Cells) -> Cells:
    """A terminal's colour codes, and the NULs that pad a fixed-width export, would make two groups of one name."""
    if not _CONTROLS.search("".join(cells.counts)):
        return cells
    return _rewrite(cells, _CONTROLS, "", cells.note("control characters removed"))


def strip_formulas(cells: Cells) -> Cells:
    """Exports write `="007"`, so that a spreadsheet leaves the cell as it is."""
    if not _matching(cells, _FORMULA):
        return cells
    return _rewrite(cells, _FORMULA, r"\1", cells.note('="…" around cells removed'))


def strip_apostrophes(cells: Cells) -> Cells:
    """Exports write `'-5`, so that a spreadsheet does not take the cell for a formula."""
    if not _matching(cells, _APOSTROPHE):
        return cells
    return _rewrite(cells, _APOSTROPHE, r"\1", cells.note("leading apostrophes removed"))


def strip_status_letters(cells: Cells) -> Cells:
    """Statistics mark a figure as provisional or estimated: `58.3 p`. A letter on every figure is a unit."""
    flagged = _matching(cells, _STATUS)
    if not flagged or any(cell.endswith((" m", " k")) for cell in cells.counts):
        return cells
    letters = sorted({cell.removeprefix(_STATUS.sub(r"\1", cell)).strip() for cell in flagged})
    if len(letters) == 1 and not any(cell[-1].isdigit() or cell[-1] == "%" for cell in cells.counts):
        return cells
    text = f"letters after figures ({', '.join(letters)}) were taken for status flags, and removed"
    return _rewrite(cells, _STATUS, r"\1", cells.doubt(text))


def sign_credits(cells: Cells) -> Cells:
    """Where one side of an account is marked, it is the negative one. Where both are, credits are, but in a balance."""
    credits, debits = (_matching(cells, pattern) for pattern in _SIDES.values())
    bare = bool(credits or debits) and any(cell[-1].isdigit() for cell in cells.counts)
    if not (bare or debits):
        # All on one side. "Cr" on every figure may mean crore.
        return _rewrite(cells, _SIDES["CR"], r"\1", cells.note("CR removed")) if "CR" in "".join(credits) else cells
    if credits and debits:
        negative = "DR" if "balance" in cells.name.lower() else "CR"
    else:
        negative = "CR" if credits or not bare else "DR"
    for side, pattern in _SIDES.items():
        note = cells.doubt(f"amounts marked {side} were read as negative, and the others as positive")
        cells = _rewrite(cells, pattern, *((r"-\1", note) if side == negative else (r"\1", None)))
    return cells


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
