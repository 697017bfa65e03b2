"""The decimal places that a task gives to the columns of its files. The writer applies them, so doubt reads none."""

import re

from analyst.agent.contract.prose import only_words, vocabulary
from analyst.agent.contract.statements import ANY, Statement
from analyst.agent.file_rules import FileRule

_COUNTS = {"zero": 0, "one": 1, "two": 2, "three": 3, "four": 4, "five": 5, "six": 6}
_PLACES = re.compile(rf"\b(\d|{'|'.join(_COUNTS)})[ -](?:decimals?(?: places?| digits?)?|dp)\b", re.I | re.A)
_ON_PRECISION = re.compile(r"decimal|round|integer|whole|precision|cents", re.I)
_PLAIN = vocabulary(
    "file format formatted round rounded write written give show report use using with to exactly all the and must "
    "should be have has is are in for as fields field columns column values numbers half up always"
)
_DEFINED = re.compile(r"`?(\w++)`?(?: =|:| is) [^;]*, (?:rounded to|with|to)(?: exactly)? $")
_CURRENCIES = vocabulary("usd eur gbp")
_MONEY = vocabulary("amount revenue price cost spend budget balance fee fees") | _CURRENCIES
# The last word of a column's name says what it holds: cost_centre is no money.
_KINDS = dict.fromkeys(("money", "monetary", "currency", "amounts"), _MONEY) | {
    "percentages": vocabulary("pct percent percentage"),
    "percentage": vocabulary("pct percent percentage"),
}


def read_decimals(said: list[Statement], rules: dict[str, FileRule]) -> None:
    on_precision = [statement for statement in said if _ON_PRECISION.search(statement.text) or "dp" in statement.text]
    everywhere = frozenset(column.lower() for rule in rules.values() for column in rule.columns)
    known = _PLAIN | everywhere | _KINDS.keys() | {_last_word(column) for column in everywhere}
    read = [(statement, _subjects(statement, known)) for statement in on_precision]
    for path, rule in rules.items():
        by_kind: dict[str, int] = {}
        by_name: dict[str, int] = {}
        in_doubt: set[str] = set()
        # The file's own statements come last, and so overrule the general ones.
        for statement, subjects in [pair for owner in (ANY, path) for pair in read if pair[0].owner == owner]:
            if not subjects:
                in_doubt.update(re.findall(r"\w+", statement.text.lower()))
            for words, places in subjects:
                kinds = {kind for word in words for kind in _KINDS.get(word, ())}
                kinds |= set(words) if {"fields", "columns", "values"} & set(words) else set()
                by_kind |= {column: places for column in rule.columns if _last_word(column) in kinds}
                by_name |= {column: places for column in rule.columns if column.lower() in words}
        places_of = by_kind | by_name
        rule.decimals = {c: places_of[c] for c in rule.columns if c in places_of and c.lower() not in in_doubt}


def _subjects(statement: Statement, known: frozenset[str]) -> list[tuple[list[str], int]]:
    """For each count of places in it, the words that say what it is for. None if any word is not understood."""
    parts = _PLACES.split(statement.text)
    around, counts = parts[::2], [int(_COUNTS.get(count.casefold(), count)) for count in parts[1::2]]
    if len(counts) == 1 and (defined := _DEFINED.match(around[0])) and not re.search(r"\b(?:if|when)\b", around[0]):
        around[0] = defined[1]
    elif statement.nested:
        return []
    if not counts or not only_words(" ".join(around), known):
        return []
    subjects = around[1:] if around[1].startswith(" for ") else around[:-1]
    if any(re.search(r"\b(?:for|in) (?!FILE)", subject.removeprefix(" for "), re.I) for subject in subjects):
        return []
    return [(re.findall(r"\w+", subject.lower()), count) for subject, count in zip(subjects, counts, strict=True)]


def _last_word(column: str) -> str:
    return re.split(r"[_ ]", column.lower())[-1]
