"""One table's profile as lines of text, at a chosen level of detail."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass

from analyst.tools.catalog import Column, Note, Table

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


FULL = Detail(values=12, rows=2, chars=60)
BRIEF = Detail(values=4, rows=1, chars=30)
BARE = Detail(values=0, rows=0, chars=30, plain_changes=False)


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
    return f"{'about ' * table.rows_estimated}{table.rows} row{'s' * (table.rows != 1)}"


def table_lines(table: Table, columns: Sequence[Column], detail: Detail, values: bool) -> list[str]:
    facts = [clipped(table.source, 80)] * (table.source != table.name) + [size(table)]
    if table.repeated_rows:
        facts.append(f"{table.repeated_rows} of them repeats")
    caption = f", titled {clipped(table.caption, 100)}" if table.caption and values else ""
    lines = [f"Table {sql_name(table.name)} ({', '.join(facts)}){caption}"]
    if table.partitions:
        lines.append(f"Partitioned by {', '.join(map(sql_name, table.partitions))}")
    lines += [_column_line(table, column, detail, values) for column in columns]
    kept = {column.name for column in columns}
    if left := len(table.columns) - len(columns):
        names = [sql_name(clipped(column.name, 40)) for column in table.columns if column.name not in kept]
        shown = names if left <= 8 else [*names[:5], "…", *names[-2:]]
        lines.append(f"{left} more columns left out: {', '.join(shown)}")
    if values and detail.rows and table.sample:
        places = [at for at, column in enumerate(table.columns) if column.name in kept]
        rows = table.sample[: detail.rows]
        lines += ["First rows:", *("|".join(_cell(row[at], detail.chars // 2) for at in places) for row in rows)]
    return lines + _note_lines(table, kept, detail, values)


def _cell(text: str | None, chars: int) -> str:
    return "" if text is None else clipped(text, chars).replace("|", "\\|")


def _column_line(table: Table, column: Column, detail: Detail, values: bool) -> str:
    head = f"{sql_name(column.name)} {clipped(column.type, 200)}" + (f" in {column.unit}" if column.unit else "")
    facts = []
    if column.nulls:
        facts.append("all null" if column.nulls == table.rows else f"{column.nulls} null")
    if values and column.min is not None and column.max is not None and detail.values:
        low, high = _short(column.min), _short(column.max)
        facts.append(f"always {low}" if low == high else f"{low} to {high}")
    listed = _listed(column, detail) if values else []
    complete = listed and len(listed) == len(column.values) and not column.values_cut
    if column.distinct and not complete and detail.values and _count_tells(table, column):
        facts.append("unique" if column.distinct == table.rows else f"{column.distinct} distinct")
    if listed:
        word = "" if complete else "top " if column.values[0][1] > 1 else "e.g. "
        facts.append(word + _quoted(listed, detail.chars) + ("" if complete else " …"))
    if values and (matches := [match for match in column.matches if match not in listed]):
        facts.append(f"like the question: {_quoted(matches[: 3 + detail.values // 4], 120)}")
    return f"- {head}{': ' if facts else ''}{'; '.join(facts)}"


def _count_tells(table: Table, column: Column) -> bool:
    """A number's distinct count matters when it shows a code or a key."""
    if column.kind in ("text", "nested"):
        return True
    distinct = column.distinct or 0
    return column.kind != "boolean" and table.rows > 20 and (1 < distinct <= 12 or distinct == table.rows)


def _listed(column: Column, detail: Detail) -> list[str]:
    cells = [cell for cell, _ in column.values]
    if len(cells) <= detail.values and sum(map(len, cells)) <= 20 * detail.values:
        return cells
    return cells[: min(detail.values // 3, 1 if len(cells[0]) > 30 else 3)]


def _quoted(cells: Sequence[str], chars: int) -> str:
    return ",".join(json.dumps(clipped(cell, chars), ensure_ascii=False) for cell in cells)


def _short(value: str) -> str:
    return f"{float(value):.6g}" if re.fullmatch(r"-?[0-9]{1,6}\.[0-9]{5,}(?:e.*)?", value) else value


def _note_lines(table: Table, shown: set[str], detail: Detail, values: bool) -> list[str]:
    """Columns that have the same note share it."""
    said: dict[str, list[str]] = {}
    for note in table.notes:
        if (note.column is None or note.column in shown) and (detail.plain_changes or note.level != "change"):
            said.setdefault(_note_text(note, values), []).extend([sql_name(note.column)] if note.column else [])
    if not said:
        return []
    raw = f" (as typed: {sql_name(table.raw_name)}, all VARCHAR)" if table.raw_path else ""
    notes = (f"{', '.join(names)}: {text}" if names else text for text, names in said.items())
    return [f"{'Cleaning' if raw else 'Notes'}{raw}: {'; '.join(notes)}"]


def _note_text(note: Note, values: bool) -> str:
    """Notes quote cells after a colon. One that does so elsewhere is withheld whole."""
    if values or not note.shows_cells:
        return clipped(note.text, 300)
    said, colon, _ = note.text.partition(': "')
    return said if colon and '"' not in said else f"a {note.level} that quotes cells is withheld"
