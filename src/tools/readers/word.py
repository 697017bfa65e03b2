"""Word documents (docx): tables, and text under its headings. Tracked changes are read as accepted."""

from __future__ import annotations

import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path

import docx
import lxml.html
from docx.opc.exceptions import OpcError
from docx.oxml.ns import nsmap, qn
from lxml import etree

from analyst.tools.catalog import Passage
from analyst.tools.errors import ToolError
from analyst.tools.readers.html_tables import find_tables
from analyst.tools.readers.html_text import prune
from analyst.tools.readers.parts import Grid, Part
from analyst.tools.readers.passages import assemble

MAX_UNPACKED = 500 * 2**20
_NAMES = {"w": nsmap["w"], "mc": "http://schemas.openxmlformats.org/markup-compatibility/2006"}
_RUNS = etree.XPath(
    ".//w:r[not(ancestor::w:del or ancestor::w:moveFrom or ancestor::mc:Fallback or w:rPr/w:vanish[not(@w:val)])]",
    namespaces=_NAMES,
)
_MARKS = {qn("w:tab"): "\t", qn("w:br"): "\n", qn("w:cr"): "\n", qn("w:noBreakHyphen"): "-"}


def read(path: Path, name: str, folder: Path) -> Iterable[Part]:
    try:
        with path.open("rb") as file, zipfile.ZipFile(file) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED:
                raise ToolError(f"the document unpacks to more than {MAX_UNPACKED >> 20} MB; split it")
            document = docx.Document(file)
            notes = [archive.read(n) for n in ("word/footnotes.xml", "word/endnotes.xml") if n in archive.namelist()]
            footnotes = [etree.fromstring(part, etree.XMLParser(resolve_entities=False)) for part in notes]
    except (zipfile.BadZipFile, OpcError, KeyError, ValueError, etree.XMLSyntaxError):
        raise ToolError("the Word document is damaged or encrypted; save it again as .docx, with no password") from None

    styles = {style.style_id: (style.name or "").lower() for style in document.styles}
    blocks: list[tuple[Passage, bool]] = []
    heading = caption = ""
    for element in _children(document.element.body, "w:p", "w:tbl"):
        if element.tag == qn("w:tbl"):
            yield from _grids(element, caption or heading)
            rows = (" | ".join(map(_cell_text, _children(row, "w:tc"))) for row in _children(element, "w:tr"))
            blocks += [(Passage(text=row, heading=heading), True) for row in rows if row.strip(" |")]
            caption = ""
        elif text := _text(element):
            style = styles.get(_setting(element, "w:pPr/w:pStyle") or "", "")
            heads = style.startswith(("heading", "title")) or _setting(element, "w:pPr/w:outlineLvl") not in (None, "9")
            heading, caption = text if heads else heading, text if style == "caption" else ""
            blocks.append((Passage(text=text, heading=heading), not heads))
    for part in footnotes:
        blocks += [(Passage(text=text, heading="Notes"), True) for text in map(_text, part.iter(qn("w:p"))) if text]
    if not blocks:
        raise ToolError("the Word document has no text; if it holds pictures, attach them as images")
    yield assemble(blocks)


def _children(parent: etree._Element, *tags: str) -> Iterator[etree._Element]:
    """Children with these tags, also those that a content control wraps."""
    for child in parent:
        if child.tag in map(qn, tags):
            if child.find("w:trPr/w:del", _NAMES) is None:
                yield child
        elif child.tag in (qn("w:sdt"), qn("w:sdtContent"), qn("w:customXml"), qn("w:ins")):
            yield from _children(child, *tags)


def _setting(element: etree._Element, path: str) -> str | None:
    found = element.find(path, _NAMES)
    return None if found is None else str(found.get(qn("w:val"), ""))


def _run_text(run: etree._Element) -> str:
    return "".join((part.text or "") if part.tag == qn("w:t") else _MARKS.get(part.tag, "") for part in run)


def _text(paragraph: etree._Element) -> str:
    return "".join(map(_run_text, _RUNS(paragraph))).strip()


def _cell_text(cell: etree._Element) -> str:
    return " ".join(filter(None, map(_text, cell.iter(qn("w:p")))))


def _grids(table: etree._Element, caption: str) -> list[Grid]:
    """A Word table has the spans, title rows and footnote marks of an HTML one, so it is read as one."""
    page = lxml.html.document_fromstring("<body></body>")
    page.body.append(_as_html(table))
    prune(page)
    grids = find_tables(page)
    for grid in grids:
        grid.caption = grid.caption or caption
    return grids


def _as_html(table: etree._Element) -> etree._Element:
    target = lxml.html.Element("table")
    above: dict[int, etree._Element] = {}
    for row in _children(table, "w:tr"):
        line = etree.SubElement(target, "tr")
        tag = "th" if _setting(row, "w:trPr/w:tblHeader") in ("", "1", "true", "on") else "td"
        column = int(_setting(row, "w:trPr/w:gridBefore") or 0)
        if column:
            etree.SubElement(line, tag, colspan=str(column))
        for cell in _children(row, "w:tc"):
            span = int(_setting(cell, "w:tcPr/w:gridSpan") or 1)
            if _setting(cell, "w:tcPr/w:vMerge") in ("", "continue") and column in above:
                above[column].set("rowspan", str(int(above[column].get("rowspan", 1)) + 1))
            else:
                above[column] = etree.SubElement(line, tag, colspan=str(span))
                _fill(above[column], cell)
            column += span
    return target


def _fill(target: etree._Element, cell: etree._Element) -> None:
    for block in _children(cell, "w:p", "w:tbl"):
        if block.tag == qn("w:tbl"):
            target.append(_as_html(block))
            continue
        paragraph = etree.SubElement(target, "p")
        for run in _RUNS(block):
            tag = "sup" if _setting(run, "w:rPr/w:vertAlign") == "superscript" else "span"
            for number, line in enumerate(_run_text(run).split("\n")):
                if number:
                    etree.SubElement(paragraph, "br")
                etree.SubElement(paragraph, tag).text = line
