"""Which tables and steps a program names."""

import ast
import re
from functools import lru_cache

_READERS = {"table", "value"}
_LONGEST_PARSED = 50_000


def names_in(program: str, language: str) -> set[str]:
    """The names that a program reads, in lower case. One that does not parse names nothing, and fails when run.

    >>> sorted(names_in("WITH t AS (FROM Trips) SELECT 1 AS total FROM t JOIN zones USING (id)", "duckdb"))
    ['trips', 'zones']
    >>> names_in("result = table('trips')['fare'].sum()", "python")
    {'trips'}
    """
    return set(_python_names(program) if language == "python" else _sql_names(program, language))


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
def _python_names(program: str) -> frozenset[str]:
    try:
        nodes = list(ast.walk(ast.parse(program)))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return frozenset()
    calls = [node for node in nodes if isinstance(node, ast.Call) and getattr(node.func, "id", None) in _READERS]
    firsts = [call.args[0] if call.args else None for call in calls]
    # With a computed name, as in a loop over several steps, any text in the program may be one.
    candidates = firsts if all(isinstance(first, ast.Constant) for first in firsts) else nodes
    texts = (node.value for node in candidates if isinstance(node, ast.Constant))
    return frozenset(text.lower() for text in texts if isinstance(text, str))
