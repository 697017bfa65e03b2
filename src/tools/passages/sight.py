"""A document as a model is shown it, within a budget of tokens."""

import re
from itertools import groupby

from analyst.tools.catalog import Document
from analyst.tools.passages.collection import Collection, Place
from analyst.tools.passages.index import Index
from analyst.tools.passages.outline import SEPARATOR, with_outline
from analyst.tools.passages.words import WORD, stems
from analyst.tools.tokens import count_tokens

_OUTLINE_SHARE = 0.2
_MOST_TRIED = 60
_LEAST_SCORE = 0.3  # as a share of the best section's
_NOTICE = "[Only a part of this document is shown. Ask for any other section by its heading, or by its subject.]"

Section = list[Place]


def describe_document(document: Document, question: str, *, budget: int) -> str:
    """The whole text if it fits, else its outline and the sections that bear most on the question. Blocks."""
    text = document.path.read_text(encoding="utf-8").strip()
    if count_tokens(text) <= budget:
        return text
    places = Collection([with_outline(document)]).places
    sections = [list(group) for _, group in groupby(places, lambda place: _path(place) or place.number)]
    parts = [_NOTICE, *_outline(sections, int(budget * _OUTLINE_SHARE))]
    left = budget - count_tokens("\n\n".join(parts))
    for rank, section in enumerate(_ranked(sections, question)[:_MOST_TRIED]):
        shown = _whole(section)
        if rank == 0 and count_tokens(shown) > left:
            shown = _excerpt(section, question, left)
        if (cost := count_tokens(f"{shown}\n\n")) <= left:
            parts.append(shown)
            left -= cost
    return "\n\n".join(parts)


def _path(place: Place) -> tuple[str, ...]:
    """The headings above a passage, outermost first."""
    return tuple(name for name in (place.heading or place.label).split(SEPARATOR) if name)


def _outline(sections: list[Section], budget: int) -> list[str]:
    """As many levels as fit, and at least the start of the first two."""
    paths = dict.fromkeys(path[:depth] for section in sections for path in [_path(section[0])] for depth in range(1, 7))
    paths.pop((), None)
    for depth in range(6, 1, -1):
        lines = [f"{'#' * len(path)} {path[-1]}" for path in paths if len(path) <= depth]
        if count_tokens("\n".join(lines)) <= budget:
            break
    kept = lines
    while kept and count_tokens("\n".join(kept)) > budget:
        kept = kept[: len(kept) * 3 // 4]
    more = [f"[and {len(paths) - len(kept)} more headings]"] if len(kept) < len(paths) else []
    return ["\n".join(["[Outline]", *kept, *more])] if paths else []


def _ranked(sections: list[Section], question: str) -> list[Section]:
    """Those under a heading that the question names, then those that share its words. Else the document's opening."""
    asked = _spaced(question)
    everywhere = set.intersection(*(set(_path(section[0])) for section in sections)) if sections else set()

    def naming(section: Section) -> int:
        spellings = [
            _spaced(spelling)
            for name in set(_path(section[0])) - everywhere
            for spelling in (name, re.sub(r"^[\d.\s]+", "", name))
        ]
        return max((len(name) for name in spellings if name.strip() and name in asked), default=0)

    # A heading says what its whole section is about, so its words count three times.
    texts = (" ".join([*_path(section[0])[-1:] * 3, *(place.text for place in section)]) for section in sections)
    scores = Index(texts).scores_for(stems(question))
    named = [naming(section) for section in sections]
    order = sorted(range(len(sections)), key=lambda at: (-named[at], 0 if named[at] else -scores[at]))
    least = _LEAST_SCORE * max(scores)
    return [sections[at] for at in order if named[at] or scores[at] > least] or sections


def _spaced(text: str) -> str:
    return f" {' '.join(WORD.findall(text.casefold()))} "


def _title(section: Section, extent: str = "Section") -> str:
    page = f", page {section[0].page}" if section[0].page else ""
    path = _path(section[0])
    return f"[{extent}: {SEPARATOR.join(path[-2:])}{page}]" if path else f"[Passage {section[0].number + 1}{page}]"


def _whole(section: Section) -> str:
    return "\n".join([_title(section), *(place.text for place in section)])


def _excerpt(section: Section, question: str, budget: int) -> str:
    """The best lines of a section that is too long to show, in their order, with a mark for each gap."""
    lines = [line for place in section for line in re.findall(r"\S.{0,400}(?:\s|$)|\S{1,400}", place.text)]
    scores = Index(lines).scores_for(stems(question))
    title = _title(section, "Part of the section")
    budget -= count_tokens(f"{title}\n[…]\n\n")
    kept = set()
    for at in sorted(range(len(lines)), key=lambda at: -scores[at]):
        if (budget := budget - count_tokens(f"{lines[at]}\n[…]\n")) < 0:
            break
        kept.add(at)
    runs = groupby(range(len(lines)), kept.__contains__)
    return "\n".join([title, *("\n".join(lines[at].strip() for at in run) if shown else "[…]" for shown, run in runs)])
