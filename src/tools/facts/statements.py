"""Facts in plain words. No statement quotes a cell: `shown` gives those apart."""

from __future__ import annotations

import json

from analyst.tools.catalog import Fact, Link, Table
from analyst.tools.facts.finding import facts_of
from analyst.tools.facts.names import identified

_SAID = {
    "repeats": "the same {column} is on several rows",
    "name": "{column} is a number that names something, not a quantity",
    "running": "{column} is a level or running total over {related}",
    "total": "{column} holds totals or groups as well as their parts",
    "unit": "{amounts} is in different units or currencies, as {column} says",
    "direction": "{amounts} goes both in and out, as {column} says",
    "signed": "{column} goes both in and out, as its sign says",
    "variants": "{column} spells the same label in several ways",
    "choices": "{column} lists several choices in one cell",
}


def statements(table: Table, *, values: bool = True) -> list[str]:
    """Sentences about a table for a person: what a row is, what a query must allow for, and its keys."""
    key = table.primary_key or table.key
    found = [f"There is one row for each {' and '.join(key)}."] if key else []
    for fact in filter(is_news, facts_of(table)):
        found.append(f"{sentence(fact)}{f' ({shown(fact.cells)})' if values and fact.cells else ''}.")
    return found + [_link_sentence(link) for link in table.links]


def is_news(fact: Fact) -> bool:
    """A reader knows that an id is no quantity."""
    return fact.kind != "name" or identified(fact.column) is None


def said(fact: Fact) -> str:
    return _SAID[fact.kind].format(
        column=fact.column, amounts=" or ".join(fact.amounts[:3]), related="".join(fact.related[:1])
    )


def sentence(fact: Fact) -> str:
    """With a capital letter, unless it starts with a column's name."""
    text = said(fact)
    return text[0].upper() + text[1:] if fact.kind == "repeats" else text


def shown(cells: list[str], most: int = 4) -> str:
    return ", ".join(json.dumps(cell[:60], ensure_ascii=False) for cell in cells[:most]) + ", …" * (len(cells) > most)


def percent(share: float) -> str:
    """Never rounded to all or none.

    >>> percent(0.9999), percent(0.16), percent(0.00001)
    ('99.9%', '16%', '0.1%')
    """
    return f"{round(min(max(100 * share, 0.1), 99.9) if 0 < share < 1 else 100 * share, 1):g}%"


def _link_sentence(link: Link) -> str:
    matched = "" if link.matched in (None, 1) else f", where {percent(link.matched or 0)} of the rows find a match"
    return f"{', '.join(link.columns)} refers to {', '.join(link.to)} in {link.table}{matched}."
