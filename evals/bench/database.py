"""An aggregate on a live database, beside the database's own time for it."""

import asyncio
import os
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from analyst.tools.database import Databases
from analyst.tools.workers import Workers
from evals.bench.measures import Row, median_seconds, peak_memory
from tests.support.databases import SERVERS, Database, new_database

_AGGREGATE = (
    "SELECT region, sum(price * quantity), avg(price), count(*) FROM {} WHERE status <> 'returned' GROUP BY region"
)
_NOT_IN_STAGES = "SELECT stddev(price) FROM sales"
_COLUMNS = "id int PRIMARY KEY, region varchar(20), status varchar(20), quantity int, price decimal(10, 2)"
_CELLS = """seq, concat('region ', seq % 12), CASE WHEN seq % 9 = 0 THEN 'returned' ELSE 'paid' END,
    seq % 7, seq % 9001 * 0.01"""


def aggregates(rows: int = 10_000_000) -> Iterator[Row]:
    for server in SERVERS:
        if not os.environ.get(f"ANALYST_TEST_{server.upper()}"):
            print(f"{server} is left out: it needs a server. See docs/performance.md.", file=sys.stderr)
            continue
        with new_database(server) as database, tempfile.TemporaryDirectory() as folder, asyncio.Runner() as runner:
            _fill(database, "sales", rows)
            _fill(database, "few", 100)
            yield from _measure(database, Path(folder), runner, f"{rows:,} rows in {server}")


def _fill(database: Database, table: str, rows: int) -> None:
    numbers = f"generate_series(1, {rows}) AS seq" if database.postgres else f"seq_1_to_{rows}"
    database.run(
        f"CREATE TABLE {table} ({_COLUMNS})",
        f"INSERT INTO {table} SELECT {_CELLS} FROM {numbers}",
        f"VACUUM ANALYZE {table}" if database.postgres else f"ANALYZE TABLE {table}",
    )


def _measure(database: Database, folder: Path, runner: asyncio.Runner, label: str) -> Iterator[Row]:
    """Start-up is the time of the same query on 100 rows."""
    workers = Workers()
    databases = Databases(workers, folder)

    def ask(sql: str) -> None:
        runner.run(databases.query(sql, {}, timeout=600))

    def memory(sql: str) -> float:
        with peak_memory() as peak:
            ask(sql)
            return peak()

    try:
        runner.run(databases.open(database.url, "bench", question="", timeout=60))
        large, small = _AGGREGATE.format("sales"), _AGGREGATE.format("few")
        works = partial(ask, large), partial(ask, small), partial(database.run, large)
        seconds, start_up, own = median_seconds(*works, repeats=5)
        yield Row(
            f"An aggregate on {label}, above {start_up:.2f} s of start-up; its own time",
            "s",
            seconds - start_up,
            own,
            1.3,
        )
        yield Row("Its memory", "MB", memory(large), None, 300, times=False)
        yield Row(
            "Memory when a column of every row has to come out", "MB", memory(_NOT_IN_STAGES), None, 500, times=False
        )
    finally:
        runner.run(databases.aclose())
        runner.run(workers.aclose())
