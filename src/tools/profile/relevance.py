"""How much a table or a column bears on a question."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Sequence

from analyst.tools.catalog import Column, Table
from analyst.tools.facts.names import is_time
from analyst.tools.profile.families import Family
from analyst.tools.words import Wording, words

_NAME, _INSIDE = 1.5, 1.0
"""What a word of the question counts for, by where the table has it."""


def ranked(tables: Sequence[Table], wording: Wording) -> list[Table]:
    """The likeliest first. A word counts for more the fewer tables have it, and a table lifts those linked to it."""
    found = {table.name: _shared_words(table, wording) for table in tables}
    having = Counter(word for shared in found.values() for word in shared)
    own = {
        table.name: sum(weight * math.log(1 + len(tables) / having[word]) for word, weight in found[table.name].items())
        + wording.overlap(table.name)
        + math.log10(1 + table.rows) / 2
        for table in tables
    }
    lift = dict.fromkeys(own, 0.0)
    for table in tables:
        for link in (link for link in table.links if link.table in own):
            lift[table.name] = max(lift[table.name], own[link.table] / 4)
            lift[link.table] = max(lift[link.table], own[table.name] / 4)
    return sorted(tables, key=lambda table: -own[table.name] - lift[table.name])


def column_relevance(column: Column, wording: Wording) -> float:
    cells = max(map(wording.overlap, column.matches), default=0)
    return wording.overlap(column.name) + (cells + wording.overlap(column.comment)) / 2


def _shared_words(table: Table, wording: Wording) -> dict[str, float]:
    parts = [f"{part.source} {part.caption}" for part in table.parts] if isinstance(table, Family) else []
    places = (
        (_INSIDE, [cell for column in table.columns for cell in (*column.matches, *column.items, column.comment)]),
        (_INSIDE, [column.name for column in table.columns]),
        (_NAME, [table.name, table.caption, *table.members, *parts]),
    )
    shared = {word: weight for weight, texts in places for word in wording.shared(words(" ".join(texts)))}
    spans = [
        (column.min[:4], column.max[:4])
        for column in table.columns[:20]
        if column.min and column.max and is_time(column)
    ]
    years = (word for word in wording.keywords if re.fullmatch(r"(?:19|20)\d\d", word))
    return {year: _NAME for year in years if any(first <= year <= last for first, last in spans)} | shared
