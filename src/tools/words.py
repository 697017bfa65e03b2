"""Compare names and cell values with the words of a question."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable
from difflib import SequenceMatcher

_COMMON = frozenset(
    """a about after all also an and answer any are array as at average be been before between but by can chart column
    count csv data did do does each file first following for from had has have highest how in into is it its json key
    last least list lowest many mean median more most much name no not number object of on one only or other over per
    plot question return row show string sum table than that the their them then there these they this those to total
    two under use using value was were what when where which who whose will with you your""".split()  # noqa: SIM905
)
_PRESENTATION = frozenset(
    """axis bar base64 black blue byte color colour dashed decimal dotted draw encoded gray green grey histogram image
    label line orange place png point purple red regression round scatter scatterplot uri white yellow""".split()  # noqa: SIM905
)
"""Words that say how to show an answer. They match a value that is just that word, but not a title that holds it."""
_WORD = re.compile(r"[\u2e80-\u9fff]|[^\W_\u2e80-\u9fff]+")
_QUESTION_CHARS = 20_000


def words(text: str) -> list[str]:
    """In lower case, without accents or plural endings.

    >>> words("Cafés, citiesPerYear")
    ['cafe', 'city', 'per', 'year']
    """
    text = re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z])", " ", text).casefold()
    if not text.isascii():
        text = "".join(char for char in unicodedata.normalize("NFD", text) if not "\u0300" <= char <= "\u036f")
    return [_singular(word) for word in _WORD.findall(text)]


def _singular(word: str) -> str:
    if len(word) < 4 or word[-1] != "s" or word[-2] == "s" or word in _COMMON:
        return word
    return word[:-3] + "y" if word.endswith("ies") else word[:-1]


class Wording:
    """A question's words."""

    def __init__(self, question: str) -> None:
        self.text = re.sub(r"\w+://\S+", " ", question[:_QUESTION_CHARS])
        found = words(self.text)
        self._phrase = f" {' '.join(found)} "
        self.keywords = {word for word in found if word not in _COMMON}
        self._names = set(words(" ".join(re.findall(r"(?<=[a-z,] )[A-Z]\w+", self.text))))
        self._long = [word for word in self.keywords - _PRESENTATION if len(word) > 4 and word.isalpha()]

    def overlap(self, text: str) -> float:
        """How much of a name the question uses: up to 1 for its words, and 1 more for the whole of it."""
        found = words(text)
        if not found:
            return 0
        return sum(word in self.keywords for word in found) / len(found) + (f" {' '.join(found)} " in self._phrase)

    def shared(self, found: Iterable[str]) -> set[str]:
        """The question's words that are among `found`, or that begin as one of those does."""
        starts = {word[:6] for word in found}
        return {word for word in self.keywords if word[:6] in starts}

    def resembling(self, values: Iterable[str], limit: int, but: Iterable[str] = ()) -> list[str]:
        """The values most like words or phrases of the question. A word in `but` is not enough by itself.

        >>> Wording("Sales in sao paulo or Pittsburg?").resembling(["Lima", "Pittsburgh", "São Paulo"], 5)
        ['São Paulo', 'Pittsburgh']
        """
        telling = self.keywords.difference(but, _PRESENTATION)
        scores = {
            value: self._resemblance(value, telling) for value in values if len(value) <= 120 and "://" not in value
        }
        return sorted(filter(scores.__getitem__, scores), key=lambda value: -scores[value])[:limit]

    def meant(self, values: Iterable[str]) -> list[str]:
        """Those that the question seems to mean: it has most of their words, a name with a capital, or a misspelling.

        >>> Wording("What rate has Avon?").meant(["Avon Valley Works", "Flat rate fee", "2"])
        ['Avon Valley Works']
        >>> Wording("How many Green Tea?").meant(["Green tea", "Black tea"])
        ['Green tea']
        """
        found = {value: {word for word in words(value) if word not in _COMMON and len(word) > 1} for value in values}
        whole = [value for value, own in found.items() if own <= self.keywords and (own or value.isupper())]
        spent = {word for value in whole for word in found[value]}

        def in_part(own: set[str]) -> bool:
            shared = {word for word in own - spent if word in self.keywords or self._is_near(word)}
            return len(shared) > len(own) / 2 or bool(shared & self._names or shared - self.keywords)

        return [value for value, own in found.items() if value in whole or in_part(own)]

    def _resemblance(self, value: str, telling: set[str]) -> float:
        found = words(value)
        if f" {' '.join(found)} " in self._phrase:
            # A code such as IN or NO is meant only when the question spells it so.
            plain = all(word in _COMMON or (len(word) < 3 and word.isascii()) for word in found)
            if found and (
                not plain or re.search(rf"(?<![\w'’]){re.escape(value)}(?![\w.)])|'{re.escape(value)}'", self.text)
            ):
                return 2 + len(found)
            return 0
        shared = [w for w in found if (w in telling and len(w) > 2) or (len(found) < 5 and self._is_near(w))]
        share = len(shared) / max(len(found), 1)
        return share if share >= 0.25 and not all(word.isdigit() for word in shared) else 0

    def _is_near(self, word: str) -> bool:
        return len(word) > 4 and any(
            other[:2] == word[:2] and other != word and SequenceMatcher(None, word, other).ratio() >= 0.84
            for other in self._long
        )
