"""Tables from the JSON inside a page: data blocks, and literals that its scripts assign."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from lxml.html import HtmlElement

from analyst.tools.readers.parts import Grid

MAX_TABLES = 10
_MAX_DEPTH = 12
_MAX_COLUMNS = 200
_ASSIGNED = re.compile(r"""([\w$]{1,60})["'\]]{0,2}\s*[=:]\s*(?=\[\s*[\[{]|\{\s*")""")
_FURNITURE = re.compile(r"breadcrumb|menu|\bnav|navigation|footer|routes|chunks|locales|datalayer|@graph", re.I)
_REQUOTED = {"\\'": "'", '"': '\\"'}
_TOKEN = re.compile(
    r"""\s+|//[^\n]*|/\*.*?\*/|(?P<text>"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*')|(?P<key>[\w$]+)\s*:"""
    r"|(?P<plain>-?\d+(?:\.\d+)?(?:[eE][-+]?\d+)?|true|false|null|[:,\[\]{}])",
    re.DOTALL,
)


class _Number(str):
    """A number as it was written, so that no digit is lost."""


_DECODER = json.JSONDecoder(parse_float=_Number, parse_int=_Number, strict=False)


def embedded_tables(root: HtmlElement) -> list[Grid]:
    """The largest lists of records in a page's scripts, in page order."""
    found: list[Grid] = []
    things: dict[str, list[Any]] = {}
    for script in root.iter("script"):
        kind, source = script.get("type", "").lower(), (script.text or "").strip()
        if "json" not in kind:
            for name, value in _literals(source):
                found += _tables(value, name)
            continue
        with suppress(ValueError, RecursionError):
            value = _DECODER.decode(source)
            if kind != "application/ld+json":
                found += _tables(value, script.get("id") or "data")
                continue
            # Linked data describes things of many types, and only those of one type make a table.
            graph = value.get("@graph", [value]) if isinstance(value, dict) else value
            for thing in graph if isinstance(graph, list) else []:
                if isinstance(thing, dict):
                    things.setdefault(str(thing.get("@type", "data")), []).append(thing)
    for name, alike in things.items():
        found += _tables(alike if len(alike) > 1 else alike[0], name)
    distinct = list({repr(grid.rows): grid for grid in found}.values())
    largest = sorted(distinct, key=lambda grid: -len(grid.rows) * len(grid.rows[0]))[:MAX_TABLES]
    return [grid for grid in distinct if any(grid is kept for kept in largest)]


def _literals(source: str) -> Iterator[tuple[str, Any]]:
    at = 0
    while assigned := _ASSIGNED.search(source, at):
        at = assigned.end()
        with suppress(ValueError, RecursionError):
            text, at = _as_json(source, at)
            yield assigned[1], _DECODER.decode(text)


def _as_json(source: str, at: int) -> tuple[str, int]:
    """A JavaScript literal as JSON, and where it ends. Anything computed is a ValueError, never a guess."""
    pieces: list[str] = []
    depth = 0
    while token := _TOKEN.match(source, at):
        at = token.end()
        if text := token["text"]:
            pieces.append('"' + re.sub(r'\\.|"', lambda mark: _REQUOTED.get(mark[0], mark[0]), text[1:-1]) + '"')
        elif token["key"]:
            pieces.append(f'"{token["key"]}":')
        elif plain := token["plain"]:
            if plain in "]}" and pieces[-1] == ",":
                pieces.pop()
            pieces.append(plain)
            depth += (plain in "[{") - (plain in "]}")
            if not depth:
                return "".join(pieces), at
    raise ValueError("not a literal")


def _tables(value: Any, path: str, depth: int = 0) -> Iterator[Grid]:
    if depth > _MAX_DEPTH or _FURNITURE.search(path):
        return
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _tables(item, f"{path}.{key}", depth + 1)
    elif isinstance(value, list):
        if grid := _grid(value, f"JSON in the page: {path}"[:200]):
            yield grid
        else:
            for item in value[:_MAX_COLUMNS]:
                yield from _tables(item, path, depth + 1)


def _grid(items: list[Any], caption: str) -> Grid | None:
    if len(items) < 2:
        return None
    if all(isinstance(item, dict) for item in items):
        records = [dict(_flatten(item)) for item in items]
        names = list(dict.fromkeys(name for record in records for name in record))
        if not 2 <= len(names) <= _MAX_COLUMNS or sum(map(len, records)) * 3 < len(names) * len(records):
            return None
        header, rows = [names], [[record.get(name) for name in names] for record in records]
    elif all(isinstance(item, list) and len(item) == len(items[0]) > 1 for item in items):
        if len(items) < 3 or any(isinstance(cell, dict | list) for item in items for cell in item):
            return None
        header, rows = [], items
    else:
        return None
    typed = frozenset(
        at
        for at, column in enumerate(zip(*rows, strict=True))
        if all(cell is None or isinstance(cell, _Number) for cell in column[0 if header else 1 :])
    )
    cells = header + [[_text(cell) for cell in row] for row in rows]
    return Grid(cells, caption=caption, header_rows=1 if header else None, typed=typed)


def _flatten(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _flatten(value, f"{prefix}{key}.")
        elif key not in ("@type", "@context", "__typename"):
            yield prefix + key, value


def _text(value: Any) -> str:
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        return "; ".join(value)
    return "" if value is None else str(value) if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
