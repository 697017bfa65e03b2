"""A step's result as the bytes of the file that the task asked for."""

import csv
import json
from collections import Counter
from decimal import Decimal
from typing import Any

from analyst.agent.deliverables.conversion import as_json, as_text, with_places
from analyst.agent.deliverables.tables import Sheet, csv_bytes, csv_rows, markdown_table
from analyst.agent.file_rules import FileRule
from analyst.tools.errors import ToolError
from analyst.tools.results import Frame, Result

_MOST_IMAGE_BYTES = 20 * 2**20


def render_file(rule: FileRule, result: Result) -> bytes:
    """Text or an image. Raises `ToolError` when the result is not the kind of thing that the format holds."""
    if rule.format in ("png", "jpeg", "webp"):
        from analyst.tools.charts.fit import fit_image

        if result.image is None:
            raise ToolError("An image file needs a chart or a figure.")
        return fit_image(result.image.data, rule.format, _MOST_IMAGE_BYTES)
    if result.image is not None:
        raise ToolError(f"A chart cannot be written as a {rule.format} file.")
    match rule.format:
        case "csv" | "tsv":
            sheet = _formatted(_sheet(result, rule, rule.delimiter), rule)
            return csv_bytes([] if rule.headerless else sheet.columns, sheet.rows, rule.delimiter)
        case "json":
            return _lines(_json(_structure(result, rule), indent="\n"))
        case "jsonl":
            rows = _structure(result, rule)
            entries = rows if isinstance(rows, list) else [rows]
            return _lines("\n".join(map(_json, entries)))
    return _lines(_text(result, rule))


def is_titled(value: Any) -> bool:
    """Whether it is Markdown that begins with a title."""
    return isinstance(value, str) and value.startswith("# ")


def parsed(value: Any) -> Any:
    """Text that holds a JSON object or array, as SQL's JSON functions give it, becomes that value."""
    if isinstance(value, str) and value.lstrip().startswith(("{", "[")):
        try:
            return json.loads(value)
        except (ValueError, RecursionError):
            pass
    return value


def _json(value: Any, indent: str = "") -> str:
    """JSON in which a decimal keeps its digits, which the json module cannot write.

    >>> _json({"due": [Decimal("10.50"), None]})
    '{"due": [10.50, null]}'
    """
    if isinstance(value, Decimal) and value.is_finite():
        return as_text(value)
    if not value or not isinstance(value, dict | list):
        return json.dumps(as_json(value), ensure_ascii=False)
    inner = indent and indent + "  "
    if isinstance(value, dict):
        start, end, parts = "{", "}", [f"{_json(as_text(key))}: {_json(item, inner)}" for key, item in value.items()]
    else:
        start, end, parts = "[", "]", [_json(item, inner) for item in value]
    return start + inner + f",{inner or ' '}".join(parts) + indent + end


def _text(result: Result, rule: FileRule) -> str:
    value = result.plain()
    if value is not None and not isinstance(value, dict | list):
        return as_text(value)
    if rule.format not in ("md", "txt"):
        raise ToolError("This file needs its whole text, as one string.")
    if rule.format == "txt" and result.kind == "table" and result.frame and len(result.frame.columns) == 1:
        value = [row[0] for row in result.frame.all_rows()]
    if rule.format == "txt" and isinstance(value, list) and not any(isinstance(line, dict | list) for line in value):
        return "\n".join(map(as_text, value))
    if isinstance(value, list) and (value or result.frame) and all(isinstance(entry, dict) for entry in value):
        return markdown_table(_sheet(result, rule))
    raise ToolError("A text file needs text, or a table.")


def _refuse_repeated_columns(frame: Frame) -> None:
    if repeated := [name for name, count in Counter(frame.columns).items() if count > 1]:
        raise ToolError(f"Two columns are named {repeated[0]}, and a JSON object holds only one. Rename the other.")


def _structure(result: Result, rule: FileRule) -> Any:
    value = parsed(result.plain())
    if result.kind == "table" and result.frame:
        _refuse_repeated_columns(result.frame)
        if not isinstance(value, dict | list) or result.frame.columns == rule.keys:
            value = result.frame.records()
        if rule.keys and isinstance(value, list) and len(value) == 1 and isinstance(value[0], dict):
            return {key: parsed(cell) for key, cell in value[0].items()}
    if not isinstance(value, dict | list):
        raise ToolError("A JSON file needs an object or a list.")
    return value


def sheets_of(result: Result, rule: FileRule) -> dict[str, Sheet]:
    """A workbook's tables. A chart stands for the table that it shows."""
    parts = {"Sheet1": Result("table", frame=result.frame) if result.image else result}
    if isinstance(result.value, dict) and result.value and all(isinstance(v, list) for v in result.value.values()):
        parts = {name: Result("value", value=rows) for name, rows in result.value.items()}
    return {name: _formatted(_sheet(part, rule), rule) for name, part in parts.items()}


def _sheet(result: Result, rule: FileRule, delimiter: str = ",") -> Sheet:
    if result.kind == "table" and result.frame:
        return Sheet(result.frame.columns, result.frame.all_rows())
    rows = result.value
    if isinstance(rows, str) and rows.strip():
        try:
            header, *cells = filter(None, csv_rows(rows, delimiter))
        except csv.Error as error:
            raise ToolError(f"This file needs a table, and the text is not one: {error}.") from None
        if all(len(row) == len(header) for row in cells):
            return Sheet(header, list(cells))
    if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
        raise ToolError("This file needs a table, or a list of row dicts.")
    columns = list(dict.fromkeys(key for row in rows for key in row)) or rule.columns
    return Sheet(list(map(as_text, columns)), [[row.get(column) for column in columns] for row in rows])


def _formatted(sheet: Sheet, rule: FileRule) -> Sheet:
    """Column order and decimal places are the writer's job. Anything else that is amiss is the step's."""
    columns, order = sheet.columns, list(range(len(sheet.columns)))
    if len(set(columns)) == len(columns) and sorted(rule.columns) == sorted(columns):
        columns, order = rule.columns, [sheet.columns.index(column) for column in rule.columns]
    if columns == sheet.columns and not rule.decimals:
        return sheet
    places = [(at, rule.decimals.get(column)) for at, column in zip(order, columns, strict=True)]
    rows = [[row[at] if count is None else with_places(row[at], count) for at, count in places] for row in sheet.rows]
    return Sheet(columns, rows)


def _lines(text: str) -> bytes:
    return (text if text.endswith("\n") or not text else text + "\n").encode()
