"""Whether true quotations are evidence for an answer."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from analyst.tools.passages.collection import Collection
from analyst.tools.passages.quotes import Quote, find_quote
from analyst.tools.passages.sentences import only_says_absent, says_absent, sentence_spans
from analyst.tools.passages.topics import Topic, pairs, terms
from analyst.tools.passages.words import CALENDAR, WORD, likeness, names, numbers, stem, stems

_QUOTED = re.compile(r"[\"“]([^\"“”]+(?: [^\"“” ]+){3})[\"”]")
_SLIGHT = 0.25
_YES_NO = frozenset(stems("true false correct incorrect none never"))
_UNITS = {"usd": "$", "eur": "€", "gbp": "£", "inr": "₹", "jpy": "¥", "am": ":", "pm": ":"}


@dataclass(frozen=True)
class Objection:
    reason: str
    certain: bool = True
    """False where honest paraphrase looks the same. That calls for a second look, and not for rejection."""


def check_answer(answer: str, question: str, quotes: list[Quote], given: str = "") -> Objection | None:
    """Object to what the answer states and its quotes do not. It may freely use the words of `given`."""
    quoted = "\n".join(f"{quote.text}\n{quote.place.setting}" for quote in quotes)
    known = f"{quoted}\n{question}"
    stray = numbers(re.sub(r"(?:^|\s)\(?\d\)\s", " ", answer)) - numbers(known, implied=True)
    if re.search(r"\bhow many\b", question, re.I) and not numbers(" ".join(quote.text for quote in quotes)):
        stray -= set(range(len(re.findall(r",|\band\b|\n", " ".join(q.text for q in quotes))) + len(quotes) + 1))
    if stray:
        return Objection(f"the number {min(stray):.15g} is not in the quotations")
    vocabulary = terms(f"{known}\n{given}")
    days = [word for word in WORD.findall(answer) if word.lower() in CALENDAR and word.istitle()]
    for name in names(answer) + ([] if re.search(r"\d[-/.]\d", known) else days):
        abbreviated = name.lower() in CALENDAR and name[:3] in known
        if not (abbreviated or likeness(stem(name), vocabulary) or _UNITS.get(name.lower(), "\0") in known):
            return Objection(f"the name {name!r} is not in the quotations")
    words = set(stems(answer)) - _YES_NO
    bare = 0 < len(words) <= 2 and not numbers(answer) and not days and not re.match(r"(?:yes|no)\b", answer, re.I)
    if bare and not any(likeness(word, vocabulary) for word in words):
        return Objection(f"{answer!r} is not in the quotations")
    return None


def false_quotation(text: str, collection: Collection, given: str) -> str | None:
    """The first run of four or more words in quotation marks that is in neither the documents nor `given`."""
    for words in _QUOTED.findall(text):
        if words.lower().strip(".,") not in given.lower() and not find_quote(words, collection.search(words, 20)):
            return str(words)
    return None


def check_topic(question: str, quotes: list[Quote], collection: Collection) -> Objection | None:
    """Object to quotes that are about something else, or that only say that the fact is not on record."""
    if all(only_says_absent(quote.text, question) for quote in quotes):
        return Objection("the quotations only say that this is not on record")
    topic = Topic.of(question, collection)
    if not topic.weights:
        return None
    near = collection.search(question, 8)
    rivals = [
        rival
        for place in near
        for rival in (Quote(place, *span) for span in sentence_spans(place.text))
        if all(rival.text not in quote.text for quote in quotes)
    ]
    objections = [*_siblings(topic, quotes, rivals), *_better_fits(topic, quotes, rivals)]
    if topic.coverage(quotes) < _SLIGHT:
        objections.append(Objection("the quotations share almost no words with the question", certain=False))
    if all(quote.place.outdated for quote in quotes) and any(not place.outdated for place in near):
        objections.append(Objection(f"{quotes[0].place.source} calls itself out of date", certain=False))
    return max(objections, key=lambda objection: objection.certain, default=None)


def _siblings(topic: Topic, quotes: list[Quote], rivals: list[Quote]) -> Iterator[Objection]:
    """A claim, or a yes-or-no question, is often refuted by just such a sibling, so only open questions count."""
    around = terms("\n".join(quote.place.text for quote in quotes))
    for pair in topic.swaps(quotes) if topic.is_open else ():
        reason = f"the quotations are about something other than {topic.spell(*pair)!r}"
        lacking = [term for term in pair if not likeness(term, around)]
        fits = [topic.coverage([rival]) for rival in rivals if pair in pairs(rival.text)]
        if topic.specific.intersection(lacking) or (fits and (lacking or max(fits) >= topic.coverage(quotes))):
            yield Objection(reason)
        elif fits or lacking:
            yield Objection(reason, certain=False)


def _better_fits(topic: Topic, quotes: list[Quote], rivals: list[Quote]) -> Iterator[Objection]:
    stating = [quote for quote in quotes if not only_says_absent(quote.text, topic.text)]
    covered = topic.coverage(stating)
    for rival in rivals:
        lead = topic.coverage([rival]) - covered
        if says_absent(rival.text, topic.text) and lead > 0.15:
            # Another document may well give what this one lacks.
            same_source = all(quote.place.source == rival.place.source for quote in quotes)
            yield Objection(f"{rival.place.source} says: {rival.text}", topic.is_open and same_source and lead > 0.4)
        if covered < _SLIGHT and lead >= 0.5:
            yield Objection(f"the quotations are on another subject; {rival.place.source} is closer to this one")
