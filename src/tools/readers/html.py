"""A web page: its tables, then its lists and cards, then the JSON inside it, and its text."""

from __future__ import annotations

import codecs
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

import lxml.html
from lxml import etree
from lxml.html import HtmlElement

from analyst.tools.errors import ToolError
from analyst.tools.readers.html_json import embedded_tables
from analyst.tools.readers.html_records import find_records
from analyst.tools.readers.html_tables import find_tables
from analyst.tools.readers.html_text import main_text, prune
from analyst.tools.readers.parts import Grid, Part
from analyst.tools.readers.text import decode

_DECLARED = re.compile(rb"""<(?:meta|\?xml)[^>]+?(?:charset|encoding)\s*=\s*["']?\s*([\w-]+)""", re.I)
_AS_BROWSERS_READ = {"iso8859-1": "cp1252", "ascii": "cp1252", "gb2312": "gb18030", "gbk": "gb18030"}
_AS_BROWSERS_READ |= {"shift_jis": "cp932", "euc_kr": "cp949", "utf-16": "utf-8"}
_CONTROLS = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def read(path: Path, name: str, folder: Path) -> Iterable[Part]:
    root = parse(path)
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
    return parse_text(_decode(path))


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


def _decode(path: Path) -> str:
    data = path.read_bytes()
    # Valid UTF-8 is no accident, while a page that was saved again often keeps its old declaration.
    if data.startswith(codecs.BOM_UTF8) or (b"\x00" not in data[:100] and b"\x1b$" not in data):
        try:
            return data.decode("utf-8-sig")
        except UnicodeDecodeError:
            pass
    if declared := _DECLARED.search(data[:4096]):
        try:
            codec = codecs.lookup(declared[1].decode()).name
            return data.decode(_AS_BROWSERS_READ.get(codec, codec))
        except (LookupError, UnicodeError):
            pass
    return decode(path)
