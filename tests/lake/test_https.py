"""The whole path, processes included, on a Parquet file at a loopback web server."""

import asyncio
import random

import psutil
import pytest

from analyst.tools.errors import ToolError
from analyst.tools.lake import session
from tests.support.lake import write
from tests.support.site import Site

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def body(tmp_path_factory):
    path = tmp_path_factory.mktemp("web") / "gauges.parquet"
    write(path, level=range(1000), photo=[random.Random(row).randbytes(1000).hex() for row in range(1000)])
    return path.read_bytes()


@pytest.fixture
def site():
    with Site() as site:
        yield site


async def opened(make_lake, site, url, **settings):
    lake = make_lake(allow_hosts=[site.host], **settings)
    await lake.open(url, "lake1", question="", timeout=60)
    return lake


def without_ranges(body):
    def respond(request):
        del request.headers["Range"]
        request.reply(body)

    return respond


async def test_queries_fetch_only_their_columns_once(make_lake, site, body, tmp_path, monkeypatch):
    url = site.add("/gauges.parquet", body)
    lake = await opened(make_lake, site, url, max_bytes=100_000)
    write(tmp_path / "marks.parquet", mark=[10, 5000])
    joined = "SELECT count(*) FROM lake1 JOIN marks ON level = mark"
    result = await lake.query(joined, {"marks": tmp_path / "marks.parquet"}, dialect="duckdb", timeout=60)
    assert result.plain() == 1
    ranges = [headers["Range"].removeprefix("bytes=").split("-") for headers in site.headers]
    assert sum(int(last) - int(first) for first, last in ranges) < len(body) / 10

    site.hits.clear()
    direct = await lake.query(f"SELECT sum(level) FROM read_parquet('{url}')", {}, dialect="duckdb", timeout=60)
    assert direct.plain() == 499_500
    with pytest.raises(ToolError, match="Name its table: lake1"):
        await lake.query(f"FROM '{site.url('/other.parquet')}'", {}, dialect="duckdb", timeout=60)
    with pytest.raises(ToolError, match="lake1 has the columns level, photo"):
        await lake.query("SELECT max(level), max(levle) FROM lake1 WHERE level > 0", {}, dialect="duckdb", timeout=60)
    with pytest.raises(ToolError, match="ANALYST_SPARK_URL is not set"):
        await lake.query("SELECT 1 FROM lake1", {}, dialect="spark", timeout=60)
    monkeypatch.setattr(session, "MAX_WHOLE_ROWS", 999)
    with pytest.raises(ToolError, match="aggregate in SQL first"):
        await lake.fetch("lake1", timeout=60)


async def test_a_server_without_ranges_is_downloaded_once_within_the_cap(make_lake, site, body):
    url = site.route("/gauges.parquet", without_ranges(body))
    lake = await opened(make_lake, site, url)
    assert (await lake.fetch("lake1", timeout=60)).stat().st_size > len(body) / 2
    assert len(site.hits) == 1
    with pytest.raises(ToolError, match="larger than the limit"):
        await opened(make_lake, site, url, max_bytes=100_000)


async def test_the_fetch_guard_applies(make_lake, site, body):
    with pytest.raises(ToolError, match="ANALYST_ALLOW_HOSTS"):
        await make_lake().open(site.add("/gauges.parquet", body), "lake1", question="", timeout=60)
    assert not site.hits


async def test_memory_is_bounded(make_lake, site):
    url = site.route("/gauges.parquet", lambda request: site.closing.wait())
    with pytest.raises(ToolError, match="more than 20 MB of memory"):
        await opened(make_lake, site, url, memory_mb=20)


async def test_a_stalled_scan_ends_at_the_deadline_or_when_cancelled(make_lake, site, body, tmp_path):
    lake = await opened(make_lake, site, site.add("/gauges.parquet", body))
    site.route("/gauges.parquet", lambda request: site.closing.wait())
    with pytest.raises(ToolError, match="No answer is given from part of the data"):
        await lake.query("SELECT sum(level) FROM lake1", {}, dialect="duckdb", timeout=0.1)
    site.hits.clear()
    query = asyncio.create_task(lake.query("SELECT sum(level) FROM lake1", {}, dialect="duckdb", timeout=60))
    while not site.hits:
        await asyncio.sleep(0.02)
    query.cancel()
    await lake.aclose()
    assert not [child for child in psutil.Process().children() if "analyst.tools.lake" in " ".join(child.cmdline())]
    assert not list(tmp_path.glob("run0/lake-*"))
