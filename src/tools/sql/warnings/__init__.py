"""What an analyst would check about a query that ran. Each check reads its syntax and probes the data."""

import contextlib
import itertools
import threading
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import duckdb
import sqlglot
from sqlglot import exp

from analyst.tools.results import Doubt
from analyst.tools.sql.query import Pruned
from analyst.tools.sql.warnings.casts import unparsed_cells
from analyst.tools.sql.warnings.filters import unmatched_values
from analyst.tools.sql.warnings.joins import lost_rows, multiplied_rows
from analyst.tools.sql.warnings.outcome import impossible_cells
from analyst.tools.sql.warnings.probe import DIALECT, Probe, text
from analyst.tools.sql.warnings.ties import tied_aggregates, tied_rows

CHECKS: tuple[Callable[[exp.Select, Probe], Iterator[Doubt | str]], ...] = (
    unmatched_values,
    tied_rows,
    tied_aggregates,
    unparsed_cells,
    multiplied_rows,
    lost_rows,
)
"""Each yields doubts, which suggest a wrong query, or plain warnings about a right one."""

_MAX_WARNINGS = 8


def find_warnings(
    connection: duckdb.DuckDBPyConnection,
    sql: str,
    *,
    seconds: float,
    pruned: Pruned | None = None,
    parameters: Mapping[str, Any] | None = None,
    result: str = "",
) -> list[Doubt | str]:
    """Those that were found within `seconds`. The answer already stands, so no fault in here may cost it.

    `result` names the table that holds what the query gave.
    """
    probe = Probe(connection, seconds, pruned or {}, parameters or {})
    done = threading.Event()
    alarm = threading.Thread(target=_interrupt, args=(connection, seconds, done))
    alarm.start()
    found: list[Doubt | str] = []
    with contextlib.suppress(Exception):
        selects = _selects(sql)
        for check, select in itertools.product(CHECKS, selects):
            with contextlib.suppress(Exception):
                found.extend(check(select, probe))
        # Any other doubt is the likelier cause of an impossible result.
        if result and not any(isinstance(each, Doubt) for each in found):
            found.extend(impossible_cells(selects[0].root(), result, probe))
    done.set()
    alarm.join()
    return list(dict.fromkeys(found))[:_MAX_WARNINGS]


def prepare() -> None:
    """sqlglot builds its tables on first use. In a fork server, that is once for all the children."""
    text(_selects("SELECT a, sum(b) FROM t JOIN u USING (a) WHERE c = '' GROUP BY 1 ORDER BY 2 LIMIT 1")[0])


def _interrupt(connection: duckdb.DuckDBPyConnection, seconds: float, done: threading.Event) -> None:
    """Again and again, because an interrupt that falls between two probes is lost."""
    while not done.wait(seconds):
        connection.interrupt()
        seconds = 0.02


def _selects(sql: str) -> list[exp.Select]:
    selects = list(sqlglot.parse_one(sql, dialect=DIALECT).find_all(exp.Select))
    for select in selects:
        # When FROM comes first, sqlglot hangs the joins on the first table.
        if (source := select.args.get("from_")) and (joins := source.this.args.pop("joins", None)):
            select.set("joins", joins + (select.args.get("joins") or []))
    return selects
