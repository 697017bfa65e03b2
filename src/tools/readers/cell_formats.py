"""What a workbook's values do not tell: percentages, money, padded ids, formulas with no value, and hidden rows."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any
from zipfile import ZipFile

from lxml import etree

from analyst.tools.readers.selection import column_number

MAX_GAP = 10_000

_Place = tuple[int, int]
_BUILT_IN = {"9": "0%", "10": "0.00%"}
_MONEY = re.compile(r"\[\$([^\]-]+)|(?<!\[)([$€£¥₹₩])")
_CELL = re.compile(rb'<(?:\w+:)?c r="([A-Z]+)([0-9]+)"[^>]*? s="([0-9]+)"')
_ROW = re.compile(rb'<row [^>]*?\br="([0-9]+)"')
_HIDDEN_ROW = re.compile(rb'<(?:\w+:)?row [^>]*hidden="(?:1|true)"[^>]*(?<!/)>')
_UNCOMPUTED = re.compile(rb"</f>(?:<v ?/>|<v></v>)?</c>")
_EMPTY_TEXT = re.compile(rb't="str"[^>]*><f[^>]*>[^<]*</f>(?:<v ?/>|<v></v>)</c>')
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_VALUE_TYPE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}value-type"


@dataclass
class Formats:
    """Of one sheet, by row and column from 0."""

    shown: dict[_Place, str] = field(default_factory=dict)
    """Either "%" or as many zeros as the number is padded to."""
    money: dict[int, list[tuple[int, str]]] = field(default_factory=dict)
    """By column, each row's currency. Kept only for a workbook that has several."""
    uncomputed: int = 0
    hidden_rows: int = 0
    far_flung: str = ""
    """The sheet's file in the archive, if nearly all of the rows that it spans are empty."""

    def mixed_money(self) -> Iterator[tuple[int, int, str]]:
        """The row, column and currency of each cell in a column whose figures cannot be added up."""
        for column, cells in self.money.items():
            if len({currency for _, currency in cells}) > 1:
                yield from ((row, column, currency) for row, currency in cells)


def read_formats(archive: ZipFile) -> dict[str, Formats]:
    members = set(archive.namelist())
    if {"xl/workbook.xml", "xl/_rels/workbook.xml.rels"} <= members:
        return _xlsx(archive, members)
    return _ods(archive) if "content.xml" in members else {}


def _parse(data: bytes) -> Any:
    return etree.fromstring(data, etree.XMLParser(resolve_entities=False, no_network=True))


def _xlsx(archive: ZipFile, members: set[str]) -> dict[str, Formats]:
    codes = _xlsx_codes(_parse(archive.read("xl/styles.xml"))) if "xl/styles.xml" in members else []
    styles = {number: shown for number, code in enumerate(codes) if (shown := _shown(code))}
    money = {number: sign[1] or sign[2] for number, code in enumerate(codes) if (sign := _MONEY.search(code))}
    if len(set(money.values())) < 2:
        money = {}
    targets = {link.get("Id"): link.get("Target") for link in _parse(archive.read("xl/_rels/workbook.xml.rels"))}
    found = {}
    for sheet in _parse(archive.read("xl/workbook.xml")).iter("{*}sheet"):
        link = next((value for key, value in sheet.attrib.items() if key.endswith("}id")), None)
        member = posixpath.normpath(posixpath.join("xl", targets.get(link, ""))).lstrip("/")
        data = archive.read(member) if member in members else b""
        formats = Formats(uncomputed=len(_UNCOMPUTED.findall(data)) - len(_EMPTY_TEXT.findall(data)))
        formats.hidden_rows = len(_HIDDEN_ROW.findall(data)) if b' hidden="' in data else 0
        last = _ROW.match(data, max(0, data.rfind(b"<row ")))
        if last and int(last[1]) > MAX_GAP + 10 * data.count(b"<row "):
            formats.far_flung = member
        for cell in _CELL.finditer(data) if styles or money else ():
            if (style := int(cell[3])) in styles:
                formats.shown[int(cell[2]) - 1, column_number(cell[1].decode())] = styles[style]
            elif style in money:
                formats.money.setdefault(column_number(cell[1].decode()), []).append((int(cell[2]) - 1, money[style]))
        found[sheet.get("name")] = formats
    return found


def _xlsx_codes(root: Any) -> list[str]:
    """The number format of each style."""
    codes = _BUILT_IN | {each.get("numFmtId"): each.get("formatCode") for each in root.iterfind("{*}numFmts/{*}numFmt")}
    return [codes.get(style.get("numFmtId")) or "" for style in root.iterfind("{*}cellXfs/{*}xf")]


def _shown(code: str) -> str:
    code = re.sub(r'"[^"]*"|[\\_*].', "", code)
    return "%" if "%" in code else code if re.fullmatch("00+", code) else ""


def _ods(archive: ZipFile) -> dict[str, Formats]:
    data = archive.read("content.xml")
    found = {}
    for table in _parse(data).iter(f"{_TABLE}table") if re.search(b'"(?:percentage|collapse|filter)"', data) else ():
        formats, top = Formats(), 0
        for row in table.iter(f"{_TABLE}table-row"):
            height, left = int(row.get(f"{_TABLE}number-rows-repeated", 1)), 0
            formats.hidden_rows += height * (
                row.get(f"{_TABLE}visibility", "visible") != "visible" and any(map(len, row))
            )
            for cell in row:
                width = int(cell.get(f"{_TABLE}number-columns-repeated", 1))
                if cell.get(_VALUE_TYPE) == "percentage":
                    formats.shown |= {(top + down, left + over): "%" for down in range(height) for over in range(width)}
                left += width
            top += height
        found[table.get(f"{_TABLE}name")] = formats
    return found
