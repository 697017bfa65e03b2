"""Sentences, and the lists of names inside them.

Requests are read in the API's process, so every pattern in this package takes time linear in its text.
"""

import re
from typing import NamedTuple

# A stop after a title, an initial or a common abbreviation ends no sentence, and nor does a wrapped line.
_SENTENCE_END = re.compile(
    r"(?<=[.!])(?<!\b[A-Zv]\.)(?<!\b(?:Dr|Mr|Ms|St|Mt|No|no|vs|Co)\.)(?<!\b(?:Mrs|Rev|Inc|Ltd|avg|e\.g|i\.e)\.)"
    r"\s++(?![a-z\d])"
    r"|(?<=\?)\s+|(?<=[？。])\s*|(?<=\.) *+\n\s*|(?<![\w,])\n+|\n{2,}|\n(?![a-z])"
)
_QUOTED = r"`(?P<ticked>[^`\n]{1,300})`|[\"“](?P<double>[^\"”\n]{1,300})[\"”]|'(?P<single>[^'\n]{1,300})'"
_NAME = re.compile(rf"\**+(?:{_QUOTED}|(?P<bare>[\w%#]++(?:[./-]\w++)*+))\**+")
_ASIDE = re.compile(r" ?\(([^()\n]{0,200})\)|: ?(\w++(?:\[\])?)")
_SEPARATOR = re.compile(r",?\s++and\s++|(?P<choice>,?\s++or\s++| ?\| ?)|,\s*+")
# What may follow a list that is whole: the sentence's end, or a clause about all of it.
_CLOSE = re.compile(
    r"\s*+(?:$|[.;)](?!\S)|\)[.,])|[ ]*+\n(?![a-z])|,? \(?(?:and )?(?:in (?:this|that) (?:exact )?order|sorted|ordered"
    r"|where|rounded|one row|nothing else)\b"
)
_MOST_NAMES = 300
_NO_NAME = re.compile(r"etc|others|more|so|respectively|optionally|sorted|rounded", re.I)


class Name(NamedTuple):
    text: str
    quoted: bool
    words: str = ""
    """What is said beside it."""

    @property
    def is_code(self) -> bool:
        """It cannot be a word of prose."""
        return self.quoted or "_" in self.text


def sentences(text: str) -> list[str]:
    return [" ".join(sentence.split()) for sentence in _SENTENCE_END.split(text) if sentence.strip()]


def sentences_with(pattern: re.Pattern[str], text: str) -> list[str]:
    """The sentences in which it is found. Most requests have none, and are not split at all."""
    return list(filter(pattern.search, sentences(text))) if pattern.search(" ".join(text.split())) else []


def only_words(text: str, known: frozenset[str]) -> bool:
    """Whether it has no word but these. A word that is not known may change the meaning."""
    return known.issuperset(re.findall(r"\w+", text.lower()))


def vocabulary(words: str) -> frozenset[str]:
    return frozenset(words.split())


def name_run(text: str, start: int = 0, *, choices: bool = False) -> tuple[list[Name], int]:
    """The names listed from `start` on, and where they end. None, unless the list is plainly whole.

    Only `choices` may be joined by "or".

    >>> [name.text for name in name_run("total (number), top and `a b`, sorted by top.")[0]]
    ['total', 'top', 'a b']
    >>> name_run("total, top and the best city")[0]
    []
    """
    names: list[Name] = []
    at = start
    while len(names) < _MOST_NAMES and (found := _NAME.match(text, at)) and not _NO_NAME.fullmatch(found[0]):
        aside = None if _CLOSE.match(text, found.end()) else _ASIDE.match(text, found.end())
        names.append(_name(found, (aside[1] or aside[2] or "") if aside else ""))
        at = (aside or found).end()
        if _CLOSE.match(text, at):
            # One name on a line of its own may be the first of several.
            if len(names) == 1 and text.endswith("\n", 0, start) and re.match(r"\n.", text[at : at + 2]):
                break
            return names, at
        if not (gap := _SEPARATOR.match(text, at)) or (gap["choice"] and not choices):
            break
        at = gap.end()
    return [], start


def defined_name(item: str) -> Name | None:
    """The name that a list's item defines.

    >>> defined_name("`total`: number"), defined_name("Round to cents")
    (Name(text='total', quoted=True, words='number'), None)
    """
    if not (found := _NAME.match(item)):
        return None
    rest = item[found.end() :].strip()
    set_off = not rest.strip(",.;") or re.match(r"[:：=–—(→]|-+[ >]", rest)
    described = not found["bare"] and re.match(r"(?:as|an?|the|with|number|integer|float|string|boolean)\b", rest)
    return _name(found, rest.lstrip(":：=–—→->* ")) if set_off or described else None


def is_placeholder(name: str) -> bool:
    """It stands for names that the data will give."""
    return bool(re.fullmatch(r"<.*>|\{.*\}|\[.*\]|\.\.\.|…|YYYY.*|\w+_N", name))


def _name(found: re.Match[str], words: str) -> Name:
    quoted = found["ticked"] or found["double"] or found["single"]
    return Name(quoted.strip('"') if quoted else found["bare"], bool(quoted), words)
