"""What a workbook's values do not tell: which cells show as percentages or padded ids, and which have no value."""

from __future__ import annotations

import posixpath
import re
from dataclasses import dataclass, field
from typing import Any
from zipfile import ZipFile

from lxml import etree

_Place = tuple[int, int]
_BUILT_IN = {"9": "0%", "10": "0.00%"}
_CELL = re.compile(rb'<(?:\w+:)?c r="([A-Z]+)([0-9]+)"[^>]*? s="([0-9]+)"')
_UNCOMPUTED = re.compile(rb"</f>(?:<v ?/>|<v></v>)?</c>")
_EMPTY_TEXT = re.compile(rb't="str"[^>]*><f[^>]*>[^<]*</f>(?:<v ?/>|<v></v>)</c>')
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_VALUE_TYPE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}value-type"


@dataclass
class Formats:
    """Of one sheet, by row and column from 0."""

    shown: dict[_Place, str] = field(default_factory=dict)
    """Either "%" or as many zeros as the number is padded to."""
    uncomputed: int = 0


def read_formats(archive: ZipFile) -> dict[str, Formats]:
    members = set(archive.namelist())
    if {"xl/workbook.xml", "xl/_rels/workbook.xml.rels"} <= members:
        return _xlsx(archive, members)
    return _ods(archive) if "content.xml" in members else {}


def _parse(data: bytes) -> Any:
    return etree.fromstring(data, etree.XMLParser(resolve_entities=False, no_network=True))


def _xlsx(archive: ZipFile, members: set[str]) -> dict[str, Formats]:
    styles = _xlsx_styles(_parse(archive.read("xl/styles.xml"))) if "xl/styles.xml" in members else {}
    targets = {link.get("Id"): link.get("Target") for link in _parse(archive.read("xl/_rels/workbook.xml.rels"))}
    found = {}
    for sheet in _parse(archive.read("xl/workbook.xml")).iter("{*}sheet"):
        link = next((value for key, value in sheet.attrib.items() if key.endswith("}id")), None)
        member = posixpath.normpath(posixpath.join("xl", targets.get(link, ""))).lstrip("/")
        data = archive.read(member) if member in members else b""
        formats = Formats(uncomputed=len(_UNCOMPUTED.findall(data)) - len(_EMPTY_TEXT.findall(data)))
        for cell in _CELL.finditer(data) if styles else ():
            if shown := styles.get(int(cell[3])):
                column = sum((letter - 64) * 26**power for power, letter in enumerate(reversed(cell[1])))
                formats.shown[int(cell[2]) - 1, column - 1] = shown
        found[sheet.get("name")] = formats
    return found


def _xlsx_styles(root: Any) -> dict[int, str]:
    codes = _BUILT_IN | {each.get("numFmtId"): each.get("formatCode") for each in root.iterfind("{*}numFmts/{*}numFmt")}
    styles = {}
    for number, style in enumerate(root.iterfind("{*}cellXfs/{*}xf")):
        code = re.sub(r'"[^"]*"|[\\_*].', "", codes.get(style.get("numFmtId"), ""))
        if "%" in code or re.fullmatch("00+", code):
            styles[number] = "%" if "%" in code else code
    return styles


def _ods(archive: ZipFile) -> dict[str, Formats]:
    data = archive.read("content.xml")
    found = {}
    for table in _parse(data).iter(f"{_TABLE}table") if b'"percentage"' in data else ():
        formats, top = Formats(), 0
        for row in table.iter(f"{_TABLE}table-row"):
            height, left = int(row.get(f"{_TABLE}number-rows-repeated", 1)), 0
            for cell in row:
                width = int(cell.get(f"{_TABLE}number-columns-repeated", 1))
                if cell.get(_VALUE_TYPE) == "percentage":
                    formats.shown |= {(top + down, left + over): "%" for down in range(height) for over in range(width)}
                left += width
            top += height
        found[table.get(f"{_TABLE}name")] = formats
    return found
