"""What a saved page says about itself: whether its data is in it, and where it goes on. Runs in a worker."""

from __future__ import annotations

import hashlib
import re
from itertools import islice
from pathlib import Path
from urllib.parse import unquote, urldefrag

from lxml.html import HtmlElement

from analyst.tools.readers import html
from analyst.tools.readers.html_records import absolute, find_records, link_base
from analyst.tools.readers.html_tables import find_tables
from analyst.tools.readers.html_text import in_chrome, prune, text_of
from analyst.tools.web.pages import Survey
from analyst.tools.web.urls import NEXT_LABEL, site

_SHORT_PAGE = 1500
_MAX_LINKS = 10_000
_LOADING = re.compile(r"(loading|please wait)\b.{0,20}", re.I)
_FETCHES = re.compile(r"\bfetch\s*\(|XMLHttpRequest|\.(ajax|getJSON)\s*\(|document\.write|innerHTML|\.append(Child)?\(")
_MOUNTS = frozenset(("root", "app", "__next", "__nuxt"))
_PAGE_NUMBER = re.compile(r"(?:\bpage|\bpaged|\bpg|\bp)[=/_-]?(\d{1,6})\b", re.I)
_CONTROLS = """//*[self::button or @role='button' or @onclick or @type='button'
    or self::a[not(string(@href)) or starts-with(@href, '#') or starts-with(@href, 'javascript:')]]"""
_OFF = """ancestor-or-self::*[@disabled or @aria-disabled='true' or contains(concat(' ', @class, ' '), ' disabled ')
    or contains(@class, 'carousel') or contains(@class, 'slider')]"""


def survey(payload: dict[str, str]) -> object:
    root, url = html.parse(Path(payload["path"])), payload["url"]
    scripts = [s for s in root.iter("script") if re.search("^$|script|module|babel", s.get("type", "").lower())]
    code = "\n".join(script.text or "" for script in scripts)
    framed = bool(root.xpath("//iframe[@src] | //frame[@src] | //meta[translate(@http-equiv, 'R', 'r') = 'refresh']"))
    prune(root)
    text = " ".join(" ".join(body.text_content() for body in root.iter("body")).split())
    base = link_base(root, url)
    anchors = root.xpath("//a[@href] | //link[@rel='next']")
    links = [(link, _target(link, base, url)) for link in anchors if "links" in payload or _may_lead_on(link)]
    following = _next(links, url)
    controls = root.xpath(_CONTROLS)
    sourced = any(script.get("src") for script in scripts)
    return Survey(
        unfilled=bool(scripts or framed) and _is_unfilled(root, text, code, sourced=sourced, framed=framed),
        next=following,
        button=bool(scripts) and not following and any(map(_says_next, controls)),
        scrolls=bool(re.search(r"""IntersectionObserver|onscroll|["']scroll["']""", code)),
        links=_wanted(links, payload["links"], url, following) if "links" in payload else [],
        digest=hashlib.sha256(text.encode()).hexdigest(),
    ).model_dump()


def _is_unfilled(root: HtmlElement, text: str, code: str, *, sourced: bool, framed: bool) -> bool:
    """Whether the data is yet to be put there by a script. Having scripts is no sign: nearly every page does."""
    if any(map(_awaits_rows, root.iter("table"))):
        return True
    if any(not in_chrome(table) for table in root.xpath("//table[(tr | */tr)[1][count(th) > 1]][(tr | */tr)[3]]")):
        return False
    holders = root.xpath("//*[self::div or self::ul or self::ol or self::main or self::section or self::p][not(*)]")
    empty = [node for node in holders if not text_of(node) and not in_chrome(node)]
    names = {name for node in empty for name in (node.get("id"), *node.get("class", "").split()) if name}
    builds = bool(_FETCHES.search(code))
    signs = (
        any(_LOADING.fullmatch(text_of(node)) for node in holders),
        not _MOUNTS.isdisjoint(names),
        builds and not names.isdisjoint(re.findall(r"""["'`][#.]?([\w-]+)["'`]""", code)),
        len(text) < _SHORT_PAGE and (builds or framed or (sourced and bool(names))),
        len(text) < 100 and (sourced or bool(code.strip())),
        "{{" in text and sourced and len(text) < _SHORT_PAGE,
    )
    if not any(signs):
        return False
    grids = find_tables(root) + [grid for grid in find_records(root, "") if len(grid.rows[0]) > 2]
    return not any(len(grid.rows) > 2 for grid in grids)


def _awaits_rows(table: HtmlElement) -> bool:
    """Whether a table has no rows of data, and is not merely the header of the table that follows it."""
    cells = list(islice(table.iter("td"), 2))
    if len(cells) > 1 or (cells and not _LOADING.fullmatch(text_of(cells[0]))) or len(table.findall(".//tr")) > 3:
        return False
    if in_chrome(table) or not (table.xpath("boolean(.//th | descendant-or-self::*/@id)") or cells):
        return False
    body = table.xpath("following::table[1]/descendant::tr[1][td]")
    return not (body and len(body[0]) == len(table.findall(".//th")))


def _target(link: HtmlElement, base: str, url: str) -> str:
    """Where a link goes, if that is another web page."""
    target = absolute(base, link.get("href", ""))
    if not site(target) or not target.startswith(("http://", "https://")):
        return ""
    return "" if urldefrag(target).url == urldefrag(url).url else urldefrag(target).url


def _says_next(control: HtmlElement) -> bool:
    labels = (control.text_content(), *(control.get(name, "") for name in ("aria-label", "title", "value")))
    return any(NEXT_LABEL.search(" ".join(label.split())) for label in labels) and not control.xpath(_OFF)


def _may_lead_on(link: HtmlElement) -> bool:
    """A cheap first test, since resolving each of a long page's links costs more than parsing it."""
    marks = f"{link.get('rel')} {link.get('class')} {link.getparent().get('class')}".lower()
    return "next" in marks or link.text_content().strip().isdecimal() or _says_next(link)


def _next(links: list[tuple[HtmlElement, str]], url: str) -> str | None:
    here = _page_number(url) or 1
    ranked = []
    for link, target in links:
        if not target:
            continue
        numbered = _page_number(target) == here + 1
        if "next" in link.get("rel", "").lower().split():
            rank = 0
        elif _says_next(link) or "next" in f"{link.get('class', '')} {link.getparent().get('class', '')}".split():
            # An arrow may also lead to the last page.
            rank = 1 if numbered else 2 if re.search(r"\w", link.text_content()) else 4
        elif numbered and link.text_content().strip() == str(here + 1):
            rank = 3
        else:
            continue
        if not link.xpath(_OFF):
            ranked.append((rank, target))
    return min(ranked, key=lambda entry: entry[0])[1] if ranked else None


def _page_number(url: str) -> int | None:
    numbers = _PAGE_NUMBER.findall(url)
    return int(numbers[-1]) if numbers else None


def _wanted(links: list[tuple[HtmlElement, str]], words: str, url: str, following: str | None) -> list[str]:
    """The site's links whose address contains `words`: those in the page's content, else those in its menus."""
    paging = re.sub(r"\d+", "", following) if following and _page_number(following) else None
    found = [
        (link, target)
        for link, target in links[:_MAX_LINKS]
        if site(target) == site(url)
        and words.lower() in f"{target} {unquote(target)}".lower()
        and target != following
        and re.sub(r"\d+", "", target) != paging
        and not re.fullmatch(r"\W*(prev(ious)?|first|last)?( page)?\W*", text_of(link) or "picture", re.I)
    ]
    content = [
        target for link, target in found if not in_chrome(link) and not link.xpath("ancestor::header[parent::body]")
    ]
    return list(dict.fromkeys(content or [target for _, target in found if words]))
