"""Whether a request states its form beyond doubt. Only then does the reading overrule a model's plan.

The form must be stated in words that are all known, be the request's last word apart from its questions, and be
spoken of nowhere else. Any other wording may qualify it in a way that only a model can read.
"""

import re
from collections.abc import Sequence
from itertools import takewhile

from analyst.agent.contract.paths import base_name, mentions
from analyst.agent.contract.prose import only_words, sentences, vocabulary
from analyst.agent.contract.questions import Asked
from analyst.agent.contract.wording import describes_input

_OF_A_FORM = vocabulary(
    "please return respond reply answer answers give provide output response result results use your the a an as in "
    "with of for and to it is be must should only exactly exact single one valid raw json array object key keys field "
    "fields containing these this following below questions question order format form strings required"
)
_ON_FORM = re.compile(
    r"(?<![\w./?&=-])(?:json|arrays?|objects?|dict\w*|keys?|format\w*|template|markdown|yaml|xml|prose|sentences?"
    r"|paragraphs?|memo|plain text|(?:as|in|into) (?:an? |one )?(?:[\w-]+ )?(?:table|csv|list|summary|report|note)"
    r"|(?:final|one|single|both|the|each) answers?|wrap|nest\w*|call (?:it|the))\b(?![/.]\w)"
    r"|[<{\[]\w++[>}\]]",  # A placeholder.
    re.I,
)
_REVISES = re.compile(r"\b(?:actually|instead|rename|optional\w*|scratch that|on second thoughts?)\b", re.I)
_ADDS = re.compile(r"\b(?:also|plus|as well|in addition)\b", re.I)
_ROWS = re.compile(r"\b(?:each|every|per|by|(?:top|bottom|first|last) (?:\d+|two|three|four|five|ten))\b", re.I)
_HEDGE = re.compile(r"\b(?:if|unless|when|or|either|may|not|like|example|such as|e\.g)\b", re.I)


def speaks_of_form(sentence: str) -> bool:
    return bool(_ON_FORM.search(sentence)) and not describes_input(sentence)


def form_is_certain(request: str, asked: Asked, keys: int) -> bool:
    if _REVISES.search(request) or _ADDS.search(request):
        return False
    # Keys that have no question each may be those of a row, as in "the top two towns, with keys town and kg".
    if keys and len(asked.questions) < max(keys, 2) and _ROWS.search(" ".join([*asked.questions, *asked.notes])):
        return False
    notes = list(asked.notes)
    # In "Analyse the data and return a JSON array", the statement is the last clause.
    notes[-1:] = re.split(r",? and (?=return|respond|reply)", notes[-1], maxsplit=1) if notes else []
    stated = list(takewhile(lambda note: only_words(note, _OF_A_FORM), reversed(notes)))
    words = set(re.findall(r"\w+", " ".join(stated).lower()))
    elsewhere = any(map(speaks_of_form, notes[: len(notes) - len(stated)])) or any(
        map(_ON_FORM.search, asked.questions)
    )
    return bool(stated) and asked.certain and not elsewhere and not ("array" in words and words & {"object", "keys"})


def files_are_certain(task: str, paths: list[str], inputs: Sequence[str]) -> bool:
    """Each is named under out/ with no condition, and every other file that the task names is an input."""
    plain = [sentence for sentence in sentences(task) if not _HEDGE.search(sentence)]
    placed = {mention.path for sentence in plain for mention in mentions(sentence) if mention.under_out}
    known = {base_name(name) for name in (*paths, *inputs)}
    others = [m.path for m in mentions(task) if base_name(m.path) not in known and not m.path.startswith("in/")]
    return bool(paths) and placed == set(paths) and not others and not _REVISES.search(task)
