"""Cells that stand for no value."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection
from dataclasses import replace

from analyst.tools.catalog import Note
from analyst.tools.cleaning.numbers import amount
from analyst.tools.cleaning.readings import NULL_WORDS, Cells
from analyst.tools.sql.engine import quote_text


def blank_null_words(cells: Cells) -> Cells:
    words = [cell for cell in cells.counts if cell.lower() in NULL_WORDS]
    return _blank(cells, words, cells.note("read as null", words)) if words else cells


def blank_missing(cells: Cells, codes: Collection[str]) -> Cells:
    """Codes that were given are null in any column. -9999 also stands for -9999.0."""
    if not codes:
        return cells
    values = {amount(code) for code in codes} - {None}
    found = [
        cell
        for cell in cells.counts
        if cell in codes or (values and _may_equal(cell, codes) and amount(cell, "," in cell) in values)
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
