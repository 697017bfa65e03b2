"""The numbered and bulleted lists in a request."""

import re
from dataclasses import dataclass, field

from analyst.agent.contract.prose import sentences

_ITEM = re.compile(
    r"\s*+(?:#{1,6} )?(?:\*{0,2}(?:Q(?:uestion)? ?)?[(\[]?(?P<number>\d{1,5})"
    r"(?:[.):\]]\*{0,2}\s|[、．）]|(?<!\d{3})(?:[.)](?=[a-z]{2,} )| [-–] | (?=(?:wh\w+|how) .*\?)))|[-*+•]\s)"
    r"\s*+(?P<text>\S.*)",
    re.I,
)
_SUB_PART = re.compile(r"[a-z]|\([a-z]{1,3}\)")
_RUN_ON_NUMBER = re.compile(r"(?<=[?.:;]) (?=\(?\d{1,2}[.)] [A-Z])")
_LONGEST_GAP = 100
_FIRST_NUMBER = re.compile(r"(?:^|[?.:] )\(?1[.)] [A-Z]")


@dataclass
class ListBlock:
    intro: str
    """The line before it."""
    numbered: bool
    indent: int
    entries: list[list[str]] = field(default_factory=list)
    """Each item's own line, and the lines under it."""
    lines: set[int] = field(default_factory=set)
    last_number: int = 0
    in_sublist: bool = False

    @property
    def heading(self) -> str:
        return "".join(sentences(self.intro)[-1:])

    @property
    def items(self) -> list[str]:
        return [" ".join(entry) for entry in self.entries]


def split_lines(text: str) -> list[str]:
    """Its lines, with a list that runs on in one line ("1. Who? 2. When?") as several."""
    return [
        part
        for line in text.splitlines()
        for part in (_RUN_ON_NUMBER.split(line) if _FIRST_NUMBER.search(line) else [line])
    ]


def fenced(lines: list[str]) -> set[int]:
    """The numbers of the lines of code blocks, with their fences."""
    fences = [number for number, line in enumerate(lines) if line.lstrip().startswith("```") and line.count("```") == 1]
    return {number for start, end in zip(fences[::2], fences[1::2], strict=False) for number in range(start, end + 1)}


def find_lists(lines: list[str]) -> list[ListBlock]:
    blocks: list[ListBlock] = []
    block: ListBlock | None = None
    intro, code = "", fenced(lines)
    for number, line in enumerate(lines):
        if not line.strip() or (number in code and not block):
            continue
        item = None if number in code else _ITEM.match(line)
        indent = len(line) - len(line.lstrip())
        if block and (number in code or _continues(block, line, indent, item, adjacent=number - 1 in block.lines)):
            block.entries[-1] += [] if line.lstrip().startswith("```") else [line.strip()]
            block.in_sublist |= bool(item and item["number"])
        elif item:
            count = int(item["number"] or 0)
            numbered = item["number"] is not None
            if not block or block.numbered != numbered:
                block = ListBlock(intro, numbered, indent)
                blocks.append(block)
            block.entries.append([item["text"].strip()])
            block.last_number, block.in_sublist, intro = count, False, ""
        else:
            block, intro = None, line.strip()
            continue
        block.lines.add(number)
    return blocks


def _continues(block: ListBlock, line: str, indent: int, item: re.Match[str] | None, *, adjacent: bool) -> bool:
    """Whether the line belongs to the list's last item."""
    deeper = indent > block.indent
    if not item:
        return deeper or (adjacent and bool(_SUB_PART.match(line)))
    if block.numbered and item["number"]:
        step = int(item["number"]) - block.last_number
        # A wrapped line may start with a year.
        return step > _LONGEST_GAP or (deeper and (block.in_sublist or step != 1))
    return deeper or (adjacent and block.numbered)
