"""A computed column that cannot be right: it is infinite or not a number, or it is NULL in every row."""

from collections.abc import Iterator

from sqlglot import exp

from analyst.tools.results import Doubt
from analyst.tools.sql.engine import quote_name
from analyst.tools.sql.warnings.probe import Probe

_MAX_COLUMNS = 100


def impossible_cells(query: exp.Expr, result: str, probe: Probe) -> Iterator[Doubt]:
    if not isinstance(query, exp.Query) or (query.is_star and not query.find(exp.Func, exp.Div)):
        return
    columns = probe.rows(f"SELECT column_name, column_type FROM (DESCRIBE {result})")[:_MAX_COLUMNS]
    measures = [
        f"count({name}), {f'bool_or(NOT isfinite({name}))' if kind in ('DOUBLE', 'FLOAT') else 'false'}"
        for name, kind in ((quote_name(name), kind) for name, kind in columns)
    ]
    [(rows, *found)] = probe.rows(f"SELECT count(*), {', '.join(measures)} FROM {result}")
    items = [] if query.is_star else [item.unalias() for item in query.selects]
    for at, (name, _) in enumerate(columns):
        filled, infinite = found[2 * at : 2 * at + 2]
        if infinite:
            yield Doubt(f"The result's {name} is infinite or not a number, as after a division by zero.")
        elif rows and not filled and len(items) == len(columns) and _should_be_filled(items[at], query):
            yield Doubt(f"The result's {name} is NULL{' in every row' * (rows > 1)}.")


def _should_be_filled(item: exp.Expr, query: exp.Query) -> bool:
    """A NULL that the query writes or looks for is meant, and a stored cell beside others may just be blank."""
    if isinstance(item, exp.Column):
        sought = any(test.this == item for test in query.find_all(exp.Is))
        return not sought and (len(query.selects) == 1 or any(join.side for join in query.find_all(exp.Join)))
    return not isinstance(item.this if isinstance(item, exp.Cast) else item, exp.Null)
