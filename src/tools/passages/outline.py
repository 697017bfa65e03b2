"""Give each passage the headings above its own: "Price" means little without the "Family pass" that it is under."""

import re

from analyst.tools.catalog import Document

SEPARATOR = " > "

_MARKED = re.compile(r"(#{1,6})\s+(.*?)[\s#]*")
_LONGEST_GAP = 2000


def with_outline(document: Document) -> Document:
    """Headings are the lines of the whole text that stand between passages. Blocks on the disk.

    Where they have no Markdown levels, only the title and the headings directly above are certain.
    """
    text = document.path.read_text(encoding="utf-8")
    levels: dict[int, str] = {}
    title: list[str] = []
    outer: list[str] = []
    passages, end = [], 0
    for passage in document.passages:
        start = text.find(passage.text, end, end + len(passage.text) + _LONGEST_GAP)
        if start < 0:
            return document
        lines = [line.strip() for line in text[end:start].splitlines() if re.search(r"\w", line)]
        if marked := [match for line in lines if (match := _MARKED.fullmatch(line))]:
            for match in marked:
                levels = {level: name for level, name in levels.items() if level < len(match[1])}
                outer = list(levels.values())
                levels[len(match[1])] = match[2]
        elif lines and lines[-1] == passage.heading:
            outer = title + lines[:-1]
            title = title if end else outer[:1]
        passages.append(passage.model_copy(update={"heading": SEPARATOR.join([*outer, passage.heading])}))
        end = start + len(passage.text)
    return document.model_copy(update={"passages": passages})
