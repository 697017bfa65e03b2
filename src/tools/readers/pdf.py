"""PDF: text by page, tables, and pictures of the pages that have no text."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from analyst.tools.catalog import Passage
from analyst.tools.errors import ToolError
from analyst.tools.readers.image import LONGEST_SIDE, MAX_SCANS, save_scan
from analyst.tools.readers.parts import Part
from analyst.tools.readers.passages import assemble
from analyst.tools.readers.pdf_tables import read_tables

MAX_PAGES = 5000
_STAMP = 100
"""Characters: a scanned page may carry this much real text, such as a page number or the scanner's name."""
_FIGURE = re.compile(r"(?<!\S)[-−($€£]*\d[\d.,/:-]*[%)]?(?!\S)")


def read(path: Path, name: str, folder: Path) -> Iterable[Part]:
    try:
        with pdfium.PdfDocument(path) as document:
            if len(document) > MAX_PAGES:
                raise ToolError(f"the PDF has {len(document):,} pages, and the limit is {MAX_PAGES:,}; split it")
            yield from _parts(document, path, folder)
    except pdfium.PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise ToolError("the PDF is encrypted; save a copy without the password") from None
        raise ToolError("the PDF is damaged or cut short; export it again") from None


def _parts(document: pdfium.PdfDocument, path: Path, folder: Path) -> Iterator[Part]:
    headings = _bookmarks(document)
    blocks: list[tuple[Passage, bool]] = []
    scanned: list[int] = []
    tabular: list[int] = []
    heading = ""
    for number, page in enumerate(document, 1):
        characters = page.get_textpage()
        if _is_scan(page, characters):
            scanned.append(number)
        else:
            for text in _paragraphs(characters):
                first = text.partition("\n")[0]
                heading = next((title for title in headings.get(number, ()) if first.endswith(title)), heading)
                blocks.append((Passage(text=text, heading=heading, page=number), True))
            if _may_hold_table(page, characters.get_text_range()):
                tabular.append(number)
        page.close()

    if not blocks and not scanned:
        raise ToolError("the PDF's pages are blank")
    if blocks:
        yield assemble(blocks)
    for number in scanned[:MAX_SCANS]:
        page = document[number - 1]
        yield save_scan(page.render(scale=LONGEST_SIDE / max(page.get_size())).to_pil(), folder, number)
        page.close()
    yield from read_tables(path, tabular)
    if len(scanned) > MAX_SCANS:
        raise ToolError(f"{len(scanned)} pages have no text, and only the first {MAX_SCANS} were kept as pictures")


def _bookmarks(document: pdfium.PdfDocument) -> dict[int, list[str]]:
    titles: dict[int, list[str]] = {}
    for bookmark in document.get_toc():
        place, title = bookmark.get_dest(), bookmark.get_title().strip()
        if title and place and (index := place.get_index()) is not None:
            titles.setdefault(index + 1, []).append(title)
    return titles


def _is_scan(page: pdfium.PdfPage, characters: pdfium.PdfTextPage) -> bool:
    if characters.count_chars() > _STAMP:
        return False
    if not characters.get_text_range().strip():
        return next(page.get_objects(), None) is not None
    boxes = (picture.get_bounds() for picture in page.get_objects(filter=[raw.FPDF_PAGEOBJ_IMAGE]))
    covered = sum((right - left) * (top - bottom) for left, bottom, right, top in boxes)
    return bool(covered > 0.5 * page.get_width() * page.get_height())


def _paragraphs(characters: pdfium.PdfTextPage) -> Iterator[str]:
    """A page's text, parted wherever the next line is not simply the next line down."""
    lines: list[str] = []
    above = None
    for line in re.finditer(r"[^\r\n]+", characters.get_text_range()):
        first = raw.FPDFText_GetCharIndexFromTextIndex(characters, line.start())
        if not line[0].strip() or first < 0:
            continue
        _, bottom, _, top = characters.get_charbox(first, loose=True)
        # PDFium joins a word that was hyphenated over two lines, and leaves this mark in it.
        joined = line[0].count("\ufffe")
        if above is not None and not -(top - bottom) < above - top < 0.65 * (top - bottom) and lines:
            yield "\n".join(lines)
            lines = []
        lines.append(line[0].replace("\ufffe", "-").strip())
        above = bottom - joined * 1.2 * (top - bottom)
    if lines:
        yield "\n".join(lines)


def _may_hold_table(page: pdfium.PdfPage, text: str) -> bool:
    """Looking for tables costs a hundred times more than reading text, so plain prose is spared it."""
    if len(list(islice(page.get_objects(filter=[raw.FPDF_PAGEOBJ_PATH]), 4))) == 4:
        return True
    rows = sum(0 < len(line.split()) <= 6 * len(_FIGURE.findall(line)) for line in text.splitlines())
    return rows >= 2
