"""A catalog's tables and problems as a planner sees them, within a budget of tokens."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from itertools import islice

from analyst.tools.catalog import Catalog, Column, Problem, Table
from analyst.tools.profile.lines import BARE, BRIEF, FULL, Detail, clipped, size, sql_name, table_lines
from analyst.tools.tokens import count_tokens
from analyst.tools.words import Wording

_LEAST_TOKENS = 120
"""Less than this says too little about a table to be worth it."""
_INDEX_SHARE = 0.2
_MAX_PROBLEMS = 8
_MAX_CLASHES = 3


def describe(catalog: Catalog, question: str, *, budget: int, values: bool = True) -> str:
    """What does not fit is named as left out, least relevant first. With `values=False` no cell is shown."""
    problems = _problem_lines(catalog.problems, budget // 4)
    keys = "\n".join(islice(_key_clashes(catalog.tables), min(_MAX_CLASHES, budget // 400)))
    room = budget - count_tokens(problems) - count_tokens(keys)
    blocks = _whole(catalog.tables, room, values) or _ranked(catalog.tables, Wording(question), room, values)
    return "\n\n".join(filter(None, [*blocks, keys, problems]))


def _whole(tables: Sequence[Table], room: int, values: bool) -> list[str] | None:
    if 3 * sum(len(table.columns) for table in tables) > room:
        return None
    blocks = ["\n".join(table_lines(table, table.columns, FULL, values)) for table in tables]
    return blocks if count_tokens("\n\n".join(blocks)) <= room else None


def _ranked(tables: Sequence[Table], wording: Wording, room: int, values: bool) -> list[str]:
    ranked = sorted(tables, key=lambda table: -_table_relevance(table, wording))
    reserve = int(room * _INDEX_SHARE) if len(tables) * _LEAST_TOKENS > room and len(tables) > 1 else 0
    blocks: dict[str, str] = {}
    for place, table in enumerate(ranked):
        free = room - reserve
        if blocks and free < _LEAST_TOKENS // 2:
            break
        # A table leaves enough for those after it, but never more than half of what is free.
        share = max(free // 2, free - _LEAST_TOKENS * (len(ranked) - place - 1))
        if block := _fitted(table, wording, share, values) or _fitted(table, wording, free, values):
            blocks[table.name] = block
            room -= count_tokens(block) + 2
    left = [table for table in ranked if table.name not in blocks]
    return [*(blocks[table.name] for table in tables if table.name in blocks), _index(left, room, values)]


def _fitted(table: Table, wording: Wording, room: int, values: bool) -> str | None:
    def block(columns: Sequence[Column], detail: Detail) -> str | None:
        text = "\n".join(table_lines(table, columns, detail, values)) if 3 * len(columns) <= room else None
        return text if text and count_tokens(text) <= room else None

    for detail in (FULL, BRIEF, BARE):
        if whole := block(table.columns, detail):
            return whole
    # The first columns tend to be the keys.
    scores = [_column_relevance(column, wording) + 0.3 * (at < 3) for at, column in enumerate(table.columns)]
    order = sorted(range(len(scores)), key=lambda at: -scores[at])
    for detail in (BRIEF, BARE):
        count = min(len(order), room // 8)
        while count:
            if part := block([table.columns[at] for at in sorted(order[:count])], detail):
                return part
            count = count * 4 // 5
    return None


def _column_relevance(column: Column, wording: Wording) -> float:
    return wording.overlap(column.name) + max(map(wording.overlap, column.matches), default=0) / 2


def _table_relevance(table: Table, wording: Wording) -> float:
    columns = sorted((_column_relevance(column, wording) for column in table.columns), reverse=True)
    named = wording.overlap(table.name) + 2 * wording.overlap(table.caption)
    return named + sum(columns[:6]) + math.log10(1 + table.rows) / 2


def _index(tables: Sequence[Table], room: int, values: bool) -> str:
    if not tables:
        return ""
    lines = [f"Left out for space: {len(tables)} tables, which programs can still name"]
    room -= count_tokens(lines[0]) + 8
    for place, table in enumerate(tables):
        names = ", ".join(clipped(column.name, 20) for column in table.columns[:4]) + ", …" * (len(table.columns) > 4)
        caption = f" {clipped(table.caption, 40)}" if values and table.caption else ""
        line = f"- {sql_name(table.name)} ({size(table)}){caption}: {names}"
        room -= count_tokens(line) + 1
        if room < 0:
            lines.append(f"- and {len(tables) - place} more")
            break
        lines.append(line)
    return "\n".join(lines)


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
