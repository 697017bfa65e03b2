"""A request's questions, apart from its instructions, descriptions and courtesies.

Each line or item is a question unless it is plainly something else. A line that is wrongly taken for a question is
declined alone, but one that is wrongly taken for an instruction would change every answer.
"""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from analyst.agent.contract.layout import RULES_HEADING, RULES_LABEL, read_lines
from analyst.agent.contract.lines import is_for_all, is_query, kind_of
from analyst.agent.contract.prose import sentences
from analyst.agent.contract.wording import asks_for_drawing

_PARTS = re.compile(r"\?.*\?| \(?[a1][.)] | - ")
_ON_ALL = re.compile(r"\b(?:json|keys|answers?|all questions)\b", re.I)
_STYLES = re.compile(r"(?:use|make|add|label) .{0,40}\b(?:bars|line|points|ax[ei]s|legend|title|colou?rs?)\b", re.I)
_NAMES_THEM = re.compile(r"(?:just )?(?:list|name|give(?: me)?) (?:the|their) (?:\w+ )?\w+s\.?$", re.I)
"""After "Which are late?" on one line, "List the names." asks for the same rows."""
_TURN = re.compile(r"(?:now|then|next)\b", re.I)


class Asked(NamedTuple):
    questions: list[str]
    notes: list[str]
    """The instructions and descriptions that may hold for every question, in their order."""
    listed: bool
    """Some of the questions stand in a list."""
    certain: bool
    """Each is plainly one question."""


@dataclass
class _Found:
    questions: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    scope: str = ""
    """A heading that holds for the questions under it, and for no others."""
    certain: bool = True

    def ask(self, text: str, *, certain: bool) -> None:
        self.questions.append(f"{self.scope} {text}".strip())
        self.certain &= certain

    def add_to_last(self, text: str) -> None:
        if self.questions:
            self.questions[-1] += f"{'.' if self.questions[-1][-1].isalnum() else ''} {text}"
            self.certain = False
        else:
            self.notes.append(text)


def find_questions(request: list[str]) -> Asked:
    """
    >>> find_questions(["Hi Jo,", "Total fare", "Fares in May", "Exclude refunds."])[:2]
    (['Total fare', 'Fares in May'], ['Exclude refunds.'])
    """
    lines = list(read_lines(request))
    kinds = [set(map(kind_of, sentences(text) if role == "prose" else [])) for text, role in lines]
    asking = [at for at, line in enumerate(lines) if line.role == "item" or kinds[at] & {"question", "phrase"}]
    asking = asking or [len(lines)]
    first_item = next((at for at, line in enumerate(lines) if line.role == "item"), -1)
    # One heading above all the questions holds for all. With another among them, each holds for its own.
    sections = any(role == "heading" for _, role in lines[asking[0] : asking[-1]])
    formal = any("json" in line.lower() for line in request)
    found, under_rules = _Found(), False
    for at, (text, role) in enumerate(lines):
        under_rules = bool(RULES_HEADING.match(text)) if role == "heading" else under_rules and role == "prose"
        under_rules &= "question" not in kinds[at]
        if role == "item":
            found.ask(text, certain=not _PARTS.search(text))
        elif role == "options" and at and kinds[at - 1] & {"question", "phrase"}:
            found.add_to_last(text)
        elif role == "heading":
            kind = kind_of(text.rstrip(":"))
            scopes = sections and at < asking[-1] and kind != "courtesy" and not (under_rules or _ON_ALL.search(text))
            found.scope = f"{text.rstrip(':')}:" if scopes else ""
            found.notes += [] if scopes or kind == "courtesy" else [text]
        elif role != "prose" or under_rules or RULES_LABEL.match(text):
            found.notes.append(re.sub(r"(?i)^note: ", "", text))
        elif found.questions and _STYLES.match(text) and asks_for_drawing(found.questions[-1]) and not is_for_all(text):
            found.add_to_last(text)
        elif found.questions and kinds[at] == {"remark"}:
            found.ask(text, certain=False)
        elif at < first_item and formal and not is_query(text):
            # Where a form is stated, the list is what it has places for, and this is a title or a summary.
            found.notes += [sentence for sentence in sentences(text) if kind_of(sentence) != "courtesy"]
        elif asking[0] < at < asking[-1] and kinds[at] == {"note"} and _TURN.match(text):
            found.scope = text
        else:
            _read_prose(text, found, alone=len(asking) == 1)
    return Asked(found.questions, found.notes, first_item >= 0, found.certain)


def _read_prose(line: str, found: _Found, *, alone: bool) -> None:
    """`alone`: no other line asks anything."""
    said = [(text, kind) for text in sentences(line) if (kind := kind_of(text)) != "courtesy"]
    asking = [at for at, (_, kind) in enumerate(said) if kind == "question"]
    if not asking and said and said[0][1] == "phrase":
        found.ask(" ".join(text for text, _ in said), certain=False)
        return
    # A sentence that shares its line with one question is about that question, unless it opens the request.
    lead = ""
    for at, (text, kind) in enumerate(said):
        own = len(asking) == 1 and not alone and not is_for_all(text)
        if at and _NAMES_THEM.match(text) and re.match(r"(?i)wh(?:ich|at|o) (?!is|was)", said[at - 1][0]):
            found.add_to_last(text)
        elif kind == "question":
            found.ask(lead + text, certain=not lead and (is_query(text) or asks_for_drawing(text)))
        elif own and at < asking[0] and found.questions:
            lead += f"{text} "
        elif kind == "sequel" or (asking and asking[0] < at and (own or kind == "phrase" or at < asking[-1])):
            found.add_to_last(text)
        else:
            found.notes.append(text)
