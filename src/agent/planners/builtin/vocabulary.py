"""The word lists under words/, loaded on first use."""

import tomllib
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib.resources import files
from typing import Any

from analyst.agent.planners.builtin.tokens import tokenise

Phrase = tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Concept:
    """Something that a column can be about. words/concepts.toml explains the fields."""

    name: str
    names: frozenset[Phrase]
    stand_ins: frozenset[Phrase]
    said: frozenset[Phrase]
    echoes: frozenset[Phrase]
    cues: frozenset[Phrase]
    traits: frozenset[str]
    adds: bool | None
    unit: str | None
    unless: str | None
    synonymous: bool


@dataclass(frozen=True)
class Adjective:
    concept: Concept
    high: bool
    degree: str
    """plain, comparative, superlative, or none for a phrase that says there is none of it."""


@cache
def word_list(name: str) -> dict[str, Any]:
    return tomllib.loads((files(__package__) / "words" / f"{name}.toml").read_text(encoding="utf-8"))


def split(phrases: str) -> list[str]:
    return [phrase.strip() for phrase in phrases.replace("\n", " ").split(", ") if phrase.strip()]


def spelled(phrase: str) -> Phrase:
    return tuple(token.text for token in tokenise(phrase))


@cache
def _inverted(section: str) -> dict[str, str]:
    return {form: word for word, forms in word_list("english")[section].items() for form in forms.split()}


@lru_cache(maxsize=8192)
def singular(word: str) -> str:
    """
    >>> [singular(word) for word in ("cities", "boxes", "prices", "status", "women")]
    ['city', 'box', 'price', 'status', 'woman']
    """
    if word in word_list("english")["forms"] or word in _inverted("forms"):
        return _inverted("forms").get(word, word)
    if len(word) < 4 or not word.endswith("s") or word.endswith(("ss", "us", "is")):
        return word
    if word.endswith("ies") and len(word) > 4:
        return word[:-3] + "y"
    return word[:-2] if word.endswith(("ches", "shes", "xes", "sses", "tuses", "nuses", "buses")) else word[:-1]


@lru_cache(maxsize=8192)
def stem(word: str) -> str:
    import snowballstemmer

    word = singular(word)
    # A stemmer is cheap to make, and one that is shared is not thread-safe.
    return word if word in word_list("english")["forms"] else str(snowballstemmer.stemmer("english").stemWord(word))


def is_plural(word: str) -> bool:
    return word in ("people", "staff", "children", "men", "women") or (word.endswith("s") and singular(word) != word)


def is_past(word: str) -> bool:
    return word.endswith("ed") and not word.endswith("eed") and len(word) > 3


def expanded(words: Iterable[str]) -> Phrase:
    """In the singular, with abbreviations spelled out."""
    return _expanded(tuple(words))


@lru_cache(maxsize=8192)
def _expanded(words: Phrase) -> Phrase:
    short = _inverted("abbreviations")
    return tuple(singular(part) for word in words for part in short.get(word, word).split())


def stems(words: Iterable[str]) -> Phrase:
    return tuple(map(stem, expanded(words)))


def _stemmed(phrases: str) -> frozenset[Phrase]:
    return frozenset(stems(phrase.split()) for phrase in split(phrases))


@cache
def english(name: str) -> frozenset[Phrase]:
    """One of the plain lists of words/english.toml, stemmed."""
    return _stemmed(word_list("english")[name])


@cache
def listed(name: str) -> frozenset[str]:
    """One of the plain lists of words/english.toml, as spelled."""
    return frozenset(split(word_list("english")[name]))


@cache
def numbered(name: str) -> dict[str, int]:
    """Each spelling of a month, weekday, number or ordinal, with its place in the list."""
    return {word: at for at, words in enumerate(split(word_list("english")[name])) for word in words.split()}


@cache
def scales() -> dict[str, int]:
    return {word: int(factor) for factor, words in word_list("english")["scales"].items() for word in split(words)}


@cache
def units(*, in_header: bool) -> dict[Phrase, set[str]]:
    found = defaultdict(set)
    for unit, phrases in word_list("english")["units"].items():
        for at, spelling in enumerate(split(phrases)):
            if at or in_header or not spelling.isalpha():
                found[expanded(spelling.split())].add(unit)
    return dict(found)


@cache
def same_values() -> dict[Phrase, int]:
    groups = enumerate(word_list("english")["same_values"])
    return {tuple(map(singular, phrase.split())): at for at, group in groups for phrase in split(group)}


@cache
def grammar(name: str = "grammar") -> dict[Phrase, list[tuple[str, str]]]:
    """Each phrase with the kinds and values that it can have."""
    found = defaultdict(list)
    for kind, values in word_list(name).items():
        for value, phrases in values.items():
            for phrase in split(phrases):
                found[spelled(phrase)].append((kind, value))
    return dict(found)


@cache
def concepts() -> dict[str, Concept]:
    return {
        name: Concept(
            name=name,
            **{key: _stemmed(entry.get(key, "")) for key in ("names", "stand_ins", "said", "echoes", "cues")},
            traits=frozenset(split(entry.get("traits", ""))),
            adds=entry.get("adds"),
            unit=entry.get("unit"),
            unless=entry.get("unless"),
            synonymous=not entry.get("distinct"),
        )
        for name, entry in word_list("concepts").items()
    }


def names_a(trait: str, noun: Phrase) -> bool:
    """Whether a noun names something with this trait."""
    return any(trait in concept.traits and noun in concept.names | concept.said for concept in concepts().values())


@cache
def concepts_by_word() -> dict[str, list[Concept]]:
    """The concepts that a header with this word may be about, or stand in for."""
    found = defaultdict(list)
    for concept in concepts().values():
        for word in {phrase[0] for phrase in concept.names | concept.stand_ins}:
            found[word].append(concept)
    return dict(found)


@cache
def adjectives() -> dict[Phrase, list[Adjective]]:
    found: dict[Phrase, list[Adjective]] = defaultdict(list)
    for name, entry in word_list("concepts").items():
        concept = concepts()[name]
        for phrase in split(entry.get("none", "")):
            found[spelled(phrase)].append(Adjective(concept, False, "none"))
        for high in (True, False):
            for plain, *graded in map(str.split, split(entry.get("high" if high else "low", ""))):
                found["how", plain].append(Adjective(concept, high, "plain"))
                for degree, more, less in (("comparative", "more", "less"), ("superlative", "most", "least")):
                    found[more, plain].append(Adjective(concept, high, degree))
                    found[less, plain].append(Adjective(concept, not high, degree))
                for degree, word in zip(("comparative", "superlative"), graded, strict=False):
                    found[(word,)].append(Adjective(concept, high, degree))
    return dict(found)
