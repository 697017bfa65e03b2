"""The lists in a request: its numbered questions and its answer keys."""

import re
from dataclasses import dataclass, field

from agent.contract.terms import Slot
from agent.contract.wording import stated_type

_ITEM = re.compile(r"(\s*)(?:\**(?:Q(?:uestion)? ?)?\(?(\d{1,3})[.):]\**|[-*•])\s+(\S.*)", re.I)
_ASKS = re.compile(
    r"\W*(?:what|which|who|whom|whose|when|where|why|how|is|are|does|did|plot|draw|chart|visuali[sz]e|show|list|find"
    r"|compute|calculate|count|give|identify|determine|compare|name|report|estimate)\b",
    re.I,
)
_ON_FORM = re.compile(
    r"\w+ (?:me )?(?:(?:the|your|all|each|an?) )?(?:answers?|results?|output|json)\b|(?:give|report|show|list) (?:it|them)\b",
    re.I,
)
_QUESTIONS_HEADING = re.compile(r"questions?|answers?\b", re.I)
_RULES_HEADING = re.compile(
    r"\W*(?:\w+ ){0,2}(?:rules|notes?|constraints|requirements|instructions|steps|assumptions|definitions|hints)\W*$",
    re.I,
)
_KEYS_HEADING = re.compile(r"\bkeys\b|\bjson\b|\b(?:return|respond|reply|output)\b.*\b(?:fields|object)\b", re.I)
_KEY = re.compile(r"\**(?:`([^`]+)`|\"([^\"]+)\"|'([^']+)'|([\w.-]+))\**\s*(?:[:=–—-]\**\s*(.*)|(\(.*)|$)")
_INLINE_KEYS = re.compile(r"\b(?:keys?|object with (?:the )?(?:\w+ )?fields?)(?: are| named| called)?:? +(.+)", re.I)
_INLINE_KEY = re.compile(r"(?:`([^`]+)`|\"([^\"]+)\"|'([^']+)'|(\w+))(?: ?\(([^)]*)\)|: ?(\w+))?")
_SEPARATOR = re.compile(r",? and |, ?")


@dataclass
class ListBlock:
    heading: str
    numbered: bool
    indent: int
    items: list[str] = field(default_factory=list)
    lines: set[int] = field(default_factory=set)

    @property
    def asking(self) -> float:
        """The share of its items that read as questions."""
        return sum(map(asks, self.items)) / len(self.items)


def asks(sentence: str) -> bool:
    """Whether it asks for an answer, rather than says how answers are to be given.

    >>> asks("Plot the totals."), asks("Give the answer as JSON.")
    (True, False)
    """
    return bool(re.search(r"\?(?!\w)", sentence) or (_ASKS.match(sentence) and not _ON_FORM.match(sentence)))


def find_lists(lines: list[str]) -> list[ListBlock]:
    """Numbered and bulleted lists. An indented line, or one right under a numbered item, continues that item."""
    blocks: list[ListBlock] = []
    block: ListBlock | None = None
    heading = ""
    for number, line in enumerate(lines):
        if not line.strip():
            continue
        item = _ITEM.match(line)
        indent = len(line) - len(line.lstrip())
        if block and _continues(block, line, indent, item, adjacent=number - 1 in block.lines):
            block.items[-1] += " " + line.strip()
        elif item:
            numbered = item[2] is not None
            if not block or block.numbered != numbered:
                block = ListBlock(heading, numbered, indent)
                blocks.append(block)
                heading = ""
            block.items.append(item[3].strip())
        else:
            block, heading = None, line.strip()
            continue
        block.lines.add(number)
    return blocks


def _continues(block: ListBlock, line: str, indent: int, item: re.Match[str] | None, *, adjacent: bool) -> bool:
    if item:
        return (indent > block.indent and not (block.numbered and item[2])) or (
            adjacent and block.numbered and not item[2]
        )
    return indent > block.indent or (adjacent and line[0].islower())


def question_lists(blocks: list[ListBlock], *, wants_array: bool) -> list[ListBlock]:
    """The lists that hold the questions, as opposed to rules or facts."""
    candidates = [block for block in blocks if not _RULES_HEADING.match(block.heading)]
    chosen = [
        block
        for block in candidates
        if block.asking > 0.5 or (block.numbered and _QUESTIONS_HEADING.search(block.heading))
    ]
    if any(block.numbered for block in chosen):
        return [block for block in chosen if block.numbered]
    return chosen or [block for block in candidates if block.numbered and wants_array][-1:]


def key_list(blocks: list[ListBlock]) -> tuple[ListBlock, list[Slot]] | None:
    """The list of answer keys, as in "Return a JSON object with keys:" over "- `total`: number"."""
    for block in reversed(blocks):
        if not _KEYS_HEADING.search(block.heading) or _describes_input(block.heading):
            continue
        keys = [key for item in block.items if (key := _KEY.fullmatch(item))]
        if len(keys) == len(block.items):
            return block, [_slot(key) for key in keys]
    return None


def inline_keys(line: str) -> tuple[list[Slot], tuple[int, int]] | None:
    """Keys listed in a sentence, and the span that they take in it.

    >>> [slot.name for slot in inline_keys("Return JSON with keys total (number), top and `a b`.")[0]]
    ['total', 'top', 'a b']
    """
    cue = _INLINE_KEYS.search(line)
    if not cue or not re.search(r"json|object|dict", line[: cue.start(1)], re.I) or _describes_input(line):
        return None
    slots, start = [], cue.start(1)
    at = end = start
    while key := _INLINE_KEY.match(line, at):
        gap = _SEPARATOR.match(line, key.end())
        if key[4] and not gap and not re.match(r"\s*(?:[.;]|$)", line[key.end() :]):
            break  # A bare word in the middle of a clause is prose.
        slots.append(_slot(key))
        end = key.end()
        if not gap:
            break
        at = gap.end()
    return (slots, (start, end)) if slots else None


def _describes_input(heading: str) -> bool:
    wanted = re.search(r"\b(?:return|respond|reply|answer|output|give|provide|produce|result)", heading, re.I)
    return not wanted and bool(re.search(r"\b(?:file|data|input|row|record|has|have|contains)", heading, re.I))


def _slot(key: re.Match[str]) -> Slot:
    hint = (key[5] or key[6] or "").strip()
    return Slot(name=key[1] or key[2] or key[3] or key[4], type=stated_type(hint), hint=hint)
