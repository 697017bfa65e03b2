"""The questions in a request, as opposed to its rules, its steps and its data."""

import re
from typing import NamedTuple

from analyst.agent.contract.lists import ListBlock, fenced
from analyst.agent.contract.prose import sentences
from analyst.agent.contract.wording import asks_for_drawing

_QUESTION_MARK = re.compile(r"(?<![=(,] )(?<![=(])\?(?![\w=])|？")
_LITERAL = re.compile(r"`[^`]{0,300}`|\"[^\"]{0,3}\"|'[^']{0,3}'")
_ASKS = re.compile(
    r"\W*+(?:what|which|who|whom|whose|when|where|why|how|is|are|does|did|plot|draw|chart|visuali[sz]e|show|list|find"
    r"|compute|calculate|count|give|identify|determine|compare|name|report|estimate)\b",
    re.I,
)
_ON_FORM = re.compile(
    r"\w++ (?:me )?(?:(?:the|your|all|each|an?) )?(?:final )?(?:answers?|results?|output|json|work(?:ing)?)\b"
    r"|(?:give|report|show|list) (?:it|them)\b|(?:when|where) [^,?]{1,80}, [^?]*+$"
    r"|(?:can|could|would|will) you\b.{0,80}\b(?:following|these|below|help)\b",
    re.I,
)
_ON_ALL_ANSWERS = re.compile(r"\w++ (?:(?:with|as|the|your|all|an?|only) )++(?:answers|results|json)\b", re.I)
_QUESTIONS_HEADING = re.compile(r"\b(?:questions?|answers?)\b", re.I)
_RULES_HEADING = re.compile(
    r"\b(?:rules|notes?|constraints|requirements|instructions|steps?|assumptions|definitions|hints|guidelines|method"
    r"|procedure|conventions|caveats|mind|background|context|columns|options)\b",
    re.I,
)
# An item that only prepares the data makes its list a procedure.
_PREPARES = re.compile(
    r"\W*+(?:(?:then|first|next|finally)\b|(?:load|read|filter|drop|remove|clean|join|merge|group|sort|convert|keep"
    r"|exclude|ignore|round|treat|parse|divide|multiply|subtract|use) )",
    re.I,
)
_TABLE_ROW = re.compile(r"\s*+\|.*\|")


class Asked(NamedTuple):
    questions: list[str]
    context: str
    listed: bool
    """They stand in a list."""
    counted: bool
    """Each plainly wants one answer, and nothing else does."""


def asks(sentence: str) -> bool:
    """Whether it asks for an answer, rather than says how answers are to be given.

    >>> asks("Plot the totals."), asks("Give the answer as JSON.")
    (True, False)
    """
    return (_is_query(sentence) or bool(_ASKS.match(sentence))) and not _ON_FORM.match(sentence)


def find_questions(lines: list[str], blocks: list[ListBlock], *, wants_answers: bool, keyed: bool) -> Asked:
    """`wants_answers`: the request wants an array of answers, so even a list that asks nothing may name them."""
    candidates = [block for block in blocks if not _holds_rules(block)]
    numbered = [block for block in candidates if block.numbered]
    chosen = _question_lists(numbered) or _question_lists(candidates)
    strays = any(_is_query(sentence) and asks(sentence) for sentence in sentences(_text(lines, blocks)))
    if not chosen and wants_answers and not strays:
        chosen = numbered[-1:]
    if not chosen:
        asked = _in_running_text(_text(lines, []), keyed=keyed)
        return asked._replace(counted=asked.counted and not any(block.numbered for block in blocks))
    # With a question outside the lists, or a list that may or may not hold some, the count is in doubt.
    taken = set(map(id, chosen))
    others = [block for block in candidates if id(block) not in taken]
    doubtful = strays or any(block.numbered or any(map(_is_query, block.items)) for block in others)
    questions = [item for block in chosen for item in block.items]
    on_form = any(map(_ON_ALL_ANSWERS.match, questions))
    return Asked(questions, _text(lines, chosen), listed=True, counted=not (doubtful or on_form))


def _is_query(text: str) -> bool:
    return bool(_QUESTION_MARK.search(_LITERAL.sub("x", text)))


def _holds_rules(block: ListBlock) -> bool:
    items, heading = block.items, block.heading
    if sum(map(_is_query, items)) * 2 > len(items):
        return False
    prepares = any(map(_PREPARES.match, items)) and not any(_is_query(item) or asks_for_drawing(item) for item in items)
    return (prepares or bool(_RULES_HEADING.search(heading))) and not re.search(r"\bquestions\b", heading, re.I)


def _question_lists(blocks: list[ListBlock]) -> list[ListBlock]:
    """Those that plainly ask. Only where there is none, those that give orders, as rules also do."""
    asking = [block for block in blocks if sum(map(asks, block.items)) * 2 + block.numbered > len(block.entries)]
    ordering = set(map(id, asking))
    plain = [
        block
        for block in blocks
        if (block.numbered and _QUESTIONS_HEADING.search(block.heading))
        or (id(block) in ordering and any(_is_query(item) or asks_for_drawing(item) for item in block.items))
    ]
    return plain or asking


def _text(lines: list[str], without: list[ListBlock]) -> str:
    """The request's words, without these lists and its tables."""
    taken = {number for block in without for number in block.lines}
    kept = ("" if number in taken else line for number, line in enumerate(lines))
    text = "\n".join(line for line in kept if not _TABLE_ROW.fullmatch(line.rstrip()))
    return re.sub(r"\n{3,}", "\n\n", text).strip()


def _in_running_text(text: str, *, keyed: bool) -> Asked:
    """The sentences that ask for something, else the whole request as one question."""
    lines = text.splitlines()
    code = fenced(lines)
    said = sentences("\n".join("" if number in code else line for number, line in enumerate(lines)))
    # An order in a list that holds no questions is a rule or a step.
    questions = [text for text in said if asks(text) and (_is_query(text) or not text.startswith(("- ", "* ")))]
    asked = set(questions)
    if not questions:
        return Asked([], text, False, False) if keyed else Asked([text], "", False, False)
    rest = [sentence for sentence in said if sentence not in asked] + [lines[number] for number in sorted(code)]
    counted = len(questions) > 1 and all(_is_query(question) or asks_for_drawing(question) for question in questions)
    return Asked(questions, "\n".join(rest), listed=False, counted=counted)
