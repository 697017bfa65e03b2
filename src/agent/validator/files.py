"""Read a rendered file back, and hold it to what the task says about it."""

import io
import json
import re
from collections.abc import Callable, Iterator
from decimal import Decimal
from itertools import pairwise
from typing import Any

from analyst.agent.deliverables.conversion import as_decimal, as_text
from analyst.agent.deliverables.tables import csv_rows, inert
from analyst.agent.file_rules import FileRule

# Text whose order is not that of its letters: a formatted figure, a date that is not ISO, a month or a weekday.
_OWN_ORDER = re.compile(
    r"[-+(]?[$€£]?[\d,.]++[%)]?|\d\d?[-/. ]\w{1,9}[-/. ]\d{2,4}\b.*|(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
    r"|mon|tue|wed|thu|fri|sat|sun)(?:r?uary|ch|il|e|y|ust|tember|ober|ember|(?:s|nes|rs|ur)?day)?(?:[ ,-]++\d++)*+",
    re.I,
)


def file_faults(rule: FileRule, data: bytes) -> tuple[list[str], list[str]]:
    """The faults that make the file useless, and those that a warning can stand beside."""
    match rule.format:
        case "csv" | "tsv" | "xlsx" if rule.columns or rule.allowed or rule.sort:
            wanted = [inert(name) if rule.format != "xlsx" else name for name in rule.columns]
            unwritten = [wanted] if rule.headerless and rule.format != "xlsx" else []
            header, *rows = unwritten + _grid(rule, data) or [[]]
            if wanted and header != wanted:
                return [f"Its header is {','.join(header)}; the task asks for {','.join(rule.columns)}."], []
            records = [dict(zip(header, row, strict=False)) for row in rows]
            return list(_disallowed(rule, records)), list(_unsorted(rule, records))
        case "json":
            value = json.loads(data)
            return [*_missing_keys(rule, value), *_disallowed(rule, value)], []
        case "jsonl":
            entries = [json.loads(line) for line in data.splitlines()]
            return [*_missing_keys(rule.model_copy(update={"keys": []}), entries), *_disallowed(rule, entries)], []
        case "md" | "txt":
            text = data.decode().lower()
            unsaid = [f"It does not mention {term!r}." for term in rule.mentions if term.lower() not in text]
            # A list of ids, one a line, may rightly have none.
            return ([] if text.strip() or rule.format == "txt" else ["It is empty."]), unsaid
    return [], []


def _grid(rule: FileRule, data: bytes) -> list[list[str]]:
    if rule.format != "xlsx":
        return csv_rows(data.decode(), rule.delimiter)
    from python_calamine import CalamineWorkbook

    book = CalamineWorkbook.from_filelike(io.BytesIO(data))
    grids = [[list(map(as_text, row)) for row in book.get_sheet_by_name(name).to_python()] for name in book.sheet_names]
    return next((grid for grid in grids if grid[:1] == [rule.columns]), grids[0])


def _missing_keys(rule: FileRule, value: Any) -> Iterator[str]:
    if absent := [key for key in rule.keys if not isinstance(value, dict) or key not in value]:
        yield f"It must be an object with the keys {', '.join(rule.keys)}; it lacks {', '.join(absent)}."
    if rule.entry_keys and not _has_entries(value, set(rule.entry_keys)):
        yield f"Each of its entries must have the keys {', '.join(rule.entry_keys)}."


def _has_entries(value: Any, keys: set[str]) -> bool:
    """The entries are the top value's, or those of a list or object somewhere inside it."""
    children = _children(value)
    return all(isinstance(entry, dict) and keys <= entry.keys() for entry in children) or any(
        _has_entries(child, keys) for child in children if isinstance(child, dict | list)
    )


def _disallowed(rule: FileRule, value: Any) -> Iterator[str]:
    """A key of the same name at another depth may mean something else, so one depth that obeys is enough."""
    for key, allowed in rule.allowed.items():
        numbers = set(map(as_decimal, allowed)) - {None}
        wrong = [
            sorted(text for text in texts - {*allowed, *map(inert, allowed)} if as_decimal(text) not in numbers)
            for texts in _values_by_depth(key, value)
        ]
        if wrong and all(wrong):
            yield f"{key} must be one of {', '.join(allowed)}; it has {', '.join(map(repr, wrong[-1][:5]))}."


def _values_by_depth(key: str, value: Any) -> Iterator[set[str]]:
    level = [value]
    while level:
        found = [one[key] for one in level if isinstance(one, dict) and key in one]
        if texts := {as_text(one) for one in found if not isinstance(one, dict | list)}:
            yield texts
        level = [child for one in level for child in _children(one) if isinstance(child, dict | list)]


def _children(value: Any) -> list[Any]:
    return list(value.values()) if isinstance(value, dict) else value if isinstance(value, list) else []


def _unsorted(rule: FileRule, records: list[dict[str, str]]) -> Iterator[str]:
    """Text may be in any order that people mean: by code point, ignoring case, or with A2 before A10."""
    orders = (str, str.casefold, _natural)
    if rule.sort and not any(_is_sorted(rule, records, order) for order in orders):
        yield f"Its rows are not sorted by {', '.join(' '.join(key) for key in rule.sort)}."


def _natural(text: str) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), text.casefold())


def _is_sorted(rule: FileRule, records: list[dict[str, str]], order: Callable[[str], str]) -> bool:
    for before, after in pairwise(records):
        for column, direction in rule.sort:
            cells = before.get(column, ""), after.get(column, "")
            if cells[0] == cells[1]:
                continue
            first, second = (_sort_key(cell, order) for cell in cells)
            if first == second:
                continue
            # Where blanks or "N/A" go among the rest is not stated, and categories may have a rank.
            in_order = first[0] != second[0] or (first < second) == (direction == "asc")
            if not in_order and (
                first[0] == 0 or not (column in rule.allowed or all(map(_OWN_ORDER.fullmatch, cells)))
            ):
                return False
            break
    return True


def _sort_key(cell: str, order: Callable[[str], str]) -> tuple[int, Decimal, str]:
    if (number := as_decimal(cell)) is not None:
        return 0, number, ""
    text = cell.removeprefix("'")
    return (1 if text else 2), Decimal(), order(text)
