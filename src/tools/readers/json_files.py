"""JSON and JSON Lines."""

from __future__ import annotations

import ast
import json
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from analyst.tools.catalog import Note
from analyst.tools.cleaning.readings import counted
from analyst.tools.errors import ToolError
from analyst.tools.readers import text as plain_text
from analyst.tools.readers.decoding import read_text
from analyst.tools.readers.limits import MAX_JSON_DEPTH, MAX_PARSED_BYTES, MB
from analyst.tools.readers.nesting import shape_of, tables_in
from analyst.tools.readers.parts import Part, Query, Records
from analyst.tools.sql.engine import quote_text

LONG_BYTES = 64 * MB
"""DuckDB reads a larger list of records, and leaves what is nested in them as it is."""
_DECODER = json.JSONDecoder(strict=False)
_BETWEEN = re.compile(r"[\s,\x1e\ufeff]*")
_LENIENCIES = re.compile(r'("(?:[^"\\]|\\.)*+")|//[^\n]*|/\*.*?\*/|,(?=\s*[\]}])', re.DOTALL)


def read(path: Path, name: str, folder: Path) -> Iterable[Part]:
    size = path.stat().st_size
    if size > LONG_BYTES and _is_list(path):
        yield Query(f"FROM read_json({quote_text(path)}, sample_size=-1, hive_partitioning=false)")
        return
    if size > MAX_PARSED_BYTES:
        raise ToolError(f"one JSON object may be {MAX_PARSED_BYTES // MB} MB at most; send its records as JSON Lines")
    text, broken = read_text(path), list[tuple[int, str]]()
    try:
        value = parse(text)
    except ToolError:
        value, broken = _parse_lines(text)
        if len(value) < max(2, len(broken)):
            if re.search(r"(?i)json[l]?$", name):
                raise
            yield from plain_text.read(path, name, folder)  # It only began like JSON.
            return
    if value in ([], {}):
        raise ToolError("it holds no records")
    one_line = isinstance(value, dict) and name.lower().endswith((".jsonl", ".ndjson"))
    tables = tables_in([value] if one_line else value)
    notes = [Note(text=f"the file is {shape_of(value)}"[:300])]
    if broken:
        said = f"{counted(len(broken), 'line')} of broken JSON set aside (the first is line {broken[0][0]})"
        notes.append(Note(level="warning", text=f"{said}; the file's table `broken_lines` has them"))
    yield from (replace(table, notes=table.notes + notes) for table in tables)
    if broken:
        yield Records(["line", "text"], broken, label="broken_lines", caption="the lines that are not valid JSON")
    # Settings are read as a text is, even where some of them line up as a table.
    if not tables or (size < 8000 and is_one_object(value, tables[0])):
        yield from plain_text.read(path, name, folder)


def _parse_lines(text: str) -> tuple[list[Any], list[tuple[int, str]]]:
    """The records that stand on a line each, and the other lines with their numbers."""
    records, broken = [], []
    for number, line in enumerate(text.split("\n"), 1):
        try:
            record = json.loads(line, strict=False) if line.startswith(("{", "[")) else None
        except (ValueError, RecursionError):
            record = None
        if record is not None:
            records.append(record)
        elif line.strip():
            broken.append((number, line))
    return records, broken


def is_one_object(value: Any, first: Records) -> bool:
    """Whether `value`, whose first table is `first`, may describe one thing, and holds no list of records or rows."""
    if not isinstance(value, dict):
        return False
    pairs = first.names == ["key", "value"] and not first.caption
    return pairs or set(first.names) < set(value) or not _holds_list(value)


def _holds_list(value: Any) -> bool:
    return isinstance(value, list) or (isinstance(value, dict) and any(map(_holds_list, value.values())))


def _is_list(path: Path) -> bool:
    with path.open("rb") as file:
        return bool(re.match(rb"\s*(?:\[\s*\{|\{.*\}\s*\n\{)", file.read(MB)))


def parse(text: str) -> Any:
    """Several values in a row are a list. Fences, comments, trailing commas and Python's spelling are forgiven.

    >>> parse('{"a": 1}\\n{"a": 2,} // two')
    [{'a': 1}, {'a': 2}]
    """
    if fenced := re.fullmatch(r"\s*```\w*\s(.*)```\s*", text, re.DOTALL):
        text = fenced[1]
    try:
        return _parse_values(text)
    except RecursionError:
        raise ToolError(f"it is nested more than {MAX_JSON_DEPTH} levels deep") from None
    except json.JSONDecodeError as error:
        with suppress(ValueError, RecursionError):
            return _parse_values(_LENIENCIES.sub(lambda found: found[1] or "", text))
        if len(text) < MB:
            with suppress(ValueError, SyntaxError, TypeError, RecursionError):
                return json.loads(json.dumps(ast.literal_eval(text.strip())))
        raise ToolError(f"it is not valid JSON at line {error.lineno}, column {error.colno}: {error.msg}") from None


def _parse_values(text: str) -> Any:
    values, position = [], 0
    while (gap := _BETWEEN.match(text, position)) and gap.end() < len(text):
        value, position = _DECODER.raw_decode(text, gap.end())
        values.append(value)
    return values[0] if len(values) == 1 else values
