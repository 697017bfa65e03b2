"""Pair the keys of an answer with the questions that they stand for."""

from collections import defaultdict
from collections.abc import Sequence

from analyst.agent.contract.terms import Slot
from analyst.agent.plan import IMAGE_TYPES, OutputType
from analyst.agent.planners.builtin import vocabulary
from analyst.agent.planners.builtin.query import Reading
from analyst.agent.planners.builtin.tokens import plain_words, sentences, tokenise
from analyst.agent.planners.builtin.vocabulary import stems

_SENSES = {"most": "max", "fewest": "min", "many": "count", "often": "count", "histogram": "bar"}
_EXCLUSIVE = frozenset(
    {"max", "min", "mean", "median", "stddev", "variance", "correlation", "slope", "latest", "earliest"}
)
_LONGEST = 1000
"""A question with more characters is declined anyway, so its start is enough to pair it."""
_NAMELESS = frozenset(stems(["q", "a", "question", "answer", "result", "output"]))


def fits(wanted: OutputType | None, got: OutputType) -> bool:
    if wanted in IMAGE_TYPES or got in IMAGE_TYPES:
        return got in IMAGE_TYPES and wanted in (*IMAGE_TYPES, "string", None)
    if wanted in ("number", "integer"):
        return got in ("number", "integer")
    return wanted in (None, "json", got) or (wanted == "string" and got != "json")


def pair(slots: Sequence[Slot], questions: Sequence[str], readings: Sequence[Reading | None]) -> dict[int, int]:
    """The question for each key that has a clear one, both by position. `readings` has None for a declined question."""
    asked = [_senses(question) for question in questions]
    read = [
        _senses(reading.sentence.rpartition(", in ")[0] or reading.sentence.partition(",")[0]) if reading else set()
        for reading in readings
    ]
    named = [(_senses(slot.name) - _NAMELESS, _senses(slot.hint)) for slot in slots]
    scores = {
        (key, number): score
        for key, slot in enumerate(slots)
        for number, reading in enumerate(readings)
        if (not reading or fits(slot.type, reading.type))
        and (score := _score(slot, *named[key], asked[number], read[number], reading)) is not None
    }
    pairs: dict[int, int] = {}
    while clear := [entry for entry in _leaders(scores, 0) & _leaders(scores, 1) if scores[entry][0] >= 0.5]:
        key, number = max(sorted(clear), key=scores.__getitem__)
        pairs[key] = number
        scores = {other: score for other, score in scores.items() if other[0] != key and other[1] != number}
    if len(slots) == len(questions):
        left = [key for key in range(len(slots)) if key not in pairs]
        if len(left) == 1 and scores:
            pairs.update(scores.keys())
        elif all(key == number for key, number in pairs.items()):
            # Keys that say too little follow the questions' order, as all the others do.
            pairs.update(
                {
                    key: key
                    for key in left
                    if (key, key) in scores
                    and all(score[0] <= scores[key, key][0] for other, score in scores.items() if key in other)
                }
            )
    return pairs


def _leaders(scores: dict[tuple[int, int], tuple[float, float]], side: int) -> set[tuple[int, int]]:
    """The pairs that beat all others of the same key (side 0) or of the same question (side 1)."""
    rivals = defaultdict(list)
    for entry in sorted(scores, key=scores.__getitem__, reverse=True):
        rivals[entry[side]].append(entry)
    return {best for best, *rest in rivals.values() if not rest or scores[rest[0]] < scores[best]}


def _score(
    slot: Slot, key: set[str], hint: set[str], asked: set[str], read: set[str], reading: Reading | None
) -> tuple[float, float] | None:
    """How much of a key the question says, then how little else. None if the two contradict each other."""
    if key & _EXCLUSIVE and (asked | read) & _EXCLUSIVE and not key & _EXCLUSIVE & (asked | read):
        return None
    if "draw" in key and slot.type is None and reading and not reading.chart:
        return None
    shared = key & (asked | read)
    hinted = (hint & asked) - key
    return len(shared) / max(len(key), 1), (len(shared) + len(hinted)) / max(len(asked), 1)


def _senses(text: str) -> set[str]:
    """The words that tell questions apart, with synonyms made the same."""
    words = tuple(token.text for token in tokenise(" ".join(sentences(text[:_LONGEST]))) if token.kind != "mark")
    found, at = set(), 0
    while at < len(words):
        size = next((size for size in (3, 2, 1) if words[at : at + size] in vocabulary.grammar()), 1)
        kind, value = vocabulary.grammar().get(words[at : at + size], [("", "")])[0]
        if kind in ("aggregate", "extreme", "count", "pair", "running", "commonest", "draw", "kind", "share"):
            found |= {_SENSES.get(value, value)} | ({"draw"} if kind == "kind" else set())
        elif kind not in ("filler", "ask", "by", "and", "between"):
            found.update(map(_concept, stems(words[at : at + size])))
        at += size
    return found - set(stems(plain_words("number string")))


def _concept(word: str) -> str:
    return next(
        (name for name, concept in vocabulary.concepts().items() if concept.synonymous and (word,) in concept.names),
        word,
    )
