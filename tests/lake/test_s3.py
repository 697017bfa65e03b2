"""Against a real S3 server."""

import asyncio
import uuid

import pytest

from analyst.tools.errors import ToolError
from evals.lake import TEST_KEY, proxy, upload
from tests.support.lake import write

pytestmark = pytest.mark.slow

BUSIEST = "SELECT depot, count(*) FROM lake1 WHERE year BETWEEN 2019 AND 2021 GROUP BY 1 ORDER BY 2 DESC"
WAITS = """
    WITH mine AS (SELECT * FROM lake1 WHERE depot = '33_10')
    SELECT year, sum(delivered_on - try_strptime(booked_on, '%d-%m-%Y')::DATE) FROM mine GROUP BY 1 ORDER BY 1"""


@pytest.fixture
def meter(s3):
    with proxy(s3) as meter:
        yield meter


async def test_answers_match_and_only_needed_files_are_touched(make_lake, meter, freight):
    lake = make_lake(endpoint=meter.url)
    table = await lake.open(freight.location, "lake1", question="", timeout=60)
    assert table.partitions == ["year", "depot", "dock"]
    assert sum("list-type" in request for request in meter.requests) == 6

    for sql, part, requests in ((BUSIEST, "year", 18), (WAITS, "33_10", 20)):
        meter.reset()
        result = await lake.query(sql, {}, dialect="duckdb", timeout=60)
        assert list(map(tuple, result.frame.head)) == freight.truth.execute(sql).fetchall()
        assert len(meter.requests) == requests and all(part in request for request in meter.requests)


async def test_a_misspelt_partition_value_is_pointed_out(make_lake, s3, freight):
    lake = make_lake(endpoint=s3)
    await lake.open(freight.location, "lake1", question="", timeout=60)
    result = await lake.query("SELECT count(*) FROM lake1 WHERE depot = '33~10'", {}, dialect="duckdb", timeout=60)
    assert result.plain() == 0
    assert "matches no file" in result.warnings[0] and "33_10" in result.warnings[0]


async def test_steps_share_a_scan(make_lake, meter, freight):
    lake = make_lake(endpoint=meter.url)
    await lake.open(f"s3://{freight.bucket}/shipments/", "lake1", question="", timeout=60)
    queries = [f"SELECT max({column}) FROM lake1" for column in ("shipment", "booked_on")]
    lake.expect(queries)
    meter.reset()
    results = await asyncio.gather(*(lake.query(sql, {}, dialect="duckdb", timeout=60) for sql in queries))
    assert [result.plain() for result in results] == [freight.truth.execute(sql).fetchall()[0][0] for sql in queries]
    assert len(meter.requests) == 2 * 30  # a footer and one range from each file


async def test_credentials_serve_only_the_listed_buckets(make_lake, s3, tmp_path, monkeypatch):
    bucket = f"private-{uuid.uuid4().hex[:8]}"
    write(tmp_path / "secret/a.parquet", pay=[7])
    upload(tmp_path / "secret", s3, f"s3://{bucket}")
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", TEST_KEY)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", TEST_KEY)
    with pytest.raises(ToolError, match="ANALYST_S3_BUCKETS"):
        await make_lake(endpoint=s3, buckets=["another"]).open(f"s3://{bucket}", "lake1", question="", timeout=60)
    lake = make_lake(endpoint=s3, buckets=[bucket])
    await lake.open(f"s3://{bucket}/a.parquet", "lake1", question="", timeout=60)
    assert (await lake.query("SELECT pay FROM lake1", {}, dialect="duckdb", timeout=60)).plain() == 7


async def test_a_glob_that_matches_nothing(make_lake, s3, freight):
    with pytest.raises(ToolError, match="No Parquet file matches"):
        await make_lake(endpoint=s3).open(f"s3://{freight.bucket}/nowhere/*.parquet", "lake1", question="", timeout=60)


async def test_a_pruned_partition_is_not_called_missing(make_lake, s3, freight):
    lake = make_lake(endpoint=s3)
    await lake.open(freight.location, "lake1", question="", timeout=60)
    result = await lake.query("SELECT count(*) FROM lake1 WHERE depot <> '3310'", {}, dialect="duckdb", timeout=60)
    assert result.plain() and not result.warnings
