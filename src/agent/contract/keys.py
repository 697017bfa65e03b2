"""The answer's keys, where a request names them in a list, a table or a sentence."""

import re
from itertools import groupby
from typing import NamedTuple

from analyst.agent.contract.lists import find_lists
from analyst.agent.contract.prose import Name, defined_name, is_placeholder, name_run, sentences
from analyst.agent.contract.terms import Slot
from analyst.agent.contract.wording import ANSWERING, describes_input, is_negated, stated_type

_KEYS = re.compile(r"\b(?:keys?|fields|properties|attributes)\b", re.I)
_JSON = re.compile(r"json|\b(?:object|dict(?:ionary)?)\b", re.I)
_BARE_HEADING = re.compile(r"\W*+(?:(?:the|required|expected|use|these|with) )*+keys\b", re.I)
_OTHER_LIST = re.compile(
    r"\b(?:(?:omit|exclude|ignore|join|primary|foreign) (?:these |the )?keys|rules|notes?|^where)\b", re.I
)
_INLINE_CUE = re.compile(
    r"\b(?:keys?|fields?|properties)(?: (?:for|of|in) (?:the |your )?json(?: output| object| answer| response)?)?"
    r"(?P<verb> are| named| called| must be| should be)?(?:, in (?:this )?order)?(?: ?:\s*+|\s++)",
    re.I,
)
_MORE_KEYS = re.compile(
    r"\b(?:also|plus|(?<!not )add)\b(?: (?:include|return|add|an?|the))*+ (?:key\b|field\b|`)", re.I
)
_QUOTED = r"[`\"'“]([^`\"'”\n]{1,300})[`\"'”]"
_QUOTED_LINES = re.compile(rf"\[?(?:\s*+(?:{_QUOTED}[, ]*+)++\]?\.?$)+(?:\s*+\])?", re.M)
_SPACED_KEY = re.compile(r"\**+(\w++(?: \w++){1,3})\**+:\**+ (.*)")
_KEY_COLUMN = re.compile(r"\W*+(?:json )?(?:key|field|property|name)", re.I)
_MOST_CUES = 50


class Keys(NamedTuple):
    slots: list[Slot]
    intro: str
    """The words that introduce them."""
    rest: list[str]
    """The request's lines without them."""


def find_keys(lines: list[str]) -> Keys | None:
    """None unless all of the keys can be read, because a key that is missed would never be answered."""
    found = [*_in_lists(lines), *_in_tables(lines)] or _in_sentences(lines)
    if not found:
        return None
    keys = found[0]
    names = {slot.name for slot in keys.slots}
    # A later list may describe the inside of one key. Otherwise it may add to the first, or replace it.
    if any(names.isdisjoint(re.findall(r"\w+", other.intro)) for other in found[1:]):
        return None
    if _MORE_KEYS.search("\n".join(lines)):
        return None
    return None if any(is_placeholder(name) or re.fullmatch(r"\w+(?:\[\])?\.\w+", name) for name in names) else keys


def _in_lists(lines: list[str]) -> list[Keys]:
    found = []
    for block in [block for block in find_lists(lines) if _introduces_keys(block.intro)][:_MOST_CUES]:
        names = [name for entry in block.entries if (name := _listed_name(entry[0]))]
        # Without the word "keys", only the items' own look tells them from notes or categories.
        plain = _KEYS.search(block.heading) or all(name.is_code or stated_type(name.words) for name in names)
        if plain and len(names) == len(block.entries):
            slots = [_slot(name, entry[1:]) for name, entry in zip(names, block.entries, strict=True)]
            found.append(Keys(slots, block.intro, _without(lines, block.lines)))
    return found


def _listed_name(item: str) -> Name | None:
    if (spaced := _SPACED_KEY.fullmatch(item)) and stated_type(spaced[2]):
        return Name(spaced[1], False, spaced[2])
    return defined_name(item)


def _in_tables(lines: list[str]) -> list[Keys]:
    found: list[Keys] = []
    intro = ""
    for is_table, group in groupby(enumerate(lines), lambda numbered: numbered[1].lstrip().startswith("|")):
        rows = dict(group)
        if not is_table:
            intro = next((line for line in reversed(rows.values()) if line.strip()), "")
            continue
        header, *body = ([cell.strip() for cell in row.strip().strip("|").split("|")] for row in rows.values())
        if not (body[1:] and _KEY_COLUMN.match(header[0]) and _introduces_keys(intro)) or len(found) > _MOST_CUES:
            continue
        if (_KEYS.search(intro) or "name" not in header[0].lower()) and all(
            cells[0].strip('`*"') for cells in body[1:]
        ):
            slots = [_row_slot(header, cells) for cells in body[1:]]
            found.append(Keys(slots, intro, _without(lines, set(rows))))
    return found


def _row_slot(header: list[str], cells: list[str]) -> Slot:
    by_title = dict(zip((title.lower() for title in header), cells, strict=False))
    slot = _slot(Name(cells[0].strip('`*"'), True, ", ".join(cells[1:])))
    slot.type = slot.type or stated_type(by_title.get("type", ""))
    slot.question = by_title.get("question", "")
    return slot


def _in_sentences(lines: list[str]) -> list[Keys]:
    text, found = "\n".join(lines), []
    for cue in list(_INLINE_CUE.finditer(text))[:_MOST_CUES]:
        intro = text[max(0, cue.start() - 300) : cue.end()].rpartition("\n\n")[2].rstrip()
        if not (_JSON.search(intro) and _introduces_keys(intro)):
            continue
        names, end = name_run(text, cue.end())
        if (quoted := _QUOTED_LINES.match(text, cue.end())) and quoted.end() > end:
            names, end = [Name(name, True) for name in re.findall(_QUOTED, quoted[0])], quoted.end()
        # "Whose keys are cities" says what the keys stand for.
        if names and (len(names) > 1 or names[0].is_code or not cue["verb"]):
            rest = (text[: cue.end()].rstrip() + text[end:]).split("\n")
            found.append(Keys([_slot(name) for name in names], intro, rest))
    return found


def _introduces_keys(intro: str) -> bool:
    heading = re.sub(r"\([^()]*\)", "", "".join(sentences(intro)[-1:]))
    if describes_input(heading) or is_negated(heading) or _OTHER_LIST.search(heading):
        return False
    answers = ANSWERING.search(intro) or _BARE_HEADING.match(heading)
    return bool(_JSON.search(heading) or (_KEYS.search(heading) and answers))


def _slot(name: Name, below: list[str] | None = None) -> Slot:
    """The lines below a key may give the types of its parts, which are not its own."""
    hint = " ".join([name.words, *(below or [])]).strip()
    question = name.text if name.text.endswith("?") else name.words if name.words.endswith("?") else ""
    return Slot(name=name.text, type=stated_type(name.words), hint=hint, question=question)


def _without(lines: list[str], taken: set[int]) -> list[str]:
    return ["" if number in taken else line for number, line in enumerate(lines)]
