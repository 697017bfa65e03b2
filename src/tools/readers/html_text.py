"""What a person sees on a page: the tree without its hidden parts and footnote marks, and an element's text."""

from __future__ import annotations

import re
from collections.abc import Iterator

from lxml import etree
from lxml.html import HtmlElement

from analyst.tools.catalog import Passage
from analyst.tools.readers.parts import Text
from analyst.tools.readers.passages import assemble

HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
BLOCKS = {*HEADINGS, "address", "article", "aside", "blockquote", "body", "caption", "dd", "details", "div", "dl", "dt"}
BLOCKS |= {"figcaption", "figure", "footer", "form", "header", "hr", "li", "main", "nav", "ol", "p", "pre", "section"}
BLOCKS |= {"summary", "table", "tbody", "td", "tfoot", "th", "thead", "tr", "ul"}

_UNSEEN = ("script", "style", "template", "svg", "iframe", "object", "canvas", "textarea", "datalist", "rt", "rp")
_HIDING_STYLE = re.compile(r"display\s*:\s*none|visibility\s*:\s*(?:hidden|collapse)", re.I)
_NO_SIZE = re.compile(r"font-size\s*:\s*0(px|%)?\s*(;|$)", re.I)
_HIDING_CLASSES = frozenset(("sortkey", "sr-only", "visually-hidden", "screen-reader-text", "mw-editsection", "navbar"))
_NOTE_CLASSES = frozenset(("reference", "footnote", "footnote-ref", "headerlink", "mw-cite-backlink"))
_CHROME_ROLES = frozenset(("navigation", "banner", "contentinfo", "menu", "menubar", "search", "dialog"))
_CHROME_NAME = re.compile(
    r"(^|\s)((site|main|page|top|global|vertical|primary|mw)[-_]?)?(navbar|navbox|footer|toc|pager|pagination"
    r"|breadcrumbs?|catlinks|reflist|references|cookie[-_](banner|notice|consent)|[a-z]mbox|succession-box)(\s|$)",
    re.I,
)
_CHROME_IF_LINKS = re.compile(r"\b(nav|navigation|menu|dropdown|sidebar|social|share)\b", re.I)
_UNIT = re.compile(r"(?<![^\W\d_])([kcdmµμn]?m|mi|ft|in|yd|s|[Rrxyzχσ])$")
_ORDINAL = re.compile(r"st|nd|rd|th|er|re|ème|[ºª°]")
_UNDER = "data-under-heading"
_BREAK, _ITEM = "\x01", "\x02"


def prune(root: HtmlElement) -> None:
    """Remove what is not shown, and footnote marks. Hidden tables and cards stay, as tabs hide data.

    Hidden rows stay too, for the table's reader to count and leave out.
    """
    _hide_styled_rows(root)
    etree.strip_elements(root, *_UNSEEN, with_tail=False)
    for element in root.xpath("//body//*[@style or @class or @hidden]"):
        if is_hidden(element) and not _is_tucked_away(element):
            element.drop_tree()
    for menu in list(root.iter("select")):
        chosen = menu.xpath(".//option[@selected]") or menu.xpath(".//option")
        for option in list(menu.iter("option")):
            if option is not chosen[0]:
                option.drop_tree()
    for raised in list(root.iter("sup")):
        _settle_superscript(raised)
    # Looking back from each of a page's thousand lists would take quadratic time.
    heading = ""
    for element in root.iter():
        if element.tag in HEADINGS:
            heading = text_of(element)[:200]
        elif element.tag not in ("td", "th", "tr"):
            element.set(_UNDER, heading)


def text_of(element: HtmlElement) -> str:
    """An element's text on one line. List items, and figures on lines of their own, are kept apart by semicolons."""
    if not len(element):
        return " ".join((element.text or "").split())
    pieces: list[str] = []
    for event, node in etree.iterwalk(element, events=("start", "end")):
        if node.tag == "li" or (node.tag == "br" and _is_between_links(node)):
            pieces.append(_ITEM)
        elif node.tag == "br" or node.tag in BLOCKS:
            pieces.append(_BREAK)
        if event == "start":
            pieces.append(node.text or "")
        elif node is not element:
            pieces.append(node.tail or "")
    text = " ".join("".join(pieces).split()).strip(f" {_BREAK}{_ITEM}")
    return re.sub(f" ?[{_BREAK}{_ITEM}][ {_BREAK}{_ITEM}]*", _separator, text)


def is_chrome(element: HtmlElement) -> bool:
    """Whether an element is the site's furniture: a menu, a footer, a notice."""
    if element.tag in ("nav", "footer", "dialog") or element.get("role") in _CHROME_ROLES:
        return True
    if element.tag in ("html", "body", "main"):
        return False
    names = f"{element.get('class', '')} {element.get('id', '')}"
    if _CHROME_NAME.search(names):
        return True
    if not _CHROME_IF_LINKS.search(names) or element.tag in ("td", "th"):
        return False
    # A restaurant's menu is data, and a wrapper of the whole page may be called `with-sidebar`.
    if element.xpath("boolean(.//h1 | .//main | .//table[count(.//th) > 1] | .//*[@itemprop or self::article])"):
        return False
    linked = sum(len(text.strip()) for text in element.xpath(".//a//text()"))
    return linked > 0.7 * sum(len(text.strip()) for text in element.itertext())


def in_chrome(element: HtmlElement) -> bool:
    return is_chrome(element) or any(map(is_chrome, element.iterancestors()))


def heading_before(element: HtmlElement) -> str:
    """The nearest heading above a table, a list or a card, as `prune` noted it."""
    return str(element.get(_UNDER, ""))


def main_text(root: HtmlElement) -> Text:
    """The page's prose, and its tables a row at a time, under their headings."""
    mains = root.xpath("//main | //*[@role='main']")
    passages, heading = [], ""
    for tag, text in _blocks(mains[0] if len(mains) == 1 else root):
        heading = text if tag in HEADINGS else heading
        passages.append((Passage(text=text, heading=heading), tag not in HEADINGS))
    return assemble(passages)


def _blocks(element: HtmlElement) -> Iterator[tuple[str, str]]:
    if element.tag == "head" or is_chrome(element):
        return
    if element.tag == "tr" and element.find(".//table") is None and element.find(".//p") is None:
        text = " | ".join(filter(None, map(text_of, element)))
    elif element.tag == "pre":
        text = element.text_content().strip()
    elif element.tag in HEADINGS or not _holds_blocks(element):
        text = text_of(element)
    else:
        text = element.text or ""
        for child in element:
            if child.tag in BLOCKS or child.tag == "head" or _holds_blocks(child):
                if text.strip():
                    yield "p", " ".join(text.split())
                yield from _blocks(child)
                text = ""
            else:
                text += " " if child.tag == "br" else child.text_content()
            text += child.tail or ""
        text = " ".join(text.split())
    if text:
        yield element.tag, text


def _holds_blocks(element: HtmlElement) -> bool:
    return any(node.tag in BLOCKS for node in element.iterdescendants())


def _separator(gap: re.Match[str]) -> str:
    before, after = gap.string[gap.start() - 1], gap.string[gap.end()]
    # With a space between them, 100 and 200 would be read as one number.
    apart = _ITEM in gap[0] or (before.isdigit() and (after.isdigit() or after in "$€£¥"))
    return "; " if apart and before not in ",;:" else " "


def _is_between_links(line_break: HtmlElement) -> bool:
    before, after = line_break.getprevious(), line_break.getnext()
    if before is None or after is None or not before.tag == after.tag == "a":
        return False
    return not f"{before.tail or ''}{line_break.tail or ''}".strip()


def _hide_styled_rows(root: HtmlElement) -> None:
    """Rows of a class that the page's own style sheet hides. Rules for print or for small screens do not count."""
    css = re.sub(r"@media[^{}]*+\{(?:[^{}]*+\{[^{}]*+\})*+", "", " ".join(root.xpath("//style[not(@media)]/text()")))
    rules = (rule.partition("{") for rule in css.split("}"))
    selectors = {each.strip() for names, _, style in rules if _HIDING_STYLE.search(style) for each in names.split(",")}
    for row in root.xpath("//tr[@class]") if selectors else ():
        if any(f"{tag}.{name}" in selectors for name in row.get("class").split() for tag in ("", "tr")):
            row.set("hidden", "")


def is_hidden(element: HtmlElement) -> bool:
    classes = element.get("class", "").split()
    if element.tag in ("span", "a", "sup", "small") and not _NOTE_CLASSES.isdisjoint(classes):
        return element.tag != "span" or len(element.text_content()) < 12
    if element.tag in ("span", "tr") and not {"hidden", "d-none"}.isdisjoint(classes) and len(classes) == 1:
        return True
    if not len(element) and _NO_SIZE.search(element.get("style", "")):  # on a container, it only closes gaps
        return True
    hidden = element.get("hidden") is not None or not _HIDING_CLASSES.isdisjoint(classes)
    return hidden or bool(_HIDING_STYLE.search(element.get("style", "")))


def _is_tucked_away(element: HtmlElement) -> bool:
    if element.tag in ("table", "tbody", "tr") or element.find(".//table") is not None:
        return True
    neighbours = (element.getprevious(), element.getnext())
    alike = any(
        other is not None and other.tag == element.tag and other.get("class") == element.get("class")
        for other in neighbours
    )
    return alike and (element.tag in ("li", "article") or (element.tag == "div" and len(element) > 1))


def _settle_superscript(raised: HtmlElement) -> None:
    """Keep a superscript that is part of the value (km², 1st, 10⁶, ½, cents), and drop one that points at a note."""
    mark, parent, previous = raised.text_content().strip(), raised.getparent(), raised.getprevious()
    if parent is None:
        return
    before = (parent.text or "") if previous is None else previous.text_content()[-20:] + (previous.tail or "")
    if raised.find(".//a") is not None:
        raised.drop_tree()
    elif (raised.tail or "").startswith(("/", "⁄")) and mark.isdecimal():
        raised.text = f" {raised.text or ''}"
    elif re.fullmatch(r"[-−+]?\d+", mark) and re.search(r"(?<![\d.,$€£])10$", before):
        raised.text = f"^{raised.text or ''}"
    elif re.fullmatch(r"\d\d", mark) and re.search(r"[$€£]\d{1,3}$", before):
        raised.text = f".{raised.text or ''}"
    elif not _belongs_to_value(mark, before, alone=not before.strip() and not (raised.tail or "").strip()):
        raised.drop_tree()


def _belongs_to_value(mark: str, before: str, *, alone: bool) -> bool:
    if re.fullmatch(r"[-−]?[1-4]", mark) and _UNIT.search(before):
        return True
    if before[-1:].isdigit() and (_ORDINAL.fullmatch(mark) or re.fullmatch(r"[.,]\d\d", mark)):
        return True
    if re.search(r"\d[.,]$", before) and re.fullmatch(r"\d\d", mark):
        return not re.search(r"\b\d{4}[.,]$", before)  # a year that ends a sentence
    return mark in ("$", "€", "£", "%", "®", "™", "°") or (alone and len(mark) > 8)
