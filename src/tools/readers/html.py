"""A web page: its tables, then its lists and cards, then the JSON inside it, and its text."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

import lxml.html
from lxml import etree
from lxml.html import HtmlElement

from analyst.tools.errors import ToolError
from analyst.tools.readers.decoding import decode, read_text
from analyst.tools.readers.html_json import embedded_tables
from analyst.tools.readers.html_records import find_records
from analyst.tools.readers.html_tables import find_tables
from analyst.tools.readers.html_text import main_text, prune
from analyst.tools.readers.parts import Grid, Part

_CONTROLS = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def read(path: Path, name: str, folder: Path) -> Iterable[Part]:
    root = parse_text(read_text(path))
    yield from grids(root, name)
    text = main_text(root)
    if text.text:
        yield text


def grids(root: HtmlElement, url: str) -> Iterator[Grid]:
    """Every table that a page holds, in the order in which they are numbered. It prunes `root`."""
    embedded = embedded_tables(root)
    prune(root)
    yield from find_tables(root)
    yield from find_records(root, url)
    yield from embedded


def parse(path: Path) -> HtmlElement:
    """A page as it was fetched, in any encoding."""
    return parse_text(decode(path.read_bytes()))


def parse_text(markup: str) -> HtmlElement:
    parser = lxml.html.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True)
    # The parser would drop whatever follows a stray closing tag, where a browser reads on.
    markup = re.sub(r"</(?:html|body)\s*>", "", _CONTROLS.sub("", markup), flags=re.I)
    try:
        root = lxml.html.document_fromstring(markup.encode(errors="replace"), parser=parser)
    except etree.ParserError:
        raise ToolError("the page is empty") from None
    if any(error.type_name == "ERR_RESOURCE_LIMIT" for error in parser.error_log):
        raise ToolError("the page's elements are nested too deeply to read")
    return root
