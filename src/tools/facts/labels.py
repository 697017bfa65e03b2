"""Facts that show in a text column's list of values: spellings, several choices in a cell, units and directions."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from analyst.tools.catalog import Column, Fact
from analyst.tools.facts.names import says, spaced

_COMPANY = re.compile(
    r"(?: (?:inc|incorporated|ltd|limited|llc|llp|plc|co|company|corp|corporation|gmbh|ag|sa|sas|bv|nv|pty|pvt"
    r"|industrie|industries|holdings))+$"
)
_RARE = 0.005
"""Other spellings in a smaller share of the rows than this seldom change an answer."""
_MAX_CELLS = 60

_MONEY = "amount|amt|price|total|value|cost|salary|pay|revenue|sale|fee|balance|spend|paid|gross|net|income|budget"
_CURRENCIES = "usd|eur|gbp|jpy|chf|cad|aud|nzd|cny|inr|sek|nok|dkk|pln|czk|brl|mxn|zar|sgd|hkd|krw"
_UNITS = re.compile(
    r"[mkµu]?(?:g|l|m|wh)|t|cm|lbs?|oz|tonnes?|tons?|lit(?:re|er)s?|gal|mi|miles?|ft|pcs|each|ea|hours?|min(?:ute)?s?"
    r"|°?[cf]|pp[mb]|%|percent\w*|thousands?|millions?|\w+/\w+"
)
_DIRECTIONS = (
    ({"debit", "dr", "d", "db"}, {"credit", "cr", "c"}),
    ({"out", "outflow", "outgoing", "money out"}, {"in", "inflow", "incoming", "money in"}),
    ({"expense", "expenses", "expenditure"}, {"income", "revenue"}),
    ({"withdrawal"}, {"deposit"}),
)


def label_facts(column: Column, amounts: list[Column]) -> Iterator[Fact]:
    if len(column.values) < 2:
        return
    if spellings := _variants(column):
        yield Fact(kind="variants", column=column.name, cells=spellings)
    if choices := _choices(column):
        yield Fact(kind="choices", column=column.name, cells=choices)
    shown = [cell for cell, _ in column.values[:6]]
    if measured := _in_units(column, amounts):
        yield Fact(kind="unit", column=column.name, amounts=measured, cells=shown)
    if _is_direction(column) and (unsigned := _unsigned(amounts)):
        yield Fact(kind="direction", column=column.name, amounts=unsigned, cells=shown)


def spellings_of(cells: Iterable[str], *, suffixes: bool = True) -> list[list[str]]:
    """The groups of cells that are one label, but for case, spacing or a company's suffix.

    >>> spellings_of(["Acme", "C", "ACME Ltd.", "C++", "Acme Foods"])
    [['Acme', 'ACME Ltd.']]
    """
    groups = defaultdict(list)
    for cell in dict.fromkeys(cells):
        text = " ".join(re.sub(r"(?<=[^\W\d])[.,]", " ", cell.casefold()).split())
        groups[_COMPANY.sub("", text) if suffixes else text].append(cell)
    return [group for label, group in groups.items() if len(group) > 1 and label]


def parts_of(cell: str) -> list[str]:
    return [part.strip() for part in re.split(r"[;|,]", cell) if part.strip()]


def _variants(column: Column) -> list[str]:
    counts = dict(column.values)
    # Two-letter codes such as mL and ML, or CO and Co, can differ by case alone and mean different things.
    found = spellings_of(counts, suffixes=not says(column.name, "model|title|product|item|description"))
    groups = [group for group in found if len(group[0]) != 2 or len(counts) <= 12]
    groups.sort(key=lambda group: -sum(counts[cell] for cell in group[1:]))
    if sum(counts[cell] for group in groups for cell in group[1:]) < _RARE * sum(counts.values()):
        return []
    return [cell for group in groups[:_MAX_CELLS] for cell in group]


def _choices(column: Column) -> list[str]:
    """Choices also stand alone, or in any place of a list. The parts of "Austin, TX" do neither."""
    lists = {cell: parts for cell, _ in column.values if len(cell) < 300 and len(parts := parts_of(cell)) > 1}
    if len(lists) < 2 or 20 * len(lists) < len(column.values):
        return []
    first, last = {parts[0] for parts in lists.values()}, {parts[-1] for parts in lists.values()}
    uses = Counter(part for parts in lists.values() for part in parts)
    free = uses.keys() & ({cell for cell, _ in column.values} | (first & last))
    if len(free) < 2 or 2 * sum(uses[part] for part in free) < uses.total():
        return []
    return list(lists)[:_MAX_CELLS]


def _in_units(column: Column, amounts: list[Column]) -> list[str]:
    """The amounts whose unit this column gives."""
    cells = {cell.strip().lower() for cell, _ in column.values}
    name = spaced(column.name)
    if not 2 <= len(cells) <= 200:
        return []
    if re.search(r"\b(?:currency|ccy)(?: code)?$", name) or all(re.fullmatch(_CURRENCIES, cell) for cell in cells):
        fixed = f"{_CURRENCIES}|base|converted|home|reporting|rate"
        return [each.name for each in amounts if says(each.name, _MONEY) and not says(each.name, fixed)]
    if says(name, "unit|uom") and 2 * sum(bool(_UNITS.fullmatch(cell)) for cell in cells) >= len(cells):
        quantities = (each for each in amounts if says(each.name, "value|quantity|qty|amount|result|reading|weight"))
        return [each.name for each in quantities if not each.unit]
    if re.fullmatch(r"(?:indicator|measure|metric|variable|parameter|element|unit)(?: name)?", name):
        return [each.name for each in amounts if spaced(each.name) in ("value", "obs value")]
    return []


def _is_direction(column: Column) -> bool:
    cells = {cell.strip().lower() for cell, _ in column.values} - {"transfer"}
    if says(column.name, "method|card|payment|paid|tender|funding|grade|class"):
        return False
    return any(cells & out and cells & back and cells <= out | back for out, back in _DIRECTIONS)


def _unsigned(amounts: list[Column]) -> list[str]:
    named = [each for each in amounts if says(each.name, "amount|amt|value|total|sum|quantity|qty")]
    return [each.name for each in named if not (each.min or "").startswith("-")]
