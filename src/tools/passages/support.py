"""Whether true quotations are evidence for an answer."""

import re
from dataclasses import dataclass

from tools.passages.collection import Collection
from tools.passages.quotes import Quote, find_quote
from tools.passages.sentences import only_says_absent, says_absent, sentence_spans
from tools.passages.topics import Topic, pairs, terms
from tools.passages.words import CALENDAR, WORD, likeness, names, numbers, stem, stems

_QUOTED = re.compile(r"[\"“]([^\"“”]+(?: [^\"“” ]+){3})[\"”]")
_YES_NO = frozenset(stems("true false correct incorrect none never"))
_UNITS = {"usd": "$", "eur": "€", "gbp": "£", "inr": "₹", "jpy": "¥", "am": ":", "pm": ":"}


@dataclass(frozen=True)
class Objection:
    reason: str
    certain: bool = True
    """False where honest paraphrase looks the same. That calls for a second look, and not for rejection."""


def check_answer(answer: str, question: str, quotes: list[Quote], given: str = "") -> Objection | None:
    """Object to what the answer states and its quotes do not. It may freely use the words of `given`."""
    quoted = "\n".join(f"{quote.text}\n{quote.place.setting}\n{quote.place.page or ''}" for quote in quotes)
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
    stating = [quote for quote in quotes if not only_says_absent(quote.text, question)]
    covered = topic.coverage(quotes)
    near = collection.search(question, 8)
    cited = {quote.place.number for quote in quotes}
    around = terms("\n".join(f"{quote.place.text}\n{quote.place.setting}" for quote in quotes))
    doubts = []

    for pair in topic.swaps(quotes):
        reason = f"the quotations are about something other than {topic.spell(*pair)!r}"
        lacking = [term for term in pair if not likeness(term, around)]
        has_own_passage = any(pair in pairs(place.text) for place in near if place.number not in cited)
        if topic.is_open and lacking and (lacking[0] in topic.specific or has_own_passage):
            return Objection(reason)
        if topic.is_open and any(term in topic.specific or collection.frequency(term) for term in lacking):
            doubts.append(reason)

    for rival in (Quote(place, *span) for place in near for span in sentence_spans(place.text)):
        lead = topic.coverage([rival]) - covered
        if lead >= 0.5 and covered < 0.25:
            return Objection(f"the quotations are about another subject than {rival.place.source} is on this")
        unquoted = all(rival.text not in quote.text for quote in quotes)
        if unquoted and says_absent(rival.text, question) and topic.coverage([rival]) > topic.coverage(stating) + 0.15:
            doubts.append(f"{rival.place.source} says: {rival.text}")
    if covered < 0.25:
        doubts.append("the quotations share almost no words with the question")
    if all(quote.place.outdated for quote in quotes) and any(not place.outdated for place in near):
        doubts.append(f"{quotes[0].place.source} calls itself out of date, and a current source may differ")
    return Objection(doubts[0], certain=False) if doubts else None
