"""Medians and percentiles that are not cut short.

DuckDB gives them the scale of a DECIMAL argument, so that the median of 1.2 and 1.3 is 1.2. Each such argument is
therefore passed through a macro that makes a number a DOUBLE, and leaves a date or a text as it is. A macro named
`median` would be simpler, but could take no FILTER or DISTINCT.
"""

import re
from collections.abc import Iterator

import duckdb

MACRO = "CREATE MACRO _continuous(x DOUBLE) AS x, (x) AS x;"

_FUNCTIONS = (b"median", b"quantile_cont", b"mad")
_ORDERED = [b"within", b"group", b"(", b"order", b"by"]
_ENDS = (b",", b")", b"order", b"asc", b"desc", b"nulls", b"ignore", b"respect")
_FIRST_WORD = re.compile(rb"\w+|.", re.S)


def unround_quantiles(sql: str) -> str:
    """
    >>> unround_quantiles("SELECT median(DISTINCT f(a, b)), percentile_cont(0.5) WITHIN GROUP (ORDER BY a DESC)")
    'SELECT median(DISTINCT _continuous(f(a, b))), percentile_cont(0.5) WITHIN GROUP (ORDER BY _continuous(a )DESC)'
    """
    text = sql.encode()
    starts = [start for start, kind in duckdb.tokenize(sql) if kind != duckdb.token_type.comment]
    words = [found[0].lower() if (found := _FIRST_WORD.match(text, start)) else b"" for start in starts]
    marks = [
        mark
        for first in _arguments(words)
        if first < (end := _end(words, first)) < len(words)
        for mark in ((starts[first], b"_continuous("), (starts[end], b")"))
    ]
    for at, insertion in sorted(marks, reverse=True):
        text = text[:at] + insertion + text[at:]
    return text.decode()


def as_written(column: str) -> str:
    """The name that a column without an alias would have had.

    >>> as_written("median(_continuous(fare))")
    'median(fare)'
    """
    return re.sub(r"_continuous\(([^()]*)\)", r"\1", column)


def _arguments(words: list[bytes]) -> Iterator[int]:
    for at, word in enumerate(words):
        if words[at + 1 : at + 2] != [b"("]:
            continue
        if word in _FUNCTIONS and not _names_a_table(words, at):
            yield at + 2 + (words[at + 2 : at + 3] == [b"distinct"])
        elif word == b"percentile_cont":
            after = _end(words, at + 2) + 1
            if words[after : after + len(_ORDERED)] == _ORDERED:
                yield after + len(_ORDERED)


def _names_a_table(words: list[bytes], at: int) -> bool:
    """As in `median(a, b) AS (…)` and `(…) AS median(a, b)`."""
    close = _end(words, at + 2, (b")",))
    return words[at - 1] == b"as" or words[close + 1 : close + 3] == [b"as", b"("]


def _end(words: list[bytes], first: int, ends: tuple[bytes, ...] = _ENDS) -> int:
    depth = 0
    for at in range(first, len(words)):
        if depth == 0 and words[at] in ends:
            return at
        depth += (words[at] in (b"(", b"[", b"{")) - (words[at] in (b")", b"]", b"}"))
    return len(words)
