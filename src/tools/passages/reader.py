"""The extractive reader: the one sentence that answers a question, or nothing. It would rather abstain than err."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from functools import cache

from analyst.tools.passages.collection import Collection, is_label
from analyst.tools.passages.embeddings import Embedder
from analyst.tools.passages.quotes import Quote
from analyst.tools.passages.sentences import says_absent, sentence_spans
from analyst.tools.passages.topics import PERIOD, Topic, pairs, terms
from analyst.tools.passages.words import CALENDAR, WORD, likeness, names, numbers, stem, stems

_PASSAGES = 6
_SHORTLIST = 5
_ENOUGH = 0.66
_PENALTY = 0.35
_CLEAR_LEAD = 0.05
_USUAL_SIMILARITY = 0.7

_KINDS = {
    "time": re.compile(
        r"^\W*when\b|\bwhen (?:is|was|did|does|do|are|were|will)\b"
        r"|\b(?:date|(?:what|which) (?:year|day|month|time|century|decade))\b",
        re.I,
    ),
    "number": re.compile(r"\b(?:how (?:many|much|long|old|far|big|large|high)|price|cost|percent\w*|number)\b", re.I),
    "name": re.compile(r"\b(?:who|whom|whose|where|(?:what|which|and) (?:city|country|region|town|company))\b", re.I),
}
_TIME = re.compile(r"\d{3,4}|\d[:/]\d|\d ?[ap]\.?m\b|\b(?:century|noon|midnight|daily|nightly|days|weeks|every)\b")
_NEGATION = re.compile(r"\b(?:not|never|no|cannot|without|neither)\b|n['’]t\b", re.I)
_PAST_STATE = re.compile(r"\b(?:previously|formerly|used to|no longer|superseded|retired)\b", re.I)
_REFERS_BACK = re.compile(r"(?:It|Its|He|His|She|Her|They|Their|This|These)\b")
_PREPOSITION = re.compile(r" (?:of|for|in|on|at|about|by) ")
_OPPOSITES = """first:last before:after largest:smallest most:least maximum:minimum highest:lowest high:low more:less
    increase:decrease begin:end start:end open:close earliest:latest early:late north:south east:west import:export
    internal:external win:lose best:worst major:minor public:private upper:lower buy:sell"""


@dataclass(frozen=True)
class Extract:
    quote: Quote | None = None
    """The supporting sentence. None is an abstention."""
    missing: str = ""
    related: list[Quote] = field(default_factory=list)
    """Sentences which say that the fact is not on record. Beside a quote: that part of it is not."""


class Reader:
    def __init__(self, collection: Collection, embedder: Embedder | None = None) -> None:
        self._collection = collection
        self._embed = cache(embedder.embed) if embedder else None

    def read(self, question: str) -> Extract:
        topic = Topic.of(question, self._collection)
        sentences = [
            Quote(place, *span)
            for place in self._collection.search(question, _PASSAGES)
            for span in sentence_spans(place.text)
            if not place.text[slice(*span)].endswith("?") and not (is_label(place.text) and len(place.text.split()) < 7)
        ]
        sentences.sort(key=lambda quote: -topic.coverage([quote]))
        absences = [quote for quote in sentences if says_absent(quote.text, question)]
        stating = [quote for quote in sentences if quote not in absences]
        current = [quote for quote in stating if not quote.place.outdated]
        if current or not all(place.outdated for place in self._collection.places):
            stating = current
        ranked = sorted(((self._score(topic, quote), quote) for quote in stating[:_SHORTLIST]), key=lambda it: -it[0])
        related = [quote for quote in absences if topic.coverage([quote]) >= 0.3][:2]

        if not ranked or ranked[0][0] < _ENOUGH:
            return Extract(missing=_missing(topic), related=related)
        score, best = ranked[0]
        if related and _denies(topic, related[0], best):
            return Extract(missing=_missing(topic), related=related)
        for other_score, other in ranked[1:]:
            if score - other_score < _CLEAR_LEAD and terms(other.text) != terms(best.text):
                sources = " and ".join(dict.fromkeys([best.place.source, other.place.source]))
                return Extract(missing=f"Several sentences in {sources} fit equally well; choosing needs a model.")
        gaps = [quote for quote in absences if quote.place == best.place and _leaves_open(topic, quote, best)]
        return Extract(best, related=gaps)

    def _score(self, topic: Topic, quote: Quote) -> float:
        """How much of the question the sentence covers, less each sign that it answers a different one."""
        matches = topic.matches(quote)
        kinds = [kind for kind, asks in _KINDS.items() if topic.is_open and asks.search(topic.text)]
        offered = [kind for kind in kinds if _offers(kind, quote.text, topic)]
        if (kinds and not offered) or _contradicts(topic, quote) or terms(quote.text) <= topic.spelled.keys():
            return 0
        # A word that only the sentence's neighbours have is the mark of a question about them, not about it.
        displaced = {term for term, match in matches.items() if 0 < match < 0.7 and not _REFERS_BACK.match(quote.text)}
        if any(not matches[term] or term in displaced for term in topic.specific & matches.keys()):
            return 0

        # With the right kind of answer beside one of the question's own phrases, its other words may be paraphrase.
        anchors = topic.pairs & pairs(quote.text) if offered else frozenset()
        asked_for = {term for kind in offered for words in _KINDS[kind].findall(topic.text) for term in stems(words)}
        met = total = 0.0
        for term, weight in topic.weights.items():
            if anchors and not matches[term] and (term in asked_for or topic.is_loose(term)):
                weight *= 0.3
            met, total = met + weight * matches[term], total + weight
        score = met / total
        if not any(topic.specific.issuperset(pair) for pair in anchors):
            score -= _PENALTY * len(displaced)
        score -= _PENALTY * bool(topic.swaps([quote]))
        score -= 0.1 * bool(_PAST_STATE.search(quote.text) and not _PAST_STATE.search(topic.text))
        if self._embed:
            similarity = float(self._embed(topic.text) @ self._embed(quote.text))
            score += similarity - _USUAL_SIMILARITY
        return score


def _offers(kind: str, sentence: str, topic: Topic) -> bool:
    """Whether the sentence holds something of that kind which the question does not."""
    if kind == "number":
        return bool(numbers(sentence) - numbers(topic.text))
    if kind == "time":
        dates = _TIME.findall(sentence) + [word for word in WORD.findall(sentence) if word.lower() in CALENDAR]
        return any(date not in topic.text and date != "may" for date in dates)
    roles = re.search(r"\b(?:by|to|in|at|from) (?:the|a|an|your|their) \w", sentence)
    return bool(roles) or any(stem(name) not in topic.spelled for name in names(f"of {sentence}"))


def _contradicts(topic: Topic, quote: Quote) -> bool:
    if _NEGATION.search(topic.text) and not _NEGATION.search(quote.text):
        return True
    asked, said = ({word.lower() for word in PERIOD.findall(text)} for text in (topic.text, quote.text))
    if asked and said and asked.isdisjoint(said):
        return True
    own = terms(quote.text)
    return any(
        word in topic.spelled and word not in own and opposite in own and opposite not in topic.spelled
        for word, opposite in _opposites()
    )


@cache
def _opposites() -> list[tuple[str, str]]:
    listed = [[stem(word) for word in pair.split(":")] for pair in _OPPOSITES.split()]
    return [pair for first, second in listed for pair in ((first, second), (second, first))]


def _denies(topic: Topic, absence: Quote, best: Quote) -> bool:
    """Whether the note of absence is about the very thing that the best sentence leaves out."""
    lacking = [term for term in topic.weights if not likeness(term, terms(f"{best.text} {best.place.setting}"))]
    return any(likeness(term, terms(absence.text)) for term in lacking)


def _leaves_open(topic: Topic, absence: Quote, best: Quote) -> bool:
    """Whether what is not on record is the thing asked for, in a case that the question does not rule out.

    For "What is the fee?", "The weekend fee is not stated" is such a note. "The fee collector is not named" and
    "The reason for the fee is not stated" are about something else.
    """
    subject = _PREPOSITION.split(absence.text)[0]
    other_names = {stem(name) for name in names(f"of {subject}")} - topic.spelled.keys()
    if other_names and topic.specific - terms(absence.text):
        return False

    def qualified(text: str) -> set[str]:
        return {second for first, second in pairs(text) if first not in topic.spelled}

    modifiers = {first for first, second in pairs(subject) if second not in topic.spelled}
    # "Parking fee" is no case of "mooring fee", unless the answer too is for one case: "summer mooring fee".
    siblings = qualified(subject) & {second for _, second in topic.pairs}
    asked = topic.weights.keys() - topic.specific
    nouns = terms(subject) - modifiers - (set() if qualified(best.text) & asked else siblings)
    return any(likeness(term, nouns) for term in asked)


def _missing(topic: Topic) -> str:
    return f'No sentence was found that answers "{topic.text}"'
