"""Tables from what a page repeats without a table: cards, lists, and labelled values."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import urljoin

from lxml.html import HtmlElement

from analyst.tools.readers.html_text import BLOCKS, HEADINGS, heading_before, in_chrome, is_chrome, text_of
from analyst.tools.readers.parts import Grid

MAX_TABLES = 10
_FEWEST = 3
_MAX_FIELDS = 40
_ITEMS = frozenset(("li", "div", "article", "section", "a", "figure", "blockquote", "details"))
_EMPHASIS = frozenset(("a", "b", "strong", "i", "em", "u", "sub", "sup", "br", "abbr", "code", "mark", "wbr"))
_STYLING = re.compile(
    r"(col|row|[mp][tblrxyse]?|[wh]|d|bg|text|font|fs|fw|flex|grid|gap|items|justify|align|border|rounded|shadow"
    r"|btn|is|has|js|css|sc|mw)(-.*)?|.*[\d:\[].*|active|odd|even|first|last|small|bold|left|right|clearfix"
)
_BACK_MATTER = re.compile(
    r"references|bibliography|(foot)?notes|(.* )?sources|citations|external links|see also|further reading", re.I
)
_TAG_NAMES = dict.fromkeys(HEADINGS, "title") | {"a": "name", "time": "date", "img": "image"}

_Record = dict[str, str]


class Kind(NamedTuple):
    """What like elements share: their tag, their class and their parent's."""

    tag: str
    name: str
    parent: str


def find_records(root: HtmlElement, url: str, known: set[Kind] | None = None) -> list[Grid]:
    """Runs of like elements as tables, the fullest first.

    `known` gathers the kinds of card that were found, so that the one card of a last row, or a last page, counts too.
    """
    base, known = link_base(root, url), set() if known is None else known
    runs: dict[tuple[Kind, str], list[tuple[HtmlElement, _Record]]] = {}
    pending, grids = root.findall("body"), []
    while pending:
        parent = pending.pop()
        if is_chrome(parent) or parent.tag == "header" or (parent.tag == "table" and parent.find(".//th") is not None):
            continue
        if parent.tag == "dl" and len(terms := _definitions(parent)) >= _FEWEST:
            rows = [["term", "value"], *map(list, terms.items())]
            grids.append(Grid(rows, caption=heading_before(parent), header_rows=1))
            continue
        taken: set[HtmlElement] = set()
        for kind, items in _runs(parent):
            if kind not in known and (len(items) < (2 if kind.name else _FEWEST) or any(map(_is_section, items))):
                continue
            records = [_record(item, base) for item in items]
            if any(records) and (kind in known or _are_records(items, records)):
                # Cards are often dealt into rows of a few. Plain lists under different headings are different lists.
                place = "" if kind.name else heading_before(parent)
                runs.setdefault((kind, place), []).extend(zip(items, records, strict=True))
                taken.update(items)
                known.update([kind] if kind.name or kind.parent or kind.tag == "article" else [])
        pending += [child for child in reversed(parent) if child not in taken and len(child)]
    grids = [grid for grid in (*map(_grid, runs.values()), *grids) if not _BACK_MATTER.fullmatch(grid.caption)]
    return sorted(grids, key=lambda grid: -len(grid.rows) * len(grid.rows[0]) ** 2)[:MAX_TABLES]


def link_base(root: HtmlElement, url: str) -> str:
    """What the page's relative links start from."""
    declared = root.xpath("//base/@href")
    return absolute(url, declared[0]) if declared else url if "://" in url else ""


def absolute(base: str, link: str) -> str:
    with suppress(ValueError):
        return urljoin(base, link.strip())
    return ""


def labelled_values(root: HtmlElement) -> _Record:
    """What a page about one thing says of it: its title, and each value with a marked label or a telling class."""
    found = {"title": next((text_of(title) for title in root.iter("h1") if not in_chrome(title)), "")}
    pending = root.findall("body")
    while pending:
        element = pending.pop()
        if is_chrome(element):
            continue
        cells = list(element) if element.tag == "tr" else []
        if element.tag == "dl":
            found |= {term: value for term, value in _definitions(element).items() if term not in found}
        elif element.tag == "table" and element.xpath("boolean((tr | */tr)[1][count(th) > 1])"):
            continue
        elif len(cells) == 2 and (cells[0].tag == "th" or text_of(cells[0]).endswith(":")):
            found.setdefault(text_of(cells[0]).rstrip(": "), text_of(cells[1]))
        elif pair := _labelled(element):
            found.setdefault(*pair)
        elif not len(element) and (name := _class_name(element)) and element.tag not in ("a", "h1", "button", "td"):
            found.setdefault(name, text_of(element))
        elif len(cells) < 3:
            runs = (items for kind, items in _runs(element) if kind.name and len(items) > 1)
            cards = {item for items in runs if all(item.xpath(".//a[@href]") for item in items) for item in items}
            pending += [child for child in reversed(element) if child not in cards]
    return {label: value for label, value in found.items() if label and value}


def _runs(parent: HtmlElement) -> Iterable[tuple[Kind, list[HtmlElement]]]:
    """The children that are alike. Each goes by its commonest class, so that `card sold-out` is a `card`."""
    children = [child for child in parent if child.tag in _ITEMS and not is_chrome(child)]
    counts = Counter(name for child in children for name in child.get("class", "").split())
    groups: dict[Kind, list[HtmlElement]] = {}
    for child in children:
        name = max(child.get("class", "").split(), key=counts.__getitem__, default="")
        if child.tag == "li" and counts[name] * 2 <= len(children):
            name = ""
        groups.setdefault(Kind(child.tag, name, parent.get("class", "")), []).append(child)
    return groups.items()


def _are_records(items: list[HtmlElement], records: list[_Record]) -> bool:
    counts = Counter(key for record in records for key in record if key != "link")
    shared = [key for key, count in counts.items() if count * 2 > len(records)]
    if len(counts) > _MAX_FIELDS or sum(counts[key] for key in shared) * 2 < counts.total():
        return False
    if len(shared) >= 2:
        return sum(len(value) for record in records for value in record.values()) < 1500 * len(records)
    if items[0].tag != "li" or not shared or len(items) < _FEWEST:
        return False
    # A list of bare links is a menu, unless it is ranked or too long to be one.
    bare = sum(text_of(item) in map(text_of, item.iter("a")) for item in items)
    return bare * 2 <= len(items) or items[0].getparent().tag == "ol" or len(items) > 15


def _is_section(item: HtmlElement) -> bool:
    """Whether an element is a part of the page, or a row of cards, and not itself a card."""
    if item.xpath("boolean(.//table | .//h1 | .//main)"):
        return True
    whole = len("".join(item.text_content().split()))
    for parent in item.iter("div", "ul", "ol", "section"):
        for _, inner in _runs(parent) if len(parent) > 1 else ():
            rich = all(sum(1 for text in card.itertext() if text.strip()) > 1 and not _labelled(card) for card in inner)
            shapes = {tuple((node.tag, node.get("class")) for node in card.iterdescendants())[:2] for card in inner}
            size = sum(len("".join(card.text_content().split())) for card in inner)
            if len(inner) > 1 and rich and len(shapes) == 1 and size > 0.7 * whole:
                return True
    return False


def _record(item: HtmlElement, base: str) -> _Record:
    """A card's values, by keys that are the same from card to card: the path to the value, then `|`, then a name."""
    record: _Record = {}
    for key, value in _fields(item, "", "text"):
        if value:
            record[key] = f"{record[key]}; {value}" if key in record else value
    targets = item.xpath("(.//h2 | .//h3 | .//h4)//a/@href") or item.xpath("descendant-or-self::a/@href")
    links = [link for link in targets if not link.startswith(("#", "javascript:"))]
    return record | ({"link": absolute(base, links[0])} if links and record else {})


def _fields(element: HtmlElement, path: str, name: str) -> Iterator[tuple[str, str]]:
    if element.tag in ("button", "input", "select"):
        return
    if path and (pair := _labelled(element)):
        yield f"|{pair[0]}", pair[1]
        return
    if element.tag == "dl":
        yield from ((f"|{term}", value) for term, value in _definitions(element).items())
        return
    text = text_of(element)
    own = " ".join(" ".join(element.xpath("text()")).split())
    if not text:
        yield f"{path}|{name}", _unwritten(element)
    elif not len(element) or _is_prose(element, own):
        yield f"{path}|{name}", _in_full(element, text)
    else:
        if re.search(r"\w", own):
            yield f"{path}|{name}", own
        seen: Counter[str] = Counter()
        for child in element:
            named = _class_name(child)
            step = f"{child.tag}.{named}"
            seen[step] += 1
            # Tags and list items are one field with many values; other like siblings are a field each.
            many = child.tag == "li" or (named and child.tag in ("a", "span"))
            inherited = name if name != "text" and len(element) == 1 else _TAG_NAMES.get(child.tag, "text")
            yield from _fields(child, f"{path}/{step}{'' if many else seen[step]}", named or inherited)


def _is_prose(element: HtmlElement, own: str) -> bool:
    """Whether an element's children are parts of its sentence, and not fields."""
    plain = all(child.tag in _EMPHASIS and not _class_name(child) for child in element)
    return bool(own) and (plain or (len(own.split()) > 8 and not any(child.tag in BLOCKS for child in element)))


def _unwritten(element: HtmlElement) -> str:
    """The value of an element without text, such as a row of stars."""
    for attribute in ("content", "datetime", "aria-label", "title", "data-rating", "data-value"):
        if value := element.get(attribute):
            return str(value)
    classes = element.get("class", "").split()
    return str(classes[-1]) if len(classes) > 1 and re.search("rating|stars", classes[0]) else ""


def _in_full(element: HtmlElement, text: str) -> str:
    title = element.get("title", "")
    if text.endswith(("...", "…")) and title.startswith(text.rstrip(".… ")):
        return str(title)
    return str(element.get("datetime") or text)


def _labelled(element: HtmlElement) -> tuple[str, str] | None:
    """The label and value of an element such as `<p><b>Weight:</b> 3 kg</p>`."""
    if len(element) > 2 or any(len(child) > 1 for child in element):
        return None
    text = text_of(element)
    if pair := re.fullmatch(r"([^\W\d][^:.;]{0,30}): (.+)", text):
        marked = len(element) and not (element.text or "").strip() and text_of(element[0]).rstrip(":") == pair[1]
        plain = element.tag in ("li", "p", "span", "div") and not len(element) and not _class_name(element)
        if marked or plain or (len(element) == 1 and (element.text or "").strip() == f"{pair[1]}:"):
            return pair[1].strip(), pair[2]
    if len(element) == 2 and re.search("label|key", element[0].get("class", "")):
        return text_of(element[0]).rstrip(": "), text_of(element[1])
    return None


def _definitions(element: HtmlElement) -> _Record:
    terms: _Record = {}
    term = ""
    for part in element.iter("dt", "dd"):
        if part.tag == "dt":
            term = text_of(part).rstrip(": ")
        elif term:
            terms[term] = "; ".join(filter(None, (terms.get(term), text_of(part))))
    return terms


def _class_name(element: HtmlElement) -> str:
    """The name that the page's author gave an element, if it says what the element holds and not how it looks."""
    classes = (name for name in element.get("class", "").split() if name == "text" or not _STYLING.fullmatch(name))
    return str(element.get("itemprop") or next(classes, "").rpartition("__")[2])


def _grid(run: list[tuple[HtmlElement, _Record]]) -> Grid:
    records = [record for _, record in run if record]
    keys = sorted(dict.fromkeys(key for record in records for key in record), key=lambda key: key == "link")
    names = [key.rpartition("|")[2] for key in keys]
    rows = [names, *([record.get(key, "") for key in keys] for record in records)]
    first = run[0][0]
    if first.getparent().tag == "ol" and not first.get("class") and first.getparent().get("reversed") is None:
        start = first.getparent().get("start", "")
        places = ["position", *(str(at) for at, _ in enumerate(records, int(start) if start.isdecimal() else 1))]
        rows = [[place, *row] for place, row in zip(places, rows, strict=True)]
    return Grid(rows, caption=heading_before(first), header_rows=1)
