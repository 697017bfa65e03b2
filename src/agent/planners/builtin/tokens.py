"""Split questions, headers and cell values into words, numbers, dates and marks. Every regular expression is here."""

import re
import unicodedata
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache

_TOKEN = re.compile(
    r"(?P<date>\d{4}[-/]\d\d?[-/]\d\d?(?!\d)|\d{4}-(?:0[1-9]|1[0-2])(?![\d-]))"
    r"|(?P<ordinal>\d{1,3}(?:st|nd|rd|th)\b)"
    r"|(?P<decade>(?:19|20)\d0'?s\b)"
    r"|(?P<currency>[$€£₹¥])?(?P<number>(?:(?<![\w)%])-)?(?:\d{1,3}(?:,\d{3})+(?!\d)|\d{1,30}|(?<![\w.])(?=\.\d))(?:\.\d+)?)"
    r"|(?P<word>[^\W\d_][^\W_]*)"
    r"|(?P<mark>[<>!=]=|[^\s\w\"'`])"
)
_SPELLINGS = (
    (re.compile(r"[‘’“”]"), "'"),
    (re.compile(r"[–—−]"), "-"),
    (re.compile(r"n't\b", re.I), "nt"),
    (re.compile(r"(?<=[^\W\d])-(?=\w)|(?<=\d)-(?=[^\W\d])|\*\*"), " "),
    (re.compile(r"\b(vs|avg|std|no|approx)\.(?= [a-z])|\b(vs)\.", re.I), r"\1\2"),
    (re.compile(r"#(?= ?of\b)|^#(?!\d)|#$"), " number "),
    (re.compile(r"#(?=\d)"), ""),
    (re.compile(r"°|º"), " degree "),
    (re.compile(r"%|\bper cent\b"), " percent "),
    (re.compile(r"([$€£₹¥]) (?=\d)"), r"\1"),
)
_PLAIN = re.compile(r"(?!.*per cent)[A-Z]?[a-z]+(?: [A-Z]?[a-z]+)*")
_CAMEL = re.compile(r"(?<=[A-Za-z][a-z])(?=[A-Z])|(?<=\b[a-z])(?=[A-Z][a-z]{2})|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_LOCATION = re.compile(r"\b(?:https?|s3)://\S*[^\s.,;)]")
_FILE = re.compile(
    r"[`'\"]?[\w./$-]+\.(?:csv|tsv|xlsx?|ods|jsonl?|parquet|txt|html?|md|pdf|docx|zip|gz|db|sqlite)\b[`'\"]?", re.I
)
_ENCODING = re.compile(
    r"[`'\"]*data:image\S*|(?:under|below|less than|smaller than|at most|no (?:more|larger) than|within|<"
    r"|(?:max(?:imum)?(?: size)?|size limit):?)\s*"
    r"(?:\d[\d,_.]*\s*(?:kib|kb|kilobytes?)|\d[\d,_]{3,}\s*(?:bytes|char\w*)|\d\s*mb(?=\W*$))",
    re.I,
)
_SENTENCE_END = re.compile(r"(?<=[.?!])(?<!\b(?:vs|Dr|Mr|Ms|St)\.)\s+(?=[A-Z(`])|(?<=\?)\s+|\n+")
_WORD = re.compile(r"[^\W_]+")
_DATE_FORMAT = re.compile(
    r"(?:\b(?:(?:dates?|months?) )?(?:formatted )?(?:as|in) (?:the )?)?(?:format:? )?\(?"
    r"\b((?:(?:mm|dd)[-/.]){0,2}yyyy(?:[-/.](?:mm|dd)){0,2})\b(?: format)?\)?",
    re.I,
)
_DESCRIPTION = re.compile(
    r"\W*+([^:(]{1,60}?)\W*(?:\([^)]*\))?(?::| [-–—] | is the )(?!.*\b(?:only|exclude|ignore)\b)", re.I
)


@dataclass(frozen=True)
class Token:
    kind: str
    """word, number, ordinal, decade, date or mark."""
    text: str
    """In lower case."""
    typed: str

    @property
    def number(self) -> Decimal:
        return Decimal(self.text.replace(",", "").rstrip("stndrh'"))


@lru_cache(maxsize=4096)
def tokenise(text: str) -> tuple[Token, ...]:
    """A currency sign follows its number, as a unit would.

    >>> [token.text for token in tokenise("Top-rated unitPrice over $1,200.50?")]
    ['top', 'rated', 'unit', 'price', 'over', '1,200.50', '$', '?']
    """
    if _PLAIN.fullmatch(text):  # Most of the vocabulary and most cells.
        return tuple(Token("word", word.lower(), word) for word in text.split())
    for pattern, spelling in _SPELLINGS:
        text = pattern.sub(spelling, text)
    tokens = []
    for found in _TOKEN.finditer(_CAMEL.sub(" ", _unaccented(text))):
        kind = found.lastgroup or "mark"
        tokens.append(Token(kind, found[kind].lower(), found[kind]))
        if found["currency"]:
            tokens.append(Token("mark", found["currency"], found["currency"]))
    return tuple(tokens)


@lru_cache(maxsize=256)
def sentences(text: str) -> tuple[str, ...]:
    """The sentences of a text, without addresses, file names and what says how to write an image or a date.

    >>> sentences("Plot `a.csv`. Keep it under 100kB.")
    ('Plot file.', 'Keep it .')
    """
    plain = _FILE.sub("file", _ENCODING.sub("", _LOCATION.sub("file", _DATE_FORMAT.sub("", text))))
    return tuple(sentence.strip() for sentence in _SENTENCE_END.split(plain) if _WORD.search(sentence))


def plain_words(text: str) -> list[str]:
    """A quick, rough split, for sifting many cell values."""
    return _WORD.findall(_unaccented(text).lower())


@lru_cache(maxsize=256)
def spaced(text: str) -> str:
    """Its plain words between spaces, so that `in` finds whole phrases."""
    return f" {' '.join(plain_words(text))} "


def described(line: str) -> tuple[str, ...] | None:
    """The words before the colon or dash of a line such as "- unit_price: the list price"."""
    found = _DESCRIPTION.match(line)
    return tuple(plain_words(found[1])) if found else None


def date_format(text: str) -> str | None:
    """
    >>> date_format("Answer as YYYY-MM."), date_format("When? (dd/mm/yyyy)")
    ('%Y-%m', '%d/%m/%Y')
    """
    found = _DATE_FORMAT.search(text)
    return found and found[1].lower().replace("yyyy", "%Y").replace("mm", "%m").replace("dd", "%d")


def _unaccented(text: str) -> str:
    if text.isascii():
        return text
    return "".join(letter for letter in unicodedata.normalize("NFKD", text) if not unicodedata.combining(letter))
