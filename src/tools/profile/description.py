"""A catalog's tables, metrics and problems as a planner sees them, within a budget of tokens."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

from analyst.tools.catalog import Catalog, Column, Metric, Problem, Table
from analyst.tools.profile.families import Family
from analyst.tools.profile.lines import (
    BARE,
    BRIEF,
    FULL,
    WHOLE,
    Detail,
    clipped,
    compact,
    member_names,
    size,
    sql_name,
    table_lines,
)
from analyst.tools.profile.relevance import column_relevance, ranked
from analyst.tools.tokens import count_tokens
from analyst.tools.words import Wording

_LEAST_TOKENS = 120
"""Less than this says too little about a table to be worth it."""
_TINY_CELLS = 36
_INDEX_SHARE = 0.3
_MOST_LINES = 100
_INDEX_COLUMNS = 12
_NAMES_CHARS = 20_000
"""Tables are named even past the budget, up to this length."""
_MAX_PROBLEMS = 8
_MAX_CLASHES = 3


def describe(catalog: Catalog, question: str, *, budget: int, values: bool = True) -> str:
    """The less a table bears on the question, the less is said of it, down to its name alone.

    With `values=False` no cell is shown.
    """
    wording = Wording(question)
    members = {name for table in catalog.tables for name in table.members}
    named = {table.name: table for table in catalog.tables}
    tables = [_with_hints(table, wording) for table in catalog.tables if table.name not in members]
    tables = [Family.of(t, [named[name] for name in t.members if name in named]) if t.members else t for t in tables]
    clashes = "\n".join(islice(_key_clashes(tables), min(_MAX_CLASHES, budget // 400)))
    after = [
        clashes,
        _metric_lines(catalog.metrics, wording, budget // 4),
        _problem_lines(catalog.problems, budget // 4),
    ]
    room = budget - sum(map(count_tokens, after))
    alone = len(tables) == 1 and not catalog.documents and _is_summed_up(tables[0])
    blocks = _all(tables, FULL if alone else WHOLE, room, values) or _by_rank(tables, wording, room, values)
    return "\n\n".join(filter(None, [*blocks, *after]))


def _with_hints(table: Table, wording: Wording) -> Table:
    """Of the values that resemble the question, only those that it seems to mean."""
    columns = [
        column.model_copy(update={"matches": wording.meant(column.matches)}) if column.matches else column
        for column in table.columns
    ]
    return table.model_copy(update={"columns": columns})


def _is_summed_up(table: Table) -> bool:
    """Whether its summaries say enough. They do not for sentences, and a tiny table costs little more whole."""
    sentences = any(len(cell.split()) > 5 for column in table.columns for cell, _ in column.values[:3])
    return table.rows * len(table.columns) > _TINY_CELLS and not sentences


def _all(tables: Sequence[Table], detail: Detail, room: int, values: bool) -> list[str] | None:
    if 3 * sum(len(table.columns) for table in tables) > room:
        return None
    blocks = ["\n".join(table_lines(table, table.columns, detail, values)) for table in tables]
    return blocks if count_tokens("\n\n".join(blocks)) <= room else None


def _by_rank(tables: Sequence[Table], wording: Wording, room: int, values: bool) -> list[str]:
    order = ranked(tables, wording)
    names = min(count_tokens(_names(order[1:])), room * 3 // 4)
    lines = [count_tokens(_index_line(table, values)) for table in order[:_MOST_LINES]]
    blocks: dict[str, str] = {}
    for place, table in enumerate(order):
        # Room is kept for a line on each later table, or else for all their names and some lines.
        later = sum(lines[place + 1 :]) if len(order) <= _MOST_LINES else room
        free = room - min(later + 20 * bool(later), max(names, names // 2 + int(room * _INDEX_SHARE)))
        if blocks and free < _LEAST_TOKENS // 2:
            break
        # A table leaves enough for those after it, but never more than half of what is free.
        share = max(free // 2, free - _LEAST_TOKENS * (len(order) - place - 1))
        fitted = (_fitted(table, wording, each, values, terse=len(order) > 4) for each in (share, free))
        if block := next(filter(None, fitted), None):
            blocks[table.name] = block
            room -= count_tokens(block) + 2
    left = [table for table in order if table.name not in blocks]
    return [*(blocks[table.name] for table in tables if table.name in blocks), _index(left, room, values)]


def _fitted(table: Table, wording: Wording, room: int, values: bool, *, terse: bool) -> str | None:
    """The most that fits. With `terse`, routine cleaning goes unsaid."""

    def block(columns: Sequence[Column], detail: Detail) -> str | None:
        detail = replace(detail, plain_changes=False) if terse else detail
        text = "\n".join(table_lines(table, columns, detail, values, room)) if 3 * len(columns) <= room else None
        return text if text and count_tokens(text) <= room else None

    for detail in (WHOLE, FULL, BRIEF, BARE):
        if whole := block(table.columns, detail):
            return whole
    # The first columns tend to be the keys.
    scores = [column_relevance(column, wording) + 0.3 * (at < 3) for at, column in enumerate(table.columns)]
    order = sorted(range(len(scores)), key=lambda at: -scores[at])
    for detail in (BRIEF, BARE):
        count = min(len(order), room // 8)
        while count:
            if part := block([table.columns[at] for at in sorted(order[:count])], detail):
                return part
            count = count * 4 // 5
    return None


def _index(tables: Sequence[Table], room: int, values: bool) -> str:
    """A line for as many tables as leave room to name the rest."""
    lines = [_index_line(table, values) for table in tables[: max(room, 0) // 10]]
    while tables:
        text = "\n".join(filter(None, ["Other tables, left out for space:", *lines, _names(tables[len(lines) :])]))
        if not lines or count_tokens(text) <= room:
            return text
        del lines[len(lines) * 9 // 10 :]
    return ""


def _index_line(table: Table, values: bool) -> str:
    links = {link.columns[0]: f" → {link.table}" for link in table.links if link.columns}
    columns = table.columns[: _INDEX_COLUMNS if len(table.columns) <= 2 * _INDEX_COLUMNS else 4]
    names = [clipped(column.name, 30) + links.get(column.name, "") for column in columns]
    caption = f" {clipped(table.caption, 50)}" if values and table.caption else ""
    members = f"; it combines {member_names(table, values)}" if table.members else ""
    more = ", …" * (len(columns) < len(table.columns))
    part = ", read in part" * bool(table.incomplete)
    return f"- {sql_name(table.name)} ({size(table)}{part}){caption}: {', '.join(names)}{more}{members}"


def _names(tables: Sequence[Table]) -> str:
    names = compact(name for table in tables for name in (table.name, *table.members))
    cut = " (SHOW TABLES lists the rest)" * (len(names) > _NAMES_CHARS)
    return f"- {clipped(names, _NAMES_CHARS)}{cut}" if tables else ""


def _metric_lines(metrics: Sequence[Metric], wording: Wording, room: int) -> str:
    """Those that share a word with the question are defined, and the others named."""
    scores = {metric.name: wording.overlap(metric.name) + wording.overlap(metric.about) / 2 for metric in metrics}
    lines: list[str] = []
    others = []
    for metric in sorted(metrics, key=lambda metric: -scores[metric.name]):
        about = f" -- {clipped(metric.about, 200)}" if metric.about else ""
        line = f"Metric {metric.name}, as agreed, over {sql_name(metric.table)}: {metric.sql.strip()}{about}"
        if scores[metric.name] and (not lines or count_tokens("\n".join([*lines, line])) <= room):
            lines.append(line)
        else:
            others.append(metric.name)
    return "\n".join(lines + [f"Other metrics: {clipped(', '.join(others), room)}"] * bool(others))


def _key_clashes(tables: Sequence[Table]) -> Iterator[str]:
    """Each file is typed by itself, so one `A7` or `007` makes a key text that is a number in another file."""
    numbers = {c.name.lower(): table for table in tables for c in table.columns if c.type.endswith(("INT", "INTEGER"))}
    for table in tables:
        for column in table.columns:
            other = numbers.get(column.name.lower())
            digits = [cell for cell, _ in column.values if cell.isdecimal()] if other else []
            if other and other.source != table.source and 2 * len(digits) > len(column.values):
                name = sql_name(clipped(column.name, 40))
                yield (
                    f"{name} is a number in {sql_name(other.name)} but text in {sql_name(table.name)}: "
                    f"to join them, use TRY_CAST({name} AS BIGINT)"
                )


def _problem_lines(problems: Sequence[Problem], room: int) -> str:
    lines: list[str] = []
    for problem in problems[:_MAX_PROBLEMS]:
        line = f"Could not read {clipped(problem.source, 100)}: {clipped(problem.cause, 200)}"
        room -= count_tokens(line)
        if lines and room < 0:
            break
        lines.append(line)
    if left := len(problems) - len(lines):
        lines.append(f"{left} more could not be read")
    return "\n".join(lines)
