"""Find the tables in nested data, as JSON and XML hold it.

Objects inside a record become columns (`address_city`). A list of objects inside a record becomes a table of its own,
which carries its parent's key. Values that belong to no table make the one-row table `info`.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from analyst.tools.catalog import Note
from analyst.tools.errors import ToolError
from analyst.tools.readers.limits import MAX_COLUMNS, MAX_JSON_DEPTH
from analyst.tools.readers.parts import Records

_Keys = tuple[str, ...]
_Row = dict[_Keys, Any]
_KEY_NAME = re.compile(r"(?:^|[_ ])(?i:id|key|code)$|[a-z]I[dD]$")
_COLUMN_LISTS = ("columns", "fields", "headers", "header", "cols")


@dataclass
class _Found:
    tables: list[tuple[_Keys, Records]] = field(default_factory=list)
    loose: _Row = field(default_factory=dict)


def tables_in(value: Any) -> list[Records]:
    """
    >>> [(t.label, t.names, t.rows) for t in tables_in({"on": "May", "shops": [{"id": 1, "at": {"city": "Oslo"}}]})]
    [('', ['id', 'at_city'], [[1, 'Oslo']]), ('info', ['on'], [['May']])]
    """
    found = _Found()
    _search(value, (), found)
    tables: list[Records] = []
    for keys, records in found.tables:
        records.label = "_".join(keys) if len(found.tables) > 1 else ""
        records.caption = ".".join(keys)
        tables += _with_children(records, keys[-1] if keys else "", depth=0)
    if tables and found.loose:
        tables.append(_records([found.loose], "info"))
    return tables


def shape_of(value: Any, depth: int = 0) -> str:
    """How the data is nested, in a few words. Keys that are data, and not names of fields, are not shown.

    >>> shape_of({"a1": {"title": "x", "cast": [{"name": "y"}]}, "b2": {"title": "z", "cast": []}})
    'an object keyed by name or id, each {title, cast: a list of {name}}'
    """
    if isinstance(value, list):
        objects = [item for item in value[:200] if isinstance(item, dict)]
        first = _merged(objects) if objects else next(iter(value), None)
        return f"a list of {shape_of(first, depth + 1) or 'values'}" if depth < 4 else "a list"
    if not isinstance(value, dict):
        return ""
    items = list(value.values())
    if len(items) > 1 and depth < 4:
        if all(isinstance(item, dict) and item for item in items) and _are_alike(items):
            return f"an object keyed by name or id, each {shape_of(_merged(items[:200]), depth + 1)}"
        if _are_figures(items) and (not depth or len(items) > 20):
            return "an object keyed by name or id, each a number"
        if not depth and all(isinstance(item, list) and _are_plain(item) for item in items):
            return "an object of lists of values"
    inner = {key: shape_of(item, depth + 1) if depth < 4 else "" for key, item in islice(value.items(), 12)}
    fields = [f"{key}: {shape}" if shape else key for key, shape in inner.items()] + ["…"] * (len(value) > 12)
    return "{" + ", ".join(fields) + "}"


def _merged(objects: list[dict[str, Any]]) -> dict[str, Any]:
    """Every field that any of them has, with its first value that is not empty."""
    merged: dict[str, Any] = {}
    for each in objects:
        merged |= {key: item for key, item in each.items() if not merged.get(key)}
    return merged


def _search(value: Any, keys: _Keys, found: _Found) -> None:
    _check_depth(len(keys))
    if isinstance(value, dict) and (split := _as_split(value) or _as_columns(value, at_top=not keys)):
        records, rest = split
        found.tables.append((keys, records))
        value = rest
    elif table := _as_table(value, at_top=not keys):
        found.tables.append((keys, table))
        return
    if isinstance(value, dict):
        for key, item in value.items():
            _search(item, (*keys, key), found)
    else:
        found.loose[keys] = value


def _check_depth(depth: int) -> None:
    if depth > MAX_JSON_DEPTH:
        raise ToolError(f"it is nested more than {MAX_JSON_DEPTH} levels deep")


def _as_table(value: Any, at_top: bool) -> Records | None:
    if isinstance(value, list):
        if _is_records(value):
            return _records([_flat(item) for item in value if item is not None])
        if value and all(isinstance(item, list) for item in value):
            if all(isinstance(inner, dict) for item in value for inner in item) and any(value):  # Pages of records.
                return _records([_flat(inner) for item in value for inner in item])
            return _from_arrays(value)
        return Records(["value"], [[item] for item in value]) if value and at_top else None
    if not isinstance(value, dict) or len(value) < 2:
        return None
    items = list(value.values())
    if at_top and all(isinstance(item, list) and _are_plain(item) for item in items) and any(items):
        return Records(["key", "value"], [[key, inner] for key, item in value.items() for inner in item or [None]])
    if all(isinstance(item, dict) and item for item in items) and _are_alike(items):
        if all(key.isdigit() and len(key) != 4 for key in list(items[0])[:500]):  # A data frame, column by column.
            places = list(dict.fromkeys(key for item in items for key in item))
            rows = [[item.get(place) for item in items] for place in places]
            frame = _with_index(list(value), rows, places)
            return _records([_flat(dict(zip(frame.names, row, strict=True))) for row in frame.rows])
        name = "key" if "key" not in items[0] else "record_key"
        return _records([_flat({name: key} | item) for key, item in value.items()])
    if _are_figures(items) and (at_top or len(items) > 20):
        return Records(["key", "value"], [[key, item] for key, item in value.items()])
    return None


def _is_records(value: Any) -> bool:
    return isinstance(value, list) and any(isinstance(item, dict) and item for item in value)


def _are_plain(items: list[Any]) -> bool:
    return not any(isinstance(item, dict | list) for item in items)


def _are_figures(items: list[Any]) -> bool:
    kinds = set(map(type, items)) - {type(None)}
    return bool(kinds) and kinds <= {int, float}


def _are_alike(items: list[dict[str, Any]]) -> bool:
    keys = {key for item in items for key in item}
    wrappers = all(_is_records(inner) for item in items for inner in item.values())
    return not wrappers and sum(map(len, items)) > 0.6 * len(keys) * len(items)


def _as_split(value: dict[str, Any]) -> tuple[Records, dict[str, Any]] | None:
    """An object with a list of column names and a list of rows, and what else it holds."""
    header = next((key for key in _COLUMN_LISTS if isinstance(value.get(key), list)), None)
    if header is None:
        return None
    names = [str(name.get("name", name.get("id")) if isinstance(name, dict) else name) for name in value[header]]
    for key, rows in value.items():
        if (
            key != header
            and rows
            and isinstance(rows, list)
            and all(isinstance(r, list) and len(r) == len(names) for r in rows)
        ):
            rest = {other: item for other, item in value.items() if other not in (header, key)}
            if isinstance(index := rest.get("index"), list) and len(index) == len(rows):
                del rest["index"]
                return _with_index(names, rows, index), rest
            return Records(names, rows), rest
    return None


def _with_index(names: list[str], rows: list[list[Any]], index: list[Any]) -> Records:
    """A data frame's index is a column, unless it only counts the rows."""
    if list(map(str, index)) == list(map(str, range(len(rows)))):
        return Records(names, rows)
    name = "row_index" if "index" in names else "index"
    return Records([name, *names], [[label, *row] for label, row in zip(index, rows, strict=True)])


def _as_columns(value: dict[str, Any], at_top: bool) -> tuple[Records, dict[str, Any]] | None:
    """An object whose lists are the columns of a table, and what else it holds."""
    lists = {key: item for key, item in value.items() if isinstance(item, list)}
    rest = {key: item for key, item in value.items() if key not in lists}
    columns = list(lists.values())
    if not columns or not all(len(item) == len(columns[0]) > 1 and _are_plain(item) for item in columns):
        return None
    if all(cell in lists for item in columns for cell in item):  # Each key's neighbours.
        return None
    series = at_top and _are_plain(list(rest.values())) and any(map(_are_figures, columns))
    if series or (len(columns) > 1 and not rest):
        return Records(list(lists), [list(row) for row in zip(*columns, strict=True)]), rest
    return None


def _from_arrays(rows: list[list[Any]]) -> Records:
    width = max(map(len, rows))
    rows = [row + [None] * (width - len(row)) for row in rows]
    if len(rows) > 1 and all(isinstance(name, str) for name in rows[0]) and len(set(rows[0])) == width:
        if not all(isinstance(cell, str) for cell in rows[1]):
            return Records(rows[0], rows[1:])
        if not any(cell in rows[0] for row in rows[1:] for cell in row):
            note = Note(level="assumption", text="the first row was taken as the header")
            return Records(rows[0], rows[1:], notes=[note])
    return Records([""] * width, rows)


def _flat(value: Any, keys: _Keys = ()) -> _Row:
    if not isinstance(value, dict):
        return {keys or ("value",): value}
    _check_depth(len(keys))
    row: _Row = {}
    for key, item in value.items():
        if isinstance(item, dict):
            row |= _flat(item, (*keys, key))
        else:
            row[*keys, key] = item
    return row


def _records(rows: list[_Row], label: str = "") -> Records:
    columns = dict.fromkeys(keys for row in rows for keys in row)
    if len(columns) > MAX_COLUMNS:
        raise ToolError(f"its records have more than {MAX_COLUMNS:,} different fields")
    # An object that is null in some records leaves an empty column beside its fields.
    parents = {keys[:depth] for keys in columns for depth in range(1, len(keys))}
    kept = [keys for keys in columns if keys not in parents or any(row.get(keys) is not None for row in rows)]
    return Records(["_".join(keys) for keys in kept], [[row.get(keys) for keys in kept] for row in rows], label)


def _with_children(records: Records, noun: str, depth: int) -> Iterator[Records]:
    _check_depth(depth)
    rows, names = [list(row) for row in records.rows], records.names
    nested = [at for at in range(len(names)) if any(_is_records(row[at]) for row in rows)]
    if not nested:
        yield records
        return
    plain = [at for at in range(len(names)) if at not in nested]
    key = _find_key(names, rows, plain)
    if key is None:
        names, rows, key = [*names, "row"], [[*row, n] for n, row in enumerate(rows, 1)], len(names)
        plain.insert(0, key)
    yield Records(
        [names[at] for at in plain], [[row[at] for at in plain] for row in rows], records.label, records.caption
    )
    for at in nested:
        items = [(row[key], _flat(item)) for row in rows for item in _listed(row[at])]
        clash = names[key] in ("id", "row", "key", "name") or any((names[key],) in item for _, item in items)
        link = f"{noun or 'parent'}_{names[key]}" if clash else names[key]
        label = "_".join(filter(None, (records.label, names[at])))
        child = _records([{(link,): parent} | item for parent, item in items], label)
        child.caption = f"the {names[at]} of each record; {link} is that record's {names[key]}"
        yield from _with_children(child, names[at], depth + 1)


def _listed(value: Any) -> list[Any]:
    return [] if value is None else value if isinstance(value, list) else [value]


def _find_key(names: list[str], rows: list[list[Any]], columns: list[int]) -> int | None:
    def is_key(at: int) -> bool:
        cells = [row[at] for row in rows]
        return all(type(cell) in (int, str) for cell in cells) and len(set(cells)) == len(cells)

    named = [at for at in columns if _KEY_NAME.search(names[at])]
    return next(filter(is_key, named + columns[:1]), None)
