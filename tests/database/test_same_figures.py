"""The same queries on the same rows, in a server and in Parquet files."""

import asyncio
from pathlib import Path

import pytest

from analyst.tools.database import Databases, reading
from analyst.tools.sql import run_query
from tests.support.databases import SERVERS, fill_shop, new_database

pytestmark = pytest.mark.slow

CASES = [line.split(" ", 1) for line in (Path(__file__).parent / "queries.sql").read_text().splitlines()[1:]]
PARAMETERS = {"month": "2024-03", "least": 12.5, "status": "paid", "day": "2024-07-01"}


@pytest.fixture(scope="module", params=SERVERS)
async def shop(request, workers, tmp_path_factory):
    folder = tmp_path_factory.mktemp("shop")
    with new_database(request.param) as database:
        files = fill_shop(database, folder)
        databases = Databases(workers, folder, memory_mb=1024)
        await databases.open(database.url, "shop", question="", timeout=120)
        yield databases, files
        await databases.aclose()


@pytest.fixture
def counts(monkeypatch):
    """The rows of each scan. Scans run in a thread, which spares each case the start of a process."""
    found = []

    async def call(_, target, *arguments):
        rows = await asyncio.to_thread(reading.extract, *arguments)
        found.extend(rows)
        return rows

    monkeypatch.setattr("analyst.tools.remote.Children.call", call)
    return found


def cells(frame, ordered):
    """Doubles are added in another order. All else is alike down to its type and its number of decimals."""
    rows = [[f"{cell:.12g}" if isinstance(cell, float) else repr(cell) for cell in row] for row in frame.all_rows()]
    return rows if ordered else sorted(rows)


@pytest.mark.parametrize(("most", "sql"), CASES, ids=[f"line{at + 2}" for at in range(len(CASES))])
async def test_a_query_gives_what_it_gives_on_files(shop, counts, workers, tmp_path, most, sql):
    databases, files = shop
    found, expected = await asyncio.gather(
        databases.query(sql, {"targets": files["targets"]}, timeout=60, parameters=PARAMETERS),
        run_query(workers, sql, files, tmp_path, timeout=60, parameters=PARAMETERS),
    )
    ordered = " ORDER BY " in sql.rpartition(")")[2]
    assert found.frame.columns == expected.frame.columns
    assert cells(found.frame, ordered) == cells(expected.frame, ordered)
    assert sum(counts) <= int(most)


@pytest.mark.parametrize(
    ("sql", "said"),
    [
        (
            "SELECT sum(price) FROM orders WHERE status = 'retuned'",
            "matches nothing in orders. Near values: 'returned'",
        ),
        ("SELECT id FROM orders ORDER BY gift DESC LIMIT 1", "tie"),
        ("SELECT id FROM orders WHERE status IN ('paid', 'open') AND id = 11", None),
        ("SELECT id, median(target) FROM customers JOIN targets ON id = who WHERE id < 2 GROUP BY 1", None),
    ],
)
async def test_doubts_are_about_the_table_and_not_its_extract(shop, counts, sql, said):
    databases, files = shop
    result = await databases.query(sql, {"targets": files["targets"]}, timeout=60)
    text = " ".join(map(str, [*result.doubts, *result.warnings]))
    assert said in text if said else not text
