"""Which tables and steps a program names."""

import ast
import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

_READERS = {"table", "value"}
_LONGEST_PARSED = 50_000


class Names(NamedTuple):
    """In lower case. A program that does not parse names nothing, and fails when it is run."""

    sure: frozenset[str] = frozenset()
    possible: frozenset[str] = frozenset()
    """Where a program computes a name, as in a loop over several steps, any text in it may be one."""


@lru_cache(maxsize=256)
def dependencies(steps: tuple[tuple[str, tuple[str, ...], Names], ...]) -> dict[str, tuple[str, ...]]:
    """For each step (its id, stated needs and names), those that it waits for. One that names itself means a table.

    A possible name makes no cycle: it is dropped instead, and one of a later step before one of an earlier step.
    """
    ids = [step_id for step_id, _, _ in steps]
    needs = {
        step_id: {other for other in ids if other in stated or (other != step_id and other.lower() in names.sure)}
        for step_id, stated, names in steps
    }
    guesses = [
        (place > at, step_id, other)
        for at, (step_id, _, names) in enumerate(steps)
        for place, other in enumerate(ids)
        if other.lower() in names.possible
    ]
    for _, step_id, other in sorted(guesses):
        reached = [other]
        for each in reached:
            reached += needs[each].difference(reached)
        if step_id not in reached:
            needs[step_id].add(other)
    return {step_id: tuple(other for other in ids if other in needs[step_id]) for step_id in ids}


def sql_names(program: str, dialect: str) -> Names:
    """
    >>> sorted(sql_names("WITH t AS (FROM Trips) SELECT 1 AS total FROM t JOIN zones USING (id)", "duckdb").sure)
    ['trips', 'zones']
    """
    return Names(_sql_names(program, dialect))


@lru_cache(maxsize=512)
def _sql_names(program: str, dialect: str) -> frozenset[str]:
    import sqlglot
    from sqlglot import exp
    from sqlglot.optimizer.scope import traverse_scope

    if len(program) > _LONGEST_PARSED:
        return _words_after_from(program)
    try:
        query = sqlglot.parse_one(program, read=dialect)
        if isinstance(query, exp.Command):
            return _words_after_from(program)
        # A CTE hides a table only in its own scope: `WITH t AS (FROM t)` still reads the table t.
        local = {
            id(table)
            for scope in traverse_scope(query)
            for table in scope.tables
            if table.name.lower() in {name.lower() for name in scope.cte_sources}
        }
    except (sqlglot.errors.SqlglotError, RecursionError):
        return _words_after_from(program)
    return frozenset(table.name.lower() for table in query.find_all(exp.Table) if table.name and id(table) not in local)


def _words_after_from(program: str) -> frozenset[str]:
    """For SQL that DuckDB may accept although sqlglot does not."""
    found = re.findall(r'\b(?:from|join|pivot|unpivot|summarize|describe)\s+"?(\w+)', program, re.IGNORECASE)
    return frozenset(name.lower() for name in found)


@lru_cache(maxsize=512)
def python_names(program: str) -> Names:
    """
    >>> python_names("result = table('trips')['fare'].sum()").sure
    frozenset({'trips'})
    """
    try:
        nodes = list(ast.walk(ast.parse(program)))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return Names()
    calls = [node for node in nodes if isinstance(node, ast.Call) and getattr(node.func, "id", None) in _READERS]
    firsts = [call.args[0] if call.args else None for call in calls]
    computed = not all(isinstance(first, ast.Constant) for first in firsts)
    return Names(_texts(firsts), _texts(nodes if computed else []))


def _texts(nodes: Sequence[ast.AST | None]) -> frozenset[str]:
    values = (node.value for node in nodes if isinstance(node, ast.Constant))
    return frozenset(value.lower() for value in values if isinstance(value, str))
