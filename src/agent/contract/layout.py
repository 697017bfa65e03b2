"""A request as whole lines, each with the role that its place gives it: in a list, as a heading, or as prose."""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import Literal, NamedTuple

from analyst.agent.contract.lines import SIGN_OFF, is_query, is_wrapped, kind_of, without_greeting
from analyst.agent.contract.lists import ListBlock, fenced, find_lists
from analyst.agent.contract.prose import sentences
from analyst.agent.contract.wording import asks_for_drawing, stated_type

_RULES = (
    r"\b(?:rules|notes?|constraints|requirements|instructions|steps?|assumptions|definitions|hints|guidelines|method"
    r"|procedure|conventions|caveats|mind|background|context|options|format|output|example|important|columns)\b"
)
RULES_HEADING = re.compile(rf"(?!.*\bquestions\b).*{_RULES}[^.]*$", re.I)
RULES_LABEL = re.compile(rf"\W*+{_RULES}\W{{0,2}}:", re.I)
_COLUMNS_HEADING = re.compile(r"\b(?:columns?|fields|variables|dictionary|schema)\b", re.I)
_DEFINITION = re.compile(r"[`*\"]*+(\w[\w #%/]{0,40}?)[`*\"]*+(?: ?\([^()]{1,40}\))?(?::\**| [-–—]+) (.+)")
_QUALIFIES = re.compile(r"\b(?:exclude\w*|ignore\w*|only|must|should|do not|don't|treat|missing)\b", re.I)
_DATA_ROW = re.compile(r"\S[,;]\S|\t|\|")
_ITEM_LABEL = re.compile(r"^(?:Q(?:uestion)?:|P\.?S\.?:?|[a-h]\)|\([a-h]\)) +", re.I)


class Line(NamedTuple):
    text: str
    """With the lines that were wrapped from it."""
    role: Literal["prose", "heading", "item", "note", "options"]
    """Options are the items of a list that asks nothing, such as the choices under a question."""


def read_lines(request: list[str]) -> Iterator[Line]:
    """The request in order, without its greeting, sign-off, tables and descriptions of columns."""
    blocks = {min(block.lines): block for block in find_lists(request)}
    listed = {number for block in blocks.values() for number in block.lines}
    code = fenced(request) - listed
    first_query = next((at for at, line in enumerate(request) if is_query(line)), -1)
    roles = {at: _role(block, introduces=at < first_query) for at, block in blocks.items()}
    for in_prose, group in groupby(range(len(request)), lambda at: at not in code and at not in listed):
        numbers = list(group)
        if in_prose:
            prose = _unwrapped([request[at].strip() for at in numbers])
            below = roles.get(numbers[-1] + 1)
            yield from _above(prose, below) if below and prose else prose
            continue
        for at in numbers:
            if at in blocks:
                yield from _items(blocks[at], roles[at])
            elif at in code and request[at].strip() and "```" not in request[at]:
                yield Line(request[at], "note")


def _above(prose: list[Line], role: str) -> list[Line]:
    """The lines above a list, whose heading the last one may be."""
    *earlier, (text, last) = prose
    if role == "columns":
        return earlier if last == "heading" or _heads_columns(text) else prose
    if role == "options" and last == "heading" and kind_of(text) == "question":
        return [*earlier, Line(text, "prose")]
    is_title = len(sentences(text)) == 1 and kind_of(text) == "phrase" and len(text.split()) < 3
    return [*earlier, Line(text, "heading")] if is_title else prose


def _role(block: ListBlock, *, introduces: bool) -> str:
    """`introduces`: the request's first question mark comes after it."""
    items = block.items
    kinds = [{kind_of(sentence) for sentence in sentences(item)} for item in items]
    queries = sum(is_query(item) or asks_for_drawing(item) for item in items)
    if queries * 2 > len(items):
        return "item"
    if not queries and _describes_columns(block.heading, items):
        return "columns"
    # A list that opens by preparing the data, and has no question mark, is a procedure.
    if RULES_HEADING.match(block.heading) or (not queries and kinds[0] == {"note"}):
        return "note"
    if queries or sum("question" in kind for kind in kinds) * 2 + block.numbered > len(items):
        return "item"
    # Bare phrases are questions, unless they complete one, or are bullets under an introduction.
    if kind_of(block.heading) == "question" and re.search(r":$|\b(?:which|these)\b", block.heading, re.I):
        return "options"
    return "note" if introduces and block.intro and not block.numbered else "item"


def _items(block: ListBlock, role: str) -> Iterator[Line]:
    if role == "options":
        yield Line(", ".join(block.items), "options")
        return
    for item in block.items:
        if role == "item" and not all(kind_of(sentence) == "note" for sentence in sentences(item)):
            yield Line(item, "item")
        elif role != "columns" or _QUALIFIES.search(item):
            yield Line(item, "note")


def _heads_columns(line: str) -> bool:
    return bool(_COLUMNS_HEADING.search(line)) and kind_of(line) != "question" and not _QUALIFIES.search(line)


def _describes_columns(heading: str, entries: list[str]) -> bool:
    """ "Region: North" may be a filter, so without a heading it takes several entries that each explain a name."""
    defined = [found for entry in entries if (found := _DEFINITION.fullmatch(entry))]
    if _heads_columns(heading):
        return len(defined) * 2 > len(entries) or all(len(entry.split()) == 1 for entry in entries)
    explained = [found for found in defined if re.search(r" [a-z]", found[2]) or stated_type(found[2])]
    enough = 3 if any(found[1].istitle() for found in defined) else 2
    return len(defined) == len(entries) and len(explained) >= enough and not RULES_HEADING.match(heading)


def _unwrapped(lines: list[str]) -> list[Line]:
    kept: list[Line] = []
    previous, signed = "", False
    for layout, group in groupby(lines, _layout):
        run = list(group)
        above = kept[-1].text if kept else ""
        heading = above if above.endswith(":") or _heads_columns(above) else ""
        if layout == "definition" and (heading or not is_query(above)) and _describes_columns(heading, run):
            kept[len(kept) - bool(heading) :] = [Line(line, "note") for line in run if _QUALIFIES.search(line)]
        elif layout == "row" and len(run) > 1:
            kept += [Line(line, "note") for line in run if not line.startswith("|")]
        else:
            for line in run:
                is_signature = (
                    signed and len(line.split()) < 6 and not re.search(r"(?<!\S)(?!of )[a-z]+\b(?![@.])|\?", line)
                )
                signed |= bool(kept and SIGN_OFF.match(line))
                text = "" if is_signature or SIGN_OFF.match(line) else without_greeting(line)
                if text and previous and layout == "prose" and is_wrapped(previous, text):
                    kept[-1] = Line(f"{kept[-1].text} {text}", "prose")
                elif text:
                    kept.append(Line(_ITEM_LABEL.sub("", text), "prose"))
                previous = text
            continue
        previous = ""
    return [part for line in kept for part in _with_heading(line)]


def _with_heading(line: Line) -> list[Line]:
    """The line, with its last sentence apart if that heads what follows."""
    if line.role != "prose" or not (line.text.rstrip("*").endswith(":") or line.text.startswith("#")):
        return [line]
    *earlier, last = sentences(line.text.strip("#* ")) or [""]
    role: Literal["prose", "heading"] = "prose" if is_query(last) or asks_for_drawing(last) else "heading"
    return [*([Line(" ".join(earlier), "prose")] if earlier else []), Line(last, role)]


def _layout(line: str) -> str:
    if line.startswith("|"):
        return "row"
    if is_query(line) or RULES_LABEL.match(line):
        return "prose"
    if _DEFINITION.fullmatch(line):
        return "definition"
    return "row" if _DATA_ROW.search(line) and not re.search(r"[a-z] [a-z]+ \S*\d,\d{3}\b", line) else "prose"
