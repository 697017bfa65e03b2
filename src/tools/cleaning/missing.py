"""Cells that stand for no value."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import replace
from decimal import Decimal

from analyst.tools.catalog import Note
from analyst.tools.cleaning.numbers import ID_NAME, amount
from analyst.tools.cleaning.readings import NULL_WORDS, Cells, quoted
from analyst.tools.sql.engine import quote_text

_MISSING = (
    r"(?i:missing|no[ _-]?data|fill[ _]?value|null|unknown|refused"
    r"|not (?:available|applicable|recorded|measured|stated|known|reported))"
)
_CODE = re.compile(r"(?<![\w.,-])(?:-[0-9]+(?:\.[0-9]+)?|9{2,}(?:\.[90]+)?)(?![\w%/-]|[.,][0-9])")
_LETTERS = re.compile(rf"\b([A-Z]{{1,2}}) ?= ?{_MISSING}|{_MISSING}(?: \w+)? ?[:=] ?([A-Z]{{1,2}})\b")
_NINES = re.compile(r"-(?:999+(?:[.,](?:9*0*|25))?|99[.,]9+0*)|9999+(?:[.,]9*0*)?|999[.,]90*")
_MONEY_NAME = re.compile(r"(?i)amount|price|cost|sales|revenue|profit|balance|total|paid|spend|refund")


def declared_codes(remarks: Iterable[str]) -> frozenset[str]:
    """
    >>> sorted(declared_codes(["Missing: -99.9 or 999; height -3", "M = missing", "Missing persons in 2024"]))
    ['-99.9', '999', 'M']
    """
    clauses = [clause for text in remarks for clause in re.split(r";| / |\. ", text) if re.search(_MISSING, clause)]
    letters = ("".join(found) for clause in clauses for found in _LETTERS.findall(clause))
    return frozenset([*letters, *(code for clause in clauses for code in _CODE.findall(clause))])


def blank_declared(cells: Cells, codes: Collection[str]) -> Cells:
    return cells if ID_NAME.search(cells.name) else blank_missing(cells, sorted(codes))


def blank_obvious_codes(cells: Cells) -> Cells:
    """A run of nines far from every other value, such as -9999 among temperatures."""
    nines = list(filter(_NINES.fullmatch, cells.counts))
    if not nines or ID_NAME.search(cells.name) or _MONEY_NAME.search(cells.name):
        return cells
    others = [value for cell in cells.counts if cell not in nines and (value := _value(cell)) is not None]
    if len(others) < 2:
        return cells
    low, high = min(others), max(others)

    def is_far(cell: str) -> bool:
        code = _value(cell) or 0
        if code > 0:  # One large figure may be real.
            return cells.counts[cell] > 1 and code > 10 * max(high, -low)
        return low > code / 2 and low - code > 2 * (high - low)

    if not (codes := list(filter(is_far, nines))):
        return cells
    text = f"{quoted(codes)} is far from the other values, and was taken for a code for missing, and read as null"
    return _blank(cells, codes, Note(level="assumption", text=text, column=cells.name, shows_cells=True))


def _value(cell: str) -> Decimal | None:
    value = amount(cell)
    return amount(cell, comma=True) if value is None else value


def blank_null_words(cells: Cells) -> Cells:
    words = [cell for cell in cells.counts if cell.lower() in NULL_WORDS]
    return _blank(cells, words, cells.note("read as null", words)) if words else cells


def blank_missing(cells: Cells, codes: Collection[str]) -> Cells:
    """The code -9999 also stands for -9999.0."""
    if not codes:
        return cells
    values = {amount(code) for code in codes} - {None}
    found = [
        cell
        for cell in cells.counts
        if cell in codes or (values and _may_equal(cell, codes) and _value(cell) in values)
    ]
    return _blank(cells, [*found, *spellings(codes)], *([cells.note("read as null", found)] if found else []))


def _may_equal(cell: str, codes: Collection[str]) -> bool:
    return cell.replace(",", ".").rstrip("0.") in {code.rstrip("0.") for code in codes}


def spellings(codes: Collection[str]) -> list[str]:
    """With the decimals that a whole number may be printed with, for the rows beyond the sample."""
    whole = [code for code in codes if code.lstrip("-").isdecimal()]
    return [*codes, *(f"{code}.{'0' * places}" for code in whole for places in range(1, 5))]


def _blank(cells: Cells, words: Collection[str], *notes: Note) -> Cells:
    sql = f"CASE WHEN {cells.sql} NOT IN ({', '.join(map(quote_text, words))}) THEN {cells.sql} END"
    counts = Counter({cell: count for cell, count in cells.counts.items() if cell not in words})
    return replace(cells, sql=sql, counts=counts, notes=(*cells.notes, *notes))
