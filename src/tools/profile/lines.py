"""One table's profile as lines of text, at a chosen level of detail."""

from __future__ import annotations

import json
import re
import sys
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby
from os.path import commonprefix

from analyst.tools.catalog import Column, Fact, Link, Note, Table
from analyst.tools.facts.finding import facts_of
from analyst.tools.facts.names import identified
from analyst.tools.facts.statements import is_news, percent, said, shown
from analyst.tools.profile.families import Family
from analyst.tools.words import words

# The keywords that DuckDB does not take as a bare name.
KEYWORDS = frozenset(
    """all analyse analyze and anti any array as asc asof asymmetric at authorization binary both by case cast check
    collate collation column columns concurrently constraint create cross default deferrable desc describe
    distinct do else end except false fetch for foreign freeze from full generated glob group having ilike in
    initially inner intersect into is isnull join lambda lateral leading left like limit map natural not notnull
    null offset on only or order outer overlaps pivot pivot_longer pivot_wider placing positional primary qualify
    references returning right select semi show similar some struct summarize symmetric table tablesample then to
    trailing true try_cast tuple union unique unpack unpivot using variadic verbose when where window with""".split()  # noqa: SIM905
)


@dataclass(frozen=True)
class Detail:
    values: int
    """A text column lists all its values when it has no more than this."""
    rows: int
    chars: int
    """Where a cell is clipped."""
    plain_changes: bool = True
    whole: bool = False
    """Whether a small table shows all its rows, in place of their summaries."""


WHOLE = Detail(values=30, rows=2, chars=60, whole=True)
FULL = Detail(values=30, rows=2, chars=60)
BRIEF = Detail(values=6, rows=1, chars=30)
BARE = Detail(values=0, rows=0, chars=30, plain_changes=False)

_WHOLE_CHARS = 300
_ORIGINS = {"file": [], "database": ["database table"], "lake": ["remote data set"]}


def sql_name(name: str) -> str:
    """
    >>> print(sql_name("fare"), sql_name("order"), sql_name("2024_sales"))
    fare "order" "2024_sales"
    """
    plain = re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name) and name.lower() not in KEYWORDS
    return name if plain else '"' + name.replace('"', '""') + '"'


def clipped(text: str, chars: int) -> str:
    """On one line, so that no cell can pass for a line of the profile."""
    return re.sub(r"[\x00-\x1f\x85\u2028\u2029]+", " ", text if len(text) <= chars else text[:chars] + "…")


def size(table: Table) -> str:
    if table.rows_estimated and not table.rows:
        return "rows not counted"
    return f"{'about ' * table.rows_estimated}{table.rows} row{'s' * (table.rows != 1)}"


def member_names(table: Table, values: bool) -> str:
    groups = table.groups(values) if isinstance(table, Family) else {}
    told = (f"{compact(names)} ({clipped(label, 100)})" for label, names in groups.items())
    return "; ".join(told) or compact(table.members)


def compact(names: Iterable[str]) -> str:
    """Names with what they share written once, as a shell writes them.

    >>> compact(["t1", "t2", "t3", "t4", "t7", "shop_north", "shop_south", "shop_west", "order"])
    't{1..4,7}, shop_{north,south,west}, order'
    """
    numbered, begun, parts = defaultdict(list), defaultdict(list), []
    for name in names:
        found = re.fullmatch(r"(.*?)([0-9]{1,9})([^0-9]*)", name)
        start, digits, end = found.groups() if found else (name, "", "")
        numbered[start, end, bool(found)].append(digits)
    for (start, end, _), numbers in numbered.items():
        if len(numbers) > 2 and numbers[0]:
            parts.append(f"{start}{{{_ranges(numbers)}}}{end}")
        else:
            for digits in numbers:
                name = start + digits + end
                begun[name.partition("_")[0]].append(name)
    for alike in begun.values():
        start = "".join(commonprefix(alike).rpartition("_")[:2])  # noqa: RUF071 (these are not paths)
        parts += [f"{start}{{{','.join(name[len(start) :] for name in alike)}}}"] if start and len(alike) > 2 else alike
    return clipped(", ".join(parts), sys.maxsize)


def _ranges(numbers: list[str]) -> str:
    steps = groupby(enumerate(sorted(numbers, key=int)), key=lambda pair: int(pair[1]) - pair[0])
    runs = ([digits for _, digits in run] for _, run in steps)
    return ",".join(f"{run[0]}..{run[-1]}" if len(run) > 2 else ",".join(run) for run in runs)


def table_lines(
    table: Table, columns: Sequence[Column], detail: Detail, values: bool, other_names: int = 100
) -> list[str]:
    """`other_names` is how many characters may go to naming the columns that are left out."""
    whole = detail.whole and values and table.origin == "file" and 0 < table.rows == len(table.sample)
    lines = _heading(table, values, whole)
    lines += [_column_line(table, column, BARE if whole else detail, values and not whole) for column in columns]
    kept = {column.name for column in columns}
    if left := [column.name for column in table.columns if column.name not in kept]:
        lines.append(f"{len(left)} more columns left out: {clipped(compact(left), other_names)}")
    if values and detail.rows and table.sample:
        places = [at for at, column in enumerate(table.columns) if column.name in kept]
        rows, chars = (table.sample, _WHOLE_CHARS) if whole else (table.sample[: detail.rows], detail.chars // 2)
        lines.append("All rows:" if whole else "First rows:" if table.origin == "file" else "Sample rows:")
        lines += ["|".join(_cell(row[at], chars) for at in places) for row in rows]
    for fact in facts_of(table):
        if fact.column in kept and _is_news(fact):
            cells = f": {shown(fact.cells, 2 if fact.kind == 'choices' else 6)}" if values and fact.cells else ""
            lines.append(clipped(f"Mind that {said(fact)}{cells}", 400))
    return lines + _note_lines(table, kept, detail, values)


def _heading(table: Table, values: bool, whole: bool) -> list[str]:
    # A file's name says nothing more where the table is named after it.
    named = words(table.source.rpartition(".")[0].rpartition("/")[2]) == words(table.name) and len(table.source) > 40
    facts = (
        _ORIGINS[table.origin]
        + [clipped(table.source, 80)] * (table.source != table.name and not named)
        + [size(table)]
    )
    if table.repeated_rows:
        facts.append(f"{table.repeated_rows} of them repeats")
    if table.primary_key or (len(table.key) > 1 and not whole):
        facts.append(f"key {'+'.join(map(sql_name, table.primary_key or table.key))}")
    caption = f", titled {clipped(table.caption, 240)}" if table.caption and values else ""
    lines = [f"Table {sql_name(table.name)} ({', '.join(facts)}){caption}"]
    if table.incomplete:
        lines.append(f"Only a part was read: {clipped(table.incomplete, 200)}")
    if table.members:
        lines.append(f"It combines {len(table.members)} tables: {member_names(table, values)}")
    if table.partitions:
        lines.append(f"Partitioned by {', '.join(map(sql_name, table.partitions))}")
    return lines


def _is_news(fact: Fact) -> bool:
    """That an id repeats shows in its distinct count."""
    return is_news(fact) and (fact.kind != "repeats" or bool(fact.amounts) or identified(fact.column) is None)


def _cell(text: str | None, chars: int) -> str:
    return "" if text is None else clipped(text, chars).replace("|", "\\|")


def _column_line(table: Table, column: Column, detail: Detail, values: bool) -> str:
    head = f"{sql_name(column.name)} {clipped(column.type, 200)}" + (f" in {column.unit}" if column.unit else "")
    facts = [_link(link) for link in table.links if link.columns[:1] == [column.name]]
    if column.nulls:
        facts.append("all null" if column.nulls == table.rows else f"{column.nulls} null")
    items = values and detail.values and _items_tell(column)
    if items:
        listing = _quoted(column.items, 30) if column.type.startswith("VARCHAR") else ",".join(column.items)
        facts.append(f"{'holds ' * (column.kind == 'nested')}{listing}")
    elif values and column.min is not None and column.max is not None and detail.values:
        low, high = _short(column.min), _short(column.max)
        facts.append(f"always {low}" if low == high else f"{low} to {high}")
    listed = _listed(table, column, detail) if values else []
    complete = listed and len(listed) == len(column.values) and not column.values_cut
    if column.distinct and not (complete or items) and detail.values and _count_tells(table, column):
        facts.append("unique" if column.distinct == table.rows else f"{column.distinct} distinct")
    if listed:
        word = "" if complete else "top " if column.values[0][1] > 1 else "e.g. "
        facts.append(word + _quoted(listed, detail.chars) + ("" if complete else " …"))
    if values and (matches := [match for match in column.matches if match not in listed]):
        facts.append(f"like the question: {_quoted(matches[: 5 if detail.values > 6 else 3], 120)}")
    comment = f" -- {clipped(column.comment, 3 * detail.chars)}" if column.comment else ""
    return f"- {head}{': ' if facts else ''}{'; '.join(facts)}{comment}"


def _link(link: Link) -> str:
    together = f"with {', '.join(map(sql_name, link.columns[1:]))} " if len(link.columns) > 1 else ""
    matched = "" if link.matched in (None, 1) else f" ({percent(link.matched or 0)} match)"
    return f"{together}→ {sql_name(link.table)}.{'+'.join(map(sql_name, link.to))}{matched}"


def _items_tell(column: Column) -> bool:
    """Whole numbers with no gap are told as well by their range."""
    items = column.items
    return bool(items) and (column.kind == "nested" or int(items[-1]) - int(items[0]) >= len(items))


def _count_tells(table: Table, column: Column) -> bool:
    """A number's distinct count matters when it shows a code or a key."""
    if column.kind in ("text", "nested") or identified(column.name) is not None:
        return True
    distinct = column.distinct or 0
    return column.kind != "boolean" and table.rows > 20 and (1 < distinct <= 12 or distinct == table.rows)


def _listed(table: Table, column: Column, detail: Detail) -> list[str]:
    """All its values if they are few and short. A longer list is worth it only for words that recur."""
    cells = [cell for cell, _ in column.values]
    labels = column.distinct != table.rows and bool(cells) and cells[0][:1].isalpha()
    most = detail.values if labels and not (table.members and column.name == "source_file") else min(detail.values, 12)
    if len(cells) <= most and sum(map(len, cells)) <= 20 * most:
        return cells
    return cells[: min(detail.values // 6, 1 if len(cells[0]) > 30 else 3)]


def _quoted(cells: Sequence[str], chars: int) -> str:
    return ",".join(json.dumps(clipped(cell, chars), ensure_ascii=False) for cell in cells)


def _short(value: str) -> str:
    return f"{float(value):.6g}" if re.fullmatch(r"-?[0-9]{1,6}\.[0-9]{5,}(?:e.*)?", value) else value


def _note_lines(table: Table, kept: set[str], detail: Detail, values: bool) -> list[str]:
    """Columns that have the same note share it."""
    told: dict[str, list[str]] = {}
    for note in table.notes:
        if (note.column is None or note.column in kept) and (detail.plain_changes or note.level != "change"):
            told.setdefault(_note_text(note, values), []).extend([sql_name(note.column)] if note.column else [])
    if not told:
        return []
    raw = f" (as typed: {sql_name(table.raw_name)}, all VARCHAR)" if table.raw_path else ""
    notes = (f"{', '.join(names)}: {text}" if names else text for text, names in told.items())
    return [f"{'Cleaning' if raw else 'Notes'}{raw}: {'; '.join(notes)}"]


def _note_text(note: Note, values: bool) -> str:
    """Notes quote cells after a colon. One that does so elsewhere is withheld whole."""
    if values or not note.shows_cells:
        return clipped(note.text, 300)
    told, colon, _ = note.text.partition(': "')
    return told if colon and '"' not in told else f"a {note.level} that quotes cells is withheld"
