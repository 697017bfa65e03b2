"""English words as they are compared: stems, numbers and names."""

import re
import threading
import unicodedata
from collections.abc import Callable
from functools import lru_cache, wraps
from typing import TypeVar

import snowballstemmer

T = TypeVar("T")

_UNSPACED = "\u3040-\u9fff"
WORD = re.compile(rf"\d+(?:[.,]\d+)+|[{_UNSPACED}]|[^\W_{_UNSPACED}]+")


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


STOP_WORDS = _set(
    """a about also am an and another any are as at be because been being both but by can could d did do does doing
    don doesn didn during each for from had has have having he her here him his how i if in into is isn it its ll
    many may me might much must my no nor not of on onto or other our per re s shall she should so some such t
    than that the their them then there these they this those to upon us ve was we were what when where whether
    which while who whom whose why will with within would yes you your"""
)
_MONTHS = "january february march april may june july august september october november december"
_DAYS = "monday tuesday wednesday thursday friday saturday sunday"
CALENDAR = _set(f"{_MONTHS} {_DAYS} jan feb mar apr jun jul aug sep sept oct nov dec")

_SMALL = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen
    seventeen eighteen nineteen"""
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_NUMBER_WORDS = {word: value for value, word in enumerate(_SMALL.split())} | {
    word: 10 * value for value, word in enumerate(_TENS.split(), 2)
}
_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth"
_IMPLIED = (
    {word: value for value, word in enumerate(_ORDINALS.split(), 1)}
    | {word[:end]: value for value, word in enumerate(_MONTHS.split(), 1) for end in (3, None)}
    | {"no": 0, "none": 0, "a": 1, "an": 1, "once": 1, "single": 1, "twice": 2, "both": 2, "dozen": 12, "noon": 12}
)
_SCALES = {"hundred": 100, "thousand": 10**3, "k": 10**3, "million": 10**6, "m": 10**6, "billion": 10**9, "bn": 10**9}

_local = threading.local()


def remembered(count: int, longest: int) -> Callable[[Callable[[str], T]], Callable[[str], T]]:
    """A cache of short texts only. It outlives runs, and a count alone does not bound its memory."""

    def decorate(function: Callable[[str], T]) -> Callable[[str], T]:
        cached = lru_cache(count)(function)
        return wraps(function)(lambda text: cached(text) if len(text) <= longest else function(text))

    return decorate


@remembered(65_536, longest=40)
def stem(word: str) -> str:
    """
    >>> stem("Cafés"), stem("1,200"), stem("Two")
    ('cafe', '1200', '2')
    """
    word = word.casefold()
    if not word.isascii():
        word = "".join(char for char in unicodedata.normalize("NFKD", word) if not unicodedata.combining(char))
    if word in _NUMBER_WORDS:
        return str(_NUMBER_WORDS[word])
    if word[:1].isdigit():
        return word.replace(",", "")
    if not hasattr(_local, "stemmer"):
        _local.stemmer = snowballstemmer.stemmer("english")  # a stemmer is not safe to share between threads
    return str(_local.stemmer.stemWord(word))


def is_content(word: str) -> bool:
    return word.lower() not in STOP_WORDS or word in ("US", "IT", "WHO")


def stems(text: str) -> list[str]:
    """The stems of the words that carry meaning, in order."""
    return [stem(word) for word in WORD.findall(text) if is_content(word)]


def likeness(term: str, others: frozenset[str]) -> float:
    """1 if the stem is among the others, a little less if a word of the same root is, else 0.

    >>> [likeness(stem(word), frozenset(stems("economy fees"))) for word in ("fee", "price", "economist", "tax")]
    [1.0, 0.0, 0.8, 0.0]
    """
    if term in others:
        return 1.0
    if len(term) >= 5 and term.isalpha():
        for other in others:
            if len(other) >= 5 and abs(len(other) - len(term)) <= 3 and other[:5] == term[:5]:
                shared = max(5, min(len(term), len(other)) - 1)
                if other[:shared] == term[:shared]:
                    return 0.8
    return 0.0


def names(text: str) -> list[str]:
    """Capitalised words, but for those that may owe their capital to the start of a sentence.

    >>> names("Ask Ines Roth on Monday. Ines Roth runs it. Keys are in the HSM.")
    ['Ines', 'Roth', 'Ines', 'Roth', 'HSM']
    """
    found = []
    for match in WORD.finditer(text):
        word = match[0]
        if word.islower() or word[0].isdigit() or word == word.lower():
            continue
        before = text[max(0, match.start() - 6) : match.start()].rstrip(" \"'“‘(*-•")
        opens = not before or before[-1] in ".?!:\n"
        plain = word[1:] == word[1:].lower()
        continued = re.match(r" [A-Z][a-z]+\b(?! [A-Z])", text[match.end() : match.end() + 40])
        if is_content(word) and word.lower() not in CALENDAR and (not opens or not plain or continued):
            found.append(word)
    return found


def numbers(text: str, *, implied: bool = False) -> set[float]:
    """The numbers that a text states. `implied` adds what it could fairly be reworded as.

    >>> sorted(numbers("twenty-one crates at 1,200.50 on 03 May"))
    [3.0, 21.0, 1200.5]
    >>> sorted(numbers("2 million by 14:00 in May", implied=True))
    [0.0, 2.0, 5.0, 14.0, 2000000.0]
    """
    found: set[float] = set()
    last = 0.0
    text = re.sub(r"(?<=\d):00\b", "" if not implied else r"\g<0>", text.lower())
    for token in re.findall(r"\d{1,3}(?:,\d{3})+(?!\d)(?:\.\d+)?|\d+(?:\.\d+)?|[a-z]+ty[- ][a-z]+|[a-z]+", text):
        values = [_NUMBER_WORDS[part] for part in re.split("[- ]", token) if part in _NUMBER_WORDS]
        if token[0].isdigit():
            found.add(last := float(token.replace(",", "")))
        elif values and (implied or token != "one"):  # "one" is as often a pronoun
            found.add(last := float(sum(values)))
        elif implied and token in _IMPLIED:
            found.add(last := float(_IMPLIED[token]))
        elif implied and token in _SCALES:
            found.add(round(last * _SCALES[token], 6))
    if implied:
        found |= {float(int(hour) % 12 or 12) for hour in re.findall(r"\b(\d\d):\d\d", text)}
    return found
