"""Read a rendered file back, and hold it to what the task says about it."""

import csv
import io
import json
from collections.abc import Iterator
from decimal import Decimal
from itertools import pairwise
from typing import Any

from agent.contract.terms import FileRule
from agent.deliverables.cells import as_decimal, as_text
from agent.deliverables.tables import inert

csv.field_size_limit(2**30)


def file_faults(rule: FileRule, data: bytes) -> tuple[list[str], list[str]]:
    """The faults that make the file useless, and those that a warning can stand beside."""
    match rule.format:
        case "csv" | "tsv" | "xlsx":
            header, *rows = _grid(rule, data) or [[]]
            if rule.columns and header != [inert(name) if rule.format != "xlsx" else name for name in rule.columns]:
                return [f"Its header is {','.join(header)}; the task asks for {','.join(rule.columns)}."], []
            records = [dict(zip(header, row, strict=False)) for row in rows]
            return list(_disallowed(rule, records)), list(_unsorted(rule, records))
        case "json":
            value = json.loads(data)
            return [*_missing_keys(rule, value), *_disallowed(rule, value)], []
        case "md" | "txt":
            text = data.decode().lower()
            unsaid = [f"It does not mention {term!r}." for term in rule.mentions if term.lower() not in text]
            return ([] if text.strip() else ["It is empty."]), unsaid
    return [], []


def _grid(rule: FileRule, data: bytes) -> list[list[str]]:
    if rule.format != "xlsx":
        delimiter = "," if rule.format == "csv" else "\t"
        return list(csv.reader(io.StringIO(data.decode(), newline=""), delimiter=delimiter))
    from python_calamine import CalamineWorkbook

    book = CalamineWorkbook.from_filelike(io.BytesIO(data))
    grids = [[list(map(as_text, row)) for row in book.get_sheet_by_name(name).to_python()] for name in book.sheet_names]
    return next((grid for grid in grids if grid[:1] == [rule.columns]), grids[0])


def _missing_keys(rule: FileRule, value: Any) -> Iterator[str]:
    if absent := [key for key in rule.keys if not isinstance(value, dict) or key not in value]:
        yield f"It must be an object with the keys {', '.join(rule.keys)}; it lacks {', '.join(absent)}."
    # The entries are the top value's, or those of a list or object that it wraps.
    groups = [value, *(child for child in _children(value) if isinstance(child, dict | list))]
    wanted = set(rule.entry_keys)
    if wanted and not any(all(isinstance(e, dict) and wanted <= e.keys() for e in _children(g)) for g in groups):
        yield f"Each of its entries must have the keys {', '.join(rule.entry_keys)}."


def _disallowed(rule: FileRule, value: Any) -> Iterator[str]:
    for key, allowed in rule.allowed.items():
        if wrong := sorted(set(_values_of(key, value)) - set(allowed)):
            yield f"{key} must be one of {', '.join(allowed)}; it has {', '.join(map(repr, wrong[:5]))}."


def _values_of(key: str, value: Any) -> Iterator[str]:
    if isinstance(value, dict) and key in value and not isinstance(value[key], dict | list):
        yield as_text(value[key])
    for child in _children(value):
        yield from _values_of(key, child)


def _children(value: Any) -> list[Any]:
    return list(value.values()) if isinstance(value, dict) else value if isinstance(value, list) else []


def _unsorted(rule: FileRule, records: list[dict[str, str]]) -> Iterator[str]:
    """Text may be in either order that people mean: by code point, or ignoring case."""
    if rule.sort and not any(_is_sorted(rule, records, fold) for fold in (False, True)):
        yield f"Its rows are not sorted by {', '.join(' '.join(key) for key in rule.sort)}."


def _is_sorted(rule: FileRule, records: list[dict[str, str]], fold: bool) -> bool:
    for before, after in pairwise(records):
        for column, direction in rule.sort:
            first, second = (_sort_key(record.get(column, ""), fold) for record in (before, after))
            if first == second:
                continue
            # Where blanks or "N/A" go among the rest is not stated.
            if first[0] == second[0] and (first < second) != (direction == "asc"):
                return False
            break
    return True


def _sort_key(cell: str, fold: bool) -> tuple[int, Decimal, str]:
    if (number := as_decimal(cell)) is not None:
        return 0, number, ""
    text = cell.removeprefix("'")
    return (1 if text else 2), Decimal(), text.casefold() if fold else text
