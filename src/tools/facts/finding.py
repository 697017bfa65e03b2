"""Find a table's facts from its profile and its first rows. No query is run, so the table's size does not matter."""

from __future__ import annotations

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations, pairwise
from typing import Any

from analyst.tools.catalog import Column, Fact, Table
from analyst.tools.facts.labels import label_facts
from analyst.tools.facts.names import identified, is_amount, is_label_number, is_time, is_whole, says, spaced

MAX_COLUMNS = 80
"""Later columns are judged by their names and value lists alone."""

_TOTAL = re.compile(r"(?:grand )?total|_t|both sexes|all (?:ages|persons|sexes|races|groups|items|categories)")
_MAYBE_TOTAL = re.compile(r"t|tot|both|overall|persons|national|world|(?:all|total)\b.*|.*\btotal\)?")
_PLACE_GROUP = re.compile(
    r"world|arab world|euro ?(?:area|zone)\b.*|european union\b.*|eu-?\d\d.*|oecd\b.*|g(?:7|20)|sub-saharan africa.*"
    r"|(?:high|low|(?:lower |upper |low & )?middle)[- ]income.*|(?:latin america|east asia|middle east) (?:&|and) .*"
    r"|africa|asia|europe|oceania|(?:north|south) america|south asia|least developed countries.*"
)
_CUMULATIVE = "cumulative|cumul|^cum \\w+|running (?:total|sum|balance)|odometer"
_EACH = "price|cost|fee|fare|rate|rent|charge|amount|paid|pay|salary|wage"
"""Such a sum may be the same on each of a thing's rows, and yet be due on each."""
_LEVEL = "stock|inventory|on hand|balance|headcount"


class Sample:
    """A table's first rows, by column."""

    def __init__(self, table: Table, rows: Sequence[Sequence[str | None]]) -> None:
        self.size, self.whole = len(rows), len(rows) == table.rows
        self.columns = table.columns[:MAX_COLUMNS]
        self.cells = {column.name: [row[at] for row in rows] for at, column in enumerate(self.columns)}
        self.times = sorted(filter(is_time, self.columns), key=lambda column: column.kind != "date")
        self.labels = [c for c in self.columns if (c.kind == "text" or is_label_number(c)) and not is_time(c)][:12]
        self.amounts = {c.name: list(map(_number, self.cells[c.name])) for c in [*filter(is_amount, self.columns)][:12]}

    def groups(self, *names: str) -> list[list[int]]:
        """The row numbers of each combination of values."""
        found = defaultdict(list)
        for at, key in enumerate(zip(*(self.cells[name] for name in names), strict=True)):
            found[key].append(at)
        return list(found.values()) if names else [list(range(self.size))]

    def fixes(self, name: str, other: str) -> bool:
        """Whether each value of one column goes with a single value of the other."""
        seen: dict[str | None, str | None] = {}
        return all(seen.setdefault(a, b) == b for a, b in zip(self.cells[name], self.cells[other], strict=True))

    def fixing(self, name: str) -> list[str]:
        return [column.name for column in self.labels if column.name != name and self.fixes(column.name, name)]


def facts_of(table: Table) -> list[Fact]:
    """A remote table has only the facts that its catalog and sample show."""
    return find_facts(table, Sample(table, table.sample), exact=False) if table.facts is None else table.facts


def find_facts(table: Table, sample: Sample, *, exact: bool) -> list[Fact]:
    """`exact` says whether the profile's distinct counts are."""
    amounts = [column for column in sample.columns if is_amount(column)]
    facts = [Fact(kind="name", column=column.name) for column in table.columns if is_label_number(column)]
    for column in table.columns:
        facts += label_facts(column, amounts) if column.kind == "text" else []
    for fact in facts:
        if fact.kind in ("unit", "direction") and fact.column in sample.cells:
            fact.related = sample.fixing(fact.column)
    return [*_repeating_ids(table, sample, exact), *_totals(sample), *_running(table, sample), *_signed(sample), *facts]


def find_key(table: Table, sample: Sample) -> list[str]:
    """One column that is unique, else two or three of the first labels and dates that are so together."""
    parts = [c for c in sample.columns[:8] if c.kind in ("text", "date") or is_label_number(c) or is_time(c)]
    parts = [column for column in parts if not column.nulls and (column.distinct or 0) > 1]
    if unique := [column.name for column in parts if column.distinct == table.rows]:
        return [next((name for name in unique if identified(name) is not None), unique[0])]
    keys = (key for size in (2, 3) for key in combinations([column.name for column in parts[:4]], size))
    return next((list(key) for key in keys if sample.whole and len(sample.groups(*key)) == table.rows), [])


def _number(cell: Any) -> float:
    try:
        return float(cell)
    except (TypeError, ValueError):
        return math.nan


def _repeating_ids(table: Table, sample: Sample, exact: bool) -> Iterator[Fact]:
    for at, column in enumerate(sample.columns):
        cells = sample.cells[column.name]
        coded = at == 0 and spaced(column.name) in ("name", "order", "invoice") and _are_codes(cells)
        is_id = coded or identified(column.name) is not None
        if not (is_id or at == 0) or is_time(column) or not (column.kind == "text" or is_whole(column)):
            continue
        repeats = [rows for rows in sample.groups(column.name) if len(rows) > 1 and cells[rows[0]] is not None]
        filled = table.rows - (column.nulls or 0)
        if not repeats and not (
            table.origin == "file" and (column.distinct or filled) < filled * (1 if exact else 0.5)
        ):
            continue
        # A flight number or a room number comes back on another day, for another flight or stay.
        if says(column.name, "no|num|number|code") and sample.times:
            is_id &= sample.fixes(column.name, sample.times[0].name)
        thing = identified(column.name) or "order"
        whole = f"{re.escape(thing)} (?:total|value|amount)|^total$|freight|shipping"
        together = len(repeats) > 1 and all(rows[-1] - rows[0] < len(rows) for rows in repeats)
        fixed = [
            name for name in sample.amounts if together and name != column.name and sample.fixes(column.name, name)
        ]
        varied = {name for name in fixed if len({sample.cells[name][rows[0]] for rows in repeats}) > 4}
        copied = [name for name in fixed if says(name, whole) or (name in varied and not says(name, _EACH))]
        if is_id or copied:
            yield Fact(kind="repeats", column=column.name, amounts=copied)


def _are_codes(cells: Sequence[str | None]) -> bool:
    return all(re.fullmatch(r"\D{0,4}\d[\d-]+", cell) for cell in cells if cell)


def _totals(sample: Sample) -> Iterator[Fact]:
    for column in sample.labels:
        members = [cell for cell, _ in column.values] + column.matches
        if len(members) < 3 or not sample.amounts:
            continue
        found = _place_groups(column, members) or _total_members(column, members, sample)
        if found:
            yield Fact(kind="total", column=column.name, related=sample.fixing(column.name), cells=found)


def _place_groups(column: Column, members: list[str]) -> list[str]:
    if not says(column.name, "country|entity|location|nation|economy|geo|area"):
        return []
    groups = [cell for cell in members if _PLACE_GROUP.fullmatch(cell.lower())]
    return (
        groups if 2 * len(groups) <= len(members) and (len(members) > 12 or says(column.name, "country|entity")) else []
    )


def _total_members(column: Column, members: list[str], sample: Sample) -> list[str]:
    named = [cell for cell in members if _TOTAL.fullmatch(cell.strip().lower())]
    if named and not says(column.name, "brand|company|supplier|vendor|merchant|payee|operator|sponsor"):
        return named
    # Rates do not add up, and the first rows may lack a member. So where all have as many rows, "All" is enough.
    counts = {count for _, count in column.values}
    word = "all|overall|both|persons" + "|t" * ({cell.lower() for cell in members} == {"f", "m", "t"})
    if len(counts) == 1 and counts != {1} and (named := [cell for cell in members if re.fullmatch(word, cell.lower())]):
        return named
    if len(members) > 300 or (
        column.distinct == sample.size and not any(_MAYBE_TOTAL.fullmatch(m.lower()) for m in members)
    ):
        return []
    cells = sample.cells[column.name]
    others = [c.name for c in (*sample.labels, *sample.times) if not sample.fixes(c.name, column.name)]
    slices = [rows for rows in sample.groups(*others) if len(rows) > 2 and len({cells[at] for at in rows}) == len(rows)]
    for numbers in list(sample.amounts.values())[:3]:
        # In each slice (one country in one year, say), the member that is as large as all the others together.
        wholes: dict[str, set[float]] = defaultdict(set)
        hits: dict[str, int] = defaultdict(int)
        for rows in slices:
            top = max(rows, key=numbers.__getitem__)
            parts = [numbers[at] for at in rows if at != top and numbers[at] > 0]
            if len(parts) > 1 and math.isclose(sum(parts), numbers[top], rel_tol=0.005):
                wholes[cells[top] or ""].add(numbers[top])
                hits[cells[top] or ""] += 1
        for cell, sizes in wholes.items():
            if hits[cell] >= 0.8 * len(slices) and (len(sizes) > 1 or _MAYBE_TOTAL.fullmatch(cell.lower())):
                return [cell]
    return []


def _running(table: Table, sample: Sample) -> Iterator[Fact]:
    """A level, where the same things are listed again at each date, cannot be added up over time either."""
    time = next((column for column in sample.times if (column.distinct or 0) > 1), None)
    if time is None or not sample.amounts:
        return
    series = _series(sample, time)
    for name in sample.amounts:
        is_level = says(name, _LEVEL) and time.name in find_key(table, sample)
        if is_level or says(name, _CUMULATIVE) or any(_accumulates(name, steps, sample) for steps in series):
            yield Fact(kind="running", column=name, related=[time.name])


def _series(sample: Sample, time: Column) -> list[list[tuple[int, int]]]:
    """Ways to pair each row with the next in time: in the whole table, or within each value of a label."""
    cells = sample.cells[time.name]
    order: list[Any] = list(map(_number, cells)) if time.kind == "number" else [cell or "" for cell in cells]
    if time.kind == "text":
        order = list(range(sample.size))
    labels = [[c.name] for c in sample.labels if 1 < len(set(sample.cells[c.name])) <= sample.size / 2][:3]
    groupings = (sample.groups(*names) for names in ([], *labels))
    return [[pair for rows in groups for pair in pairwise(sorted(rows, key=order.__getitem__))] for groups in groupings]


def _accumulates(name: str, steps: list[tuple[int, int]], sample: Sample) -> bool:
    """It moves by another column's value at each step, or it never falls over more steps than chance allows."""
    numbers = sample.amounts[name]
    rises = [(numbers[b] - numbers[a], b) for a, b in steps[:200] if not math.isnan(numbers[b] - numbers[a])]
    moves = [(rise, at) for rise, at in rises if rise]
    if len(moves) < 3 or len({round(rise, 6) for rise, _ in moves}) < 2:
        return False
    for other, changes in sample.amounts.items():
        if other != name and all(abs(abs(rise) - abs(changes[at])) < 1e-6 for rise, at in moves[:3]):
            return sum(abs(abs(rise) - abs(changes[at])) < 1e-6 for rise, at in moves) >= 0.9 * len(moves)
    falls = sum(rise < 0 for rise, _ in moves)
    if says(name, "ytd|to date|so far"):
        return len(moves) >= 5 and falls <= len(moves) / 10
    counted = says(name, "total|reading|confirmed|case|death") and not says(name, "per|new|daily|monthly|annual")
    return counted and len(moves) >= 8 and falls <= len(moves) // 50


def _signed(sample: Sample) -> Iterator[Fact]:
    """As on a bank statement, where most rows are money out."""
    for name, numbers in sample.amounts.items():
        out, back = sum(number < 0 for number in numbers), sum(number > 0 for number in numbers)
        if 0 < back <= out and says(name, "amount|amt|value"):
            yield Fact(kind="signed", column=name)
