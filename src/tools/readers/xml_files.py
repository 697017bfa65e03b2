"""XML: repeated elements are records. No entity is expanded, and nothing outside the file is fetched."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from lxml import etree

from analyst.tools.errors import ToolError
from analyst.tools.read_options import ReadOptions
from analyst.tools.readers import text as plain_text
from analyst.tools.readers.decoding import read_text
from analyst.tools.readers.nesting import tables_in
from analyst.tools.readers.parts import Grid, Part
from analyst.tools.readers.selection import chosen_sheets

_SPREADSHEET = "{urn:schemas-microsoft-com:office:spreadsheet}"
_INSTANCE = "{http://www.w3.org/2001/XMLSchema-instance}"


def read(path: Path, name: str, folder: Path, options: ReadOptions) -> Iterable[Part]:
    parser = etree.XMLParser(
        encoding="utf-8", resolve_entities=False, no_network=True, remove_comments=True, remove_pis=True
    )
    try:
        root = etree.fromstring(read_text(path).lstrip().encode(), parser)
    except etree.XMLSyntaxError as error:
        raise ToolError(f"it is not well-formed XML: {error.msg}") from None
    for entity in list(root.iter(etree.Entity)):
        _keep_as_text(entity)
    if root.tag == f"{_SPREADSHEET}Workbook":
        grids = list(map(_worksheet, root.iter(f"{_SPREADSHEET}Worksheet")))
        wanted = chosen_sheets([grid.label for grid in grids], options)
        yield from (grid for grid in grids if grid.label in wanted)
        return
    repeated = {
        (_name(parent.tag), tag)
        for parent in root.iter()
        if len(parent) > 1
        for tag, count in Counter(_field(child) for child in parent).items()
        if count > 1
    }
    value = _value(root, repeated)
    # A root with nothing but repeated elements in it is just their list.
    tables = tables_in(next(iter(value.values())) if isinstance(value, dict) and len(value) == 1 else value)
    yield from (replace(table, all_text=True) for table in tables)
    if not tables or any((element.tail or "").strip() for element in root.iter()):
        yield from plain_text.read(path, name, folder)


def _keep_as_text(entity: Any) -> None:
    parent, before = entity.getparent(), entity.getprevious()
    text = entity.text + (entity.tail or "")
    if before is None:
        parent.text = (parent.text or "") + text
    else:
        before.tail = (before.tail or "") + text
    parent.remove(entity)


def _name(tag: str) -> str:
    return tag.rpartition("}")[2]


def _is_named_field(element: Any) -> bool:
    """As in <field name="city">Oslo</field>."""
    return _name(element.tag) in ("field", "column") and not len(element) and "name" in element.attrib


def _field(element: Any) -> str:
    return str(element.get("name")) if _is_named_field(element) else _name(element.tag)


def _value(element: Any, repeated: set[tuple[str, str]]) -> Any:
    text = (element.text or "").strip() or None
    attributes = {_name(key): item for key, item in element.attrib.items() if not key.startswith(_INSTANCE)}
    if _is_named_field(element) or not (attributes or len(element)):
        return text
    fields: dict[str, Any] = attributes | ({"value": text} if text else {})
    for child in element:
        key, value = _field(child), _value(child, repeated)
        name = f"{key}_element" if key in element.attrib else key
        if (_name(element.tag), key) in repeated:
            fields.setdefault(name, []).append(value)
        else:
            # <items><item/><item/></items> is one list, not an object with a list in it.
            inner = list(value.values()) if isinstance(value, dict) else []
            fields[name] = inner[0] if len(inner) == 1 and isinstance(inner[0], list) else value
    return fields


def _worksheet(sheet: Any) -> Grid:
    """A sheet of an Excel 2003 XML workbook, which many systems export under the name .xls."""
    rows = []
    for row in sheet.iter(f"{_SPREADSHEET}Row"):
        cells: list[str] = []
        for cell in row.iter(f"{_SPREADSHEET}Cell"):
            cells += [""] * (min(int(cell.get(f"{_SPREADSHEET}Index", 0)), 1 << 14) - 1 - len(cells))
            text = "".join(part for data in cell.findall(f"{_SPREADSHEET}Data") for part in data.itertext())
            cells += [text] * (1 + min(int(cell.get(f"{_SPREADSHEET}MergeAcross", 0)), 1 << 14))
        rows.append(cells)
    return Grid(rows, label=sheet.get(f"{_SPREADSHEET}Name", ""))
