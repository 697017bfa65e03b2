"""The same questions on a real Spark Connect server and on DuckDB. The cluster sees the bucket as a folder."""

import datetime as dt
import socket
from decimal import Decimal

import pytest

from analyst.tools.errors import ToolError
from tests.support.lake import server, write

pytestmark = pytest.mark.slow

QUESTIONS = {
    "busiest depot": ["SELECT depot, count(*) AS n FROM lake1 WHERE year BETWEEN 2019 AND 2022 GROUP BY 1 ORDER BY n"],
    "trend of the wait": [
        f"WITH waits AS (SELECT year, avg({wait}) AS days FROM lake1 WHERE depot = '33_10' GROUP BY 1) "
        "SELECT regr_slope(days, year) FROM waits"
        for wait in (
            "delivered_on - try_strptime(booked_on, '%d-%m-%Y')::DATE",
            "datediff(delivered_on, try_to_date(booked_on, 'dd-MM-yyyy'))",
        )
    ],
    "a column that some files lack": [
        f"SELECT outcome, max(delivered_on), {middle}(shipment, 0.5) FROM lake1 GROUP BY 1 ORDER BY 1 NULLS LAST"
        for middle in ("quantile_cont", "percentile")
    ],
    "a local table": ["SELECT sum(fee), min(since) FROM lake1 JOIN fees USING (depot)"],
    "no file at all": ["SELECT count(*) FROM lake1 WHERE year = 1999"],
}


@pytest.fixture
def open_lake(make_lake, s3, freight):
    async def run(**settings):
        mapped = [f"{freight.bucket}={freight.root / freight.bucket}"]
        lake = make_lake(
            **{"endpoint": s3, "spark_url": server("ANALYST_TEST_SPARK"), "spark_paths": mapped, **settings}
        )
        await lake.open(freight.location, "lake1", question="", timeout=60)
        return lake

    return run


async def test_spark_and_duckdb_agree(open_lake, tmp_path):
    lake, local = await open_lake(), {"fees": tmp_path / "fees.parquet"}
    write(local["fees"], depot=["33_10", "7_2"], fee=[Decimal("1.25"), None], since=[dt.date(2020, 2, 29), None])
    for question, queries in QUESTIONS.items():
        here = await lake.query(queries[0], local, dialect="duckdb", timeout=60)
        there = await lake.query(queries[-1], local, dialect="spark", timeout=120)
        assert here.frame.rows, question
        rows = [[pytest.approx(cell) if isinstance(cell, float) else cell for cell in row] for row in here.frame.head]
        assert there.frame.head == rows, question


@pytest.mark.parametrize("dialect", ["duckdb", "spark"])
async def test_parameters_are_values(open_lake, freight, dialect):
    sql = "SELECT count(*), 1-$low, $said FROM lake1 WHERE year >= $year AND depot = $depot"
    values = {"year": 2021, "depot": "7_2", "low": -2, "said": "it's \\' -- \n\"so\""}
    result = await (await open_lake()).query(sql, {}, dialect=dialect, timeout=120, parameters=values)
    assert list(map(tuple, result.frame.head)) == freight.truth.execute(sql, values).fetchall()


@pytest.mark.parametrize(
    ("sql", "cause"),
    [
        ("SELECT wieght FROM lake1", "UNRESOLVED_COLUMN.*weight"),
        ("SELECT sum(weight) FROM lake1", "different types"),
        ("SELECT max(delivered_on) - min(delivered_on) FROM lake1", "is an interval"),
        ("SELECT id FROM range(1000001)", "Aggregate on the cluster"),
    ],
)
async def test_failures_name_their_cause(open_lake, sql, cause):
    with pytest.raises(ToolError, match=cause):
        await (await open_lake()).query(sql, {}, dialect="spark", timeout=120)


async def test_a_cluster_without_s3a(open_lake):
    with pytest.raises(ToolError, match="ANALYST_SPARK_PATHS"):
        await (await open_lake(spark_paths=[])).query("SELECT count(*) FROM lake1", {}, dialect="spark", timeout=120)


async def test_a_cluster_that_is_down(open_lake):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        lake = await open_lake(spark_url=f"sc://127.0.0.1:{deaf.getsockname()[1]}")
        with pytest.raises(ToolError, match="cannot be reached"):
            await lake.query("SELECT count(*) FROM lake1", {}, dialect="spark", timeout=120)


async def test_the_deadline_frees_the_cluster(open_lake):
    """The endless query takes every core of the server, so the next one can run only if it was cancelled."""
    lake = await open_lake()
    with pytest.raises(ToolError, match="did not finish"):
        await lake.query("SELECT max(hash(id)) FROM range(0, 100000000000000, 1, 8)", {}, dialect="spark", timeout=8)
    assert (await lake.query("SELECT count(*) FROM lake1", {}, dialect="spark", timeout=60)).plain() == 6000
