import uuid
from dataclasses import dataclass
from pathlib import Path

import duckdb
import pytest

from analyst.tools.lake import Lake
from analyst.tools.web import Web
from evals.lake import Layout, generate, upload
from tests.support.lake import server

LAYOUT = Layout(files=30, rows=6000, years=range(2018, 2023), depots=("33_10", "7_2", "3310"), html_bytes=1200)


@dataclass
class Freight:
    root: Path
    bucket: str
    truth: duckdb.DuckDBPyConnection
    """All of it as `lake1`, read by DuckDB alone."""

    @property
    def location(self):
        return f"s3://{self.bucket}/shipments/{LAYOUT.glob}?s3_region=eu-west-1"


@pytest.fixture(scope="session")
def freight(tmp_path_factory):
    root, bucket = tmp_path_factory.mktemp("buckets"), f"open-{uuid.uuid4().hex[:8]}"
    generate(root / bucket / "shipments", LAYOUT)
    with duckdb.connect() as truth:
        truth.execute(f"""
            CREATE TABLE lake1 AS
            SELECT shipment, booked_on, delivered_on, label_html, weight, outcome, insured, year, depot, dock
            FROM read_parquet('{root}/{bucket}/shipments/{LAYOUT.glob}', union_by_name = true,
                              hive_types = {{year: BIGINT, depot: VARCHAR, dock: VARCHAR}})""")
        yield Freight(root, bucket, truth)


@pytest.fixture(scope="session")
def s3(freight):
    """The endpoint of a real S3 server that holds the freight lake."""
    endpoint = server("ANALYST_TEST_S3")
    upload(freight.root / freight.bucket, endpoint, f"s3://{freight.bucket}")
    return endpoint


@pytest.fixture
async def make_lake(workers, tmp_path):
    made = []

    def make(*, endpoint="http://127.0.0.1:9", allow_hosts=(), max_bytes=10**8, buckets=(), spark_url=None, **more):
        web = Web(allow_hosts=allow_hosts, max_bytes=max_bytes, contact=None, chromium=None)
        folder = tmp_path / f"run{len(made)}"
        folder.mkdir()
        made.append(Lake(workers, folder, web=web, endpoint=endpoint, buckets=buckets, spark_url=spark_url, **more))
        return made[-1]

    yield make
    for lake in made:
        await lake.aclose()
